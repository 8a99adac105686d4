"""Fitting the reply models."""
