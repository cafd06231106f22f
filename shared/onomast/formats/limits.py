"""The most that the readers accept. docs/limits.md states the same numbers."""

LONGEST_DOCUMENT = 10_000_000
"""Characters."""
LONGEST_LINE = 64_000_000
"""Characters of a JSON record, which may spend six on each of its document's."""
LARGEST_MESSAGE = 100_000_000
"""Bytes of one mail, with its attachments."""
LONGEST_FIELD = 100_000
"""Characters of a row or an element in a file of queries, labels or entities."""
LONGEST_ID = 500
"""Characters of a query's, a document's or an entity's id."""
MOST_QUERIES_IN_A_DOCUMENT = 250_000
"""Given or found."""
DEEPEST_XML = 32
DEEPEST_FORWARDING = 10
"""Mails that an attachment may lie within."""
LARGEST_BENCHMARK = 200_000_000
"""Bytes of a NIF or CoNLL file."""
GREATEST_EXPANSION = 200
"""Times its own size that a compressed file or an archive may expand to, once past FREE_EXPANSION."""
FREE_EXPANSION = 100_000_000
"""Bytes."""
MOST_CONTEXT = 10_000
"""Characters on each side of a name."""
