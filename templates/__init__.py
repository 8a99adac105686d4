"""Jinja2 pages, styles and scripts."""
