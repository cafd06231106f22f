"""The tables of the user's own entities, which lie over Wikipedia's."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from onomast.arrays import EntityIds, Indexes, Keys, Mask, Rows, Scores, TermIds, pack, pick
from onomast.kb import tables
from onomast.kb.layout import Folder
from onomast.kb.types import PERSON
from onomast.languages.folding import exact_keys
from onomast.names.entries import Entry


def entry_of(name: str, aliases: Sequence[str], type: int, is_person: bool) -> Entry:
    return Entry(name, aliases, person=is_person, organisation=type != PERSON)


class Overlay:
    """Row r is entity `pages + r`, unless it has a twin: an entity of Wikipedia that it is the same as."""

    def __init__(self, folder: Folder) -> None:
        own = tables.Tables().map(folder, tables.OWN)
        self._names, self._senses = own.indexes["name_index"], own.rows["senses"]
        self._words, self._word_term = own.indexes["words"], own.arrays["word_term"]
        self._twins, self._twin_rows = own.arrays["twins"], own.arrays["twin_rows"]
        self.ids, self.names, self.types = own.rows["ids"], own.rows["names"], own.arrays["types"]
        self.terms, self.totals = own.rows["terms"], own.arrays["totals"]
        self._aliases, self.is_person = own.rows["aliases"], own.arrays["is_person"]
        self.is_described = own.arrays["is_described"]
        self.entities, self.articles = own.arrays["row_entity"], own.arrays["row_article"]
        self._ids, self._id_row = own.indexes["id_index"], own.arrays["id_row"]
        self._form_index, self._forms = own.indexes["form_index"], own.rows["forms"]
        self.entry = lru_cache(1 << 15)(self._entry)
        """A row's names, taken apart."""

    def __len__(self) -> int:
        return len(self.ids)

    def rows_of_ids(self, ids: Sequence[str]) -> Indexes:
        """-1 where no entity has the id."""
        return pick(self._id_row, self._ids.find(exact_keys(ids)), -1)

    def forms(self, keys: Keys) -> Rows:
        """Each key's entries, of `layout.FORM`. `names.entries` says which forms a row has."""
        return self._forms.take(self._form_index.find(keys))

    def has_form(self, keys: Keys) -> Mask:
        return self._form_index.find(keys) >= 0

    def _entry(self, row: int) -> Entry:
        name, aliases = (table[row].tobytes().decode() for table in (self.names, self._aliases))
        return entry_of(name, aliases.split("\0") if aliases else (), self.types[row], self.is_person[row])

    def rows_of(self, entities: EntityIds, pages: int) -> Indexes:
        rows: Indexes = np.maximum(entities - pages, -1)
        if len(self._twins):
            at = np.minimum(np.searchsorted(self._twins, entities), len(self._twins) - 1)
            rows = np.where(self._twins[at] == entities, self._twin_rows[at], rows)
        return rows

    def knows(self, keys: Keys) -> Mask:
        return self._names.find(keys) >= 0

    def with_senses(self, keys: Keys, senses: Rows) -> Rows:
        """Own entities after Wikipedia's. A twin that Wikipedia already has under the name stands once."""
        own = self._senses.take(self._names.find(keys))
        if len(own.data):
            near = senses.take(np.flatnonzero(own.lengths))
            held = pack(np.flatnonzero(own.lengths)[near.owners], near.data["entity"])
            own = own.where(~np.isin(pack(own.owners, own.data["entity"]), held, kind="sort"))
        return senses.beside(own)

    def terms_of(self, keys: Keys, default: int) -> TermIds:
        """Terms for the words of descriptions that the dump lacks."""
        return pick(self._word_term, self._words.find(keys), default)

    def extended(self, idf: Scores, rarest: float) -> Scores:
        extra = max(0, int(self._word_term.max(initial=0)) + 1 - len(idf))
        return np.append(idf, np.full(extra, rarest, idf.dtype))
