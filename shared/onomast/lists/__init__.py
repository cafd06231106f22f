"""The user's own entities: reading a list, matching it to articles, and giving it to a KB."""
