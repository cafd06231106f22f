"""What kind of thing a name stands for, by its own words and by the words around it."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from msgspec import Struct, field

from onomast.arrays import (
    Array,
    Counts,
    EntityIds,
    Indexes,
    Keys,
    Mask,
    Matrix,
    Scores,
    TermIds,
    offsets,
    pick,
)
from onomast.kb.base import KnowledgeBase, TermTable
from onomast.kb.layout import COUNT_BITS, MAX_COUNT
from onomast.kb.types import UNTYPED, FineType, TypeCodes
from onomast.languages.language import BODY, HEAD, ROLE, SUFFIX
from onomast.linking.mentions.analysis import Analysis
from onomast.linking.mentions.linear import Cues, Linear, chances, cues_of
from onomast.text.tokens import CAPITAL, NUMBER, SPACE, STOP, tokenize

ByType = Matrix
"""A column for each `FineType`."""
Sexes = Array
"""int8: MALE, FEMALE, or 0 where it is not known."""
MALE, FEMALE = -1, 1
Leanings = Array
"""uint8, by term: a code for the type whose leads use it most, and how much more. 0 for a rare one.

It lets what is learnt of "the band X" hold for "the insurer X".
"""
_CODED = 1 << 20
"""Keeps apart the kinds of cue whose values are small numbers."""

_ENDING = 4
"""Letters."""
_NO_SURNAME = 3.0
"""In log-odds."""
_SURE_OF_SEX = 0.85
_NEAR = 5
"""Words on each side that count, wherever they stand."""


def _leanings_of(leanings: Leanings, terms: TermIds) -> Keys:
    return pick(leanings, np.where(terms < len(leanings), terms, -1)).astype(np.uint64)


def name_cues(kb: KnowledgeBase, leanings: Leanings, names: Sequence[str]) -> tuple[Cues, Cues]:
    """Those that tell a name's type, and those that tell a person's sex."""
    joined = "\0".join([*names, ""])
    tokens = tokenize(joined, kb.folding)
    ptr = np.searchsorted(tokens.start, offsets([len(name) + 1 for name in names]))
    count = np.diff(ptr)
    letters = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.uint64)
    capitals = offsets((letters >= ord("A")) & (letters <= ord("Z")))
    inner_capitals = np.minimum(capitals[tokens.end] - capitals[tokens.start + 1], 3)
    letters |= np.uint64(ord("a") - ord("A"))
    first, last = np.where(count > 0, ptr[:-1], -1), np.where(count > 0, ptr[1:] - 1, -1)
    second, before_last = np.where(count > 2, first + 1, -1), np.where(count > 3, last - 1, -1)

    def endings(token: Indexes) -> Keys:
        """Row i has the last i + 1 letters of each token, if it has more."""
        back = np.arange(1, _ENDING + 1)[:, None]
        parts = pick(letters, pick(tokens.end, token) - back) << (16 * back - 16).astype(np.uint64)
        return cast(Keys, parts.cumsum(axis=0) * (pick(tokens.end - tokens.start, token) > back))

    of_first, of_last = endings(first), endings(last)
    opening, closing = pick(tokens.key, first), pick(tokens.key, last)
    shape = 1 + np.minimum(count, 5) + 8 * pick(tokens.shape, first) + 128 * pick(tokens.shape, last)
    words, classes = (
        kb.words(tokens.key),
        kb.language.word_classes(tokens.key) & (HEAD | BODY | SUFFIX | ROLE),
    )
    usual, leaning = (
        1 + np.digitize(words.capitalised, (0.1, 0.3, 0.6, 0.9)),
        _leanings_of(leanings, words.term),
    )
    of_type = cues_of(
        (0, opening),
        (0, pick(tokens.key, second)),
        (0, pick(tokens.key, before_last)),
        (0, closing * (count > 1)),
        (1, opening * (count > 1)),
        (2, closing * (count > 1)),
        (3, of_last[1]),
        (4, of_last[2]),
        (5, of_last[3]),
        (6, of_first[1] * (count > 1)),
        (7, shape),
        (_CODED, pick(classes, last) * (count > 1)),
        (2 * _CODED, 64 * np.minimum(count, 2) + 8 * pick(usual, first) + pick(usual, last)),
        (3 * _CODED, pick(leaning, first) * (count > 1)),
        (4 * _CODED, pick(leaning, last) * (count > 1)),
        (5 * _CODED, pick(leaning, last) * (count == 1)),
        (6 * _CODED, pick(inner_capitals, last) * (count == 1)),
    )
    return of_type, cues_of((0, opening), (1, of_first[0]), (2, of_first[2]))


def context_cues(
    text: Analysis, leanings: Leanings, document: Indexes, first: Indexes, last: Indexes
) -> Cues:
    tokens = text.tokens
    # A row for each distance from the name: the tokens before it, and then those after.
    steps = np.arange(_NEAR)[:, None]
    at = np.vstack([first - 1 - steps, last + steps])
    at = np.where((at >= text.bounds[document]) & (at < text.bounds[document + 1]), at, -1)
    keys = np.append(np.where(tokens.shape & NUMBER > 0, np.uint64(1), tokens.key), np.uint64(0))[at]
    before, after = keys[:_NEAR], keys[_NEAR:]
    gap_before = pick(tokens.gap, np.where(last > first, first, -1), STOP).astype(np.uint64)
    gap_after = pick(tokens.gap, at[_NEAR], STOP).astype(np.uint64)
    left, right = before[0] + gap_before, after[0] + gap_after
    capitals = pick(tokens.shape, at[0]) & CAPITAL, pick(tokens.shape, at[_NEAR]) & CAPITAL
    leaning = _leanings_of(leanings, pick(text.words.term, at.ravel(), -1)).reshape(at.shape)
    # A word in lower case says what the name is, and one with a capital is more often another name.
    leaning *= np.uint64(1) + np.uint64(_CODED >> 8) * (pick(tokens.shape, at.ravel()) & CAPITAL > 0).reshape(
        at.shape
    )
    return cues_of(
        (0, left),
        (1, right),
        (2, left * np.uint64(3) + before[1]),
        (3, right * np.uint64(3) + after[1]),
        (4, left * np.uint64(3) + right),
        (5, before[1] * (gap_before == SPACE)),
        (6, after[1]),
        (7, gap_before * np.uint64(2) + capitals[0].astype(np.uint64)),
        (8, gap_after * np.uint64(2) + capitals[1].astype(np.uint64)),
        *((9, words) for words in before[1:]),
        *((10, words) for words in after[1:]),
        (_CODED, leaning[0] * (gap_before == SPACE)),
        (2 * _CODED, leaning[_NEAR] * (gap_after == SPACE)),
        (3 * _CODED, leaning[1]),
        (4 * _CODED, leaning[_NEAR + 1]),
        (5 * _CODED, leaning[_NEAR + 2]),
        (6 * _CODED, pick(text.classes, at[0]) & ROLE),
    )


def as_titles(log_odds: ByType, titles: Sequence[str]) -> ByType:
    """One word in a text is often a surname. One word as a title is seldom a person."""
    one_word = np.array([" " not in title for title in titles], bool)
    return cast(ByType, log_odds - _NO_SURNAME * np.outer(one_word, np.arange(len(FineType)) == FineType.PER))


class TypeWeights(Struct, frozen=True):
    """What the user's labels add to a typer's."""

    by_name: Linear
    by_context: Linear

    def is_sound(self) -> bool:
        return self.by_name.is_sound(len(FineType)) and self.by_context.is_sound(len(FineType))


class Typer(Struct, frozen=True):
    format: int
    prior: Matrix
    """The log share of each `FineType` among names."""
    by_name: Linear
    by_context: Linear
    sex: Linear
    """Its classes are male and female, and weigh the same."""
    entity_types: TypeCodes
    """By entity: what its title and its words suggest."""
    entity_sexes: Sexes
    leanings: Leanings = field(default_factory=lambda: np.empty(0, np.uint8))
    entity_teams: Mask = field(default_factory=lambda: np.empty(0, bool))
    sport: Linear | None = None
    """By the words around an organisation: whether it is a team. A model of format 2 lacks these three."""

    def is_sound(self, pages: int) -> bool:
        return (
            self.prior.shape == (len(FineType),)
            and self.by_name.is_sound(len(FineType))
            and self.by_context.is_sound(len(FineType))
            and self.sex.is_sound(2)
            and self.entity_types.shape == self.entity_sexes.shape == (pages,)
            and (not self.sport or (self.sport.is_sound(2) and self.entity_teams.shape == (pages,)))
            and self.entity_types.max(initial=0) < len(FineType)
        )

    def of_names(self, kb: KnowledgeBase, names: Sequence[str]) -> tuple[ByType, Sexes]:
        """Each name's log-odds, and the sex of a person whose full name it is."""
        of_type, of_sex = name_cues(kb, self.leanings, names)
        female = chances(self.sex.log_odds(of_sex))[:, 1]
        sexes = FEMALE * (female > _SURE_OF_SEX) + MALE * (female < 1 - _SURE_OF_SEX)
        return self.prior + self.by_name.log_odds(of_type), sexes.astype(np.int8)

    def of_contexts(self, cues: Cues) -> tuple[ByType, Scores]:
        """What each context adds to the log-odds of each type, and of an organisation's being a team."""
        sport = np.diff(self.sport.log_odds(cues))[:, 0] if self.sport else np.zeros(len(cues), np.float32)
        return self.by_context.log_odds(cues), sport


def are_teams(kb: KnowledgeBase, typer: Typer | None, entities: EntityIds) -> Mask:
    teams = typer.entity_teams if typer else np.empty(0, bool)
    return pick(teams, np.where(entities < kb.pages, entities, -1), False)


def noun_uses(kb: KnowledgeBase, table: TermTable, entities: EntityIds, nouns: frozenset[str]) -> Counts:
    """How often each entity's terms have one of the nouns."""
    terms = kb.terms(table, entities)[0]
    is_noun = np.isin(terms.data >> COUNT_BITS, kb.dump_terms(kb.name_keys(sorted(nouns))))
    return np.bincount(terms.owners, (terms.data & MAX_COUNT) * is_noun, len(entities))


def entity_types(kb: KnowledgeBase, typer: Typer | None, entities: EntityIds) -> tuple[TypeCodes, Sexes]:
    """What each entity's page says, or else what its title and its words suggest."""
    told = kb.fine_types(entities)
    if typer is None:
        return told, np.zeros(len(entities), np.int8)
    pages = np.where(entities < kb.pages, entities, -1)
    types = np.where(told == UNTYPED, pick(typer.entity_types, pages, UNTYPED), told)
    return types, pick(typer.entity_sexes, pages) * (types == FineType.PER)
