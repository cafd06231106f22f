"""The local "Did you mean": dictionary names one slip of the fingers, or of a scanner, away."""

import re
from collections.abc import Sequence

import numpy as np

from onomast.arrays import CodePoints, Csr, Keys, Offsets, Rows, distinct, numbered, offsets, pack, ranges
from onomast.kb.base import KnowledgeBase
from onomast.kernels import kernel
from onomast.languages.folding import MULTIPLIER, words_of

SHORTEST, LONGEST = 5, 48
"""Letters. A shorter name is one edit away from too many others."""
_LETTERS = 26
_EDITS_PER_LETTER = 2 * _LETTERS + 2
_NAMES_AT_ONCE = 1000
_MISREAD = {"rn": "m", "m": "rn", "cl": "d", "vv": "w"}
"""Letters that look alike in print: those that were read, and those that were meant."""
_MISREADABLE = re.compile("|".join(_MISREAD))


def rare_count(kb: KnowledgeBase) -> float:
    """A word that the dump has fewer times may be a slip."""
    return 5 + 3e-7 * kb.total_words


@kernel
def _edit_keys(codes: CodePoints, ptr: Offsets, places: Csr, keys: Keys) -> None:
    """Fill `keys` with every insertion, substitution, deletion and swap at each name's `places` in `codes`.

    Each key follows from that of the letters before the edit (`head`) and of those after it (`tail`).
    """
    out = 0
    head, tail = np.zeros(LONGEST + 3, np.uint64), np.zeros(LONGEST + 3, np.uint64)
    power = np.zeros(LONGEST + 3, np.uint64)
    for name in range(len(ptr) - 1):
        letters = codes[ptr[name] : ptr[name + 1]]
        size = len(letters)
        tail[size] = tail[size + 1] = 0
        power[size] = power[size + 1] = 1
        for i in range(size):
            head[i + 1] = (head[i] + letters[i]) * MULTIPLIER
        for i in range(size - 1, -1, -1):
            power[i] = power[i + 1] * MULTIPLIER
            tail[i] = tail[i + 1] + letters[i] * power[i]
        for i in places.data[places.ptr[name] : places.ptr[name + 1]]:
            for letter in range(ord("a"), ord("a") + _LETTERS):
                longer = (head[i] + np.uint64(letter)) * MULTIPLIER
                keys[out], keys[out + 1] = longer * power[i] + tail[i], longer * power[i + 1] + tail[i + 1]
                out += 2
            keys[out] = keys[out + 1] = head[i] * power[i + 1] + tail[i + 1]
            if i + 1 < size:
                swapped = ((head[i] + letters[i + 1]) * MULTIPLIER + letters[i]) * MULTIPLIER
                keys[out + 1] = swapped * power[i + 2] + tail[i + 2]
            out += 2


def _places(kb: KnowledgeBase, names: Sequence[list[str]]) -> Rows:
    """For each name, as its words: the places among its letters that lie in or beside a rare word.

    The first letter is left alone: few mistype it, and "Covid" is no slip for "Ovid".
    """
    words = [word for name in names for word in name]
    owners, bounds = np.repeat(np.arange(len(names)), list(map(len, names))), offsets(list(map(len, words)))
    starts = bounds[:-1] - bounds[np.searchsorted(owners, owners)]
    is_opening, is_rare = starts == 0, kb.words(kb.name_keys(words)).count < rare_count(kb)
    lengths = (np.diff(bounds) + 1 - is_opening) * is_rare
    return Rows.grouped(owners.repeat(lengths), ranges(starts + is_opening, lengths), len(names))


def respell(kb: KnowledgeBase, names: Sequence[str]) -> Rows:
    """For each name, the keys of the names near it, ascending."""
    words = list(map(words_of, names))
    folded = list(map("".join, words))
    tried = [index for index, name in enumerate(folded) if SHORTEST <= len(name) <= LONGEST]
    if not tried:
        return Rows(np.zeros(len(names) + 1, np.int64), np.empty(0, np.uint64))
    misread = [
        (index, folded[index][: letters.start()] + _MISREAD[letters[0]] + folded[index][letters.end() :])
        for index in tried
        for letters in _MISREADABLE.finditer(folded[index])
    ]
    keys = kb.name_keys([name for _, name in misread])
    hits = np.flatnonzero(kb.may_be_misspelt(keys))
    owners, found = [np.array([index for index, _ in misread], np.int64)[hits]], [keys[hits]]
    for start in range(0, len(tried), _NAMES_AT_ONCE):
        some = tried[start : start + _NAMES_AT_ONCE]
        ptr, places = (
            offsets([len(folded[index]) for index in some]),
            _places(kb, [words[x] for x in some]),
        )
        codes = np.frombuffer("".join([folded[index] for index in some]).encode("utf-32-le"), np.uint32)
        bounds = places.ptr * _EDITS_PER_LETTER
        keys = np.empty(bounds[-1], np.uint64)
        _edit_keys(codes.astype(np.uint64), ptr, places.csr, keys)
        hits = np.flatnonzero(kb.may_be_misspelt(keys))
        owners.append(np.array(some)[np.searchsorted(bounds, hits, "right") - 1])
        found.append(keys[hits])
    keys, key = numbered(np.concatenate(found))
    near = Rows.of_pairs(distinct(pack(np.concatenate(owners), key)), len(names))
    return Rows(near.ptr, keys[near.data])
