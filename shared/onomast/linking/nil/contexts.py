"""Contexts: a bounded vector of word weights for a mention, or the mean of those of a cluster.

A context is a sorted array of entries, each a word's 24-bit hash above the square root of its weight in
8 bits. It refers to no table of a KB, and so outlives the KB that weighed it.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np

from onomast.arrays import Array, Rows, frozen, kernel, offsets
from onomast.text.folding import MULTIPLIER
from onomast.text.tokens import tokenize

Rarity = Callable[[Array], Array]
"""From words' keys to minus the logarithm of their frequency in the KB's text; 0 for a stopword."""

WORDS = 112
ENTRY = np.dtype("<u4")

_COMMON, _RARE = 4.0, 10.0
"""Commoner words weigh nothing, and rarer ones no more than these."""
_REACH, _NEAR = 60, 10.0
"""In words. Nearness is 1 / (1 + distance / _NEAR)², and a word's weight is rarity * √(summed nearness)."""
_ANYWHERE = 0.01
"""The nearness that every word of the document has."""
_LEVELS = 255


def mention_contexts(texts: Sequence[str], spans: Sequence[Sequence[tuple[int, int]]], rarity: Rarity) -> Rows:
    """A row for each span of each text: a unit vector, or empty."""
    tokens = tokenize("\0".join(texts))
    origins = offsets([len(text) + 1 for text in texts])
    counts = [len(each) for each in spans]
    bounds = np.array([span for each in spans for span in each], np.int64).reshape(-1, 2)
    bounds += np.repeat(origins[:-1], counts)[:, None]
    weights = np.clip(rarity(tokens.key).astype(np.float64), _COMMON, _RARE) - _COMMON
    ptr, entries = np.zeros(len(bounds) + 1, np.int64), np.empty(len(bounds) * WORDS, ENTRY)
    _weigh(
        (tokens.key >> np.uint64(40)).astype(np.int64), weights, np.searchsorted(tokens.start, origins), offsets(counts),
        np.searchsorted(tokens.end, bounds[:, 0], "right"), np.searchsorted(tokens.start, bounds[:, 1]), ptr, entries,
    )  # fmt: skip
    return Rows(ptr, entries)


@kernel
def _number_words(hashes: Array, weights: Array) -> tuple[Array, Array]:
    """Each token's word, or -1 if it weighs nothing, and each word's first token."""
    slots = np.full(2 * len(hashes) + 1, -1)
    words, firsts, count = np.full(len(hashes), -1), np.empty(len(hashes), np.int64), 0
    for token in range(len(hashes)):
        if weights[token] > 0:
            slot = hashes[token] % len(slots)
            while slots[slot] >= 0 and hashes[firsts[slots[slot]]] != hashes[token]:
                slot = (slot + 1) % len(slots)
            if slots[slot] < 0:
                slots[slot], firsts[count] = count, token
                count += 1
            words[token] = slots[slot]
    return words, firsts[:count]


@kernel
def _heaviest(weights: Array) -> Array:
    """The indexes of the WORDS largest weights above 0, in order. Of equals, the first are taken."""
    if len(weights) <= WORDS:
        return np.flatnonzero(weights > 0)
    least = np.partition(weights, len(weights) - WORDS)[len(weights) - WORDS]
    ties, taken = WORDS - np.sum(weights > least), weights > least
    for index in range(len(weights)):
        if ties and weights[index] == least > 0:
            taken[index], ties = True, ties - 1
    return np.flatnonzero(taken)


@kernel
def _packed(hashes: Array, weights: Array) -> Array:
    return np.sort(hashes << 8 | np.rint(np.sqrt(weights) * _LEVELS).astype(np.int64)).astype(np.uint32)


@kernel
def _weigh(
    hashes: Array, weights: Array, token_ptr: Array, span_ptr: Array, starts: Array, ends: Array,
    ptr: Array, entries: Array,
) -> None:  # fmt: skip
    for text in range(len(token_ptr) - 1):
        low, high = token_ptr[text], token_ptr[text + 1]
        words, firsts = _number_words(hashes[low:high], weights[low:high])
        word_hash, word_weight = hashes[low:high][firsts], weights[low:high][firsts]
        anywhere = np.bincount(words[words >= 0]) * _ANYWHERE
        # Only these can make a context without being near its mention.
        topical = _heaviest(word_weight * np.sqrt(anywhere))
        nearness, chosen = np.zeros(len(firsts)), np.empty(WORDS + 2 * _REACH, np.int64)
        for span in range(span_ptr[text], span_ptr[text + 1]):
            start, end, count = starts[span] - low, ends[span] - low, len(topical)
            chosen[:count] = topical
            nearness[topical] = anywhere[topical]
            for distance in range(1, _REACH + 1):
                for token in (start - distance, end - 1 + distance):
                    if 0 <= token < len(words) and (word := words[token]) >= 0:
                        if nearness[word] == 0:
                            nearness[word], chosen[count] = anywhere[word], word
                            count += 1
                        nearness[word] += 1 / (1 + distance / _NEAR) ** 2
            # Namesakes share the name itself.
            for word in words[start:end]:
                if word >= 0:
                    nearness[word] = 0
            near = chosen[:count]
            values = word_weight[near] * np.sqrt(nearness[near])
            nearness[near] = 0
            kept = _heaviest(values)
            row = _packed(word_hash[near[kept]], values[kept] / np.sqrt(np.sum(values[kept] ** 2)))
            ptr[span + 1] = ptr[span] + len(row)
            entries[ptr[span] : ptr[span + 1]] = row


