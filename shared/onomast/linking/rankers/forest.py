"""The default ranker: two passes of random forests, one answer for a chain, and a calibrated confidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from onomast.arrays import Indexes, Mask, Matrix
from onomast.kb.types import PERSON
from onomast.linking.candidates import variants
from onomast.linking.candidates.generation import Limits
from onomast.linking.features import CATALOGUE, Features, table_of
from onomast.linking.features.coherence import SECOND_PASS, SecondPass
from onomast.linking.features.table import ByMention, Column, Table
from onomast.linking.features.walk import WALK, ranked
from onomast.linking.mentions.coreference import LAST_FIRM, Relation
from onomast.linking.model import Model
from onomast.linking.rankers.base import Decision, Ranker
from onomast.linking.rankers.fitting import Batch, Fit, Fitter
from onomast.trees.bagging import Recipe, Sample

FINALISTS = 4
_HOPELESS = 0.01
"""A first-pass score under which a candidate is no finalist, unless it is the best."""
NIL_WEIGHTS = {"lower_case": 0.3, "plain_word": 2.5, "one_word": 0.75, "other": 0.5}
"""By kind of name: NIL wins when its score, times this, beats the best entity's. Tuned on gum-train.

A plain word is a given name or a common word, which Wikipedia seldom links unless its entity is well known.
"""
_BREAKS_AWAY = 0.5
"""The score at which a short name leaves a person's chain for an entity of another kind."""

FIRST = Recipe(trees=24, share=0.25, least_leaf=12, features=0.12, depth=16)
SECOND = Recipe(trees=101, share=0.25, least_leaf=4, features=0.22)
JUDGE = Recipe(trees=32, share=0.4, least_leaf=25, features=0.3, depth=12)
CALIBRATOR = Recipe(trees=32, share=0.4, least_leaf=60, features=0.4, depth=10)


def finalists(t: Table, scores: Column) -> Indexes:
    rows = np.flatnonzero(t.each(ranked(t)) & ~t.is_nil)
    rows = rows[np.lexsort((-scores[rows], t.mention[rows]))]
    place = np.arange(len(rows)) - np.searchsorted(t.mention[rows], t.mention[rows])
    return np.sort(rows[(place == 0) | ((place < FINALISTS) & (scores[rows] >= _HOPELESS))])


def values_of(second: SecondPass, features: Features, names: Sequence[str], rows: Indexes) -> Matrix:
    values = np.empty((len(rows), len(names)), np.float32)
    local = [index for index, name in enumerate(names) if name not in SECOND_PASS]
    values[:, local] = features.values[rows][:, features.columns([names[index] for index in local])]
    for index, name in enumerate(names):
        if name in SECOND_PASS:
            values[:, index] = SECOND_PASS[name](second)[rows]
    return values


MARGINS = ("best_score", "second_score", "total_score")
VERDICT = ("nil_score", "linked")
_TRAITS = (
    "is_nil", "words", "case", "given_name", "surname", "least_capitalised", "rarest_word", "looks_human",
    "origin", "links", "prior", "entity_links", "name_link_probability", "written_links", "written_senses",
    "source_strength", "enclosed", "passage_words", "has_head_word", "is_person", "is_own", "relation",
    "after_the", "text_size", "text_cosine", "passage_cosine",
)  # fmt: skip


@dataclass(frozen=True)
class BestCandidates:
    """Each mention's best entity, before NIL is weighed against it."""

    scores: Column
    """By row."""
    row: Indexes
    """The best entity's row, or NIL's if there is none."""
    values: Matrix
    """How far ahead it is, and the best entity's traits."""

    @classmethod
    def of(cls, t: Table, features: Features, scores: Column) -> "BestCandidates":
        total = t.total(scores)
        scores = scores / np.maximum(t.each(total), 1)
        best = t.best(np.where(t.is_nil, -1, scores))
        traits = features.values[best][:, features.columns(_TRAITS)]
        values = np.column_stack([scores[best], t.rival(scores)[best], total, traits])
        return cls(scores, best, values.astype(np.float32))


def _nil_weights(t: Table, weights: Mapping[str, float]) -> ByMention:
    shapes, names = t.mentions.shapes, t.mentions.names
    lower, upper = (np.fromiter(map(test, names), bool, len(names)) for test in (str.islower, str.isupper))
    one_word = shapes.word_count == 1
    plain = one_word & ~upper & ((shapes.given_name > 0.5) | (shapes.least_capitalised < 0.5))
    kinds = {"lower_case": lower, "plain_word": plain, "one_word": one_word}
    return np.select(list(kinds.values()), [weights[kind] for kind in kinds], weights["other"])


@dataclass(frozen=True)
class Choice:
    """By mention, before chains are heard."""

    scores: Column
    winner: Indexes
    values: Matrix
    """What the calibrator knows."""

    @classmethod
    def of(
        cls, t: Table, best: BestCandidates, nil_scores: ByMention, weights: Mapping[str, float]
    ) -> "Choice":
        """What the candidates leave is not all NIL's: the entity may be known under other names only."""
        scores = best.scores.copy()
        linked = scores[best.row] > _nil_weights(t, weights) * nil_scores
        scores[t.nil_rows] = nil_scores
        values = np.column_stack([best.values, nil_scores, linked]).astype(np.float32)
        return cls(scores, np.where(linked, best.row, t.nil_rows), values)

    def leaders(self, t: Table) -> Indexes:
        """Whose answer each mention takes: the head of its chain, or its own."""
        mentions, own = t.mentions, self.winner
        tied = (mentions.head >= 0) & (mentions.relation <= LAST_FIRM)
        by_name = (mentions.relation == Relation.SURNAME) | (mentions.relation == Relation.GIVEN_NAME)
        elsewhere = ~t.is_nil[own] & (self.scores[own] >= _BREAKS_AWAY) & (t.rows.expansion_prior[own] == 0)
        unknown_head = t.is_nil[own[mentions.head]]
        breaks_away = elsewhere & np.where(by_name, t.kb.types(t.entity[own]) != PERSON, unknown_head)
        return np.where(tied & ~breaks_away, mentions.head, np.arange(len(mentions)))


