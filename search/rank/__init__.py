"""Finding candidates and ordering them."""
