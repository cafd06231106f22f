"""Folding away case, accents and punctuation, and the keys under which names are stored.

A name's key is a hash of its folded letters with nothing between the words, so "U. S." and "US",
or "L.L. Bean" and "LL Bean", are one name. The hash is a polynomial: the key of a phrase follows
from the keys of its words, and the key of a misspelling from the keys of its two ends.

A KB holds keys and not names, so a folding can never change once it is released. Add a version instead.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence

import numpy as np

from onomast.arrays import Array, CodePoints, Indexes, Keys, Offsets, Rows, distinct, frozen, offsets
from onomast.kernels import kernel

MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

SEPARATOR, SILENT, LOWER, UPPER, DIGIT = range(1, 6)
_WIDTH = 3
_SPACE = ord(" ")
CharacterTable = Array
"""uint32, with a row for each code point: its class, and then its folded letters, padded with 0."""

# Letters that Unicode does not decompose, and signs that tell names apart ("C++", "AT&T").
_SPELLED = {
    "&": "and", "+": "+", "#": "#", "♯": "#", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d",
    "þ": "th", "ı": "i", "ħ": "h",
}  # fmt: skip
_PARENTHESES = re.compile(r"\([^()]*\)")
_OPTIONAL_MARKS = re.compile(
    "[\u0300-\u036f\u0483-\u0489\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe20-\ufe2f"  # accents
    "\u0591-\u074f\u0890-\u08ff\ufb1e"  # the vowel points of Hebrew, Arabic and Syriac
    "\u093c\u0951-\u0954"  # Devanagari's nukta and accents
    "\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]"  # variation selectors
)
"""Marks that writers often leave out. Any other, such as a vowel sign or a voicing mark, is a letter."""
_CYRILLIC_LETTERS = "йїўѓќӂӑӓӗӣӧӯӱӹ"
"""Unicode decomposes them, but their alphabets hold them as letters of their own."""
_DECOMPOSED_CYRILLIC = re.compile("[\u0400-\u04ff][\u0301\u0304\u0306\u0308]")
_FIRST_MARK, _LAST_MARK = 0x301, 0x308
_SILENT_FILLER = "\u034f"


def _without_marks(char: str) -> str:
    """A character's folded letters: none for a silent one, and a space for a separator."""
    category = unicodedata.category(char)
    if category in ("Mn", "Me", "Cf") and char != "\u200b":
        return ""
    if char in _SPELLED or (category[0] in "LNM" and char not in "ʼʻ"):
        kept = (_SPELLED.get(part, part if part.isalnum() else "") for part in _decomposed(char))
        return "".join(kept)[:_WIDTH]
    return " "


def _without_optional_marks(char: str) -> str:
    if char.lower() in _CYRILLIC_LETTERS:
        return char.lower()
    parts = _decomposed(char)
    if unicodedata.category(char)[0] in "LM" and any(map(_is_letter_mark, parts)):
        return "".join(part for part in parts if part.isalnum() or _is_letter_mark(part))[:_WIDTH]
    return _without_marks(char)


def _decomposed(char: str) -> str:
    return unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", char).casefold())


def _is_letter_mark(char: str) -> bool:
    return unicodedata.category(char)[0] == "M" and not _OPTIONAL_MARKS.match(char)


class _Folds(dict[int, str]):
    """A table for `str.translate`, filled as characters turn up."""

    def __init__(self, fold: Callable[[str], str]) -> None:
        self._fold = fold

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, self._fold(chr(code)))


