"""Reply trees: who replied to whom."""
