"""The list's say in a ranker's decision.

Rankers learn from Wikipedia, where no name is more wanted than another. A name on the user's list is, so it
wins more often, the more so the closer it fits. The rule is the same for every ranker and every model.
"""

from dataclasses import replace
from typing import cast

import numpy as np

from onomast.arrays import Array, EntityIds, Indexes, Mask, pack, pick
from onomast.kb.overlay import Overlay
from onomast.kb.types import UNTYPED, FineType
from onomast.linking.candidates.variants import Origin
from onomast.linking.features import Features
from onomast.linking.features.table import Column, Table
from onomast.linking.listed.candidates import FIRST_ORIGIN
from onomast.linking.mentions.coreference import LAST_FIRM, Relation
from onomast.linking.mentions.cues import AFTER_PLACE_WORD
from onomast.linking.rankers.base import Decision
from onomast.names.entries import Fit

CONTEXT = "passage_cosine"
"""The feature that compares a candidate's description or article with the text."""

_CONFIDENCES = np.array([0, 0.6, 0.75, 0.8, 0.9, 0.95])
"""By `Fit`: the least that an answer gets."""
_REASONS = {
    Fit.SHORT: "The name is short for that of an entity on your list, and fits no other.",
    Fit.VARIANT: "The name is another form of one on your list, and no other entity has it.",
    Fit.BARE: "The name is on your list, with a legal form, and the context is not against it.",
    Fit.FULL: "The name is on your list, and the context is not clearly against it.",
    Fit.CODE: "It is an alias on your list, and has no other use here.",
}
_SURE, _LIKELY = 0.8, 0.4
_NOISE = 0.02
"""Of a cosine."""
_USUAL = 0.05
"""The share of a short name's uses on Wikipedia that are part of the long name."""
_RARE_WORD, _FEW_SENSES = 1e-6, 3
"""A short name tells by itself if it is a smaller share of all words, and Wikipedia has so few bearers."""
_GUESSES = 1 << Origin.PART | 1 << Origin.SPELLER | 1 << Origin.WEB | 1 << Origin.NUMBER
_LISTED = sum(1 << FIRST_ORIGIN + fit for fit in Fit if fit)


def settled(t: Table, features: Features, decision: Decision) -> Decision:
    if t.kb.own is None:
        return decision
    fit = _fits(t)
    context = features[CONTEXT] if CONTEXT in features.names else t[CONTEXT]
    mentions, source = np.arange(len(t.mentions)), t.mention[decision.winner]
    rival = _without_the_list(t, decision, fit)
    listed, equals = _best_listed(t, t.kb.own, decision.scores, fit, context)
    wins = _Contest(t, t.kb.own, decision, context, listed, rival).wins(fit[listed], equals)

    winner = np.where(wins, listed, rival)
    confidence = np.where(winner == decision.winner, decision.confidence, 0.5 * ~wins)
    confidence = np.where(wins, np.maximum(confidence, _CONFIDENCES[fit[listed]] / equals), confidence)
    overruled = np.flatnonzero(wins & (winner != decision.winner))
    reasons = dict(
        zip(overruled.tolist(), map(_REASONS.__getitem__, fit[listed[overruled]].tolist()), strict=True)
    )

    leader = np.where(_follows_a_listed_name(t, t.kb.own, winner), t.mentions.head, source)
    leader = np.where(wins & (fit[listed] >= Fit.FULL), mentions, leader)
    scores = _pooled(t, t.kb.own, decision.scores, listed[wins], confidence[wins])
    return replace(
        decision,
        scores=scores,
        winner=winner[leader],
        confidence=confidence[leader],
        reasons=decision.reasons | reasons,
    )


def _fits(t: Table) -> Column:
    """The `Fit` of each candidate's row of the list."""
    bits = t.rows.origins >> FIRST_ORIGIN + 1
    return np.where(bits > 0, np.log2(np.maximum(bits, 1)).astype(np.int64) + 1, 0)


def _without_the_list(t: Table, decision: Decision, fit: Column) -> Indexes:
    """The ranker's winner, unless it is an own entity that the name leads to only by a rule of this module.

    Nor is a part of the name enough for an own entity: "Voltara Cells Foundation" is another.
    """
    is_ruled = (t.rows.origins & ~_LISTED == 0) | t.kb.is_own(t.entity) & (
        t.rows.origins & ~_LISTED == 1 << Origin.PART
    )
    is_ruled &= ~t.is_nil
    others = t.best(np.where(is_ruled, -1, decision.scores))
    others = np.where(decision.scores[others] >= 0.5, others, t.nil_rows)
    return np.where(is_ruled[decision.winner], others, decision.winner)


