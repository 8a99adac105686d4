"""The default engine: memory-mapped files in the data folder."""
