"""How alike the name and the candidate's title are, after McNamee (2010)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onomast.arrays import Counts, Csr, Indexes, offsets
from onomast.kb import layout
from onomast.kernels import kernel
from onomast.languages.folding import NEWEST, words_of
from onomast.linking.candidates.variants import Origin
from onomast.linking.features.table import Column, Feature, Table

_LONGEST = 48
"""Letters that are compared."""
_SPACE = ord(" ")


class _Common(NamedTuple):
    """What a name and a title have in common, counted for each row."""

    prefix: Counts
    suffix: Counts
    substring: Counts
    bigrams: Counts
    trigrams: Counts
    skip_bigrams: Counts
    left: Counts
    right: Counts
    """Equal letters when the two are aligned at that end."""
    words: Counts


@kernel
def _measure(strings: Csr, names: Indexes, titles: Indexes, out: _Common) -> None:
    """Fill `out` for each pair of a name and a title, which are rows of `strings`, in bytes.

    Bit j of `where[c]` says that the title has c at j, so one shift follows a match at every place at once.
    """
    ptr, codes = strings
    where = np.zeros(256, np.int64)
    for row in range(len(names)):
        a, b = codes[ptr[names[row]] : ptr[names[row] + 1]], codes[ptr[titles[row]] : ptr[titles[row] + 1]]
        n, m = len(a), len(b)
        for i in range(min(n, m)):
            left, right = a[i] == b[i], a[n - 1 - i] == b[m - 1 - i]
            out.left[row] += left
            out.right[row] += right
            out.prefix[row] += out.left[row] == i + 1
            out.suffix[row] += out.right[row] == i + 1
        starts, ends = 1, 1 << m >> 1
        for j in range(m):
            where[b[j]] |= 1 << j
            if b[j] == _SPACE:
                starts, ends = starts | 1 << (j + 1), ends | 1 << j >> 1
        for i in range(n):
            if i + 2 < n:
                out.skip_bigrams[row] += (where[a[i]] << 2) & where[a[i + 2]] != 0
            run, length = where[a[i]], 0
            word = run & starts if i == 0 or a[i - 1] == _SPACE else 0
            while run:
                length += 1
                done = i + length == n
                if word and (done or a[i + length] == _SPACE):
                    out.words[row] += word & ends != 0
                    word = 0
                following = 0 if done else where[a[i + length]]
                run, word = (run << 1) & following, (word << 1) & following
            out.bigrams[row] += length >= 2
            out.trigrams[row] += length >= 3
            out.substring[row] = max(out.substring[row], length)
        for j in range(m):
            where[b[j]] = 0


@dataclass(frozen=True)
class _Likeness:
    common: _Common
    name_length: Counts
    title_length: Counts
    name_words: Counts
    title_words: Counts

    @property
    def shorter(self) -> Column:
        return np.maximum(np.minimum(self.name_length, self.title_length), 1)

    def dice(self, shared: Counts, size: int) -> Column:
        grams = np.maximum(self.name_length - size + 1, 0) + np.maximum(self.title_length - size + 1, 0)
        dice: Column = np.minimum(2 * shared / np.maximum(grams, 1), 1)
        return dice


def _likeness(t: Table) -> _Likeness:
    texts = [*t.mentions.names, *t.bare_titles]
    name, title = t.mention, t.slot + len(t.mentions)
    whole = NEWEST.folded(texts)
    strings = whole.take(np.arange(len(texts)), _LONGEST)
    common = _Common(*np.zeros((len(_Common._fields), len(t)), np.int32))
    _measure(strings.csr, name, title, common)

    lengths, spaces = strings.lengths, offsets(whole.data == _SPACE)[whole.ptr]
    words = spaces[1:] - spaces[:-1] + (lengths > 0)
    return _Likeness(common, lengths[name], lengths[title], words[name], words[title])


def _is_acronym(t: Table) -> Column:
    alike, acronym, stop_words = t.once(_likeness), np.zeros(len(t), bool), t.kb.language.stopwords
    rows = np.flatnonzero((alike.title_words > 1) & (alike.name_length <= 2 * alike.title_words))
    acronym[rows] = [
        "".join(words_of(t.mentions.names[mention]))
        == "".join([word[0] for word in words_of(t.bare_titles[slot]) if word not in stop_words])
        for mention, slot in zip(t.mention[rows].tolist(), t.slot[rows].tolist(), strict=True)
    ]
    return acronym


def _common(t: Table) -> _Common:
    return t.once(_likeness).common


def _part_of_shorter(measure: Callable[[_Common], Counts]) -> Feature:
    return lambda t: measure(_common(t)) / t.once(_likeness).shorter


def _contained(t: Table) -> Column:
    """1 if the title holds the name, and -1 if the name holds the title."""
    alike = t.once(_likeness)
    return np.where(
        alike.common.substring == alike.shorter, np.sign(alike.title_length - alike.name_length), 0
    )


def _is_alias(t: Table) -> Column:
    looked_up = t.rows.origins & (1 << Origin.WRITTEN | 1 << Origin.EXPANSION) > 0
    alias: Column = looked_up & (t.rows.sources & layout.REDIRECT > 0)
    return alias


def _same_letters(t: Table) -> Column:
    """Whether the name is the title to the letter, with its accents and all its capitals but the first."""
    numbers = {title: number for number, title in enumerate(t.bare_titles)}
    titles = np.array([numbers[title] for title in t.bare_titles], np.int64)
    names = np.array([numbers.get(name[:1].upper() + name[1:], -1) for name in t.mentions.names], np.int64)
    same: Column = titles[t.slot] == t.each(names)
    return same


def _title_case(t: Table) -> Column:
    """1 for a title in capitals, and -1 for one that reads as a common noun, such as "Urban decay"."""
    cases = [title.isupper() - (" " in title and title[1:].islower()) for title in t.bare_titles]
    case: Column = np.array(cases, np.int8)[t.slot]
    return case


LETTERS: dict[str, Feature] = {"same_letters": _same_letters, "title_case": _title_case}
SPELLING: dict[str, Feature] = {
    "same_spelling": lambda t: (t["common_prefix"] == 1) & (t["contained"] == 0),
    "is_alias": _is_alias,
    "contained": _contained,
    "common_prefix": _part_of_shorter(lambda common: common.prefix),
    "common_suffix": _part_of_shorter(lambda common: common.suffix),
    "common_substring": _part_of_shorter(lambda common: common.substring),
    "left_hamming": _part_of_shorter(lambda common: common.left),
    "right_hamming": _part_of_shorter(lambda common: common.right),
    "bigram_dice": lambda t: t.once(_likeness).dice(_common(t).bigrams, 2),
    "trigram_dice": lambda t: t.once(_likeness).dice(_common(t).trigrams, 3),
    "skip_bigram_dice": lambda t: t.once(_likeness).dice(_common(t).skip_bigrams, 3),
    "is_acronym": _is_acronym,
    "name_words_missed": lambda t: t.once(_likeness).name_words - _common(t).words,
    "title_words_missed": lambda t: t.once(_likeness).title_words - _common(t).words,
}
