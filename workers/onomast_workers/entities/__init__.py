"""Counting the entities of a job or a collection."""
