"""What is read from posts to tell who replied to whom."""
