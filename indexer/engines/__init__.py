"""The stores that hold an index."""
