"""A job's answers or texts as a file, for the command line and for downloads alike."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, BinaryIO

from msgspec.structs import replace

from onomast.errors import InputError
from onomast.formats.answers import needs_documents, write_sourced
from onomast.formats.tabular import TABLE_FORMATS, write_table
from onomast.records import FieldKind
from onomast_workers.store.answers import export
from onomast_workers.store.database import Store
from onomast_workers.store.jobs import Job
from onomast_workers.store.sources import documents_of, with_documents

Writer = Callable[[BinaryIO], None]
"""It streams, and runs on one thread. What can be refused has been by the time that it is made."""


def answers_writer(store: Store, job: Job, format: str, context: int | None = None) -> Writer:
    """`context` overrides the job's own."""
    reading = job.reading if context is None else replace(job.reading, context=context)
    answers = export(store, job)
    sourced = (
        with_documents(store, job, answers, with_text=reading.context > 0)
        if needs_documents(reading, format)
        else ((answer, None) for answer in answers)
    )
    return partial(write_sourced, sourced, reading, format=format)


def texts_writer(store: Store, job: Job, format: str) -> Writer:
    """The texts that the job's offsets count in: a row for each document, or for each of its text fields."""
    if format not in TABLE_FORMATS:
        raise InputError(f"Texts cannot be written as {format}. Use .jsonl, .csv or .parquet.")
    if job.phase == "ingest" or job.state == "deleting":
        raise InputError(f"Job {job.id} does not hold all its documents. See `onomast status {job.id}`.")
    names = ["job", "doc_id", *["field"] * job.reading.in_parts, "text"]
    columns: dict[str, FieldKind] = dict.fromkeys(names, "text")

    def rows() -> Iterator[dict[str, Any]]:
        for document in documents_of(store, job):
            pieces = [(part.field, document.text[part.start : part.end]) for part in document.parts]
            for field, text in pieces or [("", document.text)]:
                row = {"job": job.id, "doc_id": document.id, "field": field or None, "text": text}
                yield {name: row[name] for name in names}

    return partial(write_table, rows(), columns, format=format)
