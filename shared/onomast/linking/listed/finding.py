"""Listed names in a text, where the detector passed over them or cut them otherwise."""

from typing import NamedTuple, cast

import numpy as np
from msgspec.structs import astuple, replace

from onomast.arrays import (
    Array,
    Indexes,
    KeyIndex,
    Keys,
    Mask,
    distinct,
    numbered,
    offsets,
    pack,
    pick,
    unpack,
)
from onomast.kb.base import KnowledgeBase
from onomast.kb.overlay import Overlay
from onomast.kb.own_tables import COMMON_WORD, RARE_WORD
from onomast.languages.language import AND, DATE, FOR, HEAD, POSSESSIVE, ROLE, SPEECH, STOPWORD, SUFFIX, THE
from onomast.linking.listed.fitting import (
    Fits,
    has_other_uses,
    is_introduced,
    needs_a_label,
    spelt_by,
    spread,
)
from onomast.linking.mentions.analysis import Analysis, following
from onomast.linking.mentions.cleaning import plain
from onomast.linking.mentions.detection import Detected, Detector
from onomast.names.entries import Fit
from onomast.text.tokens import ALL_CAPITALS, BRACKET, CAPITAL, COMMA, DOT, LINE, NUMBER, SINGLE, SPACE, STOP

_LONGEST = 12
"""Tokens."""
_MOST_IN_LOWER_CASE = 3
"""In a row."""
_CHANCE = 0.95
_EVERYDAY_WORD = 2e-4
"""A share of all words."""


class _Hits(NamedTuple):
    """An entry for each span of tokens and row of the list that it spells."""

    first: Indexes
    last: Indexes
    row: Indexes
    fit: Array

    def where(self, kept: Mask) -> "_Hits":
        return _Hits(*(column[kept] for column in self))


def with_listed_names(detector: Detector) -> Detector:
    def detect(kb: KnowledgeBase, text: Analysis) -> Detected:
        found = detector(kb, text)
        if kb.own is None:
            return found
        first, last = _listed_spans(kb, kb.own, text)
        return _merged(kb, text, found, first, last)

    return detect


def _listed_spans(kb: KnowledgeBase, own: Overlay, text: Analysis) -> tuple[Indexes, Indexes]:
    """They may overlap."""
    hits = _spelt(kb, own, text)
    # A short name is left to the detector, unless it is three words long.
    is_short = (hits.fit == Fit.SHORT) & (hits.last - hits.first < 3)
    names = hits.where(~is_short & (hits.fit != Fit.CODE))
    names = names.where(_are_names(text, names))
    codes = hits.where(hits.fit == Fit.CODE)
    if len(codes.row):
        codes = codes.where(_are_tickers(kb, own, text, codes, names))
    surnames = _surnames(text, names.where(own.is_person[names.row]))
    # With a number, an abbreviation is another's: "S&P 500" is not S&P Global.
    is_number = np.append((text.tokens.shape & NUMBER > 0) & (text.tokens.gap == SPACE), False)
    numbered_names = hits.where(
        is_short & is_number[hits.last] & (text.tokens.shape[hits.first] & ALL_CAPITALS > 0)
    )
    first = [names.first, codes.first, surnames, numbered_names.first]
    last = [names.last + _goes_on(own, text, names), codes.last, surnames + 1, numbered_names.last + 1]
    return np.concatenate(first), np.concatenate(last)


def _is_rare(text: Analysis) -> Mask:
    """By token. Such a word needs no capital to be a name: "semaglutide"."""
    is_long = text.tokens.end - text.tokens.start > 3
    return cast(Mask, is_long & (text.words.count < RARE_WORD * text.total_words))


def _forms(own: Overlay, text: Analysis) -> tuple[Indexes, Indexes]:
    """The spans that start with a capital, a digit or a rare word, and spell some row's form."""
    tokens = text.tokens
    is_marked = tokens.shape & (CAPITAL | NUMBER) > 0
    joins = np.append(
        text.tight | (tokens.gap & (STOP | LINE | DOT) == 0) | (tokens.gap == DOT | COMMA | SPACE), False
    )
    first = np.flatnonzero(is_marked | _is_rare(text))
    keys, lower, spans = np.zeros(len(first), np.uint64), np.zeros(len(first), np.int64), []
    for length in range(_LONGEST):
        last = first + length
        keys, lower = keys * tokens.power[last] + tokens.key[last], (lower + 1) * ~is_marked[last]
        known = own.has_form(keys)
        spans.append(np.stack([first[known], last[known] + 1]))
        going = joins[last + 1] & (lower <= _MOST_IN_LOWER_CASE)
        first, keys, lower = first[going], keys[going], lower[going]
    first, last = np.hstack(spans)
    is_slight = (text.classes[first] & (STOPWORD | DATE | ROLE) > 0) | (tokens.shape[first] & NUMBER > 0)
    kept = (last - first > 1) | ~is_slight | (tokens.shape[first] & (ALL_CAPITALS | SINGLE) > 0)
    return first[kept], last[kept]


