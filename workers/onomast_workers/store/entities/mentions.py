"""Shown answers as arrays, which is how the entity index holds them. A million merge in a moment."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple, TypeVar, get_args

import msgspec
import numpy as np
from msgspec import Struct

from onomast.arrays import Array, Indexes, Mask, offsets, run_starts
from onomast.records import EntityType

TYPES: tuple[EntityType, ...] = get_args(EntityType)
"""Stored parts have a type as its index here, so a new one goes last."""

_TYPE_NUMBERS = {name: number for number, name in enumerate(TYPES)}
_ARRAYS = {
    "documents": "<i8",
    "shown": "?",
    "document": "<i4",
    "entity": "<i4",
    "name": "<i4",
    "type": "u1",
    "confidence": "u1",
}
_H = TypeVar("_H", bound=Hashable)


class Indexed(Struct, gc=False):
    """What the index reads of an answer."""

    name: str
    position: int
    confidence: float
    link: str | None = None
    title: str | None = None
    page_id: int | None = None
    wikidata_id: str | None = None
    description: str | None = None
    own_id: str | None = None
    type: EntityType = "UKN"
    error: str | None = None


class Label(Struct, frozen=True, array_like=True, gc=False):
    """A linked entity."""

    link: str
    title: str | None = None
    page_id: int | None = None
    """It is the same in jobs whose `--ids` differ, and after the article is renamed."""
    wikidata_id: str | None = None
    description: str | None = None
    own_id: str | None = None


class Mentions(NamedTuple):
    """The answers of some documents, less the failed ones, in the order of documents and then positions."""

    documents: Array
    """Their keys, ascending. A document may have no mention."""
    shown: Mask
    """False for a document that has gone."""
    document: Indexes
    """Into `documents`. This array and the next four have an entry for each mention."""
    entity: Array
    """An index into `labels`, or for a NIL, minus the number of its id."""
    name: Indexes
    """Into `names`."""
    type: Indexes
    """Into TYPES."""
    confidence: Array
    """In whole percent, rounded down."""
    labels: list[Label]
    names: list[str]


class _Encoded(Struct, array_like=True):
    arrays: dict[str, memoryview]
    labels: list[Label]
    names: list[str]


def mentions_of(documents: dict[int, bool], answers: Iterable[tuple[int, Indexed, int | None]]) -> Mentions:
    """`documents` says whether each key's is shown. An answer comes with that key, and its NIL number."""
    entities: dict[int | str, int] = {}
    labels: list[Label] = []
    names: dict[str, int] = {}
    cells: list[int] = []
    for key, answer, number in answers:
        if answer.error is not None:
            continue
        if (link := answer.link) is None:
            entity = -(number or 0)
        elif (entity := entities.setdefault(answer.page_id or link, len(labels))) == len(labels):
            ids = answer.page_id, answer.wikidata_id, answer.description, answer.own_id
            labels.append(Label(link, answer.title, *ids))
        name, percent = names.setdefault(answer.name, len(names)), int(answer.confidence * 100 + 1e-6)
        cells += (key, answer.position, entity, name, _TYPE_NUMBERS[answer.type], percent)
    table = np.array(cells, np.int64).reshape(-1, 6)
    in_document, _, entity_ids, name_ids, types, percents = table[np.lexsort(table.T[1::-1])].T
    keys = sorted(documents)
    # A name that a line break divides is the same name.
    spellings, spelling = numbered([" ".join(each.split()) for each in names])
    return Mentions(
        documents=np.array(keys, np.int64),
        shown=np.array([documents[key] for key in keys], bool),
        document=np.searchsorted(keys, in_document).astype(np.int32),
        entity=entity_ids.astype(np.int32),
        name=spelling[name_ids],
        type=types.astype(np.uint8),
        confidence=percents.astype(np.uint8),
        labels=labels,
        names=spellings,
    )


