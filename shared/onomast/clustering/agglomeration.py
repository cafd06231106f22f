"""Average-link clustering of the mentions of one name."""

import math
from collections.abc import Sequence, Set

import numpy as np

from onomast.arrays import Array, Flags, Indexes, Offsets, Scores
from onomast.clustering.contexts import Entries, stacked
from onomast.clustering.profiles import EITHER_SEX, Profile
from onomast.clustering.similarity import dot, similarity
from onomast.clustering.thresholds import Thresholds
from onomast.clustering.traits import TYPE_GROUPS, WHOLE
from onomast.kernels import kernel

Square = Array
"""float64 (clusters, clusters), symmetric."""
TypeShares = Array
"""uint8 (clusters, type groups): probabilities in 255ths. A row of zeros is an unknown type."""

_TITLED, _CLEAR, _KNOWN = 8, 16, 32
"""A cluster's flags, beside its sex. It has a title; its context says who is meant; a collection has it."""
_NO_TYPES = bytes(len(TYPE_GROUPS))
_KNOWN_APART = -0.01
"""The best margin between two clusters of a collection, so that only new mentions can join them."""


def agglomerate(profiles: Sequence[Profile], known: Sequence[bool], thresholds: Thresholds) -> list[int]:
    """A label for each profile of one name. The time is cubic in their number."""
    commonness = thresholds.commonness(profiles)
    flags = [
        each.traits & EITHER_SEX
        | _TITLED * bool(each.title)
        | _CLEAR * thresholds.is_clear(each)
        | _KNOWN * old
        for each, old in zip(profiles, known, strict=True)
    ]
    doubts = [commonness * thresholds.reliance(each) for each in profiles]
    if not any(doubts) and not _may_conflict(flags, {each.types for each in profiles if each.types}):
        return [0] * len(profiles)
    types = np.frombuffer(b"".join([each.types or _NO_TYPES for each in profiles]), np.uint8)
    labels = _agglomerate(
        *stacked([each.context for each in profiles] + [each.neighbours for each in profiles]),
        np.array([each.weight for each in profiles], np.float64),
        np.array(doubts, np.float64),
        np.array(flags),
        types.reshape(len(profiles), -1),
        thresholds.of_same_name(profiles),
        thresholds,
    )
    return list(labels.tolist())


def _may_conflict(flags: Sequence[int], types: Set[bytes]) -> bool:
    """Whether anything but the need for similar contexts can keep two of the profiles apart."""
    once = twice = 0
    for each in flags:
        once, twice = once | each, twice | once & each
    return len(types) > 1 or once & EITHER_SEX == EITHER_SEX or twice & (_TITLED | _CLEAR | _KNOWN) > 0


def type_clash(profile: Profile, other: Profile) -> float:
    """The probability that two profiles' types differ, or 0 if either is unknown."""
    if not (profile.types and other.types) or profile.types == other.types:
        return 0.0
    return _type_clash(np.frombuffer(profile.types, np.uint8), np.frombuffer(other.types, np.uint8))


@kernel
def _type_clash(shares: TypeShares, others: TypeShares) -> float:
    """One minus the Bhattacharyya coefficient of two rows of types, or 0 if either is unknown."""
    overlap, total, other_total = 0.0, 0, 0
    for group in range(len(shares)):
        overlap += math.sqrt(float(shares[group]) * float(others[group]))
        total, other_total = total + int(shares[group]), other_total + int(others[group])
    return 1 - overlap / WHOLE if total and other_total else 0.0


@kernel
def _agglomerate(
    entries: Entries, ptr: Offsets, weights: Scores, doubts: Scores, flags: Flags, types: TypeShares,
    threshold: float, tuned: Thresholds,
) -> Indexes:  # fmt: skip
    """Label each profile with the first of its cluster.

    The profiles' contexts are stacked, and then their neighbours. `weights`, `doubts` and `flags` are
    (profiles,). A doubt runs from 0, where the name settles the matter, to 1, where the context must.
    Overwrites `weights` and `flags`.
    """
    count = len(weights)
    products, clashes = np.zeros((count, count)), np.zeros((count, count))
    for i in range(count):
        for j in range(i + 1):
            products[i, j] = products[j, i] = dot(entries, ptr, i, j)
            clashes[i, j] = clashes[j, i] = _type_clash(types[i], types[j])
    scores = np.zeros((count, count))
    for i in range(count):
        for j in range(i):
            topical = similarity(products[i, j], products[i, i], products[j, j])
            local = dot(entries, ptr, count + i, count + j)
            scores[i, j] = scores[j, i] = math.sqrt(topical) + tuned.neighbours * math.sqrt(local)
    margins = _margins(scores, clashes, doubts, threshold, tuned)
    for i in range(count):
        for j in range(count):
            if flags[i] & flags[j] & _KNOWN:
                margins[i, j] = min(margins[i, j], _KNOWN_APART)
    return _merge(margins, products, clashes, weights, flags, tuned)


