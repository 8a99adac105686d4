"""Posts, threads, text analysis, the archive and its importers."""
