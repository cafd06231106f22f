"""What a collection knows of each NIL cluster, so that the mentions of later jobs can join it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, bindparam, delete, exists, select, update

from onomast.clustering import analysis_digest, reanalysed
from onomast.errors import InputError, quoted
from onomast_workers.store.answers import nil_ids
from onomast_workers.store.collections.records import Collection, get_collection
from onomast_workers.store.collections.versions import note_merges
from onomast_workers.store.database import Store
from onomast_workers.store.schema import nil_aliases, nil_labels, nil_profiles
from onomast_workers.store.scopes import change_scope, read_scope
from onomast_workers.store.sql import bulk_insert, in_parts, where_in
from onomast_workers.store.upgrades import upgrade_command

NAMES_KEPT = 20
_CLUSTERS_A_PAGE = 5000
_REPLACE = "(scope, number) DO UPDATE SET " + ", ".join(
    f"{column} = excluded.{column}" for column in ("block", "profile", "names")
)


class OtherAnalysis(InputError):
    """A collection's blocks were made by other rules or word lists than this release's."""


class Known(NamedTuple):
    """A cluster of a collection."""

    number: int
    block: str
    profile: bytes
    names: list[str]
    """The usual ones first."""


class Change(Struct):
    """What some blocks of a job add to its collection."""

    collection: Collection
    """As it was read, but with its new `last_number`."""
    known: dict[str, list[Known]]
    """Its clusters in those blocks, the oldest first."""
    unprofiled: dict[int, int]
    """The numbers of the clusters that only corrections have made, by the hash of each one's label."""
    clusters: list[Known] = []
    merged: dict[int, int] = {}
    """The survivor's number, by that of each cluster that it absorbs."""


def begin_change(store: Store, name: str, blocks: Sequence[str]) -> Change:
    """The rest of the collection is never read."""
    known = defaultdict(list)
    with store.snapshot() as connection:
        check_analysis(store, collection := get_collection(connection, name))
        for cluster in sorted(_read(connection, collection.scope, nil_profiles.c.block, blocks)):
            known[cluster.block].append(cluster)
        labels = select(nil_labels.c.label, nil_labels.c.number).filter_by(scope=collection.scope, named=True)
        for table in (nil_profiles, nil_aliases):
            its = table.c.scope == collection.scope, table.c.number == nil_labels.c.number
            labels = labels.where(~exists().where(*its))
        return Change(collection, known, dict(connection.execute(labels).all()))


def extend(connection: Connection, change: Change) -> bool:
    """With the collection locked. It stores nothing if the clusters have changed since they were read."""
    collection, merged, scope = change.collection, change.merged, change.collection.scope
    if read_scope(connection, scope).version != collection.version:
        return False
    change_scope(connection, scope, version=collection.version + 1, last_number=collection.last_number)
    write_profiles(connection, scope, change.clusters)
    if merged:
        before = nil_ids.merged_by(connection, scope)
        gone = {*merged, *nil_ids.aliases_of(connection, scope, merged)}
        sizes = Counter(nil_ids.sizes_of(connection, scope, merged))
        nil_ids.resize(connection, scope, Counter(), sizes)
        remove_profiles(connection, scope, merged)
        orphaned = (nil_aliases.c.scope == scope) & (nil_aliases.c.survivor == bindparam("gone"))
        pairs = [{"gone": gone, "kept": kept} for gone, kept in merged.items()]
        connection.execute(update(nil_aliases).where(orphaned).values(survivor=bindparam("kept")), pairs)
        bulk_insert(connection, nil_aliases, [(scope, *each) for each in merged.items()])
        nil_ids.resize(connection, scope, sizes, Counter())
        note_merges(connection, scope, gone | nil_ids.moved(before, nil_ids.merged_by(connection, scope)))
    return True


def profiles_of(connection: Connection, scope: int, numbers: Iterable[int]) -> dict[int, Known]:
    return {each.number: each for each in _read(connection, scope, nil_profiles.c.number, numbers)}


def every_profile(connection: Connection, collection: Collection) -> Iterable[list[Known]]:
    """In pages."""
    for start in range(1, collection.last_number + 1, _CLUSTERS_A_PAGE):
        yield _read(
            connection, collection.scope, nil_profiles.c.number, range(start, start + _CLUSTERS_A_PAGE)
        )


def _read(connection: Connection, scope: int, column: Any, values: Iterable[Any]) -> list[Known]:
    query = select(nil_profiles).filter_by(scope=scope).execution_options(binary=True)
    rows = where_in(connection, query, column, values)
    return [Known(row.number, row.block, row.profile, msgspec.msgpack.decode(row.names)) for row in rows]


def write_profiles(connection: Connection, scope: int, clusters: Iterable[Known]) -> None:
    rows = [(scope, *each[:3], msgspec.msgpack.encode(each.names[:NAMES_KEPT])) for each in clusters]
    bulk_insert(connection, nil_profiles, rows, on_conflict=_REPLACE)


def remove_profiles(connection: Connection, scope: int, numbers: Iterable[int]) -> None:
    for part in in_parts(list(numbers)):
        connection.execute(delete(nil_profiles).filter_by(scope=scope).where(nil_profiles.c.number.in_(part)))


def reanalyse(connection: Connection, collection: Collection) -> bool:
    """Put each cluster where this release's mentions will look for it. Says whether that was needed."""
    if collection.analysis == analysis_digest():
        return False
    for page in every_profile(connection, collection):
        anew = ((each, reanalysed(each.block, each.profile, each.names)) for each in page)
        moved = [each._replace(block=new.block, profile=new.signature) for each, new in anew]
        write_profiles(connection, collection.scope, moved)
    collection.analysis = analysis_digest()
    change_scope(connection, collection.scope, analysis=collection.analysis, version=collection.version + 1)
    return True


def check_analysis(store: Store, collection: Collection) -> None:
    if collection.analysis != analysis_digest():
        raise OtherAnalysis(
            f"Collection {quoted(collection.name)} was clustered by a release of Onomast that analyses names "
            f"differently. Stop that release's workers, and run `{upgrade_command(store)}`."
        )


def usual_name(names: Sequence[str]) -> str:
    """The longest of a cluster's most frequent names."""
    return max(names[:3], key=len)
