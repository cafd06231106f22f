"""Contexts: a bounded vector of word weights for a mention, or the mean of those of a cluster.

A context is the bytes of a sorted array of entries. It refers to no table of a KB, and so outlives the KB
that weighed it.
"""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from onomast.arrays import Array, Counts, Indexes, Keys, Offsets, Scores, offsets
from onomast.clustering.selection import first_occurrences, heaviest
from onomast.clustering.vocabulary import Vocabulary
from onomast.kernels import kernel, unchecked_kernel
from onomast.text.tokens import tokenize

Entries = Array
"""Of dtype ENTRY: a word's 24-bit hash, above the square root of its weight as a level from 0 to LEVELS."""

WORDS = 112
"""The most that a context holds."""
ENTRY = np.dtype("<u4")
LEVELS = 255

_LEVEL_BITS, _HASH_BITS = 8, 24
_FILLING = np.iinfo(ENTRY).max
"""It sorts after every entry."""
_COMMON, _RARE = 4.0, 9.0
"""Commoner words weigh nothing, and rarer ones no more than these."""
_REACH = 60
_NEARNESS = 1 / (1 + np.arange(_REACH + 1) / 10) ** 2
"""By a word's distance from the name. Its weight is rarity * √(summed nearness)."""
_ANYWHERE = 0.01
"""The nearness that every use of a word has, wherever it stands in the document."""
_SIDE = np.arange(1, 5)
"""How far from the name its neighbours stand, on each side."""
_COMMON_NEIGHBOUR, _RARE_NEIGHBOUR, _NEIGHBOUR_DECAY = 3.0, 7.0, 0.7
"""A neighbour weighs rarity / distance ** decay. Stop words count, since "in" tells a town from its team."""


class MentionContexts(Struct, frozen=True, gc=False):
    """Unit vectors, or empty."""

    topic: bytes
    """The document's words, the nearer the heavier."""
    neighbours: bytes
    """The words right beside the name. A word before it and the same word after it are two."""


class _Mentions(NamedTuple):
    """Where the mentions of several documents stand among their tokens."""

    starts: Indexes
    ends: Indexes
    first_tokens: Offsets
    """Of each document."""
    counts: list[int]
    """How many mentions each document has."""


def stacked(contexts: Sequence[bytes]) -> tuple[Entries, Offsets]:
    """Several contexts, for a kernel: the i-th is entries[ptr[i]:ptr[i + 1]]."""
    size = ENTRY.itemsize
    ptr = [end // size for end in accumulate(map(len, contexts), initial=0)]
    return np.frombuffer(b"".join(contexts), ENTRY), np.array(ptr)


@kernel
def word_of(entry: int) -> int:
    """An entry's word, as its hash."""
    return entry >> _LEVEL_BITS


@kernel
def level_of(entry: int) -> int:
    """The square root of an entry's weight, times LEVELS."""
    return entry & LEVELS


@kernel
def _entry(word: int, level: int) -> int:
    """The inverse of `word_of` and `level_of`."""
    return word << _LEVEL_BITS | level


def mention_contexts(
    texts: Sequence[str], spans: Sequence[Sequence[tuple[int, int]]], vocabulary: Vocabulary
) -> list[MentionContexts]:
    """The contexts of each span of each text."""
    tokens = tokenize("\0".join(texts), vocabulary.folding)
    origins = offsets([len(text) + 1 for text in texts])
    counts = [len(each) for each in spans]
    bounds = np.array([span for each in spans for span in each], np.int64).reshape(-1, 2)
    bounds += np.repeat(origins[:-1], counts)[:, None]
    starts = np.searchsorted(tokens.end, bounds[:, 0], "right")
    ends = np.searchsorted(tokens.start, bounds[:, 1])
    hashes = (tokens.key >> np.uint64(64 - _HASH_BITS)).astype(np.int64)
    rarities = vocabulary.rarity(tokens.key).astype(np.float64)
    first_tokens = np.searchsorted(tokens.start, origins)
    del tokens  # A book's are most of the memory that this takes.
    mentions = _Mentions(starts, ends, first_tokens, counts)
    topics, neighbours = _topics(hashes, rarities, mentions), _neighbours(hashes, rarities, mentions)
    return list(map(MentionContexts, topics, neighbours))


def _as_bytes(entries: Entries, lengths: Counts) -> list[bytes]:
    """The contexts in the rows of a matrix whose unused cells hold _FILLING."""
    entries.sort()
    data, width = entries.tobytes(), entries.shape[1] * ENTRY.itemsize
    sizes = (lengths * ENTRY.itemsize).tolist()
    return [data[row * width : row * width + size] for row, size in enumerate(sizes)]


def _neighbours(hashes: Keys, rarities: Scores, mentions: _Mentions) -> list[bytes]:
    starts, ends, first_tokens, counts = mentions
    if not len(hashes):
        return [b""] * len(starts)
    tokens = np.hstack([starts[:, None] - _SIDE, ends[:, None] - 1 + _SIDE])
    low, high = (np.repeat(bounds, counts)[:, None] for bounds in (first_tokens[:-1], first_tokens[1:]))
    inside = (low <= tokens) & (tokens < high)
    tokens = np.where(inside, tokens, 0)
    weights = np.clip(rarities[tokens], _COMMON_NEIGHBOUR, _RARE_NEIGHBOUR) * inside
    weights /= np.tile(_SIDE, 2) ** _NEIGHBOUR_DECAY
    weights /= np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1)
    sided = hashes[tokens] ^ np.repeat([0, 1], len(_SIDE))
    entries = sided << _LEVEL_BITS | np.rint(np.sqrt(weights) * LEVELS).astype(np.int64)
    return _as_bytes(np.where(inside, entries, _FILLING).astype(ENTRY), inside.sum(axis=1))


