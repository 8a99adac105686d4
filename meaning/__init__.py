"""Texts as vectors: a pretrained encoder, and vectors learned from the forum itself."""
