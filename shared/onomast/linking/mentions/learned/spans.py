"""The spans that could be names: wide enough to hold nearly every name, and few enough to score."""

import re
from dataclasses import dataclass
from typing import cast

import numpy as np

from onomast.arrays import Array, Counts, Flags, Indexes, Keys, Mask, Matrix, offsets, pick
from onomast.kb.base import KnowledgeBase, Senses
from onomast.kernels import kernel
from onomast.languages.language import AND, DATE, FOR, PARTICLE, STOPWORD, SUFFIX, THE
from onomast.linking.mentions.analysis import Analysis, following, previous
from onomast.linking.mentions.learned.titles import TRAITS
from onomast.text.tokens import (
    ALL_CAPITALS,
    APOSTROPHE,
    CAPITAL,
    COMMA,
    DOT,
    HYPHEN,
    LINE,
    NUMBER,
    SINGLE,
    SPACE,
    STOP,
)

LONGEST = 10
"""Tokens."""
_MOST_IN_LOWER_CASE = 4
_LONGEST_WITHOUT_CAPITALS = 4
_LONGEST_ACRONYM = 6
"""Characters."""
_CASUAL = 0.02
"""The share of words with a capital up to which a text counts as written without them."""
_QUOTE = re.compile(r"""["“”„«»‘'’](?<!\w['’](?=\w))""")

# What a token may do in a span. Outside the dictionary, a span needs the first three.
_OPENS, _CLOSES, _JOINS, _OPENS_KNOWN, _JOINS_KNOWN, _CAPITAL, _QUOTED = (1 << bit for bit in range(7))


@dataclass(frozen=True)
class Spans:
    """Ordered by their first token, and then by their last."""

    first: Indexes
    last: Indexes
    """Exclusive."""
    keys: Keys
    senses: Senses
    """Each span's first sense, if it has one."""

    def __len__(self) -> int:
        return len(self.first)


def after_quotes(text: Analysis) -> Mask:
    """By token, and one more for the end: whether a quotation mark stands in the gap before it."""
    quoted = np.zeros(len(text.tokens) + 1, bool)
    if not len(text.tokens):
        return quoted
    found = _QUOTE.finditer(text.text, text.tokens.start[0], text.tokens.end[-1] + 2)
    marks = np.array([mark.start() for mark in found], np.int64)
    tokens = np.searchsorted(text.tokens.start, marks)
    documents = np.searchsorted(text.origins, marks, "right") - 1
    # A mark that ends one document says nothing of the next one's first word.
    quoted[tokens[tokens < text.bounds[documents + 1]]] = True
    quoted[text.bounds] = False
    return quoted


def _roles(text: Analysis, traits: Matrix, quoted: Mask) -> Flags:
    shape, gap, usual = text.tokens.shape, text.tokens.gap, text.words.capitalised
    capital, number = shape & CAPITAL > 0, shape & NUMBER > 0
    function = text.classes & STOPWORD > 0
    tight = text.tight & (gap & LINE == 0)
    connector = (traits[:, TRAITS.index("inside_titles")] > 0.3) | (gap == APOSTROPHE) | (gap == HYPHEN)
    connector |= text.classes & (AND | PARTICLE | THE | FOR) > 0
    connector |= following(gap == APOSTROPHE) | following((gap == HYPHEN) & capital) & ~function
    tail = (
        ~function
        & previous(capital)
        & (
            (traits[:, TRAITS.index("lower_end")] > 0.5)
            | (usual > 0.5)
            | (text.words.count < 1e-6 * text.total_words)
        )
    )
    suffix = (text.classes & SUFFIX > 0) & capital & (gap & ~(SPACE | COMMA | DOT) == 0)
    before_capital = following(capital & tight)
    roles = {
        _OPENS: capital & ~(function & text.opening & ~quoted[:-1] & (shape & (ALL_CAPITALS | SINGLE) == 0))
        | (number | (gap != HYPHEN) & following(gap == HYPHEN) & (usual > 0.3)) & before_capital,
        _CLOSES: capital | number & previous(capital) | tail,
        _JOINS: tight & (capital | number | connector | tail) | suffix,
        _OPENS_KNOWN: capital
        | number
        | (usual > 0.25) & ~function & (text.words.count > 0)
        | following((gap == HYPHEN) & capital),
        _JOINS_KNOWN: (gap & STOP == 0)
        & (text.tight | (gap & (DOT | LINE) == 0) | previous(shape & SINGLE > 0)),
        _CAPITAL: capital,
        _QUOTED: quoted[:-1] & (gap & STOP == 0),
    }
    return np.asarray(sum(bit * able for bit, able in roles.items()), np.int16)


@kernel
def _list_spans(
    roles: Flags, word_keys: Keys, powers: Keys, first: Indexes, last: Indexes, keys: Keys, free: Mask
) -> int:
    """Fill the last four arrays, and return the number of spans. A `free` one counts though it is unknown."""
    count = 0
    for start in range(len(roles)):
        if not roles[start] & (_OPENS | _OPENS_KNOWN):
            continue
        key, lower, capitals, joined = np.uint64(0), 0, 0, roles[start] & _OPENS > 0
        in_quotes = roles[start] & _QUOTED > 0 and roles[start] & _CAPITAL > 0
        for end in range(start, min(start + LONGEST, len(roles))):
            role = roles[end]
            if end > start:
                if not role & (_JOINS | _JOINS_KNOWN):
                    break
                joined &= role & _JOINS > 0
                in_quotes &= not role & _QUOTED
            key = key * powers[end] + word_keys[end]
            capitals += role & _CAPITAL > 0
            lower += role & _CAPITAL == 0
            if lower > _MOST_IN_LOWER_CASE and not in_quotes:
                break
            is_quotation = in_quotes and end + 1 < len(roles) and roles[end + 1] & _QUOTED > 0
            if capitals or end - start < _LONGEST_WITHOUT_CAPITALS:
                first[count], last[count], keys[count] = start, end + 1, key
                free[count] = is_quotation or (joined and capitals > 0 and role & _CLOSES > 0)
                count += 1
    return count


