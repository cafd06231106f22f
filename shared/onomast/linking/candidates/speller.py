"""The local "Did you mean": dictionary names one slip of the fingers, or of a scanner, away."""

import re
from collections.abc import Sequence

import numpy as np

from onomast.arrays import CodePoints, Keys, Offsets, Rows, offsets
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


@kernel
def _edit_keys(codes: CodePoints, ptr: Offsets, keys: Keys) -> None:
    """Fill `keys` with every insertion, substitution, deletion and swap of each name in `codes`.

    The first letter is left alone: few mistype it, and "Covid" is no slip for "Ovid". Each key follows from
    that of the letters before the edit (`head`) and of those after it (`tail`).
    """
    out = 0
    for name in range(len(ptr) - 1):
        letters = codes[ptr[name] : ptr[name + 1]]
        size = len(letters)
        tail, power = np.zeros(size + 3, np.uint64), np.ones(size + 3, np.uint64)
        for i in range(size - 1, -1, -1):
            power[i] = power[i + 1] * MULTIPLIER
            tail[i] = tail[i + 1] + letters[i] * power[i]
        head = letters[0] * MULTIPLIER
        for i in range(1, size + 1):
            for letter in range(ord("a"), ord("a") + _LETTERS):
                longer = (head + np.uint64(letter)) * MULTIPLIER
                keys[out], keys[out + 1] = longer * power[i] + tail[i], longer * power[i + 1] + tail[i + 1]
                out += 2
            keys[out] = keys[out + 1] = head * power[i + 1] + tail[i + 1]
            if i + 1 < size:
                swapped = ((head + letters[i + 1]) * MULTIPLIER + letters[i]) * MULTIPLIER
                keys[out + 1] = swapped * power[i + 2] + tail[i + 2]
            if i < size:
                head = (head + letters[i]) * MULTIPLIER
            out += 2


def respell(kb: KnowledgeBase, names: Sequence[str]) -> Rows:
    """For each name, the keys of the names near it, ascending."""
    folded = ["".join(words_of(name)) for name in names]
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
        ptr = offsets([len(folded[index]) for index in some])
        codes = np.frombuffer("".join([folded[index] for index in some]).encode("utf-32-le"), np.uint32)
        bounds = ptr * _EDITS_PER_LETTER
        keys = np.empty(bounds[-1], np.uint64)
        _edit_keys(codes.astype(np.uint64), ptr, keys)
        hits = np.flatnonzero(kb.may_be_misspelt(keys))
        owners.append(np.array(some)[np.searchsorted(bounds, hits, "right") - 1])
        found.append(keys[hits])
    pairs = np.unique(
        np.stack([np.concatenate(owners).astype(np.uint64), np.concatenate(found)], axis=1), axis=0
    )
    return Rows.grouped(pairs[:, 0].astype(np.int64), pairs[:, 1], len(names))
