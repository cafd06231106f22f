"""Where each word stands in the KB's titles. That tells "of", "Inc" and "River" apart in any language."""

from typing import cast

import numpy as np
from msgspec import Struct

from onomast.arrays import Counts, KeyIndex, Keys, Mask, Matrix, Scores, distinct, numbered
from onomast.kb.base import KnowledgeBase
from onomast.kb.titles import bare_title
from onomast.linking.mentions.analysis import following, previous
from onomast.text.tokens import CAPITAL, STOP, tokenize

TRAITS = ("in_titles", "opens_titles", "ends_titles", "inside_titles", "lower_end", "before_connector")
LEARNT_TRAITS = ("for_concepts", "after_names", "before_names")
"""How much of its use is for a common noun, as that of "TV" is, or beside a name. Format 2 has none."""
_MOST_TITLES = 600_000
_LEAST_USES = 5
"""A rarer word would give away the very titles that training hides."""


class TitleWords(Struct, frozen=True):
    words: KeyIndex
    traits: Matrix
    """A row for each word and a last one, of zeros, for any other. The columns are `TRAITS`, and more."""

    @classmethod
    def of(cls, kb: KnowledgeBase) -> "TitleWords":
        sample = np.arange(min(kb.pages, _MOST_TITLES))
        titles = [bare_title(title) for title in kb.titles(sample)]
        tokens = tokenize("\0".join(titles), kb.folding)
        first, capital = tokens.gap & STOP > 0, tokens.shape & CAPITAL > 0
        last = following(first, True)
        inside = ~capital & ~first & following(capital & ~first)
        keys, word = numbered(tokens.key)
        uses, capitalised = np.bincount(word), np.bincount(word, capital & ~(first & last)) + 1
        # How many titles would hold each word, if a title were one word drawn from running text.
        in_text = (kb.words(keys).count + 20) * len(sample) / kb.total_words

        def count(tokens: Mask) -> Counts:
            return np.bincount(word, tokens, len(keys))

        traits = np.column_stack(
            [
                capitalised / in_text,
                count(capital & first & ~last) / capitalised,
                count(capital & last & ~first) / capitalised,
                count(inside) / in_text,
                count(~capital & last & previous(capital) & ~first) / in_text,
                count(capital & following(inside)) / capitalised,
            ]
        )
        kept = uses >= _LEAST_USES
        return cls(
            KeyIndex.of(keys[kept]), np.vstack([traits[kept], np.zeros(len(TRAITS))]).astype(np.float32)
        )

    def with_trait(self, keys: Keys, values: Scores) -> "TitleWords":
        """With one more column, which is 0 for any other word."""
        words = KeyIndex.of(distinct(np.append(self.words.keys, keys)))
        column = np.zeros(len(words) + 1, np.float32)
        column[words.find(keys)] = values
        rows = np.append(self.words.find(words.keys), -1)
        return TitleWords(words, np.column_stack([self.traits[rows], column]))

    def is_sound(self) -> bool:
        widths = (len(TRAITS), len(TRAITS) + len(LEARNT_TRAITS))
        return self.traits.shape in [(len(self.words) + 1, width) for width in widths]

    def of_words(self, keys: Keys) -> Matrix:
        return cast(Matrix, self.traits[self.words.find(keys)])
