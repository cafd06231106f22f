"""JVN_TDT1 of Nguyen et al. (TAC-KBP 2012): bagged trees over prior and relatedness, and its ablations."""

import numpy as np

from onomast.arrays import Array
from onomast.linking.candidates import variants
from onomast.linking.features import Features
from onomast.linking.features.table import Table
from onomast.linking.model import Model
from onomast.linking.rankers.base import Decision, Ranker


def above(t: Table, scores: Array, threshold: float) -> Decision:
    """The top candidate, or NIL if it scores under the threshold."""
    best = t.best(np.where(t.is_nil, -1, scores + t.rows.prior * 1e-6))
    top = np.where(t.is_nil[best], 0, scores[best])
    linked = ~t.is_nil[best] & (top >= threshold)
    scores = np.where(t.is_nil, threshold, scores)
    return Decision(scores, np.where(linked, best, t.nil_rows), np.where(linked, top, 1 - top))


def _decide(t: Table, features: Features, model: Model | None) -> Decision:
    assert model is not None
    forest, rows, scores = model.forests["bagged"], t.each(t.mentions.query >= 0), np.zeros(len(t))
    scores[rows] = forest.predict(features.values[rows][:, features.columns(forest.features)])
    return above(t, scores, model.constants["threshold"])


def _ranker(name: str, features: tuple[str, ...], coreference: bool) -> Ranker:
    lookup = variants.chain_head if coreference else variants.as_written
    return Ranker(
        name, lookup, features, _decide, {"bagged": features}, ("threshold",),
        context="relatedness" in features, coreference=coreference,
    )  # fmt: skip


RANKERS = (
    _ranker("jvn1", ("commonness", "relatedness"), True),
    _ranker("jvn1-prior", ("commonness",), True),
    _ranker("jvn1-no-coref", ("commonness", "relatedness"), False),
    _ranker("jvn1-prior-no-coref", ("commonness",), False),
)
