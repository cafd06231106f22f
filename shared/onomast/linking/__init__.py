"""The stages that take names in documents to entities."""