def _decide(t: Table, features: Features, model: Model | None) -> Decision:
    assert model is not None
    first, final, judge, calibrator = (
        model.forests[name] for name in ("first", "second", "nil", "calibrator")
    )
    rows, early, scores = np.flatnonzero(~t.is_nil), np.zeros(len(t)), np.zeros(len(t))
    early[rows] = first.predict(features.values[rows][:, features.columns(first.features)])
    second = SecondPass(t, early, finalists(t, early))
    values = values_of(second, features, final.features, second.rows)
    scores[second.rows] = final.predict(values)
    best, wanted = BestCandidates.of(t, features, scores), ranked(t)
    nil_scores, confidence = np.ones(len(wanted)), np.zeros(len(wanted))
    nil_scores[wanted] = judge.predict(best.values[wanted])
    choice = Choice.of(t, best, nil_scores, model.constants)
    leaders = choice.leaders(t) if "head_score" in final.features else np.arange(len(wanted))
    confidence[wanted] = calibrator.predict(choice.values[leaders[wanted]])
    evidence = {"first_score": early} | {name: np.zeros(len(t)) for name in SHOWN if name in final.features}
    for name in list(evidence)[1:]:
        evidence[name][second.rows] = values[:, final.features.index(name)]
    return Decision(choice.scores, choice.winner[leaders], confidence, evidence=evidence)


SHOWN = ("mean_relatedness", "neighbours", "linked_elsewhere")


def _learnable(batch: Batch) -> Mask:
    """Where the gold says only "outside the reference KB", a candidate outside it may be right or wrong."""
    t = batch.table
    rows: Mask = batch.asked & ~t.is_nil & ~(batch.right & t.each(batch.right[t.nil_rows]))
    return rows


def _fit(f: Fitter) -> Fit:
    first = f.fit("first", FIRST, [f.rows("first", b, _learnable(b)) for b in f.batches])
    finals, parts = [], []
    for b in f.batches:
        early = f.scores("first", first, b, ~b.table.is_nil)
        # A table of its own lets go of the link graph afterwards.
        second = SecondPass(table_of(b.table.kb, b.features.candidates), early, finalists(b.table, early))
        values = values_of(second, b.features, f.features["second"], second.rows)
        finals.append((second.rows, values))
        learnable = _learnable(b)[second.rows]
        parts.append(f.sample(b, second.rows[learnable], values[learnable]))
    final = f.fit("second", SECOND, parts)
    bests = []
    for b, (rows, values) in zip(f.batches, finals, strict=True):
        scores = np.zeros(len(b.table))
        scores[rows] = final.out_of_bag(values, b.group[b.table.mention[rows]])
        bests.append(BestCandidates.of(b.table, b.features, scores))
    decided = _fit_decision(f, bests)
    return replace(decided, forests={"first": first.forest, "second": final.forest, **decided.forests})


def _fit_decision(f: Fitter, bests: Sequence[BestCandidates]) -> Fit:
    """How likely NIL is, and then how often the answer is right."""

    def by_query(batch: Batch, rows: Indexes, values: Matrix) -> Sample:
        asked = batch.table.mentions.query >= 0
        return f.sample(batch, rows[asked], values[asked])

    pairs = list(zip(f.batches, bests, strict=True))
    judge = f.fit("nil", JUDGE, [by_query(b, b.table.nil_rows, best.values) for b, best in pairs])
    parts, winners = [], []
    for b, best in pairs:
        choice = Choice.of(b.table, best, judge.out_of_bag(best.values, b.group), NIL_WEIGHTS)
        winners.append(choice.winner[choice.leaders(b.table)])
        parts.append(by_query(b, choice.winner, choice.values))
    forests = {"nil": judge.forest, "calibrator": f.fit("calibrator", CALIBRATOR, parts).forest}
    return Fit(forests, dict(NIL_WEIGHTS), winners)


def ranker(without: Sequence[str] = (), *, expansion: bool = True) -> Ranker:
    local = tuple(name for name in CATALOGUE if name not in ("relatedness", *without))
    first = tuple(name for name in local if name not in (*WALK, "is_nil"))
    second = tuple(name for name in (*local, *SECOND_PASS) if name not in ("is_nil", *without))
    forests = {
        "first": first,
        "second": second,
        "nil": (*MARGINS, *_TRAITS),
        "calibrator": (*MARGINS, *_TRAITS, *VERDICT),
    }
    return Ranker(
        "forest", variants.every_form, local, _decide, _fit, forests,
        frozenset({*SECOND_PASS, *MARGINS, *VERDICT}), tuple(NIL_WEIGHTS),
        Limits(query=12, context=4, other_form=3, guesses=True), context=True, coreference=expansion,
    )  # fmt: skip


RANKERS = (ranker(),)
