"""Folding away case, accents and punctuation, and the keys under which names are stored.

A name's key is a hash of its folded letters with nothing between the words, so "U. S." and "US",
or "L.L. Bean" and "LL Bean", are one name. The hash is a polynomial: the key of a phrase follows
from the keys of its words, and the key of a misspelling from the keys of its two ends.
"""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from onomast.arrays import Array, distinct, offsets
from onomast.kernels import kernel

MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

SEPARATOR, SILENT, LOWER, UPPER, DIGIT = range(1, 6)
_WIDTH = 3

# Letters that Unicode does not decompose, and signs that tell names apart ("C++", "AT&T").
_SPELLED = {
    "&": "and", "+": "+", "#": "#", "♯": "#", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d",
    "þ": "th", "ı": "i", "ħ": "h",
}  # fmt: skip
_PARENTHESES = re.compile(r"\([^()]*\)")


class _Folds(dict[int, str]):
    def __missing__(self, code: int) -> str:
        char = chr(code)
        category = unicodedata.category(char)
        if category in ("Mn", "Me", "Cf") and char != "\u200b":
            folded = ""
        elif char in _SPELLED or (category[0] in "LNM" and char not in "ʼʻ"):
            parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", char).casefold())
            kept = (_SPELLED.get(part, part if part.isalnum() else "") for part in parts)
            folded = "".join(kept)[:_WIDTH]
        else:
            folded = " "
        self[code] = folded
        return folded


_FOLDS = _Folds()
# A row is a character's class, then its folded letters. Rows are filled as characters turn up.
_TABLE = np.zeros((0x110000, 1 + _WIDTH), np.uint32)


def _learn(codes: Sequence[int]) -> None:
    for code in codes:
        char, folded = chr(code), _FOLDS[code]
        _TABLE[code, 1 : 1 + len(folded)] = [ord(letter) for letter in folded]
        if folded in ("", " "):
            _TABLE[code, 0] = SEPARATOR if folded else SILENT
        else:
            _TABLE[code, 0] = DIGIT if char.isnumeric() else UPPER if char.istitle() else LOWER


_learn(range(128))


def code_points(text: str) -> tuple[Array, Array]:
    """The text's code points, and a table that classes and folds each of them."""
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    if not text.isascii():
        wide = distinct(codes[codes > 127])
        _learn(wide[_TABLE[wide, 0] == 0].tolist())
    return codes, _TABLE


def words_of(text: str) -> list[str]:
    return text.translate(_FOLDS).split()


def without_parentheses(name: str) -> str:
    """The name as the dictionary holds it (Barrena et al., section 2)."""
    if "(" not in name:
        return name
    return _PARENTHESES.sub(" ", name).strip() or name


def name_keys(names: Sequence[str]) -> Array:
    """The dictionary key of each name; 0 for a name without a letter or digit."""
    return _keys([without_parentheses(name) for name in names], True)


def exact_keys(strings: Sequence[str]) -> Array:
    """Keys that fold nothing, for titles."""
    return _keys(strings, False)


def _keys(strings: Sequence[str], fold: bool) -> Array:
    codes, table = code_points("".join(strings))
    keys = np.zeros(len(strings), np.uint64)
    _hash_strings(codes, table, offsets(np.fromiter(map(len, strings), np.int64, len(strings))), fold, keys)
    return keys


@kernel
def _hash_strings(codes: Array, table: Array, ptr: Array, fold: bool, keys: Array) -> None:
    for i in range(len(keys)):
        key = np.uint64(0)
        for position in range(ptr[i], ptr[i + 1]):
            code = codes[position]
            if not fold:
                key = (key + np.uint64(code)) * MULTIPLIER
            elif table[code, 0] != SEPARATOR:
                for column in range(1, 1 + _WIDTH):
                    if table[code, column]:
                        key = (key + np.uint64(table[code, column])) * MULTIPLIER
        keys[i] = key
