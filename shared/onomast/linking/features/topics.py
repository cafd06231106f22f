"""How near a candidate is to its text in subject, though the two may share no word.

Terms and entities are points in one space, found by latent semantic analysis (Deerwester et al., 1990).
"""

import numpy as np

from onomast.arrays import Csr, Matrix, Rows, numbered
from onomast.kb.layout import COUNT_BITS
from onomast.kernels import kernel
from onomast.linking.features import overlap
from onomast.linking.features.graph import chain_keys
from onomast.linking.features.table import Column, Feature, Table
from onomast.linking.mentions.pooling import mixed
from onomast.linking.topics import TOPICS, summed


@kernel
def _cosines(of_mentions: Matrix, of_entities: Matrix, slots: Csr, out: Column) -> None:
    """Write to `out` the cosine of each row's mention and entity. `slots` has each mention's entities."""
    for mention in range(len(of_mentions)):
        text, length = of_mentions[mention], np.float32(0)
        for topic in range(TOPICS):
            length += text[topic] * text[topic]
        for row in range(slots.ptr[mention], slots.ptr[mention + 1]):
            entity, dot = of_entities[slots.data[row]], np.float32(0)
            for topic in range(TOPICS):
                dot += text[topic] * entity[topic]
            out[row] = dot / (np.sqrt(length) + 1e-3)


def _of_entities(t: Table) -> Matrix:
    assert t.topics is not None
    return t.topics.of_entities(t.kb, t.entities)


def _fit(t: Table, of_mentions: Matrix) -> Column:
    out = np.empty(len(t))
    _cosines(of_mentions, t.once(_of_entities), Csr(t.rows.ptr, t.slot), out)
    return out


def _of_terms(t: Table, bags: Rows) -> Matrix:
    assert t.topics is not None
    return t.topics.of_terms(bags)


def _window(t: Table) -> Column:
    return _fit(t, _of_terms(t, t.once(overlap.windows).terms))


def _passage(t: Table) -> Column:
    bags = overlap.passages(t)
    return _fit(t, _of_terms(t, bags.terms)[bags.of_mention] - _of_terms(t, bags.without))


def _other_names(t: Table) -> Column:
    """The passage's other names stand for their candidates, each by its prior."""
    weights = np.where(t.is_context, t.rows.prior, np.float32(0))
    by_mention = summed(Rows(t.rows.ptr, t.slot), t.once(_of_entities), weights)
    chains, chain = numbered(mixed(chain_keys(t), t.mentions.passage))
    own = summed(Rows.grouped(chain, np.arange(len(chain)), len(chains)), by_mention)
    bounds = np.searchsorted(t.mentions.passage, np.arange(len(t.text.passages)))
    whole = summed(Rows(bounds, np.arange(len(t.mentions))), by_mention)
    return _fit(t, whole[t.mentions.passage] - own[chain])


def _occupation(t: Table) -> Column:
    """How near the entity is to the occupation that the text gives: 1 if its words have it, 2 for none."""
    said, fit = t.mentions.occupation, np.full(len(t), 2.0)
    if (said >= 0).any():
        rows = np.flatnonzero(t.each(said >= 0))
        fit[rows] = _fit(t, _of_terms(t, Rows(np.arange(len(said) + 1), said)))[rows] if t.topics else 0
        for table in ("contexts", "labels"):
            terms = t.kb.terms(table, t.entity[rows])[0]
            fit[rows[terms.owners[terms.data >> COUNT_BITS == t.each(said)[rows][terms.owners]]]] = 1
    return fit


def _if_learnt(feature: Feature) -> Feature:
    return lambda t: feature(t) if t.topics else np.zeros(len(t))


TOPIC: dict[str, Feature] = {
    "window_topic": _if_learnt(_window),
    "window_topic_lead": lambda t: t.lead(t["window_topic"]),
    "passage_topic": _if_learnt(_passage),
    "passage_topic_lead": lambda t: t.lead(t["passage_topic"]),
    "occupation_fit": _occupation,
    "names_topic": _if_learnt(_other_names),
    "names_topic_lead": lambda t: t.lead(t["names_topic"]),
}
