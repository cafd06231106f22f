"""The tables of the user's own entities, which lie over Wikipedia's."""

from bisect import bisect_left

import numpy as np

from onomast.arrays import EntityIds, Indexes, Keys, Mask, Rows, Scores, TermIds, pack, pick, run_starts
from onomast.kb import tables
from onomast.kb.layout import Folder


class Overlay:
    """Row r is entity `pages + r`, unless it has a twin: an entity of Wikipedia that it is the same as."""

    def __init__(self, folder: Folder) -> None:
        own = tables.Tables().map(folder, tables.OWN)
        self._names, self._senses = own.indexes["name_index"], own.rows["senses"]
        self._words, self._word_term = own.indexes["words"], own.arrays["word_term"]
        self._twins, self._twin_rows = own.arrays["twins"], own.arrays["twin_rows"]
        self.ids, self.names, self.types = own.rows["ids"], own.rows["names"], own.arrays["types"]
        self.terms, self.totals = own.rows["terms"], own.arrays["totals"]

    def __len__(self) -> int:
        return len(self.ids)

    def row_of_id(self, id: str) -> int:
        """-1 if no entity has that id."""
        wanted = id.encode(errors="surrogatepass")
        row = bisect_left(range(len(self)), wanted, key=lambda row: self.ids[row].tobytes())
        return row if row < len(self) and self.ids[row].tobytes() == wanted else -1

    def entities_of(self, rows: Indexes, pages: int) -> EntityIds:
        entities = pages + np.arange(len(self))
        entities[self._twin_rows] = self._twins
        return pick(entities, rows, -1)

    def rows_of(self, entities: EntityIds, pages: int) -> Indexes:
        rows: Indexes = np.maximum(entities - pages, -1)
        if len(self._twins):
            at = np.minimum(np.searchsorted(self._twins, entities), len(self._twins) - 1)
            rows = np.where(self._twins[at] == entities, self._twin_rows[at], rows)
        return rows

    def knows(self, keys: Keys) -> Mask:
        return self._names.find(keys) >= 0

    def only_entities(self, keys: Keys) -> EntityIds:
        """Each name's entity, or -1 unless it has just one."""
        senses = self._senses.take(self._names.find(keys))
        return pick(senses.data["entity"], np.where(senses.lengths == 1, senses.ptr[:-1], -1), -1)

    def with_senses(self, keys: Keys, senses: Rows) -> Rows:
        """Own entities after Wikipedia's. A twin that Wikipedia already has under the name stands once."""
        both = senses.beside(self._senses.take(self._names.find(keys)))
        pairs = pack(both.owners, both.data["entity"])
        order = np.argsort(pairs, kind="stable")
        return both.where(np.sort(order[run_starts(pairs[order])]))

    def terms_of(self, keys: Keys, default: int) -> TermIds:
        """Terms for the words of descriptions that the dump lacks."""
        return pick(self._word_term, self._words.find(keys), default)

    def extended(self, idf: Scores, rarest: float) -> Scores:
        extra = max(0, int(self._word_term.max(initial=0)) + 1 - len(idf))
        return np.append(idf, np.full(extra, rarest, idf.dtype))
