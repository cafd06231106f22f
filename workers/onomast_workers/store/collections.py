"""Collections: NIL clusters that outlive jobs, under ids that never change their meaning."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, bindparam, delete, select, update

from onomast.clustering import analysis_digest, nil_id, reanalysed
from onomast.errors import InputError, quoted
from onomast_workers.store.corrections import with_merges
from onomast_workers.store.database import Store
from onomast_workers.store.migrating import upgrade_command
from onomast_workers.store.schema import (
    collection_aliases,
    collection_clusters,
    collection_mentions,
    collections,
)
from onomast_workers.store.sql import bulk_insert, in_parts, now, storable, upsert

_NAMES_KEPT = 20
_CLUSTERS_A_PAGE = 5000
_REPLACE = "(collection, number) DO UPDATE SET " + ", ".join(
    f"{column} = excluded.{column}" for column in ("block", "profile", "size", "summary", "untraced")
)


class OtherAnalysis(InputError):
    """A collection's blocks were made by other rules or word lists than this release's."""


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
    untraced: int = 0
    """Its mentions from jobs that were deleted before the collection had a ledger."""


class Counted(NamedTuple):
    """A row of `collection_mentions`."""

    holder: int
    document: int
    position: int
    start: int | None
    name: str
    number: int


class Change(Struct):
    collection: Collection
    """With its new counts, and the version that was read."""
    clusters: list[Known] = msgspec.field(default_factory=list)
    merged: dict[int, int] = msgspec.field(default_factory=dict)
    """The survivor's number, by that of each cluster that it absorbs."""
    counted: list[Counted] = msgspec.field(default_factory=list)


_COLLECTIONS = select(*(collections.c[name] for name in Collection.__struct_fields__))
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Summary).decode


def prepare_collection(store: Store, name: str, clusterer: str) -> None:
    """Make the collection, or get it ready for another job."""
    with store.write() as connection:
        values = {"name": name, "clusterer": clusterer, "created_at": now(), "analysis": analysis_digest()}
        connection.execute(upsert(connection, collections).values(values).on_conflict_do_nothing())
        row = connection.execute(select(collections).filter_by(name=name).with_for_update()).one()
        if row.clusterer != clusterer:
            raise InputError(
                f"Collection {quoted(name)} is clustered by {row.clusterer}. "
                f"Give --clusterer {row.clusterer}."
            )
        if store.path:
            reanalyse(connection, name)
        _check_analysis(store, connection, name)


def reanalyse(connection: Connection, name: str) -> bool:
    """Put each cluster where this release's mentions will look for it. Says whether that was needed."""
    if _has_our_analysis(connection, name):
        return False
    lock_collection(connection, name)
    for start in range(0, get_collection(connection, name).last_number + 1, _CLUSTERS_A_PAGE):
        page = collection_clusters.c.number.between(start, start + _CLUSTERS_A_PAGE - 1)
        moved = []
        for cluster in read_clusters(connection, name, page):
            new = reanalysed(cluster.block, cluster.profile, cluster.summary.names)
            moved.append(replace(cluster, block=new.block, profile=new.signature))
        write_clusters(connection, name, moved)
    connection.execute(update(collections).filter_by(name=name).values(analysis=analysis_digest()))
    return True


def _has_our_analysis(connection: Connection, name: str) -> bool:
    return bool(connection.scalar(select(collections.c.analysis).filter_by(name=name)) == analysis_digest())


def _check_analysis(store: Store, connection: Connection, name: str) -> None:
    if not _has_our_analysis(connection, name):
        raise OtherAnalysis(
            f"Collection {quoted(name)} was clustered by a release of Onomast that analyses names "
            f"differently. Stop that release's workers, and run `{upgrade_command(store)}`."
        )


def list_collections(store: Store) -> list[Collection]:
    with store.read() as connection:
        found = [Collection(*row) for row in connection.execute(_COLLECTIONS.order_by(collections.c.name))]
        for each in found:
            merged = merged_by_user(connection, each.name).values()
            each.clusters -= sum(len(parts) - 1 for parts in merged if parts)
        return found


def merged_by_user(connection: Connection, name: str) -> dict[int, list[Known]]:
    """By the number that stands for them, the clusters with mentions that corrections make one."""
    into = with_merges(connection, name)
    merged: dict[int, list[Known]] = {number: [] for number in into.values()}
    for part in in_parts([*into, *merged]):
        for cluster in read_clusters(connection, name, collection_clusters.c.number.in_(part)):
            merged[into.get(cluster.number, cluster.number)] += [cluster] if cluster.size else []
    return merged


