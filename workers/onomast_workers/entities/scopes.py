"""The census of a job or a collection, as the store has it at this moment."""

import threading
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection

from onomast.arrays import Indexes, Mask, pack, unpack
from onomast.errors import InputError, quoted
from onomast_workers.entities.census import Census
from onomast_workers.entities.groups import By, Groups, are_dates
from onomast_workers.store import indexing
from onomast_workers.store.collections import list_collections
from onomast_workers.store.database import Store
from onomast_workers.store.indexing import PartId, Value
from onomast_workers.store.locating import job_by_key
from onomast_workers.store.mentions import Mentions, merged
from onomast_workers.store.records import get_job

_SCOPES_KEPT = 4
_GROUPINGS_KEPT = 8
_MOST_PARTS = 300
"""Of one job. Each correction adds one, and they are merged again when they are more."""


class Scope(NamedTuple):
    """One of the two is set."""

    job: str | None = None
    collection: str | None = None

    @property
    def jobs(self) -> ColumnElement[bool]:
        return indexing.of_job(self.job) if self.job else indexing.of_collection(self.collection or "")


class Field(NamedTuple):
    name: str
    dates: bool
    """Its values look like dates."""
    values: int
    """How many different ones it has."""


class _Documents:
    """What corrections leave as it is: which documents count, and their kept fields."""

    def __init__(
        self, connection: Connection, scope: Scope, jobs: dict[int, list[str]], found: Mentions
    ) -> None:
        self.jobs = jobs
        self.keys = found.documents
        self.counted = self._counted(connection, scope)
        self.fields: dict[str, Field] = {}
        self.groups: dict[By, Groups] = {}

    def values(self, connection: Connection, scope: Scope, field: str) -> tuple[list[Value], Indexes]:
        """The field's values, and for each document that counts, the index of its own."""
        values: list[Value] = [None]
        value = np.zeros(len(self.keys), np.int32)
        for column in indexing.read_columns(connection, scope.jobs, field):
            value[self._run(column.job, column.first, len(column.value))] = len(values) + column.value
            values += column.values
        return values, value if self.counted is None else value[self.counted]

    def _counted(self, connection: Connection, scope: Scope) -> Mask | None:
        """A document that several jobs of a collection have counts once. None is all."""
        if not scope.collection:
            return None
        keys = np.array(list(self.jobs), np.int64)
        in_job, _ = unpack(self.keys)
        sizes = np.searchsorted(in_job, keys, "right") - np.searchsorted(in_job, keys)
        chosen = indexing.counted_documents(
            connection, scope.collection, dict(zip(self.jobs, sizes.tolist(), strict=True))
        )
        if chosen is None:
            return None
        counted = np.zeros(len(self.keys), bool)
        counted[np.searchsorted(self.keys, chosen)] = True
        return counted

    def _run(self, job: int, first: int, size: int) -> slice:
        start = int(np.searchsorted(self.keys, pack(np.array([job]), np.array([first]))[0]))
        return slice(start, start + size)


class _Loaded(NamedTuple):
    ids: list[PartId]
    whole: Mentions
    aliases: dict[int, int]
    documents: _Documents
    census: Census


class View:
    """A scope within one snapshot of the store."""

    def __init__(self, connection: Connection, scope: Scope, loaded: _Loaded) -> None:
        self.connection = connection
        self.census = loaded.census
        self.fields = list(
            dict.fromkeys(field for fields in loaded.documents.jobs.values() for field in fields)
        )
        self.jobs = len(loaded.documents.jobs)
        self.version = f"{zlib.crc32(repr((loaded.ids, loaded.aliases)).encode()):08x}"
        """It changes when the counts may have."""
        self.job = cache(partial(job_by_key, connection))
        self._scope = scope
        self._documents = loaded.documents

    def field(self, name: str) -> Field:
        known = self._documents.fields
        if name not in known:
            values, _ = self._documents.values(self.connection, self._scope, name)
            known[name] = Field(name, are_dates(values), len(set(values) - {None}))
        return known[name]

    def groups(self, by: str) -> Groups:
        key, known = By.read(by, self.fields), self._documents.groups
        if (groups := known.get(key)) is None:
            groups = Groups(key, *self._documents.values(self.connection, self._scope, key.field))
            self._documents.groups = {**dict(list(known.items())[1 - _GROUPINGS_KEPT :]), key: groups}
        return groups


