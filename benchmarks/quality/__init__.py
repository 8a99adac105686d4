"""Regenerates the quality figures in docs/. Each area is a module with `figures(data)`."""
