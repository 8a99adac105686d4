"""Evaluating answer ranking."""
