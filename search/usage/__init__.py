"""What members look for: the log, and what the owner reads and exports of it."""
