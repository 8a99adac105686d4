"""Metrics, TREC files, experiments and reports."""
