"""The five runs of Barrena, Agirre and Soroa (TAC-KBP 2013)."""

import numpy as np

from onomast.linking.candidates import variants
from onomast.linking.features import MCNAMEE, Features
from onomast.linking.features.generative import GENERATIVE
from onomast.linking.features.table import Table
from onomast.linking.features.walk import WALK
from onomast.linking.mentions.expansion import Expansion
from onomast.linking.model import Model
from onomast.linking.rankers.base import Decision, Ranker
from onomast.linking.rankers.fitting import Fit, Fitter
from onomast.trees.bagging import Recipe

_RECIPE = Recipe(trees=101, share=0.15, least_leaf=5, features=0.16)


def _most_frequent(t: Table, features: Features, _: Model | None) -> Decision:
    """The smoothed prior orders entities by their links, and those with none by how they got the name."""
    prior = features["prior"]
    winner = t.best(np.where(t.is_nil, -1, t.rows.links + prior / 2))
    scores = np.where(t.is_nil, t.each(np.diff(t.rows.ptr) == 1), prior)
    return Decision(scores, winner, scores[winner])


def _most_probable(t: Table, features: Features, _: Model | None) -> Decision:
    return Decision.by_scores(t, features["p_joint_percentage"].astype(float))


def _classified(t: Table, features: Features, model: Model | None) -> Decision:
    """Section 5.2: the best of a query's instances, of which NIL is one."""
    assert model is not None
    forest, scores = model.trees["instances"], np.zeros(len(t))
    rows = np.flatnonzero(t.each(t.mentions.asked))
    scores[rows] = forest.scores(features, rows)
    return Decision.by_scores(t, scores)


def _fit(f: Fitter) -> Fit:
    bagged = f.fit("instances", _RECIPE, [f.rows("instances", b, b.asked) for b in f.batches])
    winners = [b.table.best(f.scores("instances", bagged, b, b.asked)) for b in f.batches]
    return Fit({"instances": bagged.forest}, {}, winners)


def _supervised(name: str, features: tuple[str, ...]) -> Ranker:
    forests = {"instances": features}
    return Ranker(
        name,
        variants.expanded,
        features,
        _classified,
        _fit,
        forests,
        expansion=Expansion(context=True),
        reference_only=True,
    )


_IXA = ("p_joint_percentage", "p_entity", "p_name", "p_context")
_RF = (*(name for name in GENERATIVE if name.startswith("p_")), *MCNAMEE, "is_nil")

RANKERS = (
    Ranker(
        "dict",
        variants.as_written,
        ("prior", "commonness", "links"),
        _most_frequent,
        expansion=Expansion(coreference=False),
    ),
    Ranker("ixa", variants.expanded, _IXA, _most_probable),
    Ranker("ixa-kb", variants.expanded, _IXA, _most_probable, reference_only=True),
    _supervised("ixa-rf", _RF),
    _supervised("ixa-rf-rw", (*_RF, *WALK)),
)
