"""From what was typed to terms and conditions."""
