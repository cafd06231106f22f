"""Collections: NIL clusters that outlive jobs, under ids that never change their meaning."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, bindparam, delete, select, update

from onomast.clustering import nil_id
from onomast.errors import InputError, quoted
from onomast.text.markup import FILLER, readable
from onomast_workers.store.database import Store
from onomast_workers.store.documents import items
from onomast_workers.store.schema import collection_aliases, collection_clusters, collections, documents
from onomast_workers.store.sql import bulk_insert, in_parts, now, storable, upsert

_AROUND = 120
_WRITTEN = ("collection", "number", "block", "profile", "size", "summary")
_REPLACE = "(collection, number) DO UPDATE SET " + ", ".join(
    f"{column} = excluded.{column}" for column in ("profile", "size", "summary")
)


class Collection(Struct):
    name: str
    clusterer: str
    last_number: int
    version: int
    clusters: int
    mentions: int
    created_at: float


class Sighting(Struct, frozen=True, array_like=True):
    """Where a mention is. Its text stays with its job, and goes when that is deleted."""

    job: int
    document: int | None
    doc_id: str
    name: str
    start: int | None
    end: int | None


class Summary(Struct, frozen=True, array_like=True):
    names: dict[str, int]
    """The most frequent first."""
    sightings: list[Sighting]


class Known(Struct, frozen=True):
    """A cluster of a collection."""

    number: int
    block: str
    profile: bytes
    size: int
    summary: Summary


class Change(Struct):
    collection: Collection
    """With its new counts, and the version that was read."""
    clusters: list[Known] = msgspec.field(default_factory=list)
    merged: dict[int, int] = msgspec.field(default_factory=dict)
    """The survivor's number, by that of each cluster that it absorbs."""


class Example(Struct, frozen=True):
    doc_id: str
    name: str
    start: int | None
    end: int | None
    context: str
    """The words around it. Empty once its job is deleted."""


class UnknownEntity(Struct, frozen=True):
    id: str
    size: int
    names: list[str]
    examples: list[Example]
    aliases: list[str]
    """Ids of the clusters that were merged into it."""


_COLLECTIONS = select(*(collections.c[name] for name in Collection.__struct_fields__))
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Summary).decode


def join_collection(connection: Connection, name: str, clusterer: str) -> None:
    values = {"name": name, "clusterer": clusterer, "created_at": now()}
    connection.execute(upsert(connection, collections).values(values).on_conflict_do_nothing())
    if (used := _get(connection, name).clusterer) != clusterer:
        raise InputError(f"Collection {quoted(name)} is clustered by {used}. Give --clusterer {used}.")


def list_collections(store: Store) -> list[Collection]:
    with store.read() as connection:
        return [Collection(*row) for row in connection.execute(_COLLECTIONS.order_by(collections.c.name))]


def known_clusters(
    store: Store, name: str, blocks: Sequence[str]
) -> tuple[Collection, dict[str, list[Known]]]:
    """The collection, and its clusters in these blocks, the oldest first. The rest of it is never read."""
    table = collection_clusters
    query = select(table.c.number, table.c.block, table.c.profile, table.c.size, table.c.summary)
    known = defaultdict(list)
    with store.snapshot() as connection:
        collection = _get(connection, name)
        for part in in_parts(blocks):
            rows = connection.execute(query.where(table.c.collection == name, table.c.block.in_(part)))
            for number, block, profile, size, summary in sorted(rows):
                known[block].append(Known(number, block, profile, size, _decode(summary)))
    return collection, known


def extend(connection: Connection, change: Change) -> bool:
    """Store the collection's new counts and clusters, unless it has been written to since it was read."""
    collection, merged = change.collection, change.merged
    name = collection.name
    counts = {key: getattr(collection, key) for key in ("last_number", "clusters", "mentions")}
    unchanged = (collections.c.name == name) & (collections.c.version == collection.version)
    if not connection.execute(
        update(collections).where(unchanged).values(version=collection.version + 1, **counts)
    ).rowcount:
        return False
    rows = [(name, k.number, k.block, k.profile, k.size, _encode(k.summary)) for k in change.clusters]
    bulk_insert(connection, collection_clusters, rows, columns=_WRITTEN, on_conflict=_REPLACE)
    if merged:
        pairs = [{"gone": gone, "kept": kept} for gone, kept in merged.items()]
        absorbed = (collection_clusters.c.collection == name) & (
            collection_clusters.c.number == bindparam("gone")
        )
        connection.execute(delete(collection_clusters).where(absorbed), [{"gone": gone} for gone in merged])
        orphaned = (collection_aliases.c.collection == name) & (
            collection_aliases.c.survivor == bindparam("gone")
        )
        connection.execute(
            update(collection_aliases).where(orphaned).values(survivor=bindparam("kept")), pairs
        )
        bulk_insert(connection, collection_aliases, [(name, gone, kept) for gone, kept in merged.items()])
    return True


def aliases(store: Store, name: str) -> Iterator[tuple[str, str]]:
    """Each merged id, with the id that now stands for it."""
    table = collection_aliases
    query = (
        select(table.c.number, table.c.survivor).where(table.c.collection == name).order_by(table.c.number)
    )
    with store.snapshot() as connection:
        _get(connection, name)
        for number, survivor in connection.execute(query.execution_options(yield_per=5000)):
            yield nil_id(number), nil_id(survivor)


def largest_clusters(store: Store, name: str, limit: int) -> list[UnknownEntity]:
    table, merged = collection_clusters, collection_aliases
    query = select(table.c.number, table.c.size, table.c.summary).where(table.c.collection == name)
    with store.snapshot() as connection:
        _get(connection, name)

        @lru_cache(maxsize=32)
        def text_of(job: int, document: int | None) -> str:
            found = items(connection, (documents.c.job == job) & (documents.c.number == document))
            return readable(found[0][1].document) if found else ""

        entities = []
        for number, size, encoded in connection.execute(
            query.order_by(table.c.size.desc(), table.c.number).limit(limit)
        ).all():
            summary = _decode(encoded)
            examples = [_example(each, text_of(each.job, each.document)) for each in summary.sightings]
            absorbed = select(merged.c.number).where(merged.c.collection == name, merged.c.survivor == number)
            other_ids = [nil_id(each) for each in sorted(connection.scalars(absorbed))]
            entities.append(UnknownEntity(nil_id(number), size, list(summary.names), examples, other_ids))
        return entities


def _example(sighting: Sighting, text: str) -> Example:
    start, end = max((sighting.start or 0) - _AROUND, 0), (sighting.end or 0) + _AROUND
    words = text[start:end].replace(FILLER, "").split()
    whole = words[start > 0 : len(words) - (end < len(text))]
    return Example(sighting.doc_id, sighting.name, sighting.start, sighting.end, " ".join(whole))


def _get(connection: Connection, name: str) -> Collection:
    row = connection.execute(_COLLECTIONS.where(collections.c.name == storable(name))).first()
    if row is None:
        raise InputError(f"There is no collection {quoted(name)}. `onomast collection list` lists them.")
    return Collection(*row)
