"""A job's record."""

import os
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote_to_bytes

import msgspec
from sqlalchemy import ColumnElement, Connection, Row, select, update

from onomast.errors import InputError
from onomast.records import Reading, Settings
from onomast.versions import BEHAVIOUR
from onomast_workers.queues import route
from onomast_workers.store.database import Store
from onomast_workers.store.schema import jobs, models
from onomast_workers.store.sql import storable

State = Literal["active", "paused", "cancelled", "failed", "deleting", "deleted"]
"""A job is `deleted` once only those of its documents are left that its collection shows."""
Phase = Literal["ingest", "rank", "settle", "relink", "cluster", "done"]


class UnknownJob(InputError):
    pass


class Feed(msgspec.Struct, frozen=True):
    """What it meant to the collection when the job was last submitted. The counts are of documents."""

    number: int = 0
    """A later feed has a higher one."""
    sync: bool = False
    new: int = 0
    unchanged: int = 0
    replaced: int = 0
    removed: int = 0
    now_articles: dict[str, str] = {}
    """With the collection's first job on a KB: the titles that unknown entities' names have, by NIL id."""


class Job(msgspec.Struct, frozen=True):
    """A row of `schema.jobs`."""

    key: int
    id: str
    label: str
    state: State
    phase: Phase
    generation: int
    complete_generation: int | None
    error: str | None
    broker: str
    kb_path: str
    kb_fingerprint: str
    code_version: str
    settings: Settings
    model: str | None
    model_description: str
    collection: str | None
    contact: str | None
    lookup_url: str
    lookup_wait: float
    raw: bool
    documents: int
    queries: int
    characters: int
    rejected: int
    repaired: int
    documents_stored: int
    documents_done: int
    characters_done: int
    linked: int
    nil: int
    failed: int
    dead_letters: int
    clusters: int
    histogram: list[int]
    marks: list[tuple[float, int, int]]
    last_block: str | None
    created_at: float
    started_at: float | None
    phase_at: float
    progress_at: float
    finished_at: float | None
    inputs: list[str] | None
    reading: Reading
    linker: str | None
    documents_reused: int
    collection_scope: int | None
    published: int | None
    feed: Feed
    forgotten: int
    last_number: int
    edition: int

    @classmethod
    def of(cls, row: Row[Any]) -> "Job":
        return msgspec.convert(row, cls, from_attributes=True)

    @property
    def answered(self) -> int:
        return self.linked + self.nil + self.failed

    @property
    def scope(self) -> int:
        """Whose corrections and NIL ids it has: its collection's, or its own."""
        return self.collection_scope or self.key

    @property
    def shown_generation(self) -> int:
        return self.complete_generation or self.generation

    @property
    def input_paths(self) -> list[Path]:
        """Resolved, from every submit of the job. They are stored as URIs, as a path need not be Unicode."""
        return [Path(os.fsdecode(unquote_to_bytes(uri.removeprefix("file://")))) for uri in self.inputs or ()]

    @property
    def is_current(self) -> bool:
        """Whether this Onomast gives the answers that the job's own did, whatever their releases."""
        return self.code_version.endswith(f"+{BEHAVIOUR}")

    @property
    def is_from_later_release(self) -> bool:
        # 0.1.0 put eight digits of a hash where the behaviour now stands.
        behaviour = self.code_version.rpartition("+")[2]
        return len(behaviour) < 8 and behaviour.isdecimal() and int(behaviour) > BEHAVIOUR

    @property
    def route(self) -> str:
        return route(self.kb_fingerprint, self.code_version)

    @property
    def done(self) -> bool:
        return self.phase == "done"


def get_job(store: Store, job_id: str) -> Job:
    with store.read() as connection:
        row = connection.execute(select(jobs).where(jobs.c.id == storable(job_id))).first()
    if row is None:
        raise UnknownJob(f"There is no job {job_id!r} in {store.name}. `onomast status` lists the jobs.")
    return Job.of(row)


def has_forgotten(store: Store, job_id: str) -> bool:
    with store.read() as connection:
        return bool(connection.scalar(select(jobs.c.forgotten).filter_by(id=job_id)))


def list_jobs(store: Store, *, limit: int | None = None, unfinished: bool = False) -> list[Job]:
    """The newest first."""
    query = select(jobs).where(jobs.c.state != "deleted").order_by(jobs.c.key.desc()).limit(limit)
    if unfinished:
        query = query.where(jobs.c.phase.in_(("ingest", "rank", "settle", "relink", "cluster")))
    with store.read() as connection:
        return [Job.of(row) for row in connection.execute(query)]


def jobs_where(connection: Connection, *conditions: ColumnElement[bool]) -> dict[int, Job]:
    """By key, the oldest first."""
    rows = connection.execute(select(jobs).where(*conditions).order_by(jobs.c.key))
    return {row.key: Job.of(row) for row in rows}


def job_by_key(connection: Connection, key: int) -> Job:
    if not (found := jobs_where(connection, jobs.c.key == key)):
        raise UnknownJob("The job has been deleted.")
    return found[key]


def lock_job(connection: Connection, key: int) -> Job:
    """The job as it is now, which nobody else can change until this transaction ends."""
    row = connection.execute(select(jobs).where(jobs.c.key == key).with_for_update()).first()
    if row is None or row.state == "deleting":
        raise UnknownJob("The job has been deleted.")
    return Job.of(row)


def change_job(connection: Connection, key: int, **values: Any) -> None:
    connection.execute(update(jobs).where(jobs.c.key == key).values(values))


def load_model(store: Store, job: Job) -> bytes | None:
    if job.model is None:
        return None
    with store.read() as connection:
        content: bytes | None = connection.scalar(select(models.c.content).where(models.c.hash == job.model))
    if content is None:
        raise UnknownJob("The job has been deleted.")
    return content
