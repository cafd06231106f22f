"""Readers of documents, in every form that users keep them."""
