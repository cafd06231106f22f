"""Taking a corpus into the store. It resumes after a kill, and two submits of one job share the work."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, func, select

from onomast.corrections.corrector import Corrector
from onomast.errors import InputError
from onomast.formats.corpus import Corpus
from onomast.records import Answer
from onomast_workers.batching import pack
from onomast_workers.store.answers.rows import as_row
from onomast_workers.store.counters import count
from onomast_workers.store.database import Store
from onomast_workers.store.documents import Numbered, add_documents, lock_models, lock_texts, size_of
from onomast_workers.store.jobs.reuse import reuse
from onomast_workers.store.records import Job, change_job, lock_job
from onomast_workers.store.schema import CONFIDENCE_BINS, answers, jobs, models, rejections
from onomast_workers.store.scopes import lock_with_scope
from onomast_workers.store.sql import bulk_insert, now, storable, upsert

_BYTES_A_COMMIT = 4_000_000
_ROWS_A_COMMIT = 5_000

_Group = list[Numbered]


def open_job(
    store: Store,
    job_id: str,
    *,
    model: bytes | None,
    fixed: dict[str, Any],
    latest: dict[str, Any],
    inputs: Sequence[Path] = (),
) -> Job:
    """Make the job, or find it. `latest` is what a later submit may change, and its `inputs` are added."""
    with store.write() as connection:
        lock_models(connection, shared=True)
        digest = None if model is None else sha256(model).hexdigest()
        if model is not None:
            bulk_insert(connection, models, [(digest, model)], on_conflict="DO NOTHING")
        start = {"state": "active", "phase": "ingest", "generation": 1, "histogram": [0] * CONFIDENCE_BINS}
        times = {"marks": [], "created_at": now(), "phase_at": now(), "progress_at": now()}
        values = {"id": job_id, "model": digest, **start, **times, **fixed, **latest}
        connection.execute(upsert(connection, jobs).values(values).on_conflict_do_nothing())
        key, state = connection.execute(select(jobs.c.key, jobs.c.state).where(jobs.c.id == job_id)).one()
        if state == "deleting":
            raise InputError(f"Job {job_id} is half deleted. Run `onomast delete {job_id}`, then this again.")
        known = lock_job(connection, key).inputs or ()
        change_job(connection, key, inputs=sorted({*known, *(path.as_uri() for path in inputs)}), **latest)
        return lock_job(connection, key)


def ingest(store: Store, job: Job, corpus: Corpus, batch_size: int, corrector: Corrector) -> None:
    """No coordinator sees the job before `release`."""
    remaining = islice(enumerate(corpus.packed_items()), job.documents_stored, None)
    for groups in _commits(pack(remaining, size_of, batch_size)):
        with store.write() as connection:
            current = lock_with_scope(connection, job)
            lock_texts(connection, shared=True)
            if new := [each for group in groups for each in group if each[0] >= current.documents_stored]:
                reused = reuse(connection, current, new, corrector)
                unanswered = pack((each for each in new if each[0] not in reused), size_of, batch_size)
                add_documents(connection, job, unanswered, [each for each in new if each[0] in reused])
                change_job(connection, job.key, documents_stored=new[-1][0] + 1, progress_at=now())
    _add_rejections(store, job, corpus)


def release(connection: Connection, job: Job) -> None:
    """Hand a job that is stored whole, and locked, to the coordinators."""
    if job.phase == "ingest":
        rejected = select(func.count()).where(answers.c.job == job.key, answers.c.document.is_(None))
        failed = connection.execute(rejected).scalar_one()
        times = {"phase_at": now(), "progress_at": now()}
        change_job(connection, job.key, phase="rank", failed=job.failed + failed, **times)
        count(connection, {("jobs", "submitted"): 1, ("answers", "failed"): failed})


def _commits(groups: Iterable[_Group]) -> Iterator[list[_Group]]:
    held: list[_Group] = []
    size = rows = 0
    for group in groups:
        held.append(group)
        size += sum(len(item.text) + len(item.bare) for _, item in group)
        rows += len(group)
        if size >= _BYTES_A_COMMIT or rows >= _ROWS_A_COMMIT:
            yield held
            held, size, rows = [], 0, 0
    if held:
        yield held


def _add_rejections(store: Store, job: Job, corpus: Corpus) -> None:
    numbered = enumerate(corpus.rejections())
    while part := list(islice(numbered, _ROWS_A_COMMIT)):
        listed = [
            (job.key, number, r.query and r.query.id, r.doc_id and storable(r.doc_id), storable(r.reason))
            for number, r in part
        ]
        lines = [as_row(job, None, Answer.failed(r.query, r.reason)) for _, r in part if r.query]
        with store.write() as connection:
            lock_job(connection, job.key)
            bulk_insert(connection, rejections, listed, on_conflict="DO NOTHING")
            bulk_insert(connection, answers, lines, on_conflict="DO NOTHING")
