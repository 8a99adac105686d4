"""Who may see the site: the members of a private forum, and its owner."""
