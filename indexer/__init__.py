"""Smoothed language models as term weights, and the engines that hold them."""
