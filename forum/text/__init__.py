"""Text analysis: tokens, terms, and which lines are the author's own."""
