"""Topics: a short vector for each term and each entity. Only 0.2.0 learnt them, and its rankers read them."""

from typing import cast

import numpy as np
from msgspec import Struct

from onomast.arrays import Array, Csr, EntityIds, Matrix, Rows, Scores, frozen
from onomast.kb.base import KnowledgeBase
from onomast.kb.layout import COUNT_BITS, MAX_COUNT
from onomast.kernels import unchecked_kernel

TOPICS = 64
"""The length of a vector."""
UNIT = 127
"""What stands for 1 in a stored vector."""


@unchecked_kernel
def _add_vectors(bags: Csr, weights: Scores, vectors: Array, out: Matrix) -> None:
    """Add to each row of `out` the `vectors` that its bag names, each times its weight.

    An entry that is no row of `vectors` is skipped. With no `weights`, each is 1.
    """
    for bag in range(len(out)):
        total = out[bag]
        for entry in range(bags.ptr[bag], bags.ptr[bag + 1]):
            if 0 <= bags.data[entry] < len(vectors):
                vector, weight = vectors[bags.data[entry]], weights[entry] if len(weights) else np.float32(1)
                for topic in range(TOPICS):
                    total[topic] += weight * np.float32(vector[topic])


def summed(bags: Rows, vectors: Array, weights: Scores | None = None) -> Matrix:
    """For each bag, the sum of its rows of `vectors`. `weights` has an entry for each of `bags.data`."""
    weights = np.empty(0, np.float32) if weights is None else weights
    out = np.zeros((len(bags), TOPICS), np.float32)
    _add_vectors(Csr(bags.ptr, bags.data.astype(np.int32, copy=False)), weights, frozen(vectors), out)
    return out


def _of_unit_length(vectors: Matrix) -> Matrix:
    return cast(Matrix, vectors / (np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + 1e-6))


def _from_own_terms(kb: KnowledgeBase, entities: EntityIds, of_terms: Array) -> Matrix:
    """Each entity's vector, of unit length, from its lead, its labels and its links' contexts."""
    vectors = np.zeros((len(entities), TOPICS), np.float32)
    for packed, _ in (kb.terms("contexts", entities), kb.terms("labels", entities)):
        counts = (packed.data & MAX_COUNT).astype(np.float32)
        vectors += summed(Rows(packed.ptr, packed.data >> COUNT_BITS), of_terms, np.sqrt(counts))
    return _of_unit_length(vectors)


class Topics(Struct, frozen=True):
    """The vectors are int8, and stay in the mapped file, which all of a host's workers share."""

    format: int
    terms: memoryview
    """A longer vector counts for more in a text."""
    entities: memoryview

    def is_sound(self, pages: int) -> bool:
        return len(self.terms) % TOPICS == 0 and len(self.entities) == pages * TOPICS

    def of_terms(self, bags: Rows) -> Matrix:
        return summed(bags, _vectors(self.terms))

    def of_entities(self, kb: KnowledgeBase, entities: EntityIds) -> Matrix:
        """Of unit length, or 0 for NIL and for an entity without words."""
        stored = _vectors(self.entities).take(entities, axis=0, mode="clip")
        vectors: Matrix = stored * ((entities >= 0) / np.float32(UNIT))[:, None]
        if len(own := np.flatnonzero(kb.is_own(entities))):
            vectors[own] = _from_own_terms(kb, entities[own], _vectors(self.terms))
        return vectors


def _vectors(stored: memoryview) -> Array:
    return np.frombuffer(stored, np.int8).reshape(-1, TOPICS)
