"""Corrections: the user's own word on what a name means, which wins over the ranker's."""
