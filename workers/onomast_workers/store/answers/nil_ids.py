"""NIL ids: the number of each mention, of each label and of each merged cluster, and the clusters' sizes."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, literal, select

from onomast.corrections.answers import NAMED
from onomast.corrections.clusters import survivors
from onomast.corrections.rows import Correction
from onomast_workers.store import corrections
from onomast_workers.store.schema import nil_aliases, nil_ids, nil_labels, nil_sizes
from onomast_workers.store.scopes import add_to, change_scope
from onomast_workers.store.sql import bulk_insert, in_parts, short_hash, where_in


class Numbers(NamedTuple):
    """At one position of a job."""

    ranked: int | None
    shown: int | None


Numbered = dict[int, Numbers]
"""A document's, by position."""


def numbers_in(
    connection: Connection, job: int, generation: int, documents: Iterable[int]
) -> dict[int, Numbered]:
    query = select(nil_ids).where(nil_ids.c.job == job, nil_ids.c.generation + 0 == generation)
    found: dict[int, Numbered] = defaultdict(dict)
    for _, document, position, _, ranked, shown in where_in(connection, query, nil_ids.c.document, documents):
        found[document][position] = Numbers(ranked, shown)
    return found


def replace_numbers(connection: Connection, job: int, generation: int, new: Mapping[int, Numbered]) -> None:
    theirs = delete(nil_ids).where(nil_ids.c.job == job, nil_ids.c.generation + 0 == generation)
    for part in in_parts(list(new)):
        connection.execute(theirs.where(nil_ids.c.document.in_(part)))
    rows = [
        (job, document, at, generation, *each) for document, its in new.items() for at, each in its.items()
    ]
    bulk_insert(connection, nil_ids, rows)


def shown_numbers(documents: Iterable[Numbered]) -> Counter[int]:
    return Counter(each.shown for its in documents for each in its.values() if each.shown is not None)


def documents_numbered(
    connection: Connection, jobs: Collection[int], numbers: Iterable[int]
) -> set[tuple[int, int]]:
    """Those that show one of the numbers: the key of each one's job, and its number."""
    query = select(nil_ids.c.job, nil_ids.c.document).where(nil_ids.c.job.in_(jobs))
    rows = where_in(connection, query, nil_ids.c.number, numbers)
    return {(job, document) for job, document in rows if document >= 0}


def documents_among(
    connection: Connection, job: int, generation: int, documents: Iterable[int], numbers: Collection[int]
) -> set[int]:
    """Those of the documents that show one of the numbers."""
    found = numbers_in(connection, job, generation, documents if numbers else ())
    return {
        document for document, its in found.items() if any(each.shown in numbers for each in its.values())
    }


def labelled(connection: Connection, scope: int, labels: Iterable[str]) -> dict[str, int]:
    hashes = {short_hash(label): label for label in labels}
    query = select(nil_labels.c.label, nil_labels.c.number).where(nil_labels.c.scope == scope)
    found = {
        hashes[label]: number for label, number in where_in(connection, query, nil_labels.c.label, hashes)
    }
    current = without_aliases(connection, scope, found.values())
    return {label: current[number] for label, number in found.items()}


def add_labels(connection: Connection, scope: int, numbers: Mapping[str, int]) -> None:
    rows = [(scope, short_hash(label), number, label.startswith(NAMED)) for label, number in numbers.items()]
    bulk_insert(connection, nil_labels, rows)


def without_aliases(connection: Connection, scope: int, numbers: Iterable[int]) -> dict[int, int]:
    """The number of the cluster that has absorbed each of these, or its own."""
    found = {number: number for number in numbers}
    query = select(nil_aliases.c.number, nil_aliases.c.survivor).where(nil_aliases.c.scope == scope)
    if scope < 0:
        found.update((gone, kept) for gone, kept in where_in(connection, query, nil_aliases.c.number, found))
    return found


def aliases_of(connection: Connection, scope: int, numbers: Iterable[int]) -> dict[int, int]:
    """The clusters that these have absorbed, each with the one that did."""
    query = select(nil_aliases.c.number, nil_aliases.c.survivor).where(nil_aliases.c.scope == scope)
    return dict(where_in(connection, query, nil_aliases.c.survivor, numbers))


def merged_by(connection: Connection, scope: int, rows: Sequence[Correction] | None = None) -> dict[int, int]:
    """The number that is shown in place of each that the rows merge away. By default the scope's own rows.

    The clusters stay apart in all other tables, so that each goes on taking in its own names, and so that a
    merge can be undone.
    """
    if rows is None:
        rows = corrections.rows_of(corrections.entries_of(connection, scope, "merge"))
    named = without_aliases(connection, scope, (number for row in rows for number in row.nil_numbers))
    absorbed = aliases_of(connection, scope, named.values())
    return survivors([*absorbed.items(), *(row.merge for row in rows if row.merge)])


def current_numbers(connection: Connection, scope: int, numbers: Iterable[int]) -> dict[int, int]:
    """What a collection shows for each number that one of its jobs shows."""
    if not (found := without_aliases(connection, scope, numbers)):
        return {}
    merged = merged_by(connection, scope)
    return {number: merged.get(survivor, survivor) for number, survivor in found.items()}


def moved(before: Mapping[int, int], after: Mapping[int, int]) -> set[int]:
    """The numbers for which two results of `merged_by` differ."""
    return {number for number in {*before, *after} if before.get(number, number) != after.get(number, number)}


def sizes_of(connection: Connection, scope: int, numbers: Iterable[int]) -> dict[int, int]:
    """Of those that have mentions."""
    query = select(nil_sizes.c.number, nil_sizes.c.size).where(nil_sizes.c.scope == scope)
    return dict(where_in(connection, query, nil_sizes.c.number, numbers))


def resize(connection: Connection, scope: int, more: Counter[int], fewer: Counter[int]) -> None:
    changes: Counter[int] = Counter()
    for number, survivor in without_aliases(connection, scope, {*more, *fewer}).items():
        changes[survivor] += more[number] - fewer[number]
    if not (changed := [number for number, change in changes.items() if change]):
        return
    before = sizes_of(connection, scope, changed)
    after = {number: size for number in changed if (size := before.get(number, 0) + changes[number]) > 0}
    for part in in_parts(list(before.keys() - after.keys())):
        connection.execute(delete(nil_sizes).where(nil_sizes.c.scope == scope, nil_sizes.c.number.in_(part)))
    replacing = "(scope, number) DO UPDATE SET size = excluded.size"
    bulk_insert(
        connection, nil_sizes, [(scope, *each) for each in sorted(after.items())], on_conflict=replacing
    )
    mentions = {"mentions": sum(after.values()) - sum(before.values())} if scope < 0 else {}
    add_to(connection, scope, clusters=len(after) - len(before), **mentions)


def forget_labels(connection: Connection, scope: int) -> None:
    connection.execute(delete(nil_labels).filter_by(scope=scope))


def count_sizes(connection: Connection, job: int, generation: int) -> None:
    """Afresh, for a job."""
    connection.execute(delete(nil_sizes).where(nil_sizes.c.scope == job))
    sizes = select(literal(job), nil_ids.c.number, func.count()).group_by(nil_ids.c.number)
    sizes = sizes.where(nil_ids.c.job == job, nil_ids.c.generation + 0 == generation, nil_ids.c.number > 0)
    connection.execute(insert(nil_sizes).from_select(list(nil_sizes.c), sizes))
    change_scope(
        connection, job, clusters=select(func.count()).where(nil_sizes.c.scope == job).scalar_subquery()
    )