def _topics(hashes: Keys, rarities: Scores, mentions: _Mentions) -> list[bytes]:
    starts, ends, first_tokens, counts = mentions
    rarities = np.clip(rarities, _COMMON, _RARE) - _COMMON
    entries, lengths = np.full((len(starts), WORDS), _FILLING, ENTRY), np.empty(len(starts), np.int64)
    token_ranges = pairwise(first_tokens.tolist())
    for (low, high), (first, last) in zip(token_ranges, pairwise(offsets(counts).tolist()), strict=True):
        text, own = slice(low, high), slice(first, last)
        _weigh(hashes[text], rarities[text], starts[own] - low, ends[own] - low, entries[own], lengths[own])
    return _as_bytes(entries, lengths)


@unchecked_kernel
def _weigh(
    hashes: Keys, rarities: Scores, starts: Indexes, ends: Indexes, entries: Entries, lengths: Counts
) -> None:
    """The contexts of one document's mentions.

    Reads `hashes` and `rarities` (tokens,), and the token ranges `starts` and `ends` (mentions,).
    Writes the first lengths[i] of entries[i] (mentions, WORDS), unsorted, and `lengths`.
    A word is known by its first token, which indexes the working arrays.
    """
    size = len(hashes)
    word_at = first_occurrences(hashes, rarities)
    anywhere, nearness, weights = np.zeros(size), np.zeros(size), np.zeros(size)
    topical = _topical_words(word_at, rarities, anywhere)
    candidates = np.empty(size, np.int64)
    for mention in range(len(starts)):
        start, end, count = starts[mention], ends[mention], len(topical)
        for index, word in enumerate(topical):
            candidates[index], nearness[word] = word, anywhere[word]
        for token in range(max(start - _REACH, 0), min(end + _REACH, size)):
            word = word_at[token]
            if word >= 0 and not start <= token < end:
                if nearness[word] == 0:
                    candidates[count], nearness[word] = word, anywhere[word]
                    count += 1
                nearness[word] += _NEARNESS[max(start - token, token - end + 1)]
        for word in word_at[start:end]:
            if word >= 0:
                nearness[word] = 0  # Namesakes share the name itself.
        kept = 0
        for word in candidates[:count]:
            if nearness[word]:
                candidates[kept], weights[word] = word, rarities[word] * math.sqrt(nearness[word])
                nearness[word] = 0
                kept += 1
        words = heaviest(candidates[:kept], weights, WORDS)
        lengths[mention] = len(words)
        _write_unit_vector(words, hashes, weights, entries[mention])


@unchecked_kernel
def _topical_words(word_at: Indexes, rarities: Scores, anywhere: Scores) -> Indexes:
    """The only words that can enter a context without being near its mention.

    All arrays are (tokens,). Writes to `anywhere` the nearness that each word has by its count alone.
    """
    words, weights, count = np.empty(len(word_at), np.int64), np.zeros(len(word_at)), 0
    # Backwards, so that a word's count is complete at its first token.
    for token in range(len(word_at) - 1, -1, -1):
        if word_at[token] >= 0:
            anywhere[word_at[token]] += _ANYWHERE
        if word_at[token] == token:
            words[count], weights[token] = token, rarities[token] * math.sqrt(anywhere[token])
            count += 1
    return heaviest(words[:count], weights, WORDS)


@unchecked_kernel
def _write_unit_vector(words: Indexes, hashes: Keys, weights: Scores, entries: Entries) -> None:
    """Write an entry for each of `words`, which index `hashes` and `weights`."""
    square = 0.0
    for word in words:
        square += weights[word] ** 2
    for index, word in enumerate(words):
        level = math.sqrt(weights[word] / math.sqrt(square)) * LEVELS
        entries[index] = _entry(hashes[word], int(level + 0.5))


def mean_context(contexts: Sequence[bytes], shares: Sequence[float]) -> bytes:
    """The weighted mean, cut to its heaviest words."""
    mean = _average(*stacked(contexts), np.array(shares))
    mean.sort()
    return mean.tobytes()


@unchecked_kernel
def _average(entries: Entries, ptr: Offsets, shares: Scores) -> Entries:
    """The unsorted entries of the mean of stacked contexts. `shares` (contexts,) add up to 1."""
    size = len(entries)
    hashes, weights = np.empty(size, np.int64), np.empty(size)
    for row in range(len(shares)):
        for i in range(ptr[row], ptr[row + 1]):
            hashes[i], weights[i] = word_of(entries[i]), (level_of(entries[i]) / LEVELS) ** 2 * shares[row]
    words, count = np.empty(size, np.int64), 0
    for i, word in enumerate(first_occurrences(hashes, weights)):
        if word == i:
            words[count] = word
            count += 1
        elif word >= 0:
            weights[word] += weights[i]
    # Many words weigh the same, and then the lower hash wins. A float64 holds both parts exactly.
    ranks = np.empty(size)
    for word in words[:count]:
        ranks[word] = (int(weights[word] * 2 ** (52 - _HASH_BITS)) << _HASH_BITS) - hashes[word]
    words = heaviest(words[:count], ranks, WORDS)
    mean = np.empty(len(words), np.uint32)
    for index, word in enumerate(words):
        mean[index] = _entry(hashes[word], round(math.sqrt(weights[word]) * LEVELS))
    return mean


def top_words(context: bytes, count: int) -> list[int]:
    """The hashes of the context's heaviest words."""
    entries = np.frombuffer(context, ENTRY)
    heaviest_first = (~entries & LEVELS).argsort(kind="stable")
    return list((entries[heaviest_first[:count]] >> _LEVEL_BITS).tolist())
