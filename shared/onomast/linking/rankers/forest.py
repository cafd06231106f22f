"""The default ranker: two passes of random forests, one answer for a chain, and a calibrated confidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from onomast.arrays import Array
from onomast.kb.types import PERSON
from onomast.linking import variants
from onomast.linking.candidates import Limits
from onomast.linking.coreference import LAST_FIRM, Relation
from onomast.linking.features import CATALOGUE, Features
from onomast.linking.features.coherence import SECOND_PASS, Pass
from onomast.linking.features.table import Table
from onomast.linking.features.walk import WALK, ranked
from onomast.linking.model import Model
from onomast.linking.rankers.base import Decision, Ranker, with_nil_scores

FINALISTS = 4
_HOPELESS = 0.01
"""A first-pass score under which a candidate is no finalist, unless it is the best."""
NIL_WEIGHT = 0.7
"""NIL wins when its score, times this, beats the best entity's. Tuned on gum-train."""
_BREAKS_AWAY = 0.5
"""The score at which a short name leaves a person's chain for an entity of another kind."""


def finalists(t: Table, scores: Array) -> Array:
    rows = np.flatnonzero(t.each(ranked(t)) & ~t.is_nil)
    rows = rows[np.lexsort((-scores[rows], t.mention[rows]))]
    place = np.arange(len(rows)) - np.searchsorted(t.mention[rows], t.mention[rows])
    return np.sort(rows[(place == 0) | ((place < FINALISTS) & (scores[rows] >= _HOPELESS))])


def values_of(second: Pass, features: Features, names: Sequence[str], rows: Array) -> Array:
    values = np.empty((len(rows), len(names)), np.float32)
    local = [index for index, name in enumerate(names) if name not in SECOND_PASS]
    values[:, local] = features.values[rows][:, features.columns([names[index] for index in local])]
    for index, name in enumerate(names):
        if name in SECOND_PASS:
            values[:, index] = SECOND_PASS[name](second)[rows]
    return values


@dataclass(frozen=True)
class Choice:
    """By mention, before chains are heard."""

    scores: Array
    best: Array
    """The best entity's row, or NIL's if there is none."""
    winner: Array

    @classmethod
    def of(cls, t: Table, scores: Array, nil_weight: float) -> "Choice":
        scores = with_nil_scores(t, scores / np.maximum(t.each(t.total(scores)), 1))
        best = t.best(np.where(t.is_nil, -1, scores))
        linked = scores[best] > nil_weight * scores[t.nil_rows]
        return cls(scores, best, np.where(linked, best, t.nil_rows))

    def leaders(self, t: Table) -> Array:
        """Whose answer each mention takes: the head of its chain, or its own."""
        mentions, own = t.mentions, self.winner
        tied = (mentions.head >= 0) & (mentions.relation <= LAST_FIRM)
        by_name = (mentions.relation == Relation.SURNAME) | (mentions.relation == Relation.GIVEN_NAME)
        elsewhere = ~t.is_nil[own] & (self.scores[own] >= _BREAKS_AWAY) & (t.rows.expansion_prior[own] == 0)
        unknown_head = t.is_nil[own[mentions.head]]
        breaks_away = elsewhere & np.where(by_name, t.kb.types(t.entity[own]) != PERSON, unknown_head)
        return np.where(tied & ~breaks_away, mentions.head, np.arange(len(mentions)))


VERDICT = ("best_score", "second_score", "nil_score", "linked")
_TRAITS = (
    "is_nil", "words", "case", "given_name", "surname", "least_capitalised", "rarest_word", "looks_human", "origin",
    "links", "prior", "entity_links", "name_link_probability", "written_links", "source_strength", "enclosed",
    "passage_words",
)  # fmt: skip


def verdict_values(t: Table, features: Features, choice: Choice, names: Sequence[str]) -> Array:
    """What the calibrator knows of each mention: how close the call was, and its best candidate's traits."""
    scores, best = choice.scores, choice.best
    call = [
        np.where(t.is_nil[best], 0, scores[best]),
        t.rival(scores)[best],
        scores[t.nil_rows],
        ~t.is_nil[choice.winner],
    ]
    traits = features.values[best][:, features.columns(names[len(VERDICT) :])]
    return np.column_stack([*call, traits]).astype(np.float32)


def _decide(t: Table, features: Features, model: Model | None) -> Decision:
    assert model is not None
    first, final, calibrator = (model.forests[name] for name in ("first", "second", "calibrator"))
    rows, early, scores = np.flatnonzero(~t.is_nil), np.zeros(len(t)), np.zeros(len(t))
    early[rows] = first.predict(features.values[rows][:, features.columns(first.features)])
    second = Pass(t, early, finalists(t, early))
    values = values_of(second, features, final.features, second.rows)
    scores[second.rows] = final.predict(values)
    choice = Choice.of(t, scores, model.constants["nil_weight"])
    leaders = choice.leaders(t)
    confidence = calibrator.predict(verdict_values(t, features, choice, calibrator.features)[leaders])
    evidence = {"first_score": early} | {name: np.zeros(len(t)) for name in SHOWN if name in final.features}
    for name in list(evidence)[1:]:
        evidence[name][second.rows] = values[:, final.features.index(name)]
    return Decision(choice.scores, choice.winner[leaders], confidence, evidence=evidence)


SHOWN = ("mean_relatedness", "neighbours", "linked_elsewhere")


def ranker(without: Sequence[str] = (), *, coreference: bool = True) -> Ranker:
    local = tuple(name for name in CATALOGUE if name not in ("relatedness", *without))
    first = tuple(name for name in local if name not in (*WALK, "is_nil"))
    second = tuple(name for name in (*local, *SECOND_PASS) if name not in ("is_nil", *without))
    forests = {"first": first, "second": second, "calibrator": (*VERDICT, *_TRAITS)}
    return Ranker(
        "forest", variants.every_form, local, _decide, forests, ("nil_weight",),
        Limits(query=12, context=4, other_form=3, guesses=True), context=True, coreference=coreference,
    )  # fmt: skip


RANKERS = (ranker(),)
