"""Query language, ranking, snippets and the web site."""
