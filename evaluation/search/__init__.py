"""Evaluating and tuning search."""
