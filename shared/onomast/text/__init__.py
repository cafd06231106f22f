"""Text as the linker reads it: markup, tokens, names and coreference."""
