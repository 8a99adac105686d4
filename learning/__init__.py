"""Learning methods that several stages share."""