def _spelt(kb: KnowledgeBase, own: Overlay, text: Analysis) -> _Hits:
    first, last = _forms(own, text)
    written = text.spans(first, last)
    number = {name: index for index, name in enumerate(dict.fromkeys(written))}
    names = list(map(plain, number))
    fits = spelt_by(kb, own, names)
    name_of = np.array([number[name] for name in written], np.int64)
    has_capitals = [name.istitle() or name.isupper() for name in names]
    is_rare = (np.bincount(name_of, (last - first == 1) & _is_rare(text)[first], len(names)) > 0).tolist()
    pairs = zip(fits.name.tolist(), fits.row.tolist(), fits.fit.tolist(), strict=True)
    kept = [
        has_capitals[name]
        or (is_rare[name] and fit == Fit.FULL)
        or own.entry(row).has_capitals_as(names[name])
        for name, row, fit in pairs
    ]
    fits = Fits(*(column[np.array(kept, bool)] for column in fits))
    span, row, fit = spread(fits, name_of, len(names))
    return _Hits(first[span], last[span], row, fit)


def _documents(text: Analysis, tokens: Indexes) -> Indexes:
    return np.searchsorted(text.bounds, tokens, "right") - 1


def _words_in_documents(text: Analysis, tokens: Indexes) -> Keys:
    keys: Keys = text.tokens.key[tokens] + _documents(text, tokens).astype(np.uint64)
    return keys


def _same_words(text: Analysis, tokens: Indexes) -> Indexes:
    """Every token that has the word of one of these, in that one's document."""
    same = np.flatnonzero(KeyIndex.of(distinct(text.tokens.key[tokens])).find(text.tokens.key) >= 0)
    return same[np.isin(_words_in_documents(text, same), _words_in_documents(text, tokens))]


def _is_in_lower_case_too(text: Analysis, tokens: Indexes) -> Mask:
    same = _same_words(text, tokens)
    lower = same[text.tokens.shape[same] & CAPITAL == 0]
    return np.isin(_words_in_documents(text, tokens), _words_in_documents(text, lower))


def _are_names(text: Analysis, hits: _Hits) -> Mask:
    """An ordinary word such as "Target" needs, somewhere in its document, a capital that tells."""
    is_alone = hits.last - hits.first == 1
    # "IT" and "A" can be tickers, and are no names.
    is_slight = (text.classes[hits.first] & STOPWORD > 0) | (text.tokens.shape[hits.first] & SINGLE > 0)
    is_ordinary = is_alone & (text.words.capitalised[hits.first] < 0.5)
    words, slot = numbered(hits.first[is_ordinary])
    is_telling = ~is_ordinary
    is_telling[is_ordinary] = _capitals_tell(text, words)[slot]
    _, listed = numbered(pack(_documents(text, hits.first), hits.row))
    # "Next week" is no shop, whatever else the document says.
    is_plain = is_ordinary & (text.words.count[hits.first] > _EVERYDAY_WORD * text.total_words)
    is_told = is_telling | ~is_plain & (np.bincount(listed, is_telling)[listed] > 0)
    return cast(Mask, is_told & ~(is_alone & is_slight))


def _goes_on(own: Overlay, text: Analysis, hits: _Hits) -> Mask:
    """Whether the next word makes it another's name: "iPhone 11 Pro Max", or "Tom Carper Jr."."""
    tokens, numbers = text.tokens, offsets(text.tokens.shape & NUMBER > 0)
    is_word = (
        (tokens.shape & CAPITAL > 0)
        & (tokens.gap == SPACE)
        & (text.classes & (STOPWORD | ROLE | SUFFIX | DATE) == 0)
    )
    # In a headline more capitals follow.
    ends_name = np.append(is_word & ~following(is_word), False)
    is_suffix = np.append((text.classes & SUFFIX > 0) & (tokens.gap & ~COMMA == SPACE), False)
    is_product = ends_name[hits.last] & (numbers[hits.last] > numbers[hits.first + 1])
    return cast(Mask, is_product | is_suffix[hits.last] & own.is_person[hits.row])


def _capitals_tell(text: Analysis, words: Indexes) -> Mask:
    """Not so beside other capitals, nor at a sentence's start, but for a rare word or the subject."""
    tokens, after = text.tokens, np.minimum(words + 1, len(text.tokens) - 1)
    is_joined = text.tight[after] & (after > words)
    in_title = is_joined & (tokens.shape[after] & CAPITAL > 0) & (text.classes[after] & (ROLE | SUFFIX) == 0)
    in_title |= (
        text.tight[words] & (tokens.shape[words - 1] & (CAPITAL | NUMBER) > 0) & ~text.opening[words - 1]
    )
    is_past = np.array([text.text.endswith("ed", 0, end) for end in tokens.end[after].tolist()], bool)
    is_subject = is_joined & (is_past | (text.classes[after] & (POSSESSIVE | SPEECH) > 0))
    is_subject |= (tokens.gap[after] & BRACKET > 0) & (after > words)
    is_rare = (text.words.count[words] < COMMON_WORD * text.total_words) & ~_is_in_lower_case_too(text, words)
    return cast(Mask, ~in_title & (~text.opening[words] | is_subject | is_rare))