class Scopes:
    """Keeps the latest few in memory, and reads only what has been added since. Threads can share it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._loaded: dict[Scope, _Loaded] = {}
        self._locks: dict[Scope, threading.Lock] = {}
        self._lock = threading.Lock()

    @contextmanager
    def view(self, scope: Scope) -> Iterator[View]:
        self._check(scope)
        unsealed: list[int] = []
        while True:
            with self._locks.setdefault(scope, threading.Lock()):
                for key in unsealed:
                    indexing.seal(self._store, key)
            with self._store.snapshot() as connection:
                jobs = indexing.finished_jobs(connection, scope.jobs)
                ids = indexing.part_ids(connection, scope.jobs)
                parts = Counter(each.job for each in ids)
                unsealed = [
                    key
                    for key, fields in jobs.items()
                    if fields is None or (parts[key] > _MOST_PARTS and key not in unsealed)
                ]
                if not unsealed:
                    sealed = {key: fields or [] for key, fields in jobs.items()}
                    with self._locks[scope]:
                        loaded = self._load(connection, scope, sealed, ids)
                    yield View(connection, scope, loaded)
                    return

    def _check(self, scope: Scope) -> None:
        if scope.job:
            job = get_job(self._store, scope.job)
            if job.state == "deleting":
                raise InputError(f"Job {job.id} is being deleted.")
            if job.complete_generation is None:
                raise InputError(
                    f"Job {job.id} has not finished, and entities are counted when it has. "
                    f"Wait for it with `onomast status {job.id} --wait`."
                )
        elif all(each.name != scope.collection for each in list_collections(self._store)):
            raise InputError(
                f"There is no collection {quoted(scope.collection or '')}. "
                "`onomast collection list` lists them."
            )

    def _load(
        self, connection: Connection, scope: Scope, jobs: dict[int, list[str]], ids: list[PartId]
    ) -> _Loaded:
        aliases = indexing.read_aliases(connection, scope.collection) if scope.collection else {}
        old = self._loaded.get(scope)
        if old and (old.ids, old.aliases, old.documents.jobs) == (ids, aliases, jobs):
            return old
        if old and (added := _added(old.ids, ids)) is not None:
            whole = merged([old.whole, *indexing.read_parts(connection, added)])
        else:
            whole = merged(indexing.read_parts(connection, ids))
        same = old and old.documents.jobs == jobs
        documents = old.documents if old and same else _Documents(connection, scope, jobs, whole)
        loaded = _Loaded(ids, whole, aliases, documents, Census(_only(whole, documents.counted), aliases))
        with self._lock:
            others = [(key, each) for key, each in self._loaded.items() if key != scope]
            self._loaded = dict([*others[1 - _SCOPES_KEPT :], (scope, loaded)])
        return loaded


def _added(old: Sequence[PartId], new: Sequence[PartId]) -> list[PartId] | None:
    """None if some of the old parts have gone, or a new one goes before them."""
    known, last = set(old), {each.job: each.sequence for each in old}
    added = [each for each in new if each not in known]
    follow = all(each.sequence > last[each.job] for each in added if each.job in last)
    return added if follow and len(new) - len(added) == len(old) else None


def _only(whole: Mentions, counted: Mask | None) -> Mentions:
    if counted is None:
        return whole
    rows = np.flatnonzero(counted[whole.document])
    document = (np.cumsum(counted, dtype=np.int32) - 1)[whole.document[rows]]
    columns = (
        column[rows] for column in (whole.position, whole.entity, whole.name, whole.type, whole.confidence)
    )
    return Mentions._make((whole.documents[counted], document, *columns, whole.labels, whole.names))
