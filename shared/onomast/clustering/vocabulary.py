"""What NIL clustering asks of a KB."""

from collections.abc import Sequence

import numpy as np

from onomast.arrays import Counts, Keys, Scores
from onomast.kb.base import STOP_TERM, KnowledgeBase


class Vocabulary:
    def __init__(self, kb: KnowledgeBase) -> None:
        self._kb = kb
        self.language = kb.language.code
        self.folding = kb.folding

    def rarity(self, keys: Keys) -> Scores:
        """Minus the logarithm of each word's frequency in the KB's text; 0 for a stop word."""
        terms, kb = self._kb.dump_terms(keys), self._kb
        unknown = np.where(terms == STOP_TERM, 0, kb.rarest_idf)
        return np.where(terms >= 0, kb.idf[np.maximum(terms, 0)], unknown)

    def counts(self, keys: Keys) -> Counts:
        """How often the KB's text has each word."""
        return self._kb.words(keys).count

    def bearers(self, names: Sequence[str]) -> Counts:
        """How many of the KB's entities go by each name."""
        return self._kb.senses(self._kb.name_keys(names), 1).count