def _are_tickers(kb: KnowledgeBase, own: Overlay, text: Analysis, codes: _Hits, names: _Hits) -> Mask:
    written, first = text.spans(codes.first, codes.last), codes.first
    places = zip(text.tokens.start[first].tolist(), codes.row.tolist(), strict=True)
    is_labelled = np.array([is_introduced(text.text, start, own.entry(row)) for start, row in places], bool)
    is_named = np.isin(
        pack(_documents(text, first), codes.row), pack(_documents(text, names.first), names.row)
    )
    is_named &= ~needs_a_label(kb, written)
    return cast(Mask, is_labelled | is_named | ~has_other_uses(kb, own, written, codes.row))


def _surnames(text: Analysis, people: _Hits) -> Indexes:
    """The sentences that start with a listed person's surname, in a document that has the full name."""
    tokens = _same_words(text, people.last - 1)
    is_word = (text.tokens.shape[tokens] & (CAPITAL | SINGLE) == CAPITAL) & (
        text.classes[tokens] & STOPWORD == 0
    )
    goes_on = following(text.tight & (text.tokens.shape & CAPITAL > 0))
    tokens = tokens[is_word & text.opening[tokens] & ~goes_on[tokens]]
    return cast(Indexes, tokens[~_is_in_lower_case_too(text, tokens)])


def _longest(first: Indexes, last: Indexes) -> tuple[Indexes, Indexes]:
    """From left to right, the longest spans that do not overlap."""
    first, last = unpack(distinct(pack(first, last)))
    is_longest = np.append(first[1:] != first[:-1], True)[: len(first)]
    first, last = first[is_longest], last[is_longest]
    kept, done = [], 0
    for index, (start, stop) in enumerate(zip(first.tolist(), last.tolist(), strict=True)):
        if start >= done:
            kept.append(index)
            done = stop
    return first[kept], last[kept]


def _merged(kb: KnowledgeBase, text: Analysis, found: Detected, first: Indexes, last: Indexes) -> Detected:
    """A listed name replaces what it overlaps, unless it is part of a longer name: "Apple Watch"."""
    first, last = _longest(first, last)
    around = np.searchsorted(found.first, first, "right") - 1
    start, stop = pick(found.first, around), pick(found.last, around)
    is_inside = (stop >= last) & (stop - start > last - first) & pick(found.proper, around, False)
    inside = np.flatnonzero(is_inside)
    is_inside[inside] = ~_stands_apart(kb, text, first[inside], last[inside], start[inside], stop[inside])
    # Such a longer name is surely a name too.
    chance, longer = found.chance.copy(), around[is_inside & (pick(found.chance, around) > 0)]
    chance[longer] = np.maximum(chance[longer], _CHANCE)
    found, first, last = replace(found, chance=chance), first[~is_inside], last[~is_inside]
    overlaps = pick(last, np.searchsorted(first, found.last) - 1) > found.first
    listed = Detected(first, last, np.ones(len(first), bool), np.full(len(first), _CHANCE, np.float32))
    same = np.flatnonzero(np.isin(pack(first, last), pack(found.first, found.last)))
    listed.chance[same] = np.maximum(_CHANCE, found.chance[np.searchsorted(found.first, first[same])])
    columns = [
        np.append(ours[~overlaps], theirs)
        for ours, theirs in zip(astuple(found), astuple(listed), strict=True)
    ]
    order = np.argsort(columns[0])
    return Detected(*(column[order] for column in columns))


def _stands_apart(
    kb: KnowledgeBase, text: Analysis, first: Indexes, last: Indexes, start: Indexes, stop: Indexes
) -> Mask:
    """Whether each hit is a name by itself in the longer span, as in "Chipmaker Nvidia" or "Boeing CEO"."""
    classes, words = text.classes, text.words
    is_plain = (words.capitalised < 0.3) & (classes & (HEAD | STOPWORD) == 0) | (classes & ROLE > 0)
    is_joint = (classes & (AND | FOR | THE) > 0) & (text.tokens.end - text.tokens.start > 1)
    others, people = offsets(~is_plain), offsets((classes & ROLE > 0) | (words.given_name > 0.5))
    opens = (others[first] == others[start]) | is_joint[first - 1] & (last - first > 1)
    closes = (last == stop) | (people[np.minimum(stop, last + 2)] > people[last])
    closes |= is_joint[np.minimum(last, stop - 1)] & (last - first > 1)
    closes |= (stop - last > 1) & (others[stop] == others[last])
    is_distinct = (last - first > 1) | (words.capitalised[first] > 0.5) | (last < stop)
    apart: Mask = opens & closes & is_distinct & ~kb.may_know(kb.name_keys(text.spans(start, stop)))
    is_ticker = ~text.tight[first] & (last == stop) & (text.tokens.shape[first] & ALL_CAPITALS > 0)
    return cast(Mask, apart | is_ticker)
