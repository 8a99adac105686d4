"""Posts as HTML. Users' text is escaped piece by piece, and the result is sanitised as well."""
