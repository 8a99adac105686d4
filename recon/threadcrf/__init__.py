"""threadCRF (Wang et al., 2011): its features, model, inference and baselines."""
