"""What a document or the user says outright, and Wikipedia's links give too few examples of."""

from typing import NamedTuple, cast

import numpy as np

from onomast.arrays import Counts, Indexes, Mask, Scores
from onomast.kb.layout import COUNT_BITS, MAX_COUNT
from onomast.kb.titles import qualifier_of
from onomast.kb.types import PERSON, UNTYPED, FineType
from onomast.linking.candidates.variants import Origin
from onomast.linking.features.table import Column, Table
from onomast.linking.mentions.coreference import LAST_FIRM, Relation
from onomast.linking.mentions.cues import DATELINE
from onomast.linking.mentions.shapes import owning_possessive
from onomast.linking.rankers.forest.passes import Evidence

_BREAKS_AWAY = 0.5
"""The score at which a short name leaves its chain for an entity of its own."""
_FOREIGN_TRADE, _OFF_TOPIC = 0.21, 0.3
"""The cosines of topics under which an occupation, and a passage, have nothing to do with a person."""


class Statement(NamedTuple):
    rows: Indexes
    """The rows that win, whatever they scored."""
    reason: str
    confidence: float = 0.9
    """The least that its answers get."""


def fits_title(t: Table) -> Mask:
    """By row: false for a man after "Mrs", and for a woman after "Mr"."""
    fits: Mask = t.each(t.mentions.sex) * t.rows.sex >= 0
    return fits


def _uses(t: Table, rows: Indexes, nouns: frozenset[str]) -> Counts:
    terms = t.kb.terms("leads", t.entity[rows])[0]
    is_noun = np.isin(terms.data >> COUNT_BITS, t.kb.dump_terms(t.kb.name_keys(sorted(nouns))))
    return np.bincount(terms.owners, (terms.data & MAX_COUNT) * is_noun, len(rows))


def _best_of(t: Table, rows: Indexes, merit: Scores) -> Indexes:
    """Of each mention that has some of the `rows`, the one with most `merit`, if that is above 0."""
    by_row = np.zeros(len(t))
    by_row[rows] = merit
    best = t.best(by_row)
    return cast(Indexes, best[by_row[best] > 0])


def _datelines(t: Table) -> Indexes:
    """The town among a dateline's candidates, if one is much linked by that name."""
    is_place = (t.rows.fine_type == FineType.GPE) & (t.rows.prior > 0.03)
    rows = np.flatnonzero(t.each(t.mentions.cues & DATELINE > 0) & is_place)
    if not len(rows):
        return rows
    towns = t.kb.language.settlements
    may_be_town = [qualifier_of(title) in {"", *towns} for title in t.kb.titles(t.entity[rows])]
    fame = np.sqrt(t.rows.prior[rows] * (t.kb.links(t.entity[rows]) + 1))
    return _best_of(t, rows, fame * np.sqrt(_uses(t, rows, towns)) * may_be_town)


def _regions(t: Table) -> Indexes:
    """The place that the name and the region after it are the title of."""
    rows = np.flatnonzero(t.rows.origins & 1 << Origin.QUALIFIED)
    if not len(rows):
        return rows
    titled = t.kb.find_titles([t.mentions.qualified[mention] for mention in t.mention[rows].tolist()])
    is_place = np.isin(t.rows.fine_type[rows], (FineType.GPE, FineType.LOC, UNTYPED))
    return cast(Indexes, rows[(titled == t.entity[rows]) & is_place])


def _possessives(t: Table, winner: Indexes) -> Indexes:
    """In NIL's place, the entity whose title is the name together with its possessive ending."""
    unlinked = np.flatnonzero(t.is_nil[winner]).tolist()
    whole = owning_possessive(t.kb, [t.mentions.names[mention] for mention in unlinked])
    if not whole:
        return np.empty(0, np.int64)
    titled = np.array([whole.get(name, -1) for name in t.mentions.names])
    return np.flatnonzero((t.each(titled) == t.entity) & ~t.is_nil & t.each(t.is_nil[winner]))


def _namesakes(t: Table, evidence: Evidence, winner: Indexes) -> Indexes:
    """NIL, where a person has an occupation that is far from the entity's, and nothing else ties the two."""
    rows = winner[(t.mentions.occupation >= 0) & (t.rows.fine_type[winner] == FineType.PER)]
    names = ("occupation_fit", "passage_topic", "neighbours", "text_size")
    if not len(rows) or not evidence.has(names):
        return np.empty(0, np.int64)
    occupation, topic, neighbours, lead_words = evidence.values(names, rows).T
    is_other = (occupation < _FOREIGN_TRADE) & (topic < _OFF_TOPIC) & (neighbours == 0) & (lead_words > 0)
    return cast(Indexes, t.nil_rows[t.mention[rows[is_other]]])


def statements(t: Table, evidence: Evidence, scores: Column, winner: Indexes) -> list[Statement]:
    """A later one overrules an earlier."""
    return [
        Statement(_datelines(t), "The name is a dateline, and this is the town of that name."),
        Statement(_possessives(t, winner), "The name is this title, with its ending.", 0.7),
        Statement(_regions(t), "The text names its region, and this is the place of that name there."),
        Statement(
            _namesakes(t, evidence, winner),
            "The text gives this person an occupation that the best candidate's page does not suggest.",
            0.6,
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
