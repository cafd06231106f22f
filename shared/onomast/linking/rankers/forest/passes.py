"""What each of the default ranker's forests is shown. Deciding and fitting both go through these steps."""

from collections.abc import Mapping, Sequence

import numpy as np

from onomast.arrays import Indexes, Mask
from onomast.kb.types import PERSON
from onomast.linking.features import Features
from onomast.linking.features.coherence import SECOND_PASS, SecondPass
from onomast.linking.features.table import ByMention, Column, Table
from onomast.linking.features.walk import ranked
from onomast.linking.mentions.coreference import Relation
from onomast.trees.columns import Columns

FINALISTS = 5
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
_FROM_SCORES = frozenset(MARGINS + VERDICT)


def finalists(t: Table, scores: Column) -> Mask:
    """Each mention's best few entities."""
    scores = np.where(t.is_nil, -1, scores)
    rows = np.flatnonzero(scores >= t.each(np.clip(t.most(scores), 0, _HOPELESS)))
    rows = rows[np.argsort(t.mention[rows] - scores[rows] / 2, kind="stable")]
    place = np.arange(len(rows)) - np.searchsorted(t.mention[rows], t.mention[rows])
    chosen = np.zeros(len(t), bool)
    chosen[rows[place < FINALISTS]] = True
    return chosen


class Evidence:
    """All that the later forests are shown of the first pass's finalists.

    Features that the first pass can do without are made here, for a quarter of the candidates.
    """

    def __init__(self, t: Table, features: Features, first_scores: Column, names: Sequence[str]) -> None:
        """`names` holds every feature that will be asked for."""
        self.rows = np.flatnonzero(finalists(t, first_scores) | t.is_nil)
        self.table = t = t.of_rows(self.rows)
        """It has the `rows` of the whole table. All other rows here are its own."""
        self.finalists = np.flatnonzero(t.each(ranked(t)) & ~t.is_nil)
        """Those of the mentions that need an answer."""
        made = set(features.names)
        later = tuple(name for name in dict.fromkeys(names) if name not in made)
        by_name = np.zeros((len(features.names) + len(later), len(t)), np.float32)
        self.columns = Columns(features.names + later, by_name)
        features.by_name.take(self.rows, 1, out=by_name[: len(features.names)], mode="clip")
        second = SecondPass(t, first_scores[self.rows], self.finalists)
        for place, name in enumerate(later, len(features.names)):
            if name not in _FROM_SCORES:
                by_name[place] = SECOND_PASS[name](second) if name in SECOND_PASS else t[name]

    def of_row(self, row: int) -> dict[str, float]:
        """By feature, for a row of the whole table. Nothing if it is no finalist."""
        return self.columns.of_row(int(np.searchsorted(self.rows, row))) if row in self.rows else {}

    def add(self, names: Sequence[str], *values: Column) -> None:
        for name, column in zip(names, values, strict=True):
            if name in self.columns.names:
                self.columns[name][:] = column

    def add_scores(self, of_finalists: Column, doubt: float) -> tuple[Column, Indexes]:
        """Returns the scores by row, and each mention's best entity's row, or NIL's if it has none.

        The share `doubt` of a mention's scores is dealt out again by the name's links, unless a longer name
        points elsewhere.
        """
        t = self.table
        scores = np.zeros(len(t))
        scores[self.finalists] = of_finalists
        total = t.each(t.total(scores))
        if doubt:
            prior = t.rows.prior * t["as_written"] * (t.rows.expansion_prior >= t["expansion_rival"])
            scores += doubt * (total * prior - scores * t.each(t.total(prior)))
        scores /= np.maximum(total, 1)
        self.add(MARGINS, scores, t.rival(scores), total)
        return scores, t.best(np.where(t.is_nil, -1, scores))

    def add_nil_scores(self, scores: Column, best: Indexes, nil_scores: ByMention) -> Indexes:
        """Returns each mention's winner. NIL has its own score, as not all that candidates leave is its."""
        t, least = self.table, np.maximum(nil_scores, _UNDECIDED)
        scores[t.nil_rows] = np.minimum(least, 1)
        linked = ~t.is_nil[best] & (scores[best] > least)
        self.add(VERDICT, t.each(nil_scores), t.each(linked))
        return np.where(linked, best, t.nil_rows)


def leaders(t: Table, scores: Column, winner: Indexes) -> Indexes:
    """Whose answer each mention takes: the head of its chain's, or its own."""
    mentions, relation = t.mentions, t.mentions.relation
    tied = (mentions.head >= 0) & mentions.is_firmly_tied
    by_name = (relation == Relation.SURNAME) | (relation == Relation.GIVEN_NAME)
    elsewhere = ~t.is_nil[winner] & (scores[winner] >= _BREAKS_AWAY) & (t.rows.expansion_prior[winner] == 0)
    head_is_nil = t.is_nil[winner[mentions.head]]
    is_other = np.where(by_name, t.kb.types(t.entity[winner]) != PERSON, head_is_nil)
    breaks_away = elsewhere & is_other & (relation != Relation.DEFINED)
    # An unknown head may be a known full name with a stray word. Its chain then goes with that name.
    is_full_name = (relation == Relation.SURNAME) & (mentions.shapes.word_count > 1)
    is_found = mentions.asked & mentions.is_context
    known = tied & breaks_away & head_is_nil & is_full_name & is_found
    leads = np.arange(len(mentions))
    leads[mentions.head[known]] = np.flatnonzero(known)
    return np.where(tied & ~breaks_away, leads[mentions.head], np.arange(len(mentions)))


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
