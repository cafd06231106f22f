"""Latent semantic analysis of the words that stand around entities, by a truncated SVD."""

import numpy as np

from onomast.arrays import Array, Rows
from onomast.kb.base import KnowledgeBase
from onomast.kb.layout import COUNT_BITS, MAX_COUNT
from onomast.linking.topics import TOPICS, UNIT, Topics, from_own_terms, of_unit_length
from onomast.versions import MODEL_FORMAT

LEAST_ENTITIES = 10 * TOPICS
"""With fewer that have words, no topics are learnt."""
_LEAST_TERMS, _LEAST_USES = 25, 4
_SAMPLE, _MOST_TERMS = 100_000, 120_000
_ENTITIES_AT_ONCE = 50_000


def _sample(kb: KnowledgeBase) -> Rows:
    """The packed terms of some entities. One with more words is likelier to be among them."""
    sizes = kb.term_counts("contexts", np.arange(kb.pages))
    draws = np.random.default_rng(0).random(kb.pages) / np.maximum(sizes, 1)
    rich = np.flatnonzero(sizes >= _LEAST_TERMS)
    return kb.terms("contexts", np.sort(rich[np.argsort(draws[rich])[:_SAMPLE]]))[0]


def fit_terms(kb: KnowledgeBase) -> Array | None:
    """An int8 vector for each of the dump's terms. A rare one's is 0."""
    from scipy.sparse import csr_array
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    packed = _sample(kb)
    terms = (packed.data >> COUNT_BITS).astype(np.int32)
    uses = np.bincount(terms, minlength=len(kb.idf))
    kept = np.argsort(-uses, kind="stable")[:_MOST_TERMS]
    kept = kept[uses[kept] >= _LEAST_USES]
    if min(len(packed), len(kept)) < LEAST_ENTITIES:
        return None
    idf = np.log((len(packed) + 1) / (uses + 1)).astype(np.float32)
    weights = np.sqrt(packed.data & MAX_COUNT, dtype=np.float32) * idf[terms]
    matrix = normalize(csr_array((weights, terms, packed.ptr), (len(packed), len(uses)))[:, kept])
    # Else the commonest terms would take all the directions.
    matrix.data /= (np.bincount(matrix.indices, matrix.data**2) ** 0.25)[matrix.indices]
    _, strengths, directions = randomized_svd(matrix, TOPICS + 1, n_iter=2, random_state=0)
    # The first direction says only how common a term is.
    found = directions[1:].T * np.sqrt(strengths[1:])
    found = of_unit_length(found) * (np.linalg.norm(found, axis=1) ** 0.25 * idf[kept])[:, None]
    vectors = np.zeros((len(uses), TOPICS), np.int8)
    vectors[kept] = np.round(found * (UNIT / np.abs(found).max()))
    return vectors


def topics_of(kb: KnowledgeBase, of_terms: Array) -> Topics:
    of_entities = np.empty((kb.pages, TOPICS), np.int8)
    for start in range(0, kb.pages, _ENTITIES_AT_ONCE):
        some = np.arange(start, min(start + _ENTITIES_AT_ONCE, kb.pages))
        of_entities[some] = np.round(from_own_terms(kb, some, of_terms) * UNIT)
    return Topics(MODEL_FORMAT, of_terms.ravel().view(np.uint8).data, of_entities.ravel().view(np.uint8).data)
