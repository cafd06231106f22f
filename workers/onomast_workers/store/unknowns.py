"""A collection's largest clusters, as users see them: the entities that the KB still lacks."""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from sqlalchemy import Connection, select

from onomast.clustering import nil_id
from onomast.text.markup import FILLER, readable
from onomast_workers.store.adopted import adopted_numbers
from onomast_workers.store.collections import (
    Sighting,
    Summary,
    by_frequency,
    get_collection,
    largest,
    merged_by_user,
)
from onomast_workers.store.database import Store
from onomast_workers.store.documents import items
from onomast_workers.store.schema import collection_aliases, collection_documents, documents
from onomast_workers.store.sql import storable

_AROUND = 120
"""Characters on each side of an example."""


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


class _Shown(NamedTuple):
    """A cluster, or those that the user has merged."""

    number: int
    size: int
    summary: Summary
    parts: set[int]


def largest_clusters(store: Store, name: str, limit: int, kb: Path | None = None) -> list[UnknownEntity]:
    """But for those that have become entities of the KB, by default the one of the collection's last job."""
    with store.snapshot() as connection:
        get_collection(connection, name)
        adopted = adopted_numbers(connection, name, kb)
        found = _largest_merged(connection, name, limit + len(adopted))
        text_of = lru_cache(maxsize=32)(partial(_text_of, connection))
        return [
            UnknownEntity(
                nil_id(each.number),
                each.size,
                list(each.summary.names),
                [_example(connection, name, sighting, text_of) for sighting in each.summary.sightings],
                _other_ids(connection, name, each),
            )
            for each in [each for each in found if adopted.isdisjoint(each.parts)][:limit]
        ]


def _largest_merged(connection: Connection, name: str, limit: int) -> list[_Shown]:
    found = []
    for number, parts in merged_by_user(connection, name).items():
        names = sum((Counter(each.summary.names) for each in parts), Counter[str]())
        summary = Summary(
            by_frequency(names), [seen for each in parts for seen in each.summary.sightings[:2]]
        )
        numbers = {number, *(each.number for each in parts)}
        found.append(_Shown(number, sum(each.size for each in parts), summary, numbers))
    merged = {part for each in found for part in each.parts}
    for number, size, summary in largest(connection, name, limit + len(merged)):
        if number not in merged:
            found.append(_Shown(number, size, summary, {number}))
    return sorted((each for each in found if each.size), key=lambda each: (-each.size, each.number))[:limit]


def _other_ids(connection: Connection, name: str, shown: _Shown) -> list[str]:
    table = collection_aliases
    absorbed = select(table.c.number).where(table.c.collection == name, table.c.survivor.in_(shown.parts))
    return [nil_id(each) for each in sorted({*shown.parts, *connection.scalars(absorbed)} - {shown.number})]


def _text_of(connection: Connection, job: int, document: int | None) -> str:
    found = items(connection, (documents.c.job == job) & (documents.c.number == document))
    return readable(found[0][1].document) if found else ""


def _example(
    connection: Connection, name: str, sighting: Sighting, text_of: Callable[[int, int | None], str]
) -> Example:
    """Once a mention's job is deleted, a later one may have its document, perhaps edited."""
    start, end = sighting.start, sighting.end
    if not (text := text_of(sighting.job, sighting.document)):
        table = collection_documents
        places = select(table.c.holder, table.c.document).filter_by(
            doc_id=storable(sighting.doc_id), collection=name
        )
        latest = connection.execute(places.order_by(table.c.holder.desc()).limit(1)).first()
        if latest and sighting.name in (later := text_of(*latest)):
            text = later
            if text[start:end] != sighting.name:
                start = text.index(sighting.name)
                end = start + len(sighting.name)
    return Example(sighting.doc_id, sighting.name, start, end, _words_around(text, start or 0, end or 0))


def _words_around(text: str, start: int, end: int) -> str:
    """Less a word that is cut at either edge."""
    start, end = max(start - _AROUND, 0), end + _AROUND
    words = text[start:end].replace(FILLER, "").split()
    return " ".join(words[start > 0 : len(words) - (end < len(text))])
