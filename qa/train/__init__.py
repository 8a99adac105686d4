"""How the answer model is fitted."""
