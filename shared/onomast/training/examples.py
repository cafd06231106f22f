"""Labelled documents, and their features as a ranker's own stages make them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from onomast.kb.base import KnowledgeBase
from onomast.linker import in_batches
from onomast.linking.candidates.generation import NIL
from onomast.linking.features import table_of
from onomast.linking.mentions.detection import Detector
from onomast.linking.mentions.rules import recognise
from onomast.linking.mentions.types import Typer
from onomast.linking.model import Model
from onomast.linking.pipeline import Stages
from onomast.linking.rankers.base import Ranker
from onomast.linking.rankers.fitting import OUTSIDE_REFERENCE, Batch, is_right
from onomast.linking.topics import Topics
from onomast.records import Item


@dataclass(frozen=True)
class Example:
    item: Item
    gold: Sequence[int]
    """The entity of each query, or NIL."""
    group: int
    """Examples from one article or document are never split between fitting and scoring."""
    weight: float = 1.0


@dataclass(frozen=True)
class Source:
    kb: KnowledgeBase
    examples: Sequence[Example]
    detector: Detector
    typer: Typer | None
    """It has not learnt from these examples."""
    topics: Topics | None = None
    has_reference: bool = False
    weight: float = 1.0
    is_users: bool = False
    is_labelled: bool = True

    @property
    def queries(self) -> int:
        return sum(len(example.gold) for example in self.examples)


def _batch(source: Source, stages: Stages, examples: Sequence[Example]) -> Batch:
    items, golds = [], list[int]()
    for example in examples:
        queries = tuple(replace(q, position=len(golds) + i) for i, q in enumerate(example.item.queries or ()))
        items.append(Item(example.item.document, queries))
        golds += example.gold
    features = stages.extract(stages.generate(stages.expand(items), {}))
    t = table_of(source.kb, features.candidates, source.topics)
    gold = np.array([golds[query.position] for query in t.text.queries], np.int64)
    if source.has_reference:
        gold[~source.kb.in_reference(np.maximum(gold, NIL))] = OUTSIDE_REFERENCE
    # Where the queries of one mention disagree, the first counts.
    by_mention = np.full(len(t.mentions), NIL)
    by_mention[t.text.mention_of[::-1]] = gold[::-1]
    right = is_right(source.kb, t.entity, t.each(by_mention))
    groups = np.array([example.group for example in examples], np.int64)
    weights = source.weight * np.array([example.weight for example in examples])
    documents = t.mentions.document
    return Batch(
        features, t, right, gold, groups[documents], weights[documents], source.is_users, source.is_labelled
    )


def batches_of(source: Source, ranker: Ranker, earlier: Model | None = None) -> Iterator[Batch]:
    """With the ranker's features, or else the `earlier` model's."""
    named = ranker.extracted(earlier)
    detector = recognise if ranker.expansion.by_rules else source.detector
    stages = Stages(source.kb, ranker, detector, source.typer, source.topics, source.has_reference, named)
    done = 0
    for items in in_batches(example.item for example in source.examples):
        yield _batch(source, stages, source.examples[done : done + len(items)])
        done += len(items)