@kernel
def _margins(scores: Square, clashes: Square, doubts: Scores, threshold: float, tuned: Thresholds) -> Square:
    """By how much each pair's score is above its threshold. The diagonal of `scores` is 0.

    A pair is judged against the name's other mentions, as in modularity clustering (Newman): the threshold
    rises when the two resemble all the others, and falls when they resemble the same few of them.
    """
    count = len(scores)
    shifts, crowd = np.empty(count), 0.0
    for i in range(count):
        total = tuned.usual * tuned.usual_weight
        for j in range(count):
            total += scores[i, j]
        shift = total / (count - 1 + tuned.usual_weight) - tuned.usual
        shifts[i] = min(max(shift, -tuned.most_shift), tuned.most_shift)
        crowd += shifts[i] / count
    agreements = _agreements(scores, tuned.agreement_floor)
    margins = np.zeros((count, count))
    for i in range(count):
        for j in range(i):
            needed = threshold + tuned.relative * (shifts[i] + shifts[j]) - tuned.crowd * crowd
            needed = max(needed - tuned.agreement * agreements[i, j], tuned.least)
            needed += tuned.types * clashes[i, j]
            margins[i, j] = margins[j, i] = scores[i, j] - math.sqrt(doubts[i] * doubts[j]) * needed
    return margins


@kernel
def _agreements(scores: Square, floor: float) -> Square:
    """The cosine of each two rows of the double-centred scores, with `floor` added to each squared length."""
    count = len(scores)
    means, mean = np.zeros(count), 0.0
    for i in range(count):
        for j in range(count):
            means[i] += scores[i, j] / (count - 1)
        mean += means[i] / count
    centred, squares = np.zeros((count, count)), np.full(count, floor)
    for i in range(count):
        for j in range(count):
            if i != j:
                centred[i, j] = scores[i, j] - means[i] - means[j] + mean
                squares[i] += centred[i, j] ** 2
    agreements = np.zeros((count, count))
    for i in range(count):
        for j in range(i):
            product = 0.0
            for k in range(count):
                product += centred[i, k] * centred[j, k]
            agreements[i, j] = agreements[j, i] = product / math.sqrt(squares[i] * squares[j])
    return agreements


@kernel
def _merge(
    margins: Square, products: Square, clashes: Square, weights: Scores, flags: Flags, tuned: Thresholds
) -> Indexes:
    """Merge the pair with the best margin that does not conflict, until none is at 0 or above.

    Overwrites every array: a cluster's entries stand at its label, as means over its members.
    """
    count = len(weights)
    labels = np.arange(count)
    while True:
        best, gone, kept = -1.0, count, count
        for i in range(count):
            for j in range(i if labels[i] == i else 0):
                if margins[i, j] > best and not _conflict(
                    flags[i], flags[j], products[i, j], clashes[i, j], tuned
                ):
                    best, gone, kept = margins[i, j], i, j
        if best < 0:
            return labels
        share = weights[gone] / (weights[kept] + weights[gone])
        weights[kept] += weights[gone]
        flags[kept] |= flags[gone]
        for links in (margins, products, clashes):
            for j in range(count):
                links[kept, j] = links[j, kept] = links[kept, j] + share * (links[gone, j] - links[kept, j])
        for j in range(count):
            labels[j] = kept if labels[j] == gone else labels[j]
            margins[j, gone] = margins[gone, j] = -1.0


@kernel
def _conflict(flags: int, other_flags: int, product: float, clash: float, tuned: Thresholds) -> bool:
    """Whether two clusters are two entities, however rare their name."""
    both = flags & other_flags
    return (
        both & _TITLED > 0
        or (flags | other_flags) & EITHER_SEX == EITHER_SEX
        or clash > tuned.type_clash
        or (both & _CLEAR > 0 and product < tuned.disjoint)
    )