def _best_listed(
    t: Table, own: Overlay, scores: Column, fit: Column, context: Column
) -> tuple[Indexes, Array]:
    """Each mention's best row of the list, and how many are as good. Of rows with one article, its twin."""
    is_best = (fit > 0) & (fit == t.each(t.most(fit)))
    is_twin = is_best & ~t.kb.is_own(t.entity)
    articles = _articles(t, own, np.arange(len(t)))
    is_best &= is_twin | ~np.isin(pack(t.mention, articles), pack(t.mention, t.entity)[is_twin])
    merit = np.where(is_best, context + np.where(scores > 0.5, scores, 0), -1)
    best = t.best(merit)
    return best, np.maximum(t.total(is_best & (merit >= 0.8 * t.each(merit[best]))), 1)


class _Contest:
    """Each mention's best `listed` candidate against the ranker's choice, its `rival`. All is by mention."""

    def __init__(
        self, t: Table, own: Overlay, decision: Decision, context: Column, listed: Indexes, rival: Indexes
    ) -> None:
        self._t, self._listed, self._rival = t, listed, rival
        self._article = _articles(t, own, listed)
        self._is_free = own.rows_of(t.entity[rival], t.kb.pages) < 0
        self._is_vacant = t.is_nil[rival] | (t.rows.origins[rival] & ~_GUESSES == 0) & self._is_free
        self._is_chosen = decision.winner == listed
        self._is_unsure = self._is_free & (decision.confidence < _SURE)
        self._is_lost = self._is_free & (decision.confidence < _LIKELY)
        self._is_for = context[listed] > 2 * context[rival] + _NOISE
        self._is_against = self._context_is_against(decision.scores, context)

    def _context_is_against(self, scores: Column, context: Column) -> Mask:
        """One word, such as "Mercury" or "Phoenix", has so many bearers that it takes less."""
        t, listed, rival = self._t, self._listed, self._rival
        fits_rival = context[rival] > 2 * context[listed] + _NOISE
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
            # With a namesake that matching told apart from the row, the ranker has made its choice.
            Fit.FULL: is_vacant | is_same | self._is_chosen | (self._article >= 0) & ~self._is_against,
            Fit.BARE: self._bare_wins() | is_same | is_named & (is_vacant | ~self._is_against),
            Fit.VARIANT: (is_vacant | is_same) & (equals == 1),
            Fit.SHORT: self._short_wins(fit == Fit.SHORT),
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
        is_distinct = is_rare & ~is_acronym & ~self._has_bearers | (shapes.word_count > 1)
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

        is_tied = (mentions.relation > Relation.SAME) & (mentions.relation <= Relation.OPENING)
        wins = self._is_vacant & (is_distinct | is_described) | is_usual & (self._is_vacant | self._is_unsure)
        return cast(Mask, wins & ~is_tied | is_namesake & is_doubtful & self._is_free)


def _articles(t: Table, own: Overlay, rows: Indexes) -> EntityIds:
    """The article that each of the table's rows is or may be, if it is listed. Else -1."""
    return pick(own.articles, own.rows_of(t.entity[rows], t.kb.pages), -1)


def _follows_a_listed_name(t: Table, own: Overlay, winner: Indexes) -> Mask:
    """By mention: a short name with no entity of its own, whose long name in the document is listed."""
    mentions = t.mentions
    head = pick(winner, mentions.head, -1)
    is_listed = (head >= 0) & (own.rows_of(t.entity[head], t.kb.pages) >= 0)
    is_firm = (mentions.relation > Relation.SAME) & (mentions.relation <= LAST_FIRM)
    is_opening = (mentions.relation == Relation.OPENING) & (mentions.shapes.least_capitalised > 0.5)
    # Two letters are too many names' initials: "AI" is not Apple Inc.
    is_firm &= (mentions.relation != Relation.ACRONYM) | (np.array(list(map(len, mentions.names))) > 2)
    article = _articles(t, own, head)
    follows: Mask = is_listed & (is_firm | is_opening) & (t.is_nil[winner] | (t.entity[winner] == article))
    return follows


def _pooled(t: Table, own: Overlay, scores: Column, winners: Indexes, confidences: Array) -> Column:
    """A listed winner scores at least its confidence, and the article that it may be keeps no share."""
    pooled = scores.copy()
    articles = _articles(t, own, winners)
    pooled[np.isin(pack(t.mention, t.entity), pack(t.mention[winners], articles)[articles >= 0])] = 0
    pooled[winners] = np.maximum(scores[winners], confidences)
    return pooled
