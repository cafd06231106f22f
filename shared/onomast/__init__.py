"""Onomast links names in documents to Wikipedia entities, or to clusters of unknown ones."""
