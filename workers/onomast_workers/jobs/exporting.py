"""A job's answers or texts as a file, for the command line and for downloads alike."""

import io
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import tee
from typing import Any, BinaryIO

from msgspec.structs import replace
from sqlalchemy import Connection

from onomast.errors import InputError
from onomast.formats.answers import needs_documents, write_sourced
from onomast.formats.outputs.tabular import TABLE_FORMATS, write_table
from onomast.records import Answer, FieldKind
from onomast_workers.store.answers.rows import (
    answers_in,
    check_exportable,
    export,
    pages,
)
from onomast_workers.store.answers.sources import documents_of, with_documents
from onomast_workers.store.database import Store
from onomast_workers.store.parallel import ANSWERS_WORTH_SHARING, open_readers
from onomast_workers.store.records import Job, job_by_key

_MOST_CORES = 8
"""Each holds a connection or two to the store."""

Writer = Callable[[BinaryIO], None]
"""It streams, and runs on one thread. What can be refused has been by the time that it is made."""


def answers_writer(
    store: Store, job: Job, format: str, context: int | None = None, cores: int = 1, *, only_own: bool = False
) -> Writer:
    """`context` overrides the job's own. A large job is formatted by `cores` processes, unless as Parquet."""
    check_exportable(job)
    reading = job.reading if context is None else replace(job.reading, context=context)
    if job.collection and job.is_current and format == "parquet":
        # As in the collection's own export, so that a column has the same type every day.
        reading = replace(reading, kept=dict.fromkeys(reading.kept, "text"))
    job = replace(job, reading=reading, settings=replace(job.settings, only_own=only_own))
    if cores > 1 and format != "parquet" and job.queries >= ANSWERS_WORTH_SHARING:
        return partial(_write_in_parallel, store, job, format, min(cores, _MOST_CORES))
    return partial(_write, store, job, format, export(store, job))


def _write(store: Store, job: Job, format: str, answers: Iterable[Answer], stream: BinaryIO) -> None:
    answers = (answer for answer in answers if answer.own_id) if job.settings.only_own else answers
    sourced = (
        with_documents(store, job, answers, with_text=job.reading.context > 0 or format == "nif")
        if needs_documents(job.reading, format)
        else ((answer, None) for answer in answers)
    )
    write_sourced(sourced, job.reading, stream, format)


def _write_in_parallel(store: Store, job: Job, format: str, cores: int, stream: BinaryIO) -> None:
    """The file shows this process's snapshot. It formats a page itself if the job has changed since."""
    with open_readers(store, cores) as readers, store.snapshot() as connection:
        check_exportable(current := job_by_key(connection, job.key))
        job = replace(current, reading=job.reading, settings=job.settings)
        stream.write(_header(job, format))
        ours, theirs = tee(pages(connection, job))
        formatted = readers(_page_if_unchanged, ((job, format, page) for page in theirs))
        for content, page in zip(formatted, ours, strict=True):
            stream.write(_page(store, connection, job, format, page) if content is None else content)


def _page_if_unchanged(store: Store, job: Job, format: str, page: range) -> bytes | None:
    with store.snapshot() as connection:
        check_exportable(current := job_by_key(connection, job.key))
        return _page(store, connection, job, format, page) if current.edition == job.edition else None


def _page(store: Store, connection: Connection, job: Job, format: str, page: range) -> bytes:
    content = io.BytesIO()
    _write(store, job, format, answers_in(connection, job, page), content)
    return content.getvalue().removeprefix(_header(job, format))


def _header(job: Job, format: str) -> bytes:
    """What a file with no answers holds."""
    content = io.BytesIO()
    write_sourced((), job.reading, content, format)
    return content.getvalue()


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
