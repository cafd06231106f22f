"""A batch's documents as one run of tokens, cut into passages."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from onomast.arrays import Array, Flags, Indexes, Mask, Offsets, offsets, ranges
from onomast.kb.base import STOP_TERM, KnowledgeBase, Words
from onomast.languages.language import ABBREVIATION, STOPWORD, Language
from onomast.text.tokens import APOSTROPHE, DOT, HYPHEN, LINE, OTHER, SINGLE, SPACE, STOP, Tokens, tokenize

_INSIDE_NAMES = SPACE | HYPHEN | APOSTROPHE | DOT | LINE

PASSAGE_WORDS = 1500
"""Names and words count as context within a passage of at most this size, so a book costs linear time."""


def previous(values: Array, first: int = 0) -> Array:
    """For each token, the value of the one before it."""
    return np.concatenate([np.full(min(1, len(values)), first, values.dtype), values[:-1]])


def following(values: Array, last: int = 0) -> Array:
    return np.concatenate([values[1:], np.full(min(1, len(values)), last, values.dtype)])


@dataclass(frozen=True)
class Analysis:
    language: Language
    total_words: int
    """In the dump, which `words.count` is a part of."""
    text: str
    """Every document, each followed by a separator."""
    origins: Offsets
    """Where each document starts in `text`."""
    tokens: Tokens
    bounds: Offsets
    """Each document's first token, and then the number of tokens."""
    words: Words
    classes: Flags
    """The language's word classes of each token."""
    tight: Mask
    """Whether the gap before a token can lie inside a name: "J. Smith" and "Amazon.com", but no full stop."""
    opening: Mask
    """Whether a token would have a capital anyway."""

    @classmethod
    def of(cls, kb: KnowledgeBase, documents: Sequence[str]) -> "Analysis":
        text = "".join([f"{document}\0" for document in documents])
        origins = offsets([len(document) + 1 for document in documents])
        tokens = tokenize(text, kb.folding)
        bounds = np.searchsorted(tokens.start, origins)
        gap, classes = tokens.gap, kb.language.word_classes(tokens.key)
        gap[bounds[bounds < len(gap)]] = STOP
        abbreviated = previous((tokens.shape & SINGLE > 0) | (classes & ABBREVIATION > 0))
        full_stop = (gap & DOT > 0) & (gap != DOT) & ~(abbreviated & (classes & STOPWORD == 0))
        full_stop &= ~(abbreviated & (tokens.shape & SINGLE > 0) & (following(gap) & DOT > 0))
        dash = gap == HYPHEN | SPACE
        opening = full_stop | dash | (gap & (STOP | LINE | OTHER) > 0)
        tight = ~full_stop & ~dash & (gap & ~_INSIDE_NAMES == 0) & (gap != APOSTROPHE | SPACE)
        words = kb.words(tokens.key)
        words.term[classes & STOPWORD > 0] = STOP_TERM
        return cls(kb.language, kb.total_words, text, origins, tokens, bounds, words, classes, tight, opening)

    @cached_property
    def passages(self) -> tuple[Offsets, Offsets]:
        """The first token of every passage and then the number of tokens; each document's first passage."""
        lengths = np.diff(self.bounds)
        counts = np.maximum(1, -(-lengths // PASSAGE_WORDS))
        steps = ranges(np.zeros_like(counts), counts)
        starts = np.repeat(self.bounds[:-1], counts) + steps * np.repeat(lengths, counts) // np.repeat(
            counts, counts
        )
        return np.append(starts, len(self.tokens)), offsets(counts)

    def spans(self, first: Indexes, last: Indexes) -> list[str]:
        """The text of the tokens from each `first` up to its `last`."""
        text = self.text
        ends = zip(self.tokens.start[first].tolist(), self.tokens.end[last - 1].tolist(), strict=True)
        return [text[start:end] for start, end in ends]
