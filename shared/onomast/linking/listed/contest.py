"""Whether a row of the list takes a mention from the entity that the ranker chose."""

from typing import cast

import numpy as np

from onomast.arrays import Array, EntityIds, Indexes, Mask, pack, pick
from onomast.kb.overlay import Overlay
from onomast.kb.types import UNTYPED, FineType
from onomast.linking.candidates.variants import Origin
from onomast.linking.features.table import Column, Table
from onomast.linking.mentions.coreference import Relation
from onomast.linking.mentions.cues import AFTER_PLACE_WORD
from onomast.linking.rankers.base import Decision
from onomast.names.entries import Fit

_SURE, _LIKELY = 0.8, 0.4
CLOSE = 0.35
"""Of NIL's score. A listed entity is so much likelier in the user's texts than in Wikipedia's."""
_NOISE, _CLEAR = 0.02, 0.1
"""Of a cosine."""
_USUAL = 0.05
"""The share of a short name's uses on Wikipedia that are part of the long name."""
_RARE_WORD, _FEW_SENSES = 1e-6, 3
"""A short name tells by itself if it is a smaller share of all words, and Wikipedia has so few bearers."""
_GUESSES = 1 << Origin.PART | 1 << Origin.SPELLER | 1 << Origin.WEB | 1 << Origin.NUMBER


