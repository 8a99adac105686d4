"""Discourse: a live site, JSON saved from it, or a backup."""
