"""A job's list of corrections, ready to be applied. A process keeps the latest few."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property

from sqlalchemy import Connection

from onomast.corrections.corrector import Corrector
from onomast.corrections.rows import Correction
from onomast.linking.pipeline import Pipeline
from onomast.records import Settings
from onomast_workers.store import corrections
from onomast_workers.store.answers.rows import name_hash
from onomast_workers.store.records import Job

_KEPT = 4


class Rules:
    def __init__(
        self, rows: Sequence[Correction], settings: Settings, pipeline: Callable[[], Pipeline]
    ) -> None:
        self.rows = rows
        self.corrector = Corrector(rows, settings, pipeline)
        self.naming_ids = [row for row in rows if row.nil_numbers]
        self.merges = {row.merge[0]: row for row in self.naming_ids if row.merge}
        """By the number that each merges away."""

    @cached_property
    def subjects(self) -> tuple[set[int], set[int]]:
        """The document keys and the name hashes that the rows concern, but for those of the job's file."""
        made = [row for row in self.rows if row.id and not row.merge]
        keys = {row.doc_key for row in made if row.doc_key is not None}
        return keys, {name_hash(row.name) for row in made if row.doc_key is None}


_kept: dict[Hashable, Rules] = {}


def cached(version: Hashable, make: Callable[[], Rules]) -> Rules:
    known = _kept.pop(version, None)
    rules = _kept[version] = known or make()
    for oldest in list(_kept)[:-_KEPT]:
        _kept.pop(oldest, None)
    return rules


def rules_of(connection: Connection, job: Job, pipeline: Callable[[], Pipeline]) -> Rules:
    def make() -> Rules:
        return Rules(corrections.rows_of(corrections.in_force(connection, job)), job.settings, pipeline)

    return cached((job.id, job.created_at, job.forgotten, corrections.ids_of(connection, job.scope)), make)


def file_rules(connection: Connection, job: Job, pipeline: Pipeline) -> Rules:
    """Those of its file alone, which never change, so that the ranking workers can apply them."""

    def make() -> Rules:
        rows = corrections.rows_of(corrections.entries_of(connection, job.key, "file"))
        return Rules(rows, job.settings, lambda: pipeline)

    return cached((job.id, job.created_at, job.forgotten, job.code_version), make)
