"""Hits as users see them."""