class Contest:
    """Each mention's best `listed` candidate against the ranker's choice, its `rival`. All is by mention."""

    def __init__(
        self, t: Table, own: Overlay, decision: Decision, context: Column, listed: Indexes, rival: Indexes
    ) -> None:
        self._t, self._listed, self._rival = t, listed, rival
        self._article = articles_of_rows(t, own, listed)
        self._is_free = t.once(list_rows)[rival] < 0
        self._is_vacant = t.is_nil[rival] | (t.rows.origins[rival] & ~_GUESSES == 0) & self._is_free
        self._is_close = self._comes_close(decision.scores)
        self._is_tied = (t.mentions.relation > Relation.SAME) & (t.mentions.relation <= Relation.OPENING)
        self._is_unsure = self._is_free & (decision.confidence < _SURE)
        self._is_lost = self._is_free & (decision.confidence < _LIKELY)
        self._is_for = context[listed] > 2 * context[rival] + _NOISE
        self._is_chosen = (decision.winner == listed) | (context[listed] > 2 * context[rival] + _CLEAR)
        self._is_against = self._context_is_against(own, decision.scores, context)

    def _comes_close(self, scores: Column) -> Mask:
        """Whether the ranker scored the row, together with the article that it may be, not far under NIL."""
        t, listed = self._t, self._listed
        is_either = (t.entity == t.each(t.entity[listed])) | (t.entity == t.each(self._article))
        together = t.total(scores * (is_either & ~t.is_nil & (t.rows.origins & ~_GUESSES > 0)))
        return cast(
            Mask, t.is_nil[self._rival] & (together > CLOSE * scores[self._rival]) & (together > CLOSE / 2)
        )

    def _context_is_against(self, own: Overlay, scores: Column, context: Column) -> Mask:
        """One word, such as "Mercury" or "Phoenix", has so many bearers that it takes less."""
        t, listed, rival = self._t, self._listed, self._rival
        # No context can be against a row that has neither a description nor an article.
        is_known = pick(own.is_described, t.once(list_rows)[listed], False) | ~t.kb.is_own(t.entity[listed])
        fits_rival = is_known & (context[rival] > 2 * context[listed] + _NOISE)
        ours, theirs = (t.kb.fine_types(t.entity[rows]) for rows in (listed, rival))
        is_other_type = (ours != theirs) & (ours != UNTYPED) & (theirs != UNTYPED) & ~self._is_for
        is_short = (t.mentions.shapes.word_count == 1) & (scores[rival] > _LIKELY)
        return cast(Mask, (scores[rival] > _SURE) & fits_rival | is_short & (fits_rival | is_other_type))

    def wins(self, fit: Array, equals: Array) -> Mask:
        t, is_vacant = self._t, self._is_vacant
        is_same = t.entity[self._rival] == t.entity[self._listed]
        is_same |= (t.entity[self._rival] == self._article) & (self._article >= 0) & self._is_free
        in_document = pack(t.mentions.document, t.entity[self._listed])
        is_named = np.isin(in_document, in_document[(fit >= Fit.FULL) & t.mentions.is_context])
        by_fit = {
            Fit.CODE: True,
            # Between the row and a namesake that matching told apart, the ranker and the context choose.
            Fit.FULL: is_vacant | is_same | self._is_chosen | (self._article >= 0) & ~self._is_against,
            Fit.BARE: self._bare_wins()
            | self._is_close
            | is_same
            | is_named & (is_vacant | ~self._is_against),
            Fit.VARIANT: (is_vacant | is_same) & (equals == 1),
            Fit.SHORT: self._short_wins(fit == Fit.SHORT) | self._is_close & ~self._is_tied,
            Fit.NONE: self._is_close & ~self._is_tied & ~t.kb.is_own(t.entity[self._listed]),
        }
        wins = np.select([fit == each for each in by_fit], list(by_fit.values()), False)
        # After "Fiona Apple", "Apple" is her.
        head = t.mentions.head
        is_surname = (t.mentions.relation == Relation.SURNAME) & (
            pick(t.mentions.shapes.given_name, head) > 0.5
        )
        return cast(Mask, wins & (~is_surname | is_same | (fit == Fit.CODE)))

    @property
    def _has_bearers(self) -> Mask:
        return cast(Mask, self._t.rows.name_senses[self._t.nil_rows] > _FEW_SENSES)

    def _bare_wins(self) -> Mask:
        """ "Williams" is more often a person, and "Dover" a town. A capital makes "Alphabet" the firm."""
        shapes = self._t.mentions.shapes
        may_be_person = self._has_bearers & (np.maximum(shapes.given_name, shapes.surname) > 0.5)
        is_concept = self._is_unsure & (shapes.least_capitalised < 0.5)
        is_open = self._is_vacant | self._is_lost & (self._t.mentions.cues & AFTER_PLACE_WORD == 0)
        wins: Mask = (is_open | self._is_for) & ~may_be_person | is_concept
        return wins

    def _short_wins(self, is_short: Mask) -> Mask:
        t, mentions, shapes = self._t, self._t.mentions, self._t.mentions.shapes
        is_acronym = np.fromiter(map(str.isupper, mentions.names), bool, len(mentions))
        is_rare = (shapes.rarest_count < _RARE_WORD * t.kb.total_words) & (shapes.given_name < 0.5)
        # Only Wikipedia could tell that the first words of Long Beach Shipping are no name of their own.
        is_distinct = is_rare & ~is_acronym & ~self._has_bearers & (shapes.word_count == 1)
        is_distinct |= shapes.word_count > (1 if t.kb.pages else 2)
        is_distinct &= mentions.cues & AFTER_PLACE_WORD == 0
        is_person = t.rows.fine_type[self._listed] == FineType.PER
        is_described = self._is_for & ~is_person & (~self._has_bearers | (shapes.surname < 0.5))

        # Wikipedia's "Goldman" is often followed by "Sachs", and its "Johnson" seldom by "Controls".
        ours, theirs = (
            t.kb.name_keys(t.kb.titles(t.entity[rows[is_short]])) for rows in (self._listed, self._rival)
        )
        is_usual, is_namesake = np.zeros((2, len(mentions)), bool)
        is_usual[is_short] = t.kb.senses(ours, 0).occurrences > _USUAL * shapes.rarest_count[is_short]
        is_usual &= ~is_person & ~is_acronym & (mentions.cues & AFTER_PLACE_WORD == 0)
        is_namesake[is_short] = ours == theirs
        is_doubtful = (self._article >= 0) & t.kb.is_own(t.entity[self._listed])

        wins = self._is_vacant & (is_distinct | is_described) | is_usual & (self._is_vacant | self._is_unsure)
        return cast(Mask, wins & ~self._is_tied | is_namesake & is_doubtful & self._is_free)


def list_rows(t: Table) -> Indexes:
    """Each candidate's row of the list, or -1."""
    assert t.kb.own is not None
    return cast(Indexes, t.kb.own.rows_of(t.entities, t.kb.pages)[t.slot])


def articles_of_rows(t: Table, own: Overlay, rows: Indexes) -> EntityIds:
    """The article that each of the table's rows is or may be, if it is listed. Else -1."""
    return pick(own.articles, t.once(list_rows)[rows], -1)
