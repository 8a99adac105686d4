"""The default reply model: a threadCRF over learned node scores."""
