"""JVN_TDT1 of Nguyen et al. (TAC-KBP 2012): bagged trees over prior and relatedness, and its ablations."""

import numpy as np

from onomast.arrays import Indexes
from onomast.linking.candidates import variants
from onomast.linking.features import Features
from onomast.linking.features.table import Column, Table
from onomast.linking.mentions.expansion import Expansion
from onomast.linking.model import Model
from onomast.linking.rankers.base import Decision, Ranker
from onomast.linking.rankers.fitting import Fit, Fitter
from onomast.trees.bagging import Recipe

_RECIPE = Recipe(trees=10, share=0.63, least_leaf=20, features=1.0)
TUNING_SHARE = 6
"""Nguyen et al. tune on 100 articles for the 500 that they train on: one group in six."""


def above(t: Table, scores: Column, threshold: float) -> Decision:
    """The top candidate, or NIL if it scores under the threshold."""
    best = t.best(np.where(t.is_nil, -1, scores + t.rows.prior * 1e-6))
    top = np.where(t.is_nil[best], 0, scores[best])
    linked = ~t.is_nil[best] & (top >= threshold)
    scores = np.where(t.is_nil, threshold, scores)
    return Decision(scores, np.where(linked, best, t.nil_rows), np.where(linked, top, 1 - top))


def _decide(t: Table, features: Features, model: Model | None) -> Decision:
    assert model is not None
    forest, rows, scores = model.trees["bagged"], np.flatnonzero(t.each(t.mentions.asked)), np.zeros(len(t))
    scores[rows] = forest.scores(features, rows)
    return above(t, scores, model.constants["threshold"])


def _fit(f: Fitter) -> Fit:
    tuning = [b.table.each(b.group % TUNING_SHARE == 0) for b in f.batches]
    parts = [
        f.rows("bagged", b, b.asked & ~b.table.is_nil & ~apart)
        for b, apart in zip(f.batches, tuning, strict=True)
    ]
    bagged = f.fit("bagged", _RECIPE, parts)
    scores = [f.scores("bagged", bagged, b, b.asked) for b in f.batches]

    def winners(threshold: float) -> list[Indexes]:
        return [above(b.table, some, threshold).winner for b, some in zip(f.batches, scores, strict=True)]

    def merit(threshold: float) -> float:
        chosen = zip(f.batches, tuning, winners(threshold), strict=True)
        return sum(float(b.weight @ (b.right & b.asked & apart)[rows]) for b, apart, rows in chosen)

    threshold = max((step / 20 for step in range(20)), key=merit)
    return Fit({"bagged": bagged.forest}, {"threshold": threshold}, winners(threshold))


def _ranker(name: str, features: tuple[str, ...], coreference: bool) -> Ranker:
    lookup = variants.chain_head if coreference else variants.as_written
    return Ranker(
        name, lookup, features, _decide, _fit, {"bagged": features}, constants=("threshold",),
        expansion=Expansion(context="relatedness" in features, coreference=coreference, by_rules=True),
    )  # fmt: skip


RANKERS = (
    _ranker("jvn1", ("commonness", "relatedness"), True),
    _ranker("jvn1-prior", ("commonness",), True),
    _ranker("jvn1-no-coref", ("commonness", "relatedness"), False),
    _ranker("jvn1-prior-no-coref", ("commonness",), False),
)
