"""The knowledge base: building it from a dump, and reading it."""
