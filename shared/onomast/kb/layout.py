"""The folders of a KB, and how their tables' entries are packed. `tables.py` lists the tables."""

from pathlib import Path

import numpy as np
from msgspec import Struct

from onomast.arrays import Array, Counts, KeyIndex, Keys, Rows, TermIds

TABLES, STATISTICS, HELD_OUT = "tables", "statistics", "training"
VIEWS = (STATISTICS, HELD_OUT)
"""Every statistic is kept twice: over the whole dump, and without the articles that rankers train on."""
ARTICLES, OWN_SOURCE, MODEL_SUFFIX = "articles.msgpack", "entities.msgpack", ".model"
FURTHER_ARTICLES = "further.msgpack"
"""More articles for the typer to learn from, which are not held out. A KB of format 2 has none."""

SENSE = np.dtype(
    [("entity", "<i4"), ("links", "<i4"), ("lower", "<i4"), ("upper", "<i4"), ("sources", "<i4")]
)
"""A dictionary entry. `lower` and `upper` count the links whose anchor is in lower case or all capitals."""

FORM = np.dtype([("row", "<i4"), ("fit", "u1"), ("in_capitals", "?")])
"""An own entity that has some form of a name, the form's `Fit`, and whether it needs capitals."""

# Where a name comes from, besides anchors. EXACT is a title or redirect that needs no qualifier.
# SURNAME is also a well-known person's first name.
TITLE, REDIRECT, DISAMBIGUATION, EXACT, SHORT_TITLE, SURNAME, BOLD = (1 << bit for bit in range(7))

WINDOW = 25
"""Words on each side of an anchor or a mention: the 50-word context of Barrena et al."""
COUNTED_NAME_WORDS = 4
"""Occurrences in running text are counted for names of up to this many words."""

COUNT_BITS = 8
MAX_COUNT = (1 << COUNT_BITS) - 1
MAX_TERMS = 1 << (32 - COUNT_BITS)
"""An entry of a term table is term << COUNT_BITS | count."""


def pack_terms(terms: TermIds, counts: Counts) -> Array:
    packed: Array = (terms.astype(np.uint32) << COUNT_BITS) | np.minimum(counts, MAX_COUNT).astype(np.uint32)
    return packed


def hint_values(keys: Keys) -> Array:
    """Title hints are stored as the top 31 bits of their keys."""
    return (keys >> np.uint64(33)).astype(np.int32)


class TrainingArticle(Struct, frozen=True):
    entity: int
    text: str
    links: list[tuple[int, int, int]]
    """Start, end and entity; -1 for a red link."""


class Folder:
    """Named arrays, rows and indexes in `.npy` files, mapped when read."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def file(self, name: str) -> Path:
        return self.path / f"{name}.npy"

    def array(self, name: str) -> Array:
        return np.asarray(np.load(self.file(name), mmap_mode="r", allow_pickle=False))

    def rows(self, name: str) -> Rows:
        return Rows(self.array(f"{name}.ptr"), self.array(f"{name}.data"))

    def index(self, name: str) -> KeyIndex:
        return KeyIndex(self.array(f"{name}.keys"), self.array(f"{name}.directory"))

    def save(self, **values: Array | Rows | KeyIndex) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        for name, value in values.items():
            if isinstance(value, Rows | KeyIndex):
                self.save(**{f"{name}.{field}": getattr(value, field) for field in value.__struct_fields__})
            else:
                # A row's bounds are a large part of a table whose rows are short.
                narrow = name.endswith(".ptr") and value[-1] < 2**31
                np.save(self.file(name), value.astype(np.int32) if narrow else value, allow_pickle=False)
