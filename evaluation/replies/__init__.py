"""Evaluating reply trees."""
