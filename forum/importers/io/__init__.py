"""Files, rows and dates as people save them."""
