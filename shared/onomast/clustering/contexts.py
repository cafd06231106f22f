"""Contexts: a bounded vector of word weights for a mention, or the mean of those of a cluster.

A context is a sorted array of entries, each a word's 24-bit hash above the square root of its weight in
8 bits. It refers to no table of a KB, and so outlives the KB that weighed it.
"""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

import numpy as np

from onomast.arrays import Array, offsets
from onomast.kernels import kernel
from onomast.text.tokens import tokenize

Rarity = Callable[[Array], Array]
"""From words' keys to minus the logarithm of their frequency in the KB's text; 0 for a stopword."""

WORDS = 112
ENTRY = np.dtype("<u4")
LEVELS = 255

_COMMON, _RARE = 4.0, 10.0
"""Commoner words weigh nothing, and rarer ones no more than these."""
_REACH, _NEAR = 60, 10.0
"""In words. Nearness is 1 / (1 + distance / _NEAR)², and a word's weight is rarity * √(summed nearness)."""
_ANYWHERE = 0.01
"""The nearness that every word of the document has."""


def stacked(contexts: Sequence[bytes]) -> tuple[Array, Array]:
    """All their entries, and where each context begins."""
    lengths = [len(context) // ENTRY.itemsize for context in contexts]
    return np.frombuffer(b"".join(contexts), ENTRY), np.array([0, *accumulate(lengths)])


def mention_contexts(
    texts: Sequence[str], spans: Sequence[Sequence[tuple[int, int]]], rarity: Rarity
) -> list[bytes]:
    """A unit vector for each span of each text, or an empty one."""
    tokens = tokenize("\0".join(texts))
    origins = offsets([len(text) + 1 for text in texts])
    counts = [len(each) for each in spans]
    bounds = np.array([span for each in spans for span in each], np.int64).reshape(-1, 2)
    bounds += np.repeat(origins[:-1], counts)[:, None]
    starts, ends = (
        np.searchsorted(tokens.end, bounds[:, 0], "right"),
        np.searchsorted(tokens.start, bounds[:, 1]),
    )
    hashes = (tokens.key >> np.uint64(40)).astype(np.int64)
    weights = np.clip(rarity(tokens.key).astype(np.float64), _COMMON, _RARE) - _COMMON
    entries, lengths = np.full((len(bounds), WORDS), 0xFFFFFFFF, ENTRY), np.empty(len(bounds), np.int64)
    token_ranges = pairwise(np.searchsorted(tokens.start, origins).tolist())
    for (low, high), (first, last) in zip(token_ranges, pairwise(offsets(counts).tolist()), strict=True):
        own = slice(first, last)
        _weigh(
            hashes[low:high],
            weights[low:high],
            starts[own] - low,
            ends[own] - low,
            entries[own],
            lengths[own],
        )
    entries.sort()
    return [row[:length].tobytes() for row, length in zip(entries, lengths.tolist(), strict=True)]


@kernel
def _number_words(hashes: Array, weights: Array, words: Array) -> None:
    """A word's number is that of its first token, or -1 if it weighs nothing."""
    slots = np.zeros(2 * len(hashes) + 1, np.int64)
    for token in range(len(hashes)):
        words[token] = -1
        if weights[token] > 0:
            slot = hashes[token] % len(slots)
            while slots[slot] and hashes[slots[slot] - 1] != hashes[token]:
                slot = (slot + 1) % len(slots)
            if not slots[slot]:
                slots[slot] = token + 1
            words[token] = slots[slot] - 1


@kernel
def _keep_heaviest(chosen: Array, values: Array) -> int:
    """Move the words with the WORDS largest values to the front, by Hoare's selection."""
    low, high = 0, len(chosen) - 1
    while low < WORDS <= high:
        pivot, i, j = values[chosen[WORDS]], low, high
        while i <= j:
            while values[chosen[i]] > pivot:
                i += 1
            while values[chosen[j]] < pivot:
                j -= 1
            if i <= j:
                chosen[i], chosen[j] = chosen[j], chosen[i]
                i, j = i + 1, j - 1
        low, high = i if j < WORDS else low, j if i > WORDS else high
    return min(len(chosen), WORDS)


@kernel
def _topical_words(words: Array, weights: Array, anywhere: Array, values: Array, chosen: Array) -> int:
    """The only words that can enter a context without being near its mention."""
    count = 0
    for token in range(len(words) - 1, -1, -1):
        if words[token] >= 0:
            anywhere[words[token]] += _ANYWHERE
        if words[token] == token:
            values[token], chosen[count] = weights[token] * math.sqrt(anywhere[token]), token
            count += 1
    return _keep_heaviest(chosen[:count], values)


@kernel
def _weigh(hashes: Array, weights: Array, starts: Array, ends: Array, entries: Array, lengths: Array) -> None:
    size = len(hashes)
    words, topical, chosen = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.int64)
    anywhere, nearness, values = (
        np.zeros(size, np.float64),
        np.zeros(size, np.float64),
        np.zeros(size, np.float64),
    )
    _number_words(hashes, weights, words)
    topics = _topical_words(words, weights, anywhere, values, topical)
    for span in range(len(starts)):
        start, end, count = starts[span], ends[span], topics
        for index in range(topics):
            chosen[index], nearness[topical[index]] = topical[index], anywhere[topical[index]]
        for token in range(max(start - _REACH, 0), min(end + _REACH, size)):
            word = words[token]
            if word >= 0 and not start <= token < end:
                if nearness[word] == 0:
                    nearness[word], chosen[count] = anywhere[word], word
                    count += 1
                nearness[word] += 1 / (1 + max(start - token, token - end + 1) / _NEAR) ** 2
        for token in range(start, end):
            if words[token] >= 0:
                nearness[words[token]] = 0  # namesakes share the name itself
        kept = 0
        for word in chosen[:count]:
            if nearness[word]:
                values[word], nearness[word], chosen[kept] = (
                    weights[word] * math.sqrt(nearness[word]),
                    0,
                    word,
                )
                kept += 1
        lengths[span], square = _keep_heaviest(chosen[:kept], values), 0.0
        for word in chosen[: lengths[span]]:
            square += values[word] ** 2
        for index in range(lengths[span]):
            level = math.sqrt(values[chosen[index]] / math.sqrt(square)) * LEVELS
            entries[span, index] = hashes[chosen[index]] << 8 | int(level + 0.5)


