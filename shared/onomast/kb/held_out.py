"""The KB as training sees it: without the training articles, and with some entities hidden."""

from pathlib import Path

import msgspec
import numpy as np

from onomast.arrays import Counts, EntityIds, Keys, Mask, Rows, pick
from onomast.errors import InputError
from onomast.kb import layout
from onomast.kb.base import KnowledgeBase, Senses, TermTable
from onomast.kb.layout import TrainingArticle
from onomast.kb.manifest import Revision, require_articles

_SPARE_SENSES = 8


class HeldOutKb(KnowledgeBase):
    """Hidden entities are absent, and make NILs. Stripped ones stand in for a user's own entities."""

    _VIEW = layout.HELD_OUT

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._hidden = self._stripped = np.zeros(self.pages, bool)

    def _open(self, revision: Revision) -> None:
        require_articles(self.path, self.manifest, "training")
        if not (self.path / layout.HELD_OUT).exists():
            raise InputError(
                f"{self.path} was copied without its {layout.HELD_OUT}/ folder, which holds the dump's "
                "examples. Use the whole KB, or `onomast train --no-dump`."
            )
        self.total_links = self.manifest.counts["training_links"]
        self.total_words = self.manifest.counts["training_words"]
        super()._open(Revision())

    def articles(self, file: str = layout.ARTICLES) -> list[TrainingArticle]:
        if (name := f"{layout.HELD_OUT}/{file}") not in self.manifest.files:
            return []
        return msgspec.msgpack.decode((self.path / name).read_bytes(), type=list[TrainingArticle])

    def has_lead(self, entities: EntityIds) -> Mask:
        return pick(self._arrays["leads.total"], entities) > 0

    @property
    def vocabulary(self) -> Keys:
        return self._words.keys

    def links_by_case(self) -> tuple[Counts, Counts]:
        """By entity: its links in lower case, and all its links but those in capitals."""
        senses = self._rows["senses"].data
        lower, upper = (
            np.bincount(senses["entity"], senses[case], self.pages) for case in ("lower", "upper")
        )
        return lower, self.links(np.arange(self.pages)) - upper

    def disguise(self, hidden: Mask, stripped: Mask) -> None:
        """Both masks have an entry for each entity."""
        self._hidden, self._stripped = hidden, stripped

    def senses(self, keys: Keys, limit: int) -> Senses:
        found = super().senses(keys, limit + _SPARE_SENSES)
        entries, owners = found.rows.data, found.rows.owners
        hidden, stripped = self._hidden[entries["entity"]], self._stripped[entries["entity"]]
        lost = np.bincount(owners, entries["links"] * (hidden | stripped), len(keys)).astype(np.int32)
        named = entries["sources"] & (layout.TITLE | layout.REDIRECT)
        for field in ("links", "lower", "upper"):
            entries[field][stripped] = 0
        entries["sources"][stripped] = named[stripped] | layout.EXACT
        gone = hidden | (stripped & (named == 0))
        kept = found.rows.where(~gone & ~stripped).take(np.arange(len(keys)), limit)
        count, links = found.count - np.bincount(owners[gone], minlength=len(keys)), found.links - lost
        # Text that named a lost entity would be missing with it.
        occurrences = found.occurrences * (links / np.maximum(found.links, 1))
        return Senses(kept.beside(found.rows.where(~gone & stripped)), count, links, occurrences)

    def is_own(self, entities: EntityIds) -> Mask:
        return pick(self._stripped, entities, False)

    def _linked(self, entities: EntityIds) -> EntityIds:
        return np.where(self.is_own(entities), -1, entities)

    def terms(self, table: TermTable, entities: EntityIds) -> tuple[Rows, Counts]:
        own = self.is_own(entities)
        rows, totals = super().terms(table, np.where(own, -1, entities))
        leads, lead_totals = super().terms("leads", np.where(own, entities, -1))
        return rows.beside(leads), totals + lead_totals
