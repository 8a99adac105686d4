"""What is read from posts to tell which of them answer."""
