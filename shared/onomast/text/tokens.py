"""Words with their keys, shapes and the punctuation before them."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from onomast.arrays import CodePoints, Flags, Indexes, Keys
from onomast.kernels import kernel
from onomast.languages.folding import (
    DIGIT,
    MULTIPLIER,
    NEWEST,
    SEPARATOR,
    SILENT,
    UPPER,
    CharacterTable,
    Folding,
)

# A token's shape.
CAPITAL, ALL_CAPITALS, NUMBER, SINGLE = 1, 2, 4, 8
# What stands between a token and the one before it.
SPACE, HYPHEN, APOSTROPHE, DOT, COMMA, BRACKET, LINE, STOP, OTHER = (1 << bit for bit in range(9))

LINK_START, LINK_END = "\x01", "\x02"
"""Marks around an anchor in a page's cleaned text. They end a word and are otherwise invisible."""


def _gap_table() -> Flags:
    table = np.full(0x3001, OTHER, np.int16)
    table[[code for code in range(len(table)) if chr(code).isspace()]] = SPACE
    for characters, gap in [
        ("-‐‑", HYPHEN), ("'’ʼʻ\x92", APOSTROPHE), (".", DOT), (",،", COMMA), ("(", BRACKET), ("\n", LINE),
        ("!?;|\0।॥؟۔։።\u037e", STOP), (LINK_START + LINK_END, 0),
    ]:  # fmt: skip
        table[[ord(character) for character in characters]] = gap
    return table


_GAPS = _gap_table()


class _Columns(NamedTuple):
    start: Indexes
    end: Indexes
    key: Keys
    power: Keys
    shape: Flags
    gap: Flags


class Tokens(Struct, frozen=True):
    start: Indexes
    end: Indexes
    """Characters, with `end` exclusive."""
    key: Keys
    power: Keys
    """key(phrase + word) is key(phrase) * power(word) + key(word)."""
    shape: Flags
    gap: Flags

    def __len__(self) -> int:
        return len(self.key)


def tokenize(text: str, folding: Folding = NEWEST) -> Tokens:
    codes, table = folding.code_points(text)
    most = len(text) // 2 + 1
    kinds = (np.int64, np.int64, np.uint64, np.uint64, np.int16, np.int16)
    columns = _Columns(*(np.empty(most, kind) for kind in kinds))
    count = _scan(codes, table, _GAPS, columns)
    return Tokens(*(column[:count] for column in columns))


@kernel
def _scan(codes: CodePoints, table: CharacterTable, gaps: Flags, tokens: _Columns) -> int:
    """Fill `tokens`, and return their number.

    A row of `table` is a code point's class and then its folded letters. `gaps` is by code point too.
    """
    start, end, keys, powers, shapes, before = tokens
    count, position, gap = 0, 0, STOP
    while position < len(codes):
        code = codes[position]
        first = table[code, 0]
        if first in (SEPARATOR, SILENT):
            if first == SEPARATOR:
                mark = gaps[code] if code < len(gaps) else OTHER
                gap |= STOP if mark == LINE and gap & LINE else mark
            position += 1
            continue
        start[count] = position
        key, power, letters, capitals, digits = np.uint64(0), np.uint64(1), 0, 0, 0
        while position < len(codes) and table[codes[position], 0] != SEPARATOR:
            code = codes[position]
            kind = table[code, 0]
            position += 1
            if kind == SILENT:
                continue
            letters += table[code, 1] != 0 and code != 38  # "&" does not stop "AT&T" being all capitals
            capitals += kind == UPPER
            digits += kind == DIGIT
            column = 1
            while column < table.shape[1] and table[code, column]:
                key = (key + np.uint64(table[code, column])) * MULTIPLIER
                power *= MULTIPLIER
                column += 1
        end[count], keys[count], powers[count], before[count] = position, key, power, gap
        shapes[count] = (
            CAPITAL * (first == UPPER or capitals > 0)
            + ALL_CAPITALS * (capitals > 1 and capitals + digits == letters)
            + NUMBER * (first == DIGIT and capitals == 0)
            + SINGLE * (letters == 1)
        )
        count, gap = count + 1, 0
    return count
