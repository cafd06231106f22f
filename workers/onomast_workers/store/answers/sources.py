"""Where a job's answers came from: its input files and its stored documents."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, select

from onomast.formats.answers import Sourced
from onomast.records import Answer, Document
from onomast_workers.store.database import Store
from onomast_workers.store.records import Job, UnknownJob, list_jobs
from onomast_workers.store.schema import documents, texts
from onomast_workers.store.sql import keep_index_order, storable

_ANSWERS_A_FETCH = 1000
_TEXTS_REMEMBERED = 8


class _Stored(msgspec.Struct):
    """A stored Item, less its queries."""

    document: Document


_decode = msgspec.msgpack.Decoder(_Stored).decode


def inputs_of_jobs(store: Store, job: Job | None = None) -> set[Path]:
    """Of one job, or of all. A job of 0.1.0 has only its label, which is the path of one input."""
    chosen = [job] if job else list_jobs(store)
    return {path for each in chosen for path in each.input_paths or [Path(each.label)]}


def with_documents(
    store: Store, job: Job, answers: Iterable[Answer], *, with_text: bool
) -> Iterator[Sourced]:
    """Each answer with its document, or None if that was rejected. Unless asked for, a text may be empty."""
    source = iter(answers)
    held: dict[str, tuple[Document, bytes]] = {}
    with store.snapshot() as connection:

        @lru_cache(_TEXTS_REMEMBERED)
        def whole(doc_id: str) -> Document:
            document, digest = held[doc_id]
            return replace(document, text=_text(connection, digest))

        while part := list(islice(source, _ANSWERS_A_FETCH)):
            wanted = {answer.doc_id for answer in part}
            held = {id: held[id] for id in wanted & held.keys()}
            rows = select(documents.c.doc_id, documents.c.item, documents.c.text).where(
                documents.c.job == job.key,
                documents.c.doc_id.in_([storable(id) for id in wanted - held.keys()]),
            )
            held |= {id: (_decode(item).document, digest) for id, item, digest in connection.execute(rows)}
            for answer in part:
                if answer.doc_id in held:
                    yield (
                        answer,
                        whole(answer.doc_id) if with_text or answer.error else held[answer.doc_id][0],
                    )
                elif answer.error:
                    yield answer, None
                else:
                    raise UnknownJob(f"Job {job.id} has been deleted.")


def documents_of(store: Store, job: Job) -> Iterator[Document]:
    """In the job's order."""
    content = select(texts.c.content).where(texts.c.hash == documents.c.text).scalar_subquery()
    rows = select(documents.c.item, content).where(documents.c.job == job.key).order_by(documents.c.number)
    with store.snapshot() as connection:
        keep_index_order(connection)
        for item, text in connection.execute(rows.execution_options(yield_per=20)):
            yield replace(_decode(item).document, text=text.decode())


def _text(connection: Connection, digest: bytes) -> str:
    content: bytes = connection.execute(select(texts.c.content).where(texts.c.hash == digest)).scalar_one()
    return content.decode()
