"""What a ranker is given to fit itself, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from onomast.arrays import EntityIds, Indexes, Mask, Matrix, Scores
from onomast.errors import InputError
from onomast.kb.base import KnowledgeBase
from onomast.linking.features import VERSION, Features
from onomast.linking.features.table import Column, Table
from onomast.linking.model import Model
from onomast.trees.bagging import Bagged, Recipe, Sample, fit_forest
from onomast.trees.boosted import Boosted
from onomast.trees.boosting import Boosting, Halves
from onomast.trees.forest import Forest
from onomast.versions import MODEL_FORMAT

OUTSIDE_REFERENCE = -2
"""The gold of a query that is NIL against a reference KB, and so may be any entity outside it."""
_FURTHER = Boosting(trees=60, depth=5, rate=0.06, features=0.2)
"""For a few labels, beside the many that the earlier trees had."""


@dataclass(frozen=True)
class Batch:
    """Labelled documents, as a ranker's own stages see them."""

    features: Features
    table: Table
    right: Mask
    """By row: whether choosing it answers the query rightly."""
    gold: EntityIds
    """By query."""
    group: Indexes
    weight: Scores
    """These two are by mention."""
    is_users: bool
    """Its labels are the user's, and not the dump's links."""
    is_labelled: bool
    """Else it only holds the earlier trees' scores in place, and `right` means nothing."""

    @property
    def asked(self) -> Mask:
        """By row: whether it is a query's."""
        return self.table.each(self.table.mentions.asked)

    def judge(self, winner: Indexes) -> Mask:
        """Whether each query is answered rightly, even by a row of another mention."""
        return is_right(self.table.kb, self.table.entity[winner[self.table.text.mention_of]], self.gold)


def is_right(kb: KnowledgeBase, entities: EntityIds, gold: EntityIds) -> Mask:
    return np.where(gold == OUTSIDE_REFERENCE, ~kb.in_reference(entities), entities == gold)


@dataclass(frozen=True)
class Fit:
    forests: Mapping[str, Forest | Boosted]
    constants: dict[str, float]
    winners: list[Indexes]
    """For each batch: each mention's answer, from trees that did not see its group."""

    def model(self, ranker: str, trained_on: str) -> Model:
        bagged = {name: trees for name, trees in self.forests.items() if isinstance(trees, Forest)}
        boosted = {name: trees for name, trees in self.forests.items() if isinstance(trees, Boosted)}
        return Model(MODEL_FORMAT, VERSION, ranker, trained_on, bagged, self.constants, boosted)


def _joined(parts: Sequence[Sample]) -> Sample:
    sample = Sample.joined(parts)
    if not len(sample.labels):
        raise InputError("No query has a candidate in this KB, so there is nothing to learn from.")
    return sample


@dataclass(frozen=True)
class Fitter:
    features: Mapping[str, tuple[str, ...]]
    """Of each forest."""
    batches: Sequence[Batch]
    workers: int
    seed: int
    earlier: Mapping[str, Boosted]
    """The forests to go on from, if any."""

    def boost(self, name: str, recipe: Boosting, parts: Sequence[Sample]) -> Halves:
        earlier = self.earlier.get(name)
        recipe = _FURTHER if earlier else recipe
        return Halves.fitted(_joined(parts), self.features[name], recipe, earlier, self.workers, self.seed)

    def fit(self, name: str, recipe: Recipe, parts: Sequence[Sample]) -> Bagged:
        sample = _joined(parts)
        groups = 1 + max(int(batch.group.max(initial=0)) for batch in self.batches)
        return fit_forest(sample, self.features[name], recipe, groups, self.workers)

    def rows(self, name: str, batch: Batch, rows: Indexes | Mask) -> Sample:
        values = batch.features.values(self.features[name], np.arange(len(batch.table))[rows])
        return self.sample(batch, rows, values)

    def sample(self, batch: Batch, rows: Indexes, values: Matrix) -> Sample:
        labels = batch.right[rows] if batch.is_labelled else np.full(len(values), np.nan)
        mentions = batch.table.mention[rows]
        return Sample(values, labels, batch.group[mentions], batch.weight[mentions])

    def scores(self, name: str, bagged: Bagged | Halves, batch: Batch, rows: Indexes) -> Column:
        sample, scores = self.rows(name, batch, rows), np.zeros(len(batch.table))
        scores[rows] = bagged.out_of_bag(sample.values, sample.groups)
        return scores
