"""Which threads ask, and which posts answer."""
