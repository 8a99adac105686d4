"""Whether one post answers another, judged by their words alone (Aramaki et al., 2008)."""
