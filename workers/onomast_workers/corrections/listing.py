"""A scope's corrections as users see them: what each does there, or why it does nothing."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from sqlalchemy import Connection

from onomast_workers.store import corrections
from onomast_workers.store.collections import versions
from onomast_workers.store.corrections import Entry
from onomast_workers.store.documents import documents_keyed
from onomast_workers.store.records import job_by_key
from onomast_workers.store.scopes import jobs_of

Fault = Literal["entity", "mention"]
"""The KB lacks the correction's entity, or its document no longer has its mention."""


class Effect(NamedTuple):
    mentions: int
    documents: int
    no_longer_fits: Fault | None


def entries_in(connection: Connection, scope: int) -> list[Entry]:
    """The oldest first. A collection's are as they stand with the KB of its latest job."""
    if scope > 0:
        job = job_by_key(connection, scope)
        # A job of 0.2.0 has no rows for what was corrected after it, and never showed that.
        return [entry for entry in corrections.in_force(connection, job) if entry.rows or job.is_current]
    if latest := [job for job in jobs_of(connection, scope).values() if job.is_current]:
        return [entry for entry in corrections.in_force(connection, latest[-1]) if entry.kind != "file"]
    return corrections.entries_of(connection, scope)


def effects(
    connection: Connection, scope: int, entries: Sequence[Entry], every: Sequence[Entry]
) -> list[Effect]:
    """Of some of the scope's entries, among `every` one."""
    firsts = [entry.rows[0] for entry in entries if entry.rows]
    counts = (corrections.reach_in_job if scope > 0 else versions.reach)(
        connection, scope, map(corrections.rule, firsts)
    )
    latest = {(row.subject[0], row.doc_key, row.start): row.id for row in corrections.rows_of(every)}
    found = []
    for entry in entries:
        if not entry.rows:
            found.append(Effect(0, 0, "entity"))
            continue
        row = entry.rows[0]
        mentions, documents = counts.get(corrections.rule(row), (0, 0))
        lost = (
            not mentions
            and row.start is not None
            and latest[row.subject[0], row.doc_key, row.start] == row.id
        )
        found.append(
            Effect(mentions, documents, "mention" if lost and _has(connection, scope, row.doc_key) else None)
        )
    return found


def _has(connection: Connection, scope: int, key: int | None) -> bool:
    keys = [] if key is None else [key]
    if scope > 0:
        return bool(documents_keyed(connection, [scope], keys))
    return any(each.is_shown for each in versions.versions_of(connection, scope, keys).values())