class Folding:
    def __init__(self, version: int, fold: Callable[[str], str]) -> None:
        self.version = version
        self._folds = _Folds(fold)
        self._table: CharacterTable = np.zeros((0x110000, 1 + _WIDTH), np.uint32)
        self._learn(range(128))

    def _learn(self, codes: Sequence[int]) -> None:
        for code in codes:
            char, folded = chr(code), self._folds[code]
            self._table[code, 1 : 1 + len(folded)] = [ord(letter) for letter in folded]
            if folded in ("", " "):
                self._table[code, 0] = SEPARATOR if folded else SILENT
            else:
                self._table[code, 0] = DIGIT if char.isnumeric() else UPPER if char.istitle() else LOWER

    def code_points(self, text: str) -> tuple[CodePoints, CharacterTable]:
        """The text's code points, and a table that classes and folds each of them."""
        if text.isascii():
            return _code_points(text), self._table
        codes = _code_points(text)
        places = np.flatnonzero(codes > 127)
        codes = _composed_codes(codes, places, text)
        wide = distinct(codes[places])
        self._learn(wide[self._table[wide, 0] == 0].tolist())
        return codes, self._table

    def words_of(self, text: str) -> list[str]:
        return (text if text.isascii() else _composed(text)).translate(self._folds).split()

    def folded(self, texts: Sequence[str]) -> Rows:
        """Each text's `words_of` with single spaces between them, in UTF-8."""
        codes, table = self.code_points(" ".join([*texts, ""]))
        letters = np.empty(_WIDTH * len(codes), np.uint32)
        ptr = offsets(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
        letters = letters[: _fold(codes, table, ptr, letters)]
        data = np.frombuffer(letters.tobytes().decode("utf-32-le").encode(), np.uint8)
        ends = (data == 0).nonzero()[0]
        return Rows(np.concatenate([[0], ends - np.arange(len(ends))]), data[data != 0])

    def name_keys(self, names: Sequence[str]) -> Keys:
        """The dictionary key of each name; 0 for a name without a letter or digit."""
        bare = [without_parentheses(name) if "(" in name else name for name in names]
        # The space keeps a mark that opens one name off the letter that ends another.
        codes, table = self.code_points(" ".join([*bare, ""]))
        keys = np.zeros(len(bare), np.uint64)
        _hash_folded(codes, table, offsets(np.fromiter(map(len, bare), np.int64, len(bare)) + 1), keys)
        return keys


def _code_points(text: str) -> CodePoints:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def _composed(text: str) -> str:
    """With "й" as one character and a filler where it was two, so that every offset stays."""
    if "\u0306" in text or "\u0308" in text or "\u0301" in text or "\u0304" in text:
        return _DECOMPOSED_CYRILLIC.sub(
            lambda pair: unicodedata.normalize("NFC", pair[0]).ljust(2, _SILENT_FILLER), text
        )
    return text


def _composed_codes(codes: CodePoints, wide: Indexes, text: str) -> CodePoints:
    """The code points of `_composed(text)`, from the text's own. `wide` has the places of all but ASCII."""
    marks = wide[(codes[wide] >= _FIRST_MARK) & (codes[wide] <= _LAST_MARK) & (wide > 0)]
    starts = marks[codes[marks - 1] > 127] - 1
    if not len(starts):
        return codes
    composed = codes.copy()
    for start in starts.tolist():
        if _DECOMPOSED_CYRILLIC.match(text, start):
            composed[start : start + 2] = _code_points(_composed(text[start : start + 2]))
    return frozen(composed)


def without_parentheses(name: str) -> str:
    """The name as the dictionary holds it (Barrena et al., section 2)."""
    if "(" not in name:
        return name
    return _PARENTHESES.sub(" ", name).strip() or name


def exact_keys(strings: Sequence[str]) -> Keys:
    """Keys that fold nothing, for titles."""
    keys = np.zeros(len(strings), np.uint64)
    ptr = offsets(np.fromiter(map(len, strings), np.int64, len(strings)))
    _hash_exact(_code_points("".join(strings)), ptr, keys)
    return keys


@kernel
def _hash_exact(codes: CodePoints, ptr: Offsets, keys: Keys) -> None:
    """Write to keys[i] the hash of codes[ptr[i]:ptr[i + 1]]."""
    for i in range(len(keys)):
        key = np.uint64(0)
        for position in range(ptr[i], ptr[i + 1]):
            key = (key + np.uint64(codes[position])) * MULTIPLIER
        keys[i] = key


@kernel
def _hash_folded(codes: CodePoints, table: CharacterTable, ptr: Offsets, keys: Keys) -> None:
    """Write to keys[i] the hash of the folded letters of codes[ptr[i]:ptr[i + 1]]."""
    for i in range(len(keys)):
        key = np.uint64(0)
        for position in range(ptr[i], ptr[i + 1]):
            code = codes[position]
            if table[code, 0] != SEPARATOR:
                for column in range(1, 1 + _WIDTH):
                    if table[code, column]:
                        key = (key + np.uint64(table[code, column])) * MULTIPLIER
        keys[i] = key


@kernel
def _fold(codes: CodePoints, table: CharacterTable, ptr: Offsets, letters: CodePoints) -> int:
    """Fill `letters` with the folded words of each codes[ptr[i]:ptr[i + 1]] and a 0. Returns their number."""
    count = 0
    for i in range(len(ptr) - 1):
        start, is_apart = count, False
        for code in codes[ptr[i] : ptr[i + 1]]:
            if table[code, 0] == SEPARATOR:
                is_apart = count > start
            elif table[code, 0] != SILENT:
                letters[count] = _SPACE
                count, is_apart = count + is_apart, False
                for column in range(1, 1 + _WIDTH):
                    letters[count] = table[code, column]
                    count += letters[count] != 0
        letters[count] = 0
        count += 1
    return count


FOLDINGS = {1: Folding(1, _without_marks), 2: Folding(2, _without_optional_marks)}
NEWEST = FOLDINGS[2]
"""New KBs get it. What is looked up in a KB must be folded by that KB's own, `kb.folding`."""
words_of, name_keys = NEWEST.words_of, NEWEST.name_keys
