"""What a document or the user says outright, and Wikipedia's links give too few examples of."""

from typing import NamedTuple

import numpy as np

from onomast.arrays import Counts, Indexes, Mask
from onomast.kb.layout import COUNT_BITS, MAX_COUNT
from onomast.kb.types import PERSON, FineType
from onomast.linking.features.table import Column, Table
from onomast.linking.mentions.coreference import LAST_FIRM, Relation
from onomast.linking.mentions.cues import DATELINE

STATED = 0.9
"""The least confidence of an answer that a statement decides."""
_BREAKS_AWAY = 0.5
"""The score at which a short name leaves its chain for an entity of its own."""
_CLEARLY_BETTER, _WRONG_TYPE = 0.8, 0.01


class Statement(NamedTuple):
    rows: Indexes
    """The rows that win, whatever they scored."""
    reason: str


def fits_title(t: Table) -> Mask:
    """By row: false for a man after "Mrs", and for a woman after "Mr"."""
    fits: Mask = t.each(t.mentions.sex) * t.rows.sex >= 0
    return fits


def _uses(t: Table, rows: Indexes, nouns: frozenset[str]) -> Counts:
    terms = t.kb.terms("leads", t.entity[rows])[0]
    is_noun = np.isin(terms.data >> COUNT_BITS, t.kb.dump_terms(t.kb.name_keys(sorted(nouns))))
    return np.bincount(terms.owners, (terms.data & MAX_COUNT) * is_noun, len(rows))


def _datelines(t: Table) -> Indexes:
    """The town among a dateline's candidates, if one is much linked by that name."""
    rows = np.flatnonzero(t.each(t.mentions.cues & DATELINE > 0) & (t.rows.fine_type == FineType.GPE))
    rows = (
        rows[t.each(np.array([not name for name in t.mentions.qualified], bool))[rows]] if len(rows) else rows
    )
    if not len(rows):
        return rows
    merit = np.zeros(len(t))
    merit[rows] = (
        (t.rows.prior[rows] > 0.03) * np.sqrt(t.rows.prior[rows]) * _uses(t, rows, t.kb.language.settlements)
    )
    best = t.best(merit)
    return best[merit[best] > 0]


def _aliases(t: Table, scores: Column, winner: Indexes) -> Indexes:
    """Where the user gave the name to an entity of Wikipedia, and the context is not clearly against it."""
    rows = np.flatnonzero((t.each(t.kb.aliased(t.mentions.keys)) == t.entity) & ~t.is_nil)
    if not len(rows):
        return rows
    rival, fit = winner[t.mention[rows]], t["passage_cosine"]
    outscored = ~t.is_nil[rival] & (scores[rival] > _CLEARLY_BETTER) & (fit[rival] > 2 * fit[rows] + 0.02)
    return rows[~outscored & (np.abs(t["context_type_fit"][rows]) > _WRONG_TYPE)]


def statements(t: Table, scores: Column, winner: Indexes) -> list[Statement]:
    """A later one overrules an earlier."""
    return [
        Statement(_datelines(t), "The name is a dateline, and this is the town of that name."),
        Statement(
            _aliases(t, scores, winner), "You gave it this name, and the context is not clearly against it."
        ),
    ]


def leaders(t: Table, scores: Column, winner: Indexes) -> Indexes:
    """Whose answer each mention takes: the head of its chain's, or its own."""
    mentions, relation = t.mentions, t.mentions.relation
    tied = (mentions.head >= 0) & (relation > Relation.SAME) & (relation <= LAST_FIRM)
    by_name = (relation == Relation.SURNAME) | (relation == Relation.GIVEN_NAME)
    elsewhere = ~t.is_nil[winner] & (scores[winner] >= _BREAKS_AWAY) & (t.rows.expansion_prior[winner] == 0)
    is_other = np.where(by_name, t.kb.types(t.entity[winner]) != PERSON, t.is_nil[winner[mentions.head]])
    breaks_away = elsewhere & is_other & (relation != Relation.DEFINED)
    return np.where(tied & ~breaks_away, mentions.head, np.arange(len(mentions)))