def total_of(values: Array, first: Indexes, last: Indexes) -> Counts:
    """The sum of `values`, which are by token, from each `first` up to its `last`."""
    sums = offsets(values)
    return cast(Counts, sums[last] - sums[first])


def _has_stray_letter(text: Analysis, spans: Spans, is_slight: Mask) -> Mask:
    """As "A U.N." and "U.N. A" have, whose keys are those of other acronyms."""
    tokens, first, last = text.tokens, spans.first, spans.last
    is_letter, is_apart = is_slight & (tokens.shape & SINGLE > 0), tokens.gap & SPACE > 0
    has_one = (is_letter & following(is_apart))[first] | (is_letter & is_apart)[last - 1]
    joined = total_of(~is_apart, first + 1, last) + total_of(tokens.shape & ALL_CAPITALS > 0, first, last)
    return cast(
        Mask, has_one & (joined > 0) & (tokens.end[last - 1] - tokens.start[first] <= _LONGEST_ACRONYM)
    )


def _is_possible(kb: KnowledgeBase, text: Analysis, spans: Spans, free: Mask) -> Mask:
    """A `free` span needs no entry in the dictionary."""
    first, last, senses, shape = spans.first, spans.last, spans.senses, text.tokens.shape
    is_slight = (text.classes & STOPWORD > 0) & (shape & ALL_CAPITALS == 0)
    # A stop word's capital says nothing where it opens a sentence, or is the whole word.
    is_telling = (shape & CAPITAL > 0) & ~(is_slight & (text.opening | (shape & SINGLE > 0)))
    words, capitals = last - first, total_of(is_telling, first, last)
    # Nor does a common word's, if it opens a sentence and the span's other words have none.
    is_plain_opener = is_telling & text.opening & (text.words.capitalised < 0.5) & (shape & ALL_CAPITALS == 0)
    ends_in_a_word = (words > 1) & (shape[last - 1] & (NUMBER | SINGLE) == 0)
    capitals -= (capitals == 1) & is_plain_opener[first] & ends_in_a_word & kb.language.has_title_case
    free = free & (total_of(is_slight, first, last) < words)
    has_initials = total_of(shape & (CAPITAL | SINGLE) == CAPITAL | SINGLE, first, last) == words
    capitals[has_initials] = words[has_initials]

    top = np.where(senses.rows.lengths, senses.rows.ptr[:-1], -1)
    # Keys ignore spaces, but "I ran" is not "Iran".
    is_split_word = (words == 2) & (shape[last - 1] & CAPITAL == 0) & (text.tokens.gap[last - 1] == SPACE)
    is_split_word &= (shape[last - 1] & NUMBER == 0) & (kb.words(spans.keys).count > senses.links / 2)
    # A phrase without a capital needs a text with few, and Wikipedia must write it with one.
    passages = text.passages
    is_casual = total_of(shape & CAPITAL > 0, passages[:-1], passages[1:]) <= 2 + _CASUAL * np.diff(passages)
    with_capitals = pick(senses.rows.data["links"] - senses.rows.data["lower"], top)
    is_proper = np.where(
        senses.links, with_capitals > senses.links / 2, text.words.capitalised[last - 1] > 0.8
    )
    is_proper &= (shape[first] & CAPITAL == 0) & is_casual[np.searchsorted(passages, first, "right") - 1]
    is_proper &= shape[first] & shape[last - 1] & NUMBER == 0
    is_known = (top >= 0) & ((capitals > 0) | is_proper) & ~is_split_word

    never_alone = (shape[first] & (NUMBER | SINGLE) > 0) | is_slight[first]
    is_known_number = (shape[first] & NUMBER > 0) & (capitals > 0) & is_known
    possible: Mask = (free & (capitals > 0) | is_known) & ~((words == 1) & never_alone & ~is_known_number)
    possible &= total_of(text.classes & SUFFIX > 0, first, last) < words
    possible &= ~_has_stray_letter(text, spans, is_slight)
    # Wikipedia has an article for "March 31", but a text does not name it.
    numbers, dates = total_of(shape & NUMBER > 0, first, last), total_of(text.classes & DATE > 0, first, last)
    possible &= ~((numbers > 0) & (dates > 0) & (numbers + dates == words))
    return possible


def possible_names(kb: KnowledgeBase, text: Analysis, traits: Matrix, quoted: Mask) -> Spans:
    """Runs that begin and end with a capital, short quotations, and the dictionary's names."""
    tokens, roles = text.tokens, _roles(text, traits, quoted)
    most = LONGEST * np.count_nonzero(roles & (_OPENS | _OPENS_KNOWN))
    first, last, keys, free = (np.empty(most, kind) for kind in (np.int64, np.int64, np.uint64, bool))
    count = _list_spans(roles, tokens.key, tokens.power, first, last, keys, free)
    kept = np.flatnonzero(free[:count] | kb.may_know(keys[:count]))
    first, last, keys, free = first[kept], last[kept], keys[kept], free[kept]
    senses = kb.senses(keys, 1)
    kept = np.flatnonzero(_is_possible(kb, text, Spans(first, last, keys, senses), free))
    senses = Senses(senses.rows.take(kept), senses.count[kept], senses.links[kept], senses.occurrences[kept])
    return Spans(first[kept], last[kept], keys[kept], senses)
