"""A batch's candidate rows, with what several features share."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np

from onomast.arrays import Array, EntityIds, Indexes, Mask, Offsets, numbered
from onomast.kb.base import KnowledgeBase
from onomast.kb.titles import bare_title
from onomast.kernels import kernel
from onomast.linking.candidates.generation import NIL, Candidates
from onomast.linking.topics import Topics

_Value = TypeVar("_Value")
Column = Array
"""A value for each row of the table, that is, for each candidate of each mention."""
ByMention = Array
Feature = Callable[["Table"], Column]


@kernel
def _find_rivals(ptr: Offsets, values: Column, floor: float, rivals: Column) -> None:
    """Write to `rivals` the highest of each row's mention's other `values`. NIL, its last, has `floor`."""
    for mention in range(len(ptr) - 1):
        best, top, second = -1, floor, floor
        for row in range(ptr[mention], ptr[mention + 1] - 1):
            if values[row] > top:
                best, top, second = row, values[row], top
            elif values[row] > second:
                second = values[row]
        for row in range(ptr[mention], ptr[mention + 1]):
            rivals[row] = second if row == best else top


class Table:
    def __init__(
        self,
        kb: KnowledgeBase,
        candidates: Candidates,
        catalogue: Mapping[str, Feature],
        topics: Topics | None,
    ) -> None:
        self.kb, self.rows, self.topics = kb, candidates, topics
        self.text, self.mentions = candidates.expanded, candidates.expanded.mentions
        self.entity, self.mention = candidates.entity.astype(np.int64), candidates.mention
        self.is_nil = self.entity == NIL
        self.nil_rows = candidates.ptr[1:] - 1
        self._catalogue = catalogue
        self._computed: dict[object, Any] = {}

    def __len__(self) -> int:
        return len(self.entity)

    def __getitem__(self, feature: str) -> Column:
        return self.once(self._catalogue[feature])

    def of_rows(self, rows: Indexes) -> "Table":
        """With only some rows, which ascend and hold every NIL's."""
        return Table(self.kb, self.rows.take(rows), self._catalogue, self.topics)

    def forget(self) -> None:
        """Let go of what has been computed."""
        self._computed.clear()

    def once(self, compute: Callable[["Table"], _Value]) -> _Value:
        if compute not in self._computed:
            self._computed[compute] = compute(self)
        return cast(_Value, self._computed[compute])

    @cached_property
    def _distinct(self) -> tuple[EntityIds, Indexes]:
        return numbered(self.entity)

    @property
    def entities(self) -> EntityIds:
        """The batch's distinct entities."""
        return self._distinct[0]

    @property
    def slot(self) -> Indexes:
        """Each row's place in `entities`."""
        return self._distinct[1]

    @cached_property
    def titles(self) -> list[str]:
        return self.kb.titles(self.entities)

    @cached_property
    def bare_titles(self) -> list[str]:
        return list(map(bare_title, self.titles))

    @cached_property
    def passage(self) -> Indexes:
        return self.each(self.mentions.passage)

    @cached_property
    def is_context(self) -> Mask:
        by_row: Mask = self.each(self.mentions.is_context) & ~self.is_nil
        return by_row

    def each(self, by_mention: ByMention) -> Column:
        """Each row gets its mention's value."""
        return cast(Column, by_mention[self.mention])

    def total(self, values: Column) -> ByMention:
        return np.bincount(self.mention, values, len(self.mentions))

    def most(self, values: Column) -> ByMention:
        return np.maximum.reduceat(values, self.rows.ptr[:-1])

    def best(self, values: Column) -> Indexes:
        """Each mention's row with the top value. A tie goes to the more linked entity, then the lowest."""
        tied = values == self.each(self.most(values))
        standing = np.where(tied, self.kb.links(self.entity) + 1.0 - self.is_nil, -1)
        winners = np.flatnonzero(standing == self.each(self.most(standing)))
        return cast(Indexes, winners[np.searchsorted(winners, self.rows.ptr[:-1])])

    def rival(self, values: Column, floor: float = 0) -> Column:
        """For each row, the highest value among the mention's other entities."""
        rivals = np.empty(len(self))
        _find_rivals(self.rows.ptr, np.array(values, np.float64), float(floor), rivals)
        return rivals.astype(np.result_type(values, floor), copy=False)

    def lead(self, values: Column) -> Column:
        """How far each row is ahead of its best rival."""
        return cast(Column, values - self.rival(values))

    def share(self, log_values: Column) -> Column:
        """Each row's part of its mention's total, from logarithms."""
        scaled = np.exp(log_values - self.each(self.most(log_values)))
        return cast(Column, scaled / self.each(self.total(scaled)))
