"""Labelled documents, and their features as a ranker's own stages make them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from onomast.arrays import Array
from onomast.kb.base import KnowledgeBase
from onomast.linker import in_batches
from onomast.linking.candidates.generation import NIL
from onomast.linking.features import Features, table_of
from onomast.linking.features.table import Table
from onomast.linking.rankers.base import Ranker
from onomast.linking.stages import Stages
from onomast.records import Item

OUTSIDE_REFERENCE = -2
"""The gold of a query that is NIL against a reference KB, and so may be any entity outside it."""


@dataclass(frozen=True)
class Example:
    item: Item
    gold: Sequence[int]
    """The entity of each query, or NIL."""
    group: int
    """Examples from one article or document are never split between fitting and scoring."""


@dataclass(frozen=True)
class Source:
    kb: KnowledgeBase
    examples: Sequence[Example]
    has_reference: bool = False
    weight: float = 1.0

    @property
    def queries(self) -> int:
        return sum(len(example.gold) for example in self.examples)


@dataclass(frozen=True)
class Batch:
    source: Source
    features: Features
    table: Table
    right: Array
    """By row: whether choosing it answers the query rightly."""
    gold: Array
    group: Array
    """By mention."""

    @property
    def asked(self) -> Array:
        """By row: whether it is a query's."""
        return self.table.each(self.table.mentions.query >= 0)

    def judge(self, winner: Array) -> Array:
        """Whether each query is answered rightly, even by a row of another mention."""
        asked = np.flatnonzero(self.table.mentions.query >= 0)
        return _is_right(self.source.kb, self.table.entity[winner[asked]], self.gold[asked])


def _is_right(kb: KnowledgeBase, entities: Array, gold: Array) -> Array:
    return np.where(gold == OUTSIDE_REFERENCE, ~kb.in_reference(entities), entities == gold)


def _batch(source: Source, stages: Stages, examples: Sequence[Example]) -> Batch:
    items, golds = [], list[int]()
    for example in examples:
        queries = tuple(replace(q, position=len(golds) + i) for i, q in enumerate(example.item.queries or ()))
        items.append(Item(example.item.document, queries))
        golds += example.gold
    features = stages.extract(stages.generate(stages.expand(items), {}))
    t = table_of(source.kb, features.candidates)
    of_query = np.array([*(golds[query.position] for query in t.text.queries), NIL], np.int64)
    gold = of_query[t.mentions.query]
    if source.has_reference:
        gold[~source.kb.in_reference(np.maximum(gold, NIL))] = OUTSIDE_REFERENCE
    right = _is_right(source.kb, t.entity, t.each(gold))
    groups = np.array([example.group for example in examples], np.int64)
    return Batch(source, features, t, right, gold, groups[t.mentions.document])


def batches_of(source: Source, ranker: Ranker) -> Iterator[Batch]:
    stages, done = Stages(source.kb, ranker, source.has_reference), 0
    for items in in_batches(example.item for example in source.examples):
        yield _batch(source, stages, source.examples[done : done + len(items)])
        done += len(items)
