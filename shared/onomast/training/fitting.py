"""How each trained ranker is fitted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from onomast.arrays import Array
from onomast.errors import InputError
from onomast.linking import features
from onomast.linking.features import table_of
from onomast.linking.features.coherence import Pass
from onomast.linking.model import FORMAT, Model
from onomast.linking.rankers import forest, jvn1
from onomast.linking.rankers.base import Ranker
from onomast.linking.trees import Forest
from onomast.training.bagging import Bagged, Recipe, Sample, fit_forest
from onomast.training.examples import Batch

FIRST = Recipe(trees=24, share=0.25, least_leaf=12, features=0.12, depth=16)
SECOND = Recipe(trees=101, share=0.25, least_leaf=4, features=0.22)
JUDGE = Recipe(trees=32, share=0.4, least_leaf=25, features=0.3, depth=12)
CALIBRATOR = Recipe(trees=32, share=0.4, least_leaf=60, features=0.4, depth=10)
INSTANCES = Recipe(trees=101, share=0.15, least_leaf=5, features=0.16)
BAGGED = Recipe(trees=10, share=0.63, least_leaf=20, features=1.0)
TUNING_SHARE = 6
"""Nguyen et al. tune on 100 articles for the 500 that they train on: one group in six."""


@dataclass(frozen=True)
class Fit:
    forests: dict[str, Forest]
    constants: dict[str, float]
    winners: list[Array]
    """For each batch: each mention's answer, from trees that did not see its group."""

    def model(self, ranker: Ranker, trained_on: str) -> Model:
        return Model(FORMAT, features.VERSION, ranker.name, trained_on, self.forests, self.constants)


@dataclass(frozen=True)
class _Fitter:
    ranker: Ranker
    batches: Sequence[Batch]
    workers: int

    def fit(self, name: str, recipe: Recipe, parts: Sequence[Sample]) -> Bagged:
        sample = Sample.joined(parts)
        if not len(sample.labels):
            raise InputError("No query has a candidate in this KB, so there is nothing to learn from.")
        groups = 1 + max(int(batch.group.max(initial=0)) for batch in self.batches)
        return fit_forest(sample, self.ranker.forests[name], recipe, groups, self.workers)

    def rows(self, name: str, batch: Batch, rows: Array) -> Sample:
        values = batch.features.values[rows][:, batch.features.columns(self.ranker.forests[name])]
        return self.sample(batch, rows, values)

    def sample(self, batch: Batch, rows: Array, values: Array) -> Sample:
        return Sample.of(
            values, batch.right[rows], batch.group[batch.table.mention[rows]], batch.source.weight
        )

    def scores(self, name: str, bagged: Bagged, batch: Batch, rows: Array) -> Array:
        sample, scores = self.rows(name, batch, rows), np.zeros(len(batch.table))
        scores[rows] = bagged.out_of_bag(sample.values, sample.groups)
        return scores


def _fit_instances(f: _Fitter) -> Fit:
    bagged = f.fit("instances", INSTANCES, [f.rows("instances", b, b.asked) for b in f.batches])
    winners = [b.table.best(f.scores("instances", bagged, b, b.asked)) for b in f.batches]
    return Fit({"instances": bagged.forest}, {}, winners)


def _fit_bagged(f: _Fitter) -> Fit:
    tuning = [b.table.each(b.group % TUNING_SHARE == 0) for b in f.batches]
    parts = [
        f.rows("bagged", b, b.asked & ~b.table.is_nil & ~apart)
        for b, apart in zip(f.batches, tuning, strict=True)
    ]
    bagged = f.fit("bagged", BAGGED, parts)
    scores = [f.scores("bagged", bagged, b, b.asked) for b in f.batches]

    def winners(threshold: float) -> list[Array]:
        return [
            jvn1.above(b.table, some, threshold).winner for b, some in zip(f.batches, scores, strict=True)
        ]

    def merit(threshold: float) -> float:
        chosen = zip(f.batches, tuning, winners(threshold), strict=True)
        return sum(
            b.source.weight * int((b.right & b.asked & apart)[rows].sum()) for b, apart, rows in chosen
        )

    threshold = max((step / 20 for step in range(20)), key=merit)
    return Fit({"bagged": bagged.forest}, {"threshold": threshold}, winners(threshold))


def _learnable(batch: Batch) -> Array:
    """Where the gold says only "outside the reference KB", a candidate outside it may be right or wrong."""
    t = batch.table
    rows: Array = batch.asked & ~t.is_nil & ~(batch.right & t.each(batch.right[t.nil_rows]))
    return rows


def _fit_passes(f: _Fitter) -> Fit:
    first = f.fit("first", FIRST, [f.rows("first", b, _learnable(b)) for b in f.batches])
    finals, parts = [], []
    for b in f.batches:
        early = f.scores("first", first, b, ~b.table.is_nil)
        # A table of its own lets go of the link graph afterwards.
        second = Pass(table_of(b.source.kb, b.features.candidates), early, forest.finalists(b.table, early))
        values = forest.values_of(second, b.features, f.ranker.forests["second"], second.rows)
        finals.append((second.rows, values))
        learnable = _learnable(b)[second.rows]
        parts.append(f.sample(b, second.rows[learnable], values[learnable]))
    final = f.fit("second", SECOND, parts)
    calls = []
    for b, (rows, values) in zip(f.batches, finals, strict=True):
        scores = np.zeros(len(b.table))
        scores[rows] = final.out_of_bag(values, b.group[b.table.mention[rows]])
        calls.append(forest.Call.of(b.table, b.features, scores))
    decided = _fit_decision(f, calls)
    return replace(decided, forests={"first": first.forest, "second": final.forest, **decided.forests})


def _fit_decision(f: _Fitter, calls: Sequence[forest.Call]) -> Fit:
    """How likely NIL is, and then how often the answer is right."""

    def by_query(batch: Batch, rows: Array, values: Array) -> Sample:
        asked = batch.table.mentions.query >= 0
        return f.sample(batch, rows[asked], values[asked])

    pairs = list(zip(f.batches, calls, strict=True))
    judge = f.fit("nil", JUDGE, [by_query(b, b.table.nil_rows, call.values) for b, call in pairs])
    parts, winners = [], []
    for b, call in pairs:
        choice = forest.Choice.of(b.table, call, judge.out_of_bag(call.values, b.group), forest.NIL_WEIGHTS)
        winners.append(choice.winner[choice.leaders(b.table)])
        parts.append(by_query(b, choice.winner, choice.values))
    forests = {"nil": judge.forest, "calibrator": f.fit("calibrator", CALIBRATOR, parts).forest}
    return Fit(forests, dict(forest.NIL_WEIGHTS), winners)


_METHODS: dict[str, Callable[[_Fitter], Fit]] = {
    "instances": _fit_instances,
    "bagged": _fit_bagged,
    "first": _fit_passes,
}
"""By a ranker's first forest."""


def fit(ranker: Ranker, batches: Sequence[Batch], workers: int) -> Fit:
    return _METHODS[next(iter(ranker.forests))](_Fitter(ranker, batches, workers))
