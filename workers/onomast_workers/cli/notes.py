"""What is said about a job's input, whether it has been stored or only checked."""

from collections.abc import Iterable, Iterator

from onomast.errors import quoted
from onomast.formats.documents.omissions import omissions
from onomast.formats.faults import by_code
from onomast.records import Reading
from onomast_workers.cli.phrases import counted


def rejected_lines(reasons: Iterable[str]) -> Iterator[str]:
    return (f"Rejected: {line}" for line in by_code(reasons))


def reading_notes(reading: Reading, documents: int) -> Iterator[str]:
    if unread := reading.unread_fields:
        fields = f"{'field' if len(unread) == 1 else 'fields'} {', '.join(map(quoted, unread))}"
        yield f"  Not read  the text {fields}. Give --text-field for each field that is to be linked"
    yield from (f"  Left out  {sentence}" for sentence in omissions(reading))
    if foreign := reading.foreign_documents:
        share = f"{foreign:,} of {counted(documents, 'document')} {'is' if foreign == 1 else 'are'}"
        yield f"  Language  {share} not in the KB's language. Expect poor answers there"
    if reading.skipped_outputs:
        yield f"  Skipped   {counted(reading.skipped_outputs, 'earlier output')} among the documents"
