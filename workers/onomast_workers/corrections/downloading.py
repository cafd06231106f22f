"""A job's corrections as rows that mean the same in another job."""

from collections.abc import Iterator

from msgspec.structs import replace
from sqlalchemy import Connection

from onomast.corrections.matching import in_field
from onomast.corrections.rows import LABEL, Correction
from onomast_workers.store import corrections, rewriting
from onomast_workers.store.documents import items
from onomast_workers.store.records import Job
from onomast_workers.store.schema import documents

_DOCUMENTS_A_READ = 200


def portable_rows(connection: Connection, job: Job) -> list[Correction]:
    """Outside a collection a NIL id means nothing to another job, so its mentions get a label instead."""
    held = corrections.held_by(connection, job.key)
    if job.collection:
        return held.rows
    merged = held.merged
    made_here = corrections.rows_of(entry for entry in held.entries if entry.kind != "file")
    numbers = sorted({merged.get(number, number) for row in made_here for number in row.nil_numbers})
    labels = {number: f"{LABEL}{job.id[:8]}-{number}" for number in numbers}
    rows = []
    for row in held.rows:
        if row.merge is None:
            label = next((labels.get(merged.get(number, number)) for number in row.nil_numbers), None)
            rows.append(replace(row, link=label) if label else row)
    return rows + [row for number in numbers for row in _members(connection, job, number, labels[number])]


def _members(connection: Connection, job: Job, number: int, label: str) -> Iterator[Correction]:
    numbers = sorted(rewriting.documents_in_cluster(connection, job, number))
    for first in range(0, len(numbers), _DOCUMENTS_A_READ):
        part = numbers[first : first + _DOCUMENTS_A_READ]
        stored = rewriting.stored_in(connection, job, part)
        for document, item in items(connection, (documents.c.job == job.key) & documents.c.number.in_(part)):
            for answer, _, its_number in stored[document]:
                if its_number == number and answer.start is not None:
                    field, start = in_field(item.document, answer.start)
                    yield Correction(" ".join(answer.name.split()), label, answer.doc_id, start, field=field)
