"""The formats of the field's benchmarks: TAC-KBP, NIF and CoNLL."""