def _stacked(contexts: Sequence[bytes]) -> tuple[Array, Array]:
    lengths = [len(context) // ENTRY.itemsize for context in contexts]
    return frozen(np.frombuffer(b"".join(contexts), ENTRY)), np.array([0, *accumulate(lengths)])


def mean_context(contexts: Sequence[bytes], weights: Sequence[int]) -> bytes:
    """The weighted mean, cut to its heaviest words."""
    return _mean(*_stacked(contexts), np.array(weights, np.float64)).astype(ENTRY).tobytes()


@kernel
def _mean(entries: Array, ptr: Array, weights: Array) -> Array:
    hashes = entries.astype(np.int64) >> 8
    values = ((entries & 0xFF) / _LEVELS) ** 2 * np.repeat(weights / weights.sum(), ptr[1:] - ptr[:-1])
    words, firsts = _number_words(hashes, values)
    sums = np.bincount(words[words >= 0], values[words >= 0])
    kept = _heaviest(sums)
    return _packed(hashes[firsts[kept]], sums[kept])


def telling_words(context: bytes, count: int) -> list[int]:
    """The hashes of the context's heaviest words."""
    entries = np.frombuffer(context, ENTRY)
    return list((entries[np.argsort(~entries & 0xFF, kind="stable")[:count]] >> 8).tolist())


def sampled_words(contexts: Sequence[bytes], seed: int) -> Array:
    """A word of each context, drawn by weight so that similar contexts often draw the same (MinHash)."""
    return _sample(*_stacked(contexts), seed)


@kernel
def _sample(entries: Array, ptr: Array, seed: int) -> Array:
    drawn = np.zeros(len(ptr) - 1, np.int64)
    for row in range(len(drawn)):
        least = np.inf
        for entry in entries[ptr[row] : ptr[row + 1]]:
            mixed = np.uint64(entry >> 8 | seed << 24) * MULTIPLIER
            mixed = (mixed ^ mixed >> np.uint64(29)) * MULTIPLIER
            wait = -np.log((mixed + 1.0) / 2.0**64) / float(entry & 0xFF) ** 4
            if wait < least:
                least, drawn[row] = wait, entry >> 8
    return drawn


@kernel
def _dot(entries: Array, ptr: Array, row: int, other: int) -> float:
    i, j, total = ptr[row], ptr[other], 0.0
    while i < ptr[row + 1] and j < ptr[other + 1]:
        left, right = entries[i] >> 8, entries[j] >> 8
        if left == right:
            total += float((entries[i] & 0xFF) * (entries[j] & 0xFF)) ** 2
        i, j = i + (left <= right), j + (right <= left)
    return total / _LEVELS**4


@kernel
def _likeness(product: float, square: float, other_square: float) -> float:
    """The geometric mean of two clusters' average link and their centroids' cosine.

    The first alone would cut an entity with many mentions into topics, and the second let it swallow others.
    """
    return float(product / (square * other_square) ** 0.25) if product > 0 else 0.0


def likenesses(context: bytes, others: Sequence[bytes]) -> list[float]:
    return list(_likenesses(*_stacked([context, *others])).tolist())


@kernel
def _likenesses(entries: Array, ptr: Array) -> Array:
    square, values = _dot(entries, ptr, 0, 0), np.empty(len(ptr) - 2)
    for row in range(1, len(ptr) - 1):
        values[row - 1] = _likeness(_dot(entries, ptr, 0, row), square, _dot(entries, ptr, row, row))
    return values


def agglomerate(
    contexts: Sequence[bytes], weights: Sequence[int], demands: Sequence[float], apart: Sequence[bool]
) -> list[int]:
    """A label for each context, after merging the best pair while its likeness meets its demands' geometric
    mean. No two of those marked `apart` come together. The time is cubic, so keep the contexts few."""
    columns = np.array(weights, np.float64), np.array(demands, np.float64), np.array(apart, bool)
    return list(_agglomerate(*_stacked(contexts), *columns).tolist())


@kernel
def _agglomerate(entries: Array, ptr: Array, weights: Array, demands: Array, apart: Array) -> Array:
    count = len(weights)
    labels, products, margins = np.arange(count), np.empty((count, count)), np.full((count, count), -1.0)

    def margin(i: int, j: int) -> float:
        if i == j or labels[j] != j or (apart[i] and apart[j]):
            return -1.0
        return float(_likeness(products[i, j], products[i, i], products[j, j]) - np.sqrt(demands[i] * demands[j]))

    for i in range(count):
        for j in range(i + 1):
            products[i, j] = products[j, i] = _dot(entries, ptr, i, j)
        for j in range(i):
            margins[j, i] = margin(i, j)
    while True:
        kept, gone = divmod(np.argmax(margins), count)
        if margins[kept, gone] < 0:
            return labels
        share = weights[gone] / (weights[kept] + weights[gone])
        for j in range(count):
            products[kept, j] += share * (products[gone, j] - products[kept, j])
        for j in range(count):
            products[j, kept] += share * (products[j, gone] - products[j, kept])
            if labels[j] == gone:
                labels[j] = kept
        weights[kept] += weights[gone]
        demands[kept] += share * (demands[gone] - demands[kept])
        apart[kept] |= apart[gone]
        for j in range(count):
            margins[gone, j] = margins[j, gone] = -1.0
            margins[min(kept, j), max(kept, j)] = margin(kept, j)
