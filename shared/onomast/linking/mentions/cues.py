"""What the words just before and after a mention say of it."""

from collections.abc import Sequence

import numpy as np

from onomast.arrays import Flags, TermIds, pick
from onomast.languages.language import (
    COPULA,
    DETERMINER,
    KIND,
    LOCATIVE,
    OCCUPATION,
    ROLE,
    SPEECH,
    STOPWORD,
    THE,
    Language,
)
from onomast.linking.mentions.analysis import Analysis
from onomast.linking.mentions.chains import Spans
from onomast.linking.mentions.places import datelines
from onomast.linking.mentions.types import FEMALE, MALE, Sexes
from onomast.text.tokens import CAPITAL, COMMA, HYPHEN, NUMBER, SPACE

AFTER_THE, AFTER_ROLE, AFTER_PLACE_WORD, AFTER_CAPITAL, BEFORE_CAPITAL, BEFORE_SPEECH, DATELINE = (
    1 << bit for bit in range(7)
)
BEFORE_WORD = 1 << 7
"""A word in lower case that is no stop word follows, as in "Turkish border"."""
AFTER_KIND = 1 << 8
"""A noun says what it is, as in "the insurer Lima"."""
_DESCRIPTION_WORDS = 3


def cues_of(text: Analysis, spans: Spans) -> Flags:
    document, first, last = spans.document, spans.first, spans.last
    has_words = last > first
    at = np.where(has_words, first, -1)
    before = np.where(pick(text.tight, at, False), first - 1, -1)
    after = np.where(has_words & (last < text.bounds[document + 1]), last, -1)
    after = np.where(pick(text.tight, after, False), after, -1)
    capital = (text.tokens.shape & CAPITAL > 0) & (text.classes & STOPWORD == 0)
    class_before, class_after = pick(text.classes, before), pick(text.classes, after)
    tests = {
        AFTER_THE: class_before & THE,
        AFTER_ROLE: class_before & ROLE,
        AFTER_KIND: (class_before & KIND > 0) & ~pick(capital, before, False),
        AFTER_PLACE_WORD: class_before & LOCATIVE,
        AFTER_CAPITAL: pick(capital, before, False),
        BEFORE_CAPITAL: pick(capital, after, False),
        BEFORE_SPEECH: class_after & SPEECH,
        BEFORE_WORD: pick(
            (text.tokens.shape & (CAPITAL | NUMBER) == 0) & (text.classes & STOPWORD == 0), after
        ),
        DATELINE: datelines(text, first, last),
    }
    return np.asarray(sum(bit * (passed > 0) for bit, passed in tests.items()), np.int32)


def _sex_of_role(language: Language, role: str) -> int:
    role = role.lower()
    return MALE * (role in language.male_roles) + FEMALE * (role in language.female_roles)


def addressed_sexes(text: Analysis, spans: Spans, cues: Flags, cores: Sequence[str]) -> Sexes:
    """By span: what a title such as "Mrs" says, whether it stands before the span or opens it."""
    sexes = np.zeros(len(cues), np.int8)
    opening = np.where(spans.last > spans.first + 1, spans.first, -1)
    role = np.where(
        pick(text.classes, opening) & ROLE > 0, opening, np.where(cues & AFTER_ROLE, spans.first - 1, -1)
    )
    at = np.flatnonzero(role >= 0)
    for span, written in zip(at.tolist(), text.spans(role[at], role[at] + 1), strict=True):
        # "King" is no title in "King Street".
        if role[span] < spans.first[span] or not cores[span].startswith(written):
            sexes[span] = _sex_of_role(text.language, written)
    return sexes


def occupations(text: Analysis, spans: Spans) -> TermIds:
    """By span: the term of "dentist" in "Quill, our old dentist" or "Quill is a dentist". Else -1."""
    terms = np.full(len(spans.last), -1, np.int32)
    if not (text.classes & OCCUPATION).any():
        return terms
    at = spans.last + np.arange(_DESCRIPTION_WORDS + 2)[:, None]
    at = np.where(at < text.bounds[spans.document + 1], at, -1)
    classes, gaps = (pick(values, at.ravel()).reshape(at.shape) for values in (text.classes, text.tokens.gap))
    in_apposition = (gaps[0] == COMMA | SPACE) & (classes[0] & DETERMINER > 0)
    is_said_to_be = (gaps[0] == SPACE) & (classes[0] & COPULA > 0) & (classes[1] & DETERMINER > 0)
    for span in np.flatnonzero(in_apposition | is_said_to_be).tolist():
        for step in range(1 + is_said_to_be[span], len(at)):
            if gaps[step, span] not in (SPACE, HYPHEN) or classes[step, span] & STOPWORD:
                break
            if classes[step, span] & OCCUPATION:
                terms[span] = text.words.term[at[step, span]]
    return terms
