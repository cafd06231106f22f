"""The tables of the user's own entities, which lie over Wikipedia's."""

import numpy as np

from onomast.arrays import Array, Rows, pick, run_starts
from onomast.kb.layout import Folder


class Overlay:
    """Row r is entity `pages + r`, unless it is the same as a Wikipedia entity."""

    def __init__(self, folder: Folder) -> None:
        self._names, self._senses = folder.index("name_index"), folder.rows("senses")
        self._words, self._word_term = folder.index("words"), folder.array("word_term")
        self._twins, self._twin_rows = folder.array("twins"), folder.array("twin_rows")
        self.ids, self.names, self.types = folder.rows("ids"), folder.rows("names"), folder.array("types")
        self.terms, self.totals = folder.rows("terms"), folder.array("totals")

    def __len__(self) -> int:
        return len(self.ids)

    def rows_of(self, entities: Array, pages: int) -> Array:
        rows: Array = np.maximum(entities - pages, -1)
        if len(self._twins):
            at = np.minimum(np.searchsorted(self._twins, entities), len(self._twins) - 1)
            rows = np.where(self._twins[at] == entities, self._twin_rows[at], rows)
        return rows

    def knows(self, keys: Array) -> Array:
        return self._names.find(keys) >= 0

    def with_senses(self, keys: Array, senses: Rows) -> Rows:
        """Own entities after Wikipedia's. A twin that Wikipedia already has under the name stands once."""
        both = senses.beside(self._senses.take(self._names.find(keys)))
        pairs = (both.owners << 32) | both.data["entity"]
        order = np.argsort(pairs, kind="stable")
        return both.where(np.sort(order[run_starts(pairs[order])]))

    def terms_of(self, keys: Array, default: int) -> Array:
        """Terms for the words of descriptions that the dump lacks."""
        return pick(self._word_term, self._words.find(keys), default)

    def extended(self, idf: Array, rarest: float) -> Array:
        extra = max(0, int(self._word_term.max(initial=0)) + 1 - len(idf))
        return np.append(idf, np.full(extra, rarest, idf.dtype))
