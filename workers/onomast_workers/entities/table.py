"""The entity table: a row for each entity or NIL cluster, the most mentioned first."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from onomast.arrays import Indexes
from onomast.errors import InputError, quoted
from onomast.records import FieldKind
from onomast_workers.entities.census import Cells, EntityRow, ranked
from onomast_workers.entities.groups import Group, Groups
from onomast_workers.entities.scopes import View
from onomast_workers.store.entities.mentions import TYPES

COLUMNS: dict[str, FieldKind] = {
    "link": "text",
    "title": "text",
    "wikidata_id": "text",
    "type": "text",
    "mentions": "integer",
    "documents": "integer",
    "names": "list",
    "description": "text",
    "own_id": "text",
}
_TYPE_WORDS = "PER (people), ORG (organisations), GPE (countries and towns), LOC (other places), WORK, EVENT"
_KINDS: dict[frozenset[type], FieldKind] = {
    frozenset({bool}): "boolean",
    frozenset({int}): "integer",
    frozenset({float}): "number",
    frozenset({int, float}): "number",
}
_CELLS_AT_ONCE = 20_000


class Filters(NamedTuple):
    type: str | None = None
    """One type, or several with commas between them."""
    by: str | None = None
    beside: str | None = None
    """Only the documents that mention this entity count."""
    search: str = ""
    kind: Literal["linked", "nil"] | None = None
    only_own: bool = False


class EntityTable:
    def __init__(self, view: View, filters: Filters) -> None:
        self.census = census = view.census
        self.groups: Groups | None = view.groups(filters.by) if filters.by else None
        self.beside = view.find(filters.beside) if filters.beside else None
        subjects = np.ones(len(census.sizes), bool)
        if filters.type:
            subjects &= np.isin(census.types, _types(filters.type))
        if filters.search.strip():
            subjects &= census.matching(filters.search)
        if filters.kind:
            subjects &= (np.arange(len(subjects)) < len(census.found.labels)) == (filters.kind == "linked")
        if filters.only_own:
            own = [index for index, label in enumerate(census.found.labels) if label.own_id]
            subjects &= np.isin(np.arange(len(subjects)), own)
        self.rows: Indexes = census.rows(subjects, self.beside)

    def cells(self, among: slice = slice(None)) -> Cells:
        return self.census.cells(self.rows, self.groups, among)

    def listed(self, cells: Cells) -> Iterator[tuple[Group, EntityRow]]:
        labels = self.groups.labels if self.groups else [None]
        for start in range(0, len(cells.group), _CELLS_AT_ONCE):
            some = cells.take(slice(start, start + _CELLS_AT_ONCE))
            yield from zip(map(labels.__getitem__, some.group.tolist()), self.census.table(some), strict=True)

    def columns(self) -> dict[str, FieldKind]:
        """With `by`, the first column is the group, under its field's name unless the table has that name."""
        if not self.groups:
            return COLUMNS
        field = self.groups.by.field
        kind = _KINDS.get(frozenset(type(each) for each in self.groups.labels if each is not None), "text")
        return {f"doc_{field}" if field.lower() in COLUMNS else field: kind} | COLUMNS

    def records(self, top: int | None, among: slice = slice(None)) -> Iterator[dict[str, Any]]:
        """Rows for a file, with `columns`."""
        column, kind = next(iter(self.columns().items()))
        for group, row in self.listed(ranked(self.cells(among), top)):
            value = str(group) if kind == "text" and group is not None else group
            yield {
                **({column: value} if self.groups else {}),
                "link": row.link,
                "title": row.title,
                "wikidata_id": row.wikidata_id,
                "type": row.type,
                "mentions": row.mentions,
                "documents": row.documents,
                "names": list(row.names),
                "description": row.description,
                "own_id": row.own_id,
            }


def _types(text: str) -> list[int]:
    numbers = {str(name): number for number, name in enumerate(TYPES)}
    names = [name.strip().upper() for name in text.split(",")]
    if unknown := [name for name in names if name not in numbers]:
        raise InputError(f"{quoted(unknown[0])} is not a type. Choose from {_TYPE_WORDS} and UKN (unknown).")
    return [numbers[name] for name in names]
