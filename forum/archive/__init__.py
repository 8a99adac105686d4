"""The SQLite archive: every post as it was imported."""
