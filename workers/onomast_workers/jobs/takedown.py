"""Forgetting documents on request: choosing them, erasing them, and leaving no trace in the store's files."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from msgspec import Struct
from sqlalchemy import Connection

from onomast.corrections.rows import nil_number
from onomast.errors import InputError, quoted
from onomast_workers.entities.census import UnknownEntity
from onomast_workers.entities.scopes import Scopes, scope_of
from onomast_workers.store.answers import nil_ids
from onomast_workers.store.collections.records import get_collection
from onomast_workers.store.database import Store
from onomast_workers.store.jobs import deletion, erasure
from onomast_workers.store.records import jobs_where
from onomast_workers.store.schema import jobs


class Takedown(Struct):
    """What is to go."""

    collection: str
    documents: dict[int, str]
    """Their ids, by key."""
    entity: str | None
    names: list[str]
    """How the entity is written."""
    jobs: list[str]
    """The ids of those that hold them."""
    twins: dict[str, int]
    """By collection, the other documents that have one of their texts. Those stay."""


def plan(store: Store, scopes: Scopes, name: str, doc_ids: Sequence[str], mentioning: str | None) -> Takedown:
    if bool(doc_ids) == bool(mentioning):
        raise InputError("Name the documents to forget, or the entity that they mention, but not both.")
    entity, names, links, numbers = None, list[str](), set[str](), set[int]()
    if mentioning:
        with scopes.view(scope_of(store, None, name)) as view, suppress(UnknownEntity):
            subject = view.find(mentioning)
            [row] = view.census.table(view.census.cells(np.flatnonzero(view.census.subject == subject)))
            entity, names = row.title or row.link, list(row.names)
            links = set(filter(None, (row.link, row.wikidata_id, row.title and row.title.replace(" ", "_"))))
    with store.snapshot() as connection:
        collection = get_collection(connection, name)
        if mentioning:
            if number := nil_number(entity or mentioning.strip().upper()):
                numbers = _cluster(connection, collection.scope, number)
            links = links or {mentioning.replace(" ", "_")}
            keys = erasure.keys_mentioning(connection, collection.scope, links, numbers, mentioning)
            if not keys:
                raise UnknownEntity(
                    f"No document of collection {quoted(name)} mentions {quoted(mentioning)}."
                )
        else:
            by_id = erasure.keys_with_ids(connection, collection, doc_ids)
            if unknown := [each for each in doc_ids if each not in by_id]:
                raise InputError(
                    f"Collection {quoted(name)} has no document {quoted(unknown[0])}. "
                    "Nothing is forgotten. Give the doc_id that its answers have."
                )
            keys = set().union(*by_id.values())
        found = erasure.holding(connection, collection, keys)
        holders = jobs_where(
            connection, jobs.c.key.in_({each.job for each in found.copies}), jobs.c.state != "deleted"
        )
    return Takedown(
        name, found.doc_ids, entity or mentioning, names, [job.id for job in holders.values()], found.twins
    )


def carry_out(store: Store, takedown: Takedown) -> list[str]:
    """Returns what else was removed, and what stays, in sentences."""
    with store.write() as connection:
        collection = get_collection(connection, takedown.collection, lock=True)
        erasure.erase(connection, collection, erasure.holding(connection, collection, takedown.documents))
    return deletion.scrub(store)


def _cluster(connection: Connection, scope: int, number: int) -> set[int]:
    """All the numbers that are shown as one id with this one."""
    current = nil_ids.current_numbers(connection, scope, [number])[number]
    merged = (gone for gone, kept in nil_ids.merged_by(connection, scope).items() if kept == current)
    return {current, *merged, *nil_ids.aliases_of(connection, scope, [current])}
