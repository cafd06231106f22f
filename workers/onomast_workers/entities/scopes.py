"""The census of a job or a collection, as the store has it at this moment."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from onomast.arrays import Indexes
from onomast.clustering import nil_id
from onomast.corrections.rows import nil_number
from onomast.errors import InputError
from onomast.records import Answer, Document
from onomast_workers.entities.census import Census
from onomast_workers.entities.groups import By, Groups, are_dates
from onomast_workers.store.answers.nil_ids import current_numbers
from onomast_workers.store.answers.pages import answers_at
from onomast_workers.store.answers.rows import check_exportable
from onomast_workers.store.collections.records import get_collection
from onomast_workers.store.collections.versions import versions_of
from onomast_workers.store.database import Store
from onomast_workers.store.documents import items_of
from onomast_workers.store.entities import index
from onomast_workers.store.entities.index import Index, Value
from onomast_workers.store.records import Job, get_job, job_by_key

_SCOPES_KEPT = 4
_GROUPINGS_KEPT = 8


def scope_of(store: Store, job: str | None, collection: str | None, *, finished: bool = True) -> int:
    if (job is None) == (collection is None):
        raise InputError("Name a job or a collection, and not both. `onomast status` lists the jobs.")
    if job is None:
        with store.read() as connection:
            return get_collection(connection, collection or "").scope
    found = get_job(store, job)
    if finished:
        check_exportable(found)
    return found.key


class Field(NamedTuple):
    name: str
    dates: bool
    """Its values look like dates."""
    values: int
    """How many different ones it has."""


class Source(NamedTuple):
    """Some mentions of one document."""

    job: Job
    number: int
    document: Document
    answers: list[Answer]


@dataclass
class _Loaded:
    index: Index
    census: Census
    fields: dict[str, Field] = field(default_factory=dict)
    groups: dict[By, Groups] = field(default_factory=dict)


class View:
    """A scope within one snapshot of the store."""

    def __init__(self, connection: Connection, scope: int, loaded: _Loaded) -> None:
        self.connection, self.scope, self.census, self._loaded = connection, scope, loaded.census, loaded
        self.fields = index.fields_of(connection, scope)
        self.version = str(loaded.index.edition)
        """It changes when the counts may have."""

    def find(self, text: str) -> int:
        """As `Census.find`, which knows nothing of NIL ids that were merged away."""
        if number := nil_number(text.strip().upper()):
            text = nil_id(current_numbers(self.connection, self.scope, [number])[number])
        return self.census.find(text)

    def field(self, name: str) -> Field:
        if name not in (known := self._loaded.fields):
            values, value = self._column(name)
            used = [values[each] for each in np.flatnonzero(np.bincount(value)).tolist()]
            known[name] = Field(name, are_dates(used), len(set(used) - {None}))
        return known[name]

    def groups(self, by: str) -> Groups:
        key, known = By.read(by, self.fields), self._loaded.groups
        if (groups := known.get(key)) is None:
            groups = Groups(key, *self._column(key.field))
            self._loaded.groups = {**dict(list(known.items())[1 - _GROUPINGS_KEPT :]), key: groups}
        return groups

    def source(self, rows: Sequence[int] | Indexes) -> Source:
        """For mentions of one document."""
        found = self.census.found
        holder, number = self.scope, int(found.documents[its := found.document[rows[0]]])
        if self.scope < 0:
            version = versions_of(self.connection, self.scope, [number])[number]
            holder, number = version.holder or 0, version.document or 0
        job, first = job_by_key(self.connection, holder), int(np.searchsorted(found.document, its))
        answers = answers_at(self.connection, job, number, [int(row) - first for row in rows])
        return Source(job, number, items_of(self.connection, holder, [number])[number].document, answers)

    def _column(self, name: str) -> tuple[list[Value], Indexes]:
        return index.column(self.connection, self.scope, name, self.census.found.documents)


class Scopes:
    """Keeps the latest few in memory, and reads only what has changed since. Threads can share it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._loaded: dict[int, _Loaded] = {}
        self._locks: dict[int, threading.Lock] = {}

    @contextmanager
    def view(self, scope: int) -> Iterator[View]:
        with (lock := self._locks.setdefault(scope, threading.Lock())):
            index.refresh(self._store, scope)
        with self._store.snapshot() as connection:
            with lock:
                loaded = self._loaded.pop(scope, None)
                current = index.load(connection, scope, loaded.index if loaded else None)
                if loaded is None or current is not loaded.index:
                    loaded = _Loaded(current, Census(current.mentions))
                self._loaded[scope] = loaded
                for oldest in list(self._loaded)[:-_SCOPES_KEPT]:
                    self._loaded.pop(oldest, None)
            yield View(connection, scope, loaded)
