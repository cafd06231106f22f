"""Finding a context's distinct words and its heaviest ones, inside kernels.

A context has a few hundred words, too few to repay NumPy's sorts and calls: with `np.unique` and
`np.argpartition` in their place, making contexts takes 2.2 times as long, and averaging them 2.5 times.
"""

import numpy as np

from onomast.arrays import Indexes, Keys, Scores
from onomast.kernels import unchecked_kernel


@unchecked_kernel
def first_occurrences(hashes: Keys, weights: Scores) -> Indexes:
    """For each token, the first token with the same hash, or -1 if it weighs nothing.

    The hashes are int64. They are looked up by their last bits in a half-empty table, with linear probing.
    """
    mask = 1
    while mask < 2 * len(hashes):
        mask = 2 * mask + 1
    first, table = np.full(len(hashes), -1, np.int64), np.full(mask + 1, -1, np.int64)
    for token in range(len(hashes)):
        if weights[token] > 0:
            slot = hashes[token] & mask
            while table[slot] >= 0 and hashes[table[slot]] != hashes[token]:
                slot = (slot + 1) & mask
            if table[slot] < 0:
                table[slot] = token
            first[token] = table[slot]
    return first


@unchecked_kernel
def heaviest(words: Indexes, weights: Scores, count: int) -> Indexes:
    """The `count` words with the largest weights[word], in no order, by Hoare's quickselect.

    It reorders `words`, and returns a view of their front.
    """
    low, high = 0, len(words) - 1
    while low < count <= high:
        pivot, left, right = weights[words[count]], low, high
        while left <= right:
            while weights[np.uint64(words[np.uint64(left)])] > pivot:
                left += 1
            while weights[np.uint64(words[np.uint64(right)])] < pivot:
                right -= 1
            if left <= right:
                words[left], words[right] = words[right], words[left]
                left, right = left + 1, right - 1
        if right < count:
            low = left
        if left > count:
            high = right
    return words[:count]
