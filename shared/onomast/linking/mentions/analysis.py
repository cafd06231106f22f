"""A batch's documents as one run of tokens, cut into passages."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec.structs import astuple

from onomast.arrays import Array, Flags, Indexes, Mask, Offsets, offsets, ranges
from onomast.kb.base import STOP_TERM, KnowledgeBase, Words
from onomast.languages.language import ABBREVIATION, STOPWORD, Language
from onomast.linking.mentions.asides import asides
from onomast.text.tokens import APOSTROPHE, DOT, HYPHEN, LINE, OTHER, SINGLE, SPACE, STOP, Tokens, tokenize

_INSIDE_NAMES = SPACE | HYPHEN | APOSTROPHE | DOT | LINE

PASSAGE_WORDS = 1500
"""Names and words count as context within a passage of at most this size, so a book costs linear time."""


def previous(values: Array, first: int = 0) -> Array:
    """For each token, the value of the one before it."""
    shifted = np.empty_like(values)
    shifted[:1], shifted[1:] = first, values[:-1]
    return shifted


def following(values: Array, last: int = 0) -> Array:
    shifted = np.empty_like(values)
    shifted[:-1], shifted[-1:] = values[1:], last
    return shifted


def _passages(bounds: Offsets) -> tuple[Offsets, Offsets]:
    """Each document is cut into equal parts."""
    lengths = bounds[1:] - bounds[:-1]
    counts = np.maximum(1, -(-lengths // PASSAGE_WORDS))
    steps = ranges(np.zeros_like(counts), counts)
    starts = bounds[:-1].repeat(counts) + steps * lengths.repeat(counts) // counts.repeat(counts)
    return np.concatenate([starts, bounds[-1:]]), offsets(counts)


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
    passages: Offsets
    """The first token of every passage, and then the number of tokens."""
    first_passages: Offsets
    """Each document's first passage, and then the number of passages."""

    @classmethod
    def of(cls, kb: KnowledgeBase, documents: Sequence[str]) -> "Analysis":
        text = "".join([f"{document}\0" for document in documents])
        origins = offsets([len(document) + 1 for document in documents])
        tokens = tokenize(text, kb.folding)
        bounds = np.searchsorted(tokens.start, origins)
        gap, classes = tokens.gap, kb.language.word_classes(tokens.key)
        gap[bounds[bounds < len(gap)]] = STOP
        plain = asides(tokens, classes)
        tokens.shape[plain] &= SINGLE
        classes[plain] |= STOPWORD
        abbreviated = previous((tokens.shape & SINGLE > 0) | (classes & ABBREVIATION > 0))
        full_stop = (gap & DOT > 0) & (gap != DOT) & ~(abbreviated & (classes & STOPWORD == 0))
        full_stop &= ~(abbreviated & (tokens.shape & SINGLE > 0) & (following(gap) & DOT > 0))
        dash = gap == HYPHEN | SPACE
        opening = full_stop | dash | (gap & (STOP | LINE | OTHER) > 0)
        tight = ~full_stop & ~dash & (gap & ~_INSIDE_NAMES == 0) & (gap != APOSTROPHE | SPACE)
        words = kb.words(tokens.key)
        words.term[classes & STOPWORD > 0] = STOP_TERM
        parts = (tokens, bounds, words, classes, tight, opening, *_passages(bounds))
        return cls(kb.language, kb.total_words, text, origins, *parts)

    def part(self, start: int, stop: int) -> "Analysis":
        """The passages from `start` up to `stop`. Tokens are numbered anew, and characters are not."""
        first, last = self.passages[start], self.passages[stop]
        return replace(
            self,
            tokens=Tokens(*(column[first:last] for column in astuple(self.tokens))),
            bounds=np.clip(self.bounds, first, last) - first,
            words=Words(*(column[first:last] for column in astuple(self.words))),
            classes=self.classes[first:last],
            tight=self.tight[first:last],
            opening=self.opening[first:last],
            passages=self.passages[start : stop + 1] - first,
            first_passages=np.clip(self.first_passages, start, stop) - start,
        )

    def tokens_of(self, document: Indexes, start: Indexes, end: Indexes) -> tuple[Indexes, Indexes]:
        """The first token and the exclusive last of each range of a document's characters."""
        first = np.searchsorted(self.tokens.end, start + self.origins[document], "right")
        return first, np.maximum(first, np.searchsorted(self.tokens.start, end + self.origins[document]))

    def spans(self, first: Indexes, last: Indexes) -> list[str]:
        """The text of the tokens from each `first` up to its `last`."""
        text = self.text
        ends = zip(self.tokens.start[first].tolist(), self.tokens.end[last - 1].tolist(), strict=True)
        return [text[start:end] for start, end in ends]
