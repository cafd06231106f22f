"""The list's say in a ranker's decision.

Rankers learn from Wikipedia, where no name is more wanted than another. A name on the user's list is, so it
wins more often, the more so the closer it fits. The rule is the same for every ranker and every model.
"""

from dataclasses import replace

import numpy as np

from onomast.arrays import Array, Indexes, Mask, pack, pick
from onomast.kb.overlay import Overlay
from onomast.linking.candidates.variants import Origin
from onomast.linking.features import Features
from onomast.linking.features.table import Column, Table
from onomast.linking.listed.candidates import FIRST_ORIGIN
from onomast.linking.listed.contest import CLOSE, Contest, articles_of_rows, list_rows
from onomast.linking.mentions.coreference import LAST_FIRM, Relation
from onomast.linking.rankers.base import Decision
from onomast.names.entries import Fit

CONTEXT = "passage_cosine"
"""The feature that compares a candidate's description or article with the text."""

_CONFIDENCES = np.array([0.5, 0.6, 0.75, 0.8, 0.9, 0.95])
"""By `Fit`: the least that an answer gets."""
_REASONS = {
    Fit.NONE: "It is on your list, and scored not much less than NIL.",
    Fit.SHORT: "The name is short for that of an entity on your list, and fits no other.",
    Fit.VARIANT: "The name is another form of one on your list, and no other entity has it.",
    Fit.BARE: "The name is on your list, with a legal form, and the context is not against it.",
    Fit.FULL: "The name is on your list, and the context is not clearly against it.",
    Fit.CODE: "It is an alias on your list, and has no other use here.",
}
_CUTS = 1 << Origin.PART | 1 << Origin.TIDIED
_LISTED = sum(1 << FIRST_ORIGIN + fit for fit in Fit if fit)


def settled(t: Table, features: Features, decision: Decision) -> Decision:
    if t.kb.own is None:
        return decision
    fit = _fits(t)
    context = features[CONTEXT] if CONTEXT in features.names else _contexts_beside_the_list(t)
    mentions, source = np.arange(len(t.mentions)), t.mention[decision.winner]
    rival = _without_the_list(t, decision)
    listed, equals = _best_listed(t, t.kb.own, decision.scores, fit, context)
    wins = Contest(t, t.kb.own, decision, context, listed, rival).wins(fit[listed], equals)

    winner = np.where(wins, listed, rival)
    confidence = np.where(winner == decision.winner, decision.confidence, 0.5 * ~wins)
    favoured = confidence / (confidence + CLOSE * (1 - confidence))
    confidence = np.where((t.once(list_rows)[winner] >= 0) & (equals == 1), favoured, confidence)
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


def _contexts_beside_the_list(t: Table) -> Column:
    """`CONTEXT` for the mentions that have a row of the list among their candidates."""
    rows, context = np.flatnonzero(t.each(t.total(t.once(list_rows) >= 0) > 0) | t.is_nil), np.zeros(len(t))
    context[rows] = t.of_rows(rows)[CONTEXT]
    return context


def _fits(t: Table) -> Column:
    """The `Fit` of each candidate's row of the list."""
    bits = t.rows.origins >> FIRST_ORIGIN + 1
    return np.where(bits > 0, np.log2(np.maximum(bits, 1)).astype(np.int64) + 1, 0)


def _without_the_list(t: Table, decision: Decision) -> Indexes:
    """The ranker's winner, unless it is an own entity that the name leads to only by a rule of this module.

    Nor is a part of the name enough for any row: "Quill Foundation" and "Ann Quill Jr." are others.
    """
    origins = t.rows.origins & ~_LISTED
    is_cut = (origins & ~_CUTS == 0) & (t.rows.origins & _LISTED == 0) | (origins == 1 << Origin.PART)
    is_part = (t.once(list_rows) >= 0) & (t.rows.origins == 1 << Origin.PART)
    is_ruled = ~t.is_nil & ((origins == 0) | t.kb.is_own(t.entity) & is_cut | is_part)
    others = t.best(np.where(is_ruled, -1, decision.scores))
    others = np.where(decision.scores[others] >= 0.5, others, t.nil_rows)
    return np.where(is_ruled[decision.winner], others, decision.winner)


def _best_listed(
    t: Table, own: Overlay, scores: Column, fit: Column, context: Column
) -> tuple[Indexes, Array]:
    """Each mention's best row of the list, and how many are as good. Of rows with one article, its twin."""
    is_best = (t.once(list_rows) >= 0) & (fit == t.each(t.most(fit)))
    is_twin = is_best & ~t.kb.is_own(t.entity)
    articles = articles_of_rows(t, own, np.arange(len(t)))
    is_best &= is_twin | ~np.isin(pack(t.mention, articles), pack(t.mention, t.entity)[is_twin])
    merit = np.where(is_best, context + np.where((scores > 0.5) | (fit == 0), scores, 0), -1)
    merit[t.nil_rows] = -0.5  # For a mention with no row of the list.
    best = t.best(merit)
    return best, np.maximum(t.total(is_best & (merit >= 0.8 * t.each(merit[best]))), 1)


def _follows_a_listed_name(t: Table, own: Overlay, winner: Indexes) -> Mask:
    """By mention: a short name with no entity of its own, whose long name in the document is listed."""
    mentions = t.mentions
    head = pick(winner, mentions.head, -1)
    is_listed = (head >= 0) & (t.once(list_rows)[head] >= 0)
    is_firm = (mentions.relation > Relation.SAME) & (mentions.relation <= LAST_FIRM)
    is_opening = (mentions.relation == Relation.OPENING) & (mentions.shapes.least_capitalised > 0.5)
    # Two letters are too many names' initials: "AI" is not Apple Inc.
    is_firm &= (mentions.relation != Relation.ACRONYM) | (np.array(list(map(len, mentions.names))) > 2)
    article = articles_of_rows(t, own, head)
    follows: Mask = is_listed & (is_firm | is_opening) & (t.is_nil[winner] | (t.entity[winner] == article))
    return follows


def _pooled(t: Table, own: Overlay, scores: Column, winners: Indexes, confidences: Array) -> Column:
    """A listed winner scores at least its confidence, and the article that it may be keeps no share."""
    pooled = scores.copy()
    articles = articles_of_rows(t, own, winners)
    pooled[np.isin(pack(t.mention, t.entity), pack(t.mention[winners], articles)[articles >= 0])] = 0
    pooled[winners] = np.maximum(scores[winners], confidences)
    return pooled
