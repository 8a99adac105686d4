"""What an index holds, the same on every engine."""