def known_clusters(
    store: Store, name: str, blocks: Sequence[str]
) -> tuple[Collection, dict[str, list[Known]]]:
    """The collection, and its clusters in these blocks, the oldest first. The rest of it is never read."""
    known = defaultdict(list)
    with store.snapshot() as connection:
        collection = get_collection(connection, name)
        _check_analysis(store, connection, name)
        for part in in_parts(blocks):
            for cluster in read_clusters(connection, name, collection_clusters.c.block.in_(part)):
                known[cluster.block].append(cluster)
    return collection, known


def read_clusters(connection: Connection, name: str, which: ColumnElement[bool]) -> list[Known]:
    """The oldest first."""
    rows = connection.execute(
        select(collection_clusters).where(collection_clusters.c.collection == name, which)
    )
    return [
        Known(number, block, profile, size, _decode(summary), untraced)
        for _, number, block, profile, size, summary, untraced in sorted(rows)
    ]


def largest(connection: Connection, name: str, limit: int) -> list[tuple[int, int, Summary]]:
    """The numbers, sizes and summaries of the clusters with the most mentions."""
    table = collection_clusters
    query = select(table.c.number, table.c.size, table.c.summary).where(
        table.c.collection == name, table.c.size > 0
    )
    rows = connection.execute(query.order_by(table.c.size.desc(), table.c.number).limit(limit))
    return [(number, size, _decode(summary)) for number, size, summary in rows]


def write_clusters(connection: Connection, name: str, clusters: Iterable[Known]) -> None:
    rows = [(name, k.number, k.block, k.profile, k.size, _encode(k.summary), k.untraced) for k in clusters]
    bulk_insert(connection, collection_clusters, rows, on_conflict=_REPLACE)


def lock_collection(connection: Connection, name: str) -> None:
    """For this transaction. Whoever has read the collection must read it again before extending it."""
    connection.execute(update(collections).filter_by(name=name).values(version=collections.c.version + 1))


def survivors(connection: Connection, name: str, numbers: Iterable[int]) -> dict[int, int]:
    """The number that now stands for each of these, which is its own unless it was merged."""
    table = collection_aliases
    found = {number: number for number in numbers}
    for part in in_parts(list(found)):
        query = select(table.c.number, table.c.survivor).where(
            table.c.collection == name, table.c.number.in_(part)
        )
        found.update((number, survivor) for number, survivor in connection.execute(query))
    return found


def by_frequency(names: Mapping[str, int]) -> dict[str, int]:
    """What a summary keeps of them. A name that no mention has any more stays only for want of another."""
    usual = sorted(names.items(), key=lambda pair: (-pair[1], -len(pair[0]), pair[0]))[:_NAMES_KEPT]
    return {name: count for name, count in usual if count > 0} or {name: 0 for name, _ in usual}


def usual_name(names: Sequence[str]) -> str:
    """The longest of a cluster's most frequent names."""
    return max(names[:3], key=len)


def resize(connection: Connection, name: str, changes: Mapping[tuple[int, str], int]) -> None:
    """Count so many more mentions, or fewer, by cluster and name. Hold `lock_collection`.

    A cluster that loses them all keeps its number and its profile, in case its name comes again.
    """
    names: dict[int, Counter[str]] = defaultdict(Counter)
    for (number, written), more in changes.items():
        names[number][" ".join(written.split())] += more
    for part in in_parts(list(names)):
        before = read_clusters(connection, name, collection_clusters.c.number.in_(part))
        after = []
        for cluster in before:
            counts = Counter(cluster.summary.names)
            counts.update(names[cluster.number])
            summary = replace(cluster.summary, names=by_frequency(counts))
            after.append(replace(cluster, size=cluster.size + names[cluster.number].total(), summary=summary))
        write_clusters(connection, name, after)
        mentions = sum(each.size for each in after) - sum(each.size for each in before)
        clusters = sum(each.size > 0 for each in after) - sum(each.size > 0 for each in before)
        totals = {
            "mentions": collections.c.mentions + mentions,
            "clusters": collections.c.clusters + clusters,
        }
        connection.execute(update(collections).filter_by(name=name).values(totals))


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
    write_clusters(connection, name, change.clusters)
    bulk_insert(connection, collection_mentions, sorted(change.counted))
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
    query = select(table.c.number, table.c.survivor).where(table.c.collection == name)
    with store.snapshot() as connection:
        get_collection(connection, name)
        found = with_merges(connection, name, dict(connection.execute(query).all()))
    return ((nil_id(number), nil_id(found[number])) for number in sorted(found))


def get_collection(connection: Connection, name: str) -> Collection:
    row = connection.execute(_COLLECTIONS.where(collections.c.name == storable(name))).first()
    if row is None:
        raise InputError(f"There is no collection {quoted(name)}. `onomast collection list` lists them.")
    return Collection(*row)