def mean_context(contexts: Sequence[bytes], shares: Sequence[float]) -> bytes:
    """The weighted mean, cut to its heaviest words."""
    mean = np.empty(WORDS, ENTRY)
    mean = mean[: _average(*stacked(contexts), np.array(shares), mean)]
    mean.sort()
    return mean.tobytes()


@kernel
def _average(entries: Array, ptr: Array, shares: Array, mean: Array) -> int:
    size, count = len(entries), 0
    hashes, words, chosen = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size, np.int64)
    sums, ranks = np.empty(size, np.float64), np.empty(size, np.float64)
    for row in range(len(shares)):
        for i in range(ptr[row], ptr[row + 1]):
            hashes[i], sums[i] = entries[i] >> 8, ((entries[i] & 0xFF) / LEVELS) ** 2 * shares[row]
    _number_words(hashes, sums, words)
    for i in range(size):
        if words[i] == i:
            chosen[count] = i
            count += 1
        elif words[i] >= 0:
            sums[words[i]] += sums[i]
    for word in chosen[:count]:
        # Many words weigh the same, and then the lower hash wins.
        ranks[word] = (int(sums[word] * 2**28) << 24) - hashes[word]
    count = _keep_heaviest(chosen[:count], ranks)
    for index, word in enumerate(chosen[:count]):
        mean[index] = hashes[word] << 8 | round(math.sqrt(sums[word]) * LEVELS)
    return count


def telling_words(context: bytes, count: int) -> list[int]:
    """The hashes of the context's heaviest words."""
    entries = np.frombuffer(context, ENTRY)
    return list((entries[(~entries & 0xFF).argsort(kind="stable")[:count]] >> 8).tolist())
