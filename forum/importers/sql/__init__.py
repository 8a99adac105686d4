"""Forums that live in a SQL database."""
