"""The ways in which lists and texts write one name, for own entities and Wikipedia's alike."""
