"""Corrections in jobs and collections: what they make a document show, and making and undoing them."""
