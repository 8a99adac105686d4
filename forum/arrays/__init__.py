"""Flat arrays, the loops compiled over them, and their files."""
