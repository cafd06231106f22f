"""Comparing bags of terms from documents with entities' terms."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, get_args

import numpy as np

from onomast.arrays import Array, Counts, Csr, Indexes, Rows, Scores, borrowed_zeros, offsets, ranges
from onomast.kb.base import TermTable
from onomast.kb.layout import COUNT_BITS, MAX_COUNT, MAX_TERMS, WINDOW
from onomast.kernels import kernel, unchecked_kernel
from onomast.linking.features.table import Column, Table

SMOOTHING = 0.2
"""λ of Han and Sun: the weight of the entity's own model against the background."""


@dataclass(frozen=True)
class Bags:
    terms: Rows
    """With repeats. Negative terms are skipped."""
    of_mention: Indexes
    without: Rows
    """For each mention, terms to leave out."""


class Overlap(NamedTuple):
    cosine: Column
    """Of TF-IDF vectors."""
    dice: Column
    shared: Column
    """Distinct terms."""
    gain: Column
    """log P(bag | entity) - log P(bag | background). Empty unless it is asked for."""
    size: Column
    """The entity's count of terms."""


class _MentionTerms(NamedTuple):
    """`Bags`, for the kernel."""

    bags: Csr
    bag_of: Indexes
    without: Csr


class _EntityTerms(NamedTuple):
    packed: Csr
    """A row for each distinct entity, of terms with their counts."""
    totals: Counts
    """Each entity's count of terms before pruning."""
    norms: Scores
    """The squared length of each entity's vector."""
    of_mention: Csr
    """Each mention's candidates, as rows of `packed`."""


def nothing(count: int) -> Rows:
    return Rows(np.zeros(count + 1, np.int64), np.empty(0, np.int32))


def windows(t: Table) -> Bags:
    """The 50 words around each mention."""
    document, first, last, count = t.mentions.document, t.mentions.first, t.mentions.last, len(t.mentions)
    start = np.maximum(first - WINDOW, t.text.bounds[document])
    end = np.minimum(last + WINDOW, t.text.bounds[document + 1])
    lengths = np.stack([first - start, end - last], axis=1)
    tokens = ranges(np.stack([start, last], axis=1).ravel(), lengths.ravel())
    return Bags(Rows(offsets(lengths.sum(axis=1)), t.text.terms[tokens]), np.arange(count), nothing(count))


def passages(t: Table) -> Bags:
    """A name's own words would match every one of its candidates, so they are left out."""
    return Bags(Rows(t.text.passages, t.text.terms), t.mentions.passage, t.mentions.shapes.terms)


def own_words(t: Table) -> Bags:
    return Bags(t.mentions.shapes.terms, np.arange(len(t.mentions)), nothing(len(t.mentions)))


@unchecked_kernel
def _squared_norms(packed: Csr, idf: Scores, norms: Scores) -> None:
    """Fill `norms`, by row of `packed`. A term past the end of `idf` counts as its last."""
    last = np.uint32(len(idf) - 1)
    for entity in range(len(norms)):
        norm = 0.0
        for entry in packed.data[packed.ptr[entity] : packed.ptr[entity + 1]]:
            norm += (entry & MAX_COUNT) * idf[min(np.uint32(entry >> COUNT_BITS), last)] ** 2
        norms[entity] = norm


@unchecked_kernel
def _in_bag(entries: Array, counts: Counts, found: Array) -> int:
    """Copy to `found` the packed entries whose terms have a count above 0, and return their number.

    `counts` has room for MAX_TERMS, and `found` for all the entries. The loop has no branch to mispredict.
    """
    size = np.uint32(0)
    for entry in entries:
        found[size] = entry
        size += np.uint32(counts[np.uint32(entry >> COUNT_BITS)] > 0)
    return int(size)