def without_the_gone(found: Mentions) -> Mentions:
    if found.shown.all():
        return found
    document = (np.cumsum(found.shown, dtype=np.int32) - 1)[found.document]
    return found._replace(
        documents=found.documents[found.shown], shown=found.shown[found.shown], document=document
    )


def merged(parts: Sequence[Mentions]) -> Mentions:
    """Where several parts have a document or label an entity, the last one holds."""
    if len(parts) <= 1:
        return parts[0] if parts else mentions_of({}, ())

    def joined(column: str) -> Array:
        return np.concatenate([getattr(part, column) for part in parts])

    def starts(sizes: list[int]) -> Indexes:
        """For each mention, where its part's entries begin among those of all parts."""
        return np.repeat(offsets(sizes)[:-1].astype(np.int32), [len(part.document) for part in parts])

    documents = joined("documents")
    holding = _last_of_each(documents)
    slot = np.full(len(documents), -1, np.int32)
    slot[holding] = np.arange(len(holding))
    document = slot[joined("document") + starts([len(part.documents) for part in parts])]

    labels = list(chain.from_iterable(part.labels for part in parts))
    keys = [each.page_id or each.link for each in labels]
    _, label = _numbered_after(keys, len(parts[0].labels))
    entity = joined("entity")
    linked = np.flatnonzero(entity >= 0)
    entity[linked] = label[(entity + starts([len(part.labels) for part in parts]))[linked]]
    spellings = list(chain.from_iterable(part.names for part in parts))
    names, spelling = _numbered_after(spellings, len(parts[0].names))
    name = spelling[joined("name") + starts([len(part.names) for part in parts])]

    columns = [document, entity, name, joined("type"), joined("confidence")]
    if (document[:1] < 0).any() or (document[1:] < document[:-1]).any():
        order = np.argsort(document, kind="stable")[np.count_nonzero(document < 0) :]
        columns = [column[order] for column in columns]
    latest = [labels[index] for index in _last_of_each(label).tolist()]
    return Mentions._make((documents[holding], joined("shown")[holding], *columns, latest, names))


def numbered(values: Sequence[_H]) -> tuple[list[_H], Indexes]:
    """The distinct values in the order of their first appearance, and each value's index among them."""
    numbers: dict[_H, int] = {}
    number = numbers.setdefault
    indexes = np.array([number(value, len(numbers)) for value in values], np.int32)
    return list(numbers), indexes


def _numbered_after(values: list[_H], known: int) -> tuple[list[_H], Indexes]:
    """As `numbered`, where the first `known` values are distinct. It is quick if the others are few."""
    later, index = numbered(values[known:])
    numbers = dict.fromkeys(later, -1)
    numbers.update((value, number) for number, value in enumerate(values[:known]) if value in numbers)
    number = np.fromiter(numbers.values(), np.int32, len(numbers))
    new = np.flatnonzero(number < 0)
    number[new] = known + np.arange(len(new))
    indexes = np.concatenate([np.arange(known, dtype=np.int32), number[index]])
    return values[:known] + [later[each] for each in new.tolist()], indexes


def _last_of_each(values: Array) -> Indexes:
    """Where each distinct value stands last, in the order of the values."""
    backwards = np.argsort(values, kind="stable")[::-1]
    return backwards[run_starts(values[backwards])][::-1]


def encode(mentions: Mentions) -> bytes:
    arrays = {name: np.ascontiguousarray(getattr(mentions, name), kind) for name, kind in _ARRAYS.items()}
    stored = {name: array.data for name, array in arrays.items()}
    return msgspec.msgpack.encode(_Encoded(stored, mentions.labels, mentions.names))


def decode(content: bytes) -> Mentions:
    stored = _decode(content)
    arrays: dict[str, Any] = {
        name: np.frombuffer(stored.arrays[name], kind) for name, kind in _ARRAYS.items()
    }
    return Mentions(**arrays, labels=stored.labels, names=stored.names)


_decode = msgspec.msgpack.Decoder(_Encoded).decode
