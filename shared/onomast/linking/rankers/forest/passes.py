"""What each of the default ranker's forests is shown. Deciding and fitting both go through these steps."""

from collections.abc import Mapping, Sequence

import numpy as np

from onomast.arrays import Indexes, Matrix
from onomast.kb.types import PERSON
from onomast.linking.features import Features
from onomast.linking.features.coherence import SECOND_PASS, SecondPass
from onomast.linking.features.table import ByMention, Column, Table
from onomast.linking.features.walk import ranked
from onomast.linking.mentions.coreference import Relation

FINALISTS = 4
_HOPELESS = 0.01
"""A first-pass score under which a candidate is no finalist, unless it is the best."""
_UNDECIDED = 0.2
"""A best candidate with no more than this is a guess among several, and NIL is the safer answer."""
_BREAKS_AWAY = 0.5
"""The score at which a short name leaves its chain for an entity of its own."""
MARGINS = ("best_score", "second_score", "total_score")
DOUBT = "doubt"
"""The name of a model's constant."""
VERDICT = ("nil_score", "linked")


def finalists(t: Table, scores: Column) -> Indexes:
    rows = np.flatnonzero(t.each(ranked(t)) & ~t.is_nil)
    rows = rows[np.lexsort((-scores[rows], t.mention[rows]))]
    place = np.arange(len(rows)) - np.searchsorted(t.mention[rows], t.mention[rows])
    return np.sort(rows[(place == 0) | ((place < FINALISTS) & (scores[rows] >= _HOPELESS))])


class Evidence:
    """A batch's features: the third stage's, and those that follow from the forests' scores, step by step."""

    def __init__(self, t: Table, features: Features, first_scores: Column, names: Sequence[str]) -> None:
        """`names` holds all the second pass's features that will be asked for."""
        self._features, self.finalists = features, finalists(t, first_scores)
        second = SecondPass(t, first_scores, self.finalists)
        self.columns: dict[str, Column] = {
            name: SECOND_PASS[name](second).astype(np.float32) for name in SECOND_PASS if name in names
        }

    def values(self, names: Sequence[str], rows: Indexes) -> Matrix:
        return self._features.values(names, rows, self.columns)

    def add_scores(self, t: Table, of_finalists: Column, doubt: float) -> tuple[Column, Indexes]:
        """Returns the scores by row, and each mention's best entity's row, or NIL's if it has none.

        The share `doubt` of a mention's scores is dealt out again by the name's links, unless a longer name
        points elsewhere.
        """
        scores = np.zeros(len(t))
        scores[self.finalists] = of_finalists
        total = t.each(t.total(scores))
        if doubt:
            prior = t.rows.prior * t["as_written"] * (t.rows.expansion_prior >= t["expansion_rival"])
            scores += doubt * (total * prior - scores * t.each(t.total(prior)))
        scores /= np.maximum(total, 1)
        self.columns |= zip(MARGINS, (scores, t.rival(scores), total), strict=True)
        return scores, t.best(np.where(t.is_nil, -1, scores))

    def add_nil_scores(self, t: Table, scores: Column, best: Indexes, nil_scores: ByMention) -> Indexes:
        """Returns each mention's winner. NIL has its own score, as not all that candidates leave is its."""
        scores[t.nil_rows] = np.clip(nil_scores, _UNDECIDED, 1)
        linked = ~t.is_nil[best] & (scores[best] > np.maximum(nil_scores, _UNDECIDED))
        self.columns |= zip(VERDICT, (t.each(nil_scores), t.each(linked)), strict=True)
        return np.where(linked, best, t.nil_rows)


def leaders(t: Table, scores: Column, winner: Indexes) -> Indexes:
    """Whose answer each mention takes: the head of its chain's, or its own."""
    mentions, relation = t.mentions, t.mentions.relation
    tied = (mentions.head >= 0) & mentions.is_firmly_tied
    by_name = (relation == Relation.SURNAME) | (relation == Relation.GIVEN_NAME)
    elsewhere = ~t.is_nil[winner] & (scores[winner] >= _BREAKS_AWAY) & (t.rows.expansion_prior[winner] == 0)
    is_other = np.where(by_name, t.kb.types(t.entity[winner]) != PERSON, t.is_nil[winner[mentions.head]])
    breaks_away = elsewhere & is_other & (relation != Relation.DEFINED)
    return np.where(tied & ~breaks_away, mentions.head, np.arange(len(mentions)))


def nil_weights(t: Table, weights: Mapping[str, float]) -> ByMention:
    """A model of format 1 weighs NIL's score by the kind of name. A later one has no such constants."""
    if "other" not in weights:
        return np.ones(len(t.mentions))
    shapes, names = t.mentions.shapes, t.mentions.names
    lower, upper = (np.fromiter(map(test, names), bool, len(names)) for test in (str.islower, str.isupper))
    one_word = shapes.word_count == 1
    plain = one_word & ~upper & ((shapes.given_name > 0.5) | (shapes.least_capitalised < 0.5))
    kinds = {"lower_case": lower, "plain_word": plain, "one_word": one_word}
    return np.select(list(kinds.values()), [weights.get(kind, 1) for kind in kinds], weights.get("other", 1))
