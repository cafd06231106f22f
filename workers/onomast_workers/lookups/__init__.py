"""“Did you mean” from a MediaWiki search API, for names that the dictionary lacks."""
