"""A collection's record."""

import secrets
from typing import Literal

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, select

from onomast.clustering import analysis_digest, nil_id
from onomast.errors import InputError, quoted
from onomast_workers.store.answers.nil_ids import merged_by, sizes_of
from onomast_workers.store.database import Store
from onomast_workers.store.schema import collections, nil_aliases
from onomast_workers.store.sql import now, storable, upsert

KnownIds = Literal["replace", "add"]


class UnknownCollection(InputError):
    pass


class Collection(Struct):
    """A row of `schema.collections`."""

    name: str
    scope: int
    clusterer: str
    last_number: int
    edition: int
    version: int
    clusters: int
    mentions: int
    documents: int
    last_key: int
    feeds: int
    created_at: float
    analysis: str | None
    known_ids: KnownIds | None
    kept: list[str]
    kb_path: str | None
    kb_fingerprint: str | None
    own_ids: list[str] | None


class Listed(Struct):
    """A collection as users see it."""

    name: str
    clusterer: str
    documents: int
    clusters: int
    mentions: int
    """Of its unknown entities."""
    cursor: int
    last_number: int
    version: int
    created_at: float


def find_collection(connection: Connection, name: str, *, lock: bool = False) -> Collection | None:
    query = select(collections).filter_by(name=storable(name))
    row = connection.execute(query.with_for_update() if lock else query).first()
    return None if row is None else msgspec.convert(row, Collection, from_attributes=True)


def get_collection(connection: Connection, name: str, *, lock: bool = False) -> Collection:
    if (found := find_collection(connection, name, lock=lock)) is None:
        raise UnknownCollection(
            f"There is no collection {quoted(name)}. `onomast collection list` lists them."
        )
    return found


def open_collection(connection: Connection, name: str, clusterer: str) -> Collection:
    """Make it, or find it. It is locked."""
    # A scope is never used again, so nothing that a process has cached can outlive a deleted collection.
    values = {"name": name, "scope": -1 - secrets.randbits(62), "clusterer": clusterer}
    new = upsert(connection, collections).values(**values, created_at=now(), analysis=analysis_digest())
    connection.execute(new.on_conflict_do_nothing())
    collection = get_collection(connection, name, lock=True)
    if (fixed := collection.clusterer) != clusterer:
        raise InputError(f"Collection {quoted(name)} is clustered by {fixed}. Give --clusterer {fixed}.")
    return collection


def collection_names(connection: Connection) -> list[str]:
    return list(connection.scalars(select(collections.c.name).order_by(collections.c.name)))


def list_collections(store: Store) -> list[Listed]:
    with store.snapshot() as connection:
        return [
            as_listed(connection, get_collection(connection, name)) for name in collection_names(connection)
        ]


def as_listed(connection: Connection, of: Collection) -> Listed:
    merged = merged_by(connection, of.scope)
    parts = sizes_of(connection, of.scope, [*merged, *merged.values()])
    clusters = of.clusters - len(parts) + len({merged.get(number, number) for number in parts})
    counts = of.documents, clusters, of.mentions, of.edition, of.last_number, of.version
    return Listed(of.name, of.clusterer, *counts, of.created_at)


def aliases(store: Store, name: str) -> list[tuple[str, str]]:
    """Each merged id, with the id that now stands for it."""
    with store.snapshot() as connection:
        scope = get_collection(connection, name).scope
        query = select(nil_aliases.c.number, nil_aliases.c.survivor).filter_by(scope=scope)
        found = dict(connection.execute(query).all()) | merged_by(connection, scope)
    return [(nil_id(number), nil_id(found[number])) for number in sorted(found)]
