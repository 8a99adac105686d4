"""Measurements of speed and quality, from which the figures in docs/ are made."""
