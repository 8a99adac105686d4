"""Evaluating comment pairs."""