@kernel
def _gain(entries: Array, total: int, shared: Array, counts: Counts, length: int, idf: Scores) -> float:
    """`Overlap.gain` for one entity's `entries`, of which some are `shared` with a bag of that `length`."""
    pruned = total
    for entry in entries:
        pruned -= entry & MAX_COUNT
    # What pruning took from the entity's model is spread as the background is.
    unlisted = np.log(1 - SMOOTHING + SMOOTHING * pruned / max(total, 1))
    gain: float = length * unlisted
    for entry in shared:
        term, there = entry >> COUNT_BITS, entry & MAX_COUNT
        odds = 1 - SMOOTHING + SMOOTHING * there / total * np.exp(np.float64(idf[term]))
        gain += counts[term] * (np.log(odds) - unlisted)
    return gain


@kernel
def _compare(
    mentions: _MentionTerms, entities: _EntityTerms, idf: Scores, counts: Counts, out: Overlap
) -> None:
    """Fill `out`, but for its `size`, by comparing each mention's bag with each of its candidates.

    `counts` is borrowed zeros. It holds the loaded bag's count of each term, which is negative while the term
    is left out. Its last entry takes stop words.
    """
    (bag_ptr, bag_terms), bag_of, (skip_ptr, skip_terms) = mentions
    (entity_ptr, packed), totals, norms, (ptr, slot) = entities
    loaded, bag = -1, bag_terms[:0]
    length, distinct, bag_norm = 0, 0, 0.0
    found = np.empty(len(packed), np.uint32)
    for mention in range(len(bag_of)):
        if bag_of[mention] != loaded:
            for term in bag:
                counts[max(term, -1)] = 0
            loaded, length, distinct, bag_norm = bag_of[mention], 0, 0, 0.0
            bag = bag_terms[bag_ptr[loaded] : bag_ptr[loaded + 1]]
            for term in bag:
                if term >= 0:
                    counts[term] += 1
                    length += 1
                    distinct += counts[term] == 1
                    bag_norm += idf[term] * idf[term]
        skipped = skip_terms[skip_ptr[mention] : skip_ptr[mention + 1]]
        for term in skipped:
            counts[term] = -abs(counts[term])
        for row in range(ptr[mention], ptr[mention + 1]):
            entity = slot[row]
            entries = packed[entity_ptr[entity] : entity_ptr[entity + 1]]
            shared, dot = _in_bag(entries, counts, found), 0.0
            for entry in found[:shared]:
                weight = np.float64(idf[entry >> COUNT_BITS])
                dot += np.sqrt(counts[entry >> COUNT_BITS] * (entry & MAX_COUNT)) * weight * weight
            if shared:
                out.cosine[row] = dot / np.sqrt(bag_norm * norms[entity])
                out.dice[row] = 2 * shared / (distinct + len(entries))
                out.shared[row] = shared
            if len(out.gain):
                out.gain[row] = _gain(entries, totals[entity], found[:shared], counts, length, idf)
        for term in skipped:
            counts[term] = abs(counts[term])
    for term in bag:
        counts[max(term, -1)] = 0


def _entity_terms(table: TermTable, t: Table) -> _EntityTerms:
    (packed, totals), norms = t.kb.terms(table, t.entities), np.zeros(len(t.entities))
    if len(t.kb.idf):
        _squared_norms(packed.csr, t.kb.idf, norms)
    return _EntityTerms(packed.csr, totals, norms, Csr(t.rows.ptr, t.slot))


_TABLES = {table: partial(_entity_terms, table) for table in get_args(TermTable)}


def compare(t: Table, bags: Bags, table: TermTable, *, with_gain: bool = False) -> Overlap:
    """A term weighs the square root of its count times its IDF."""
    entities = t.once(_TABLES[table])
    cosine, dice, shared, gain = np.zeros((4, len(t)))
    overlap = Overlap(cosine, dice, shared, gain if with_gain else gain[:0], size=entities.totals[t.slot])
    of_mentions = _MentionTerms(bags.terms.csr, bags.of_mention, bags.without.csr)
    with borrowed_zeros(MAX_TERMS + 1, np.int16) as zeros:
        _compare(of_mentions, entities, t.kb.idf, zeros, overlap)
    return overlap
