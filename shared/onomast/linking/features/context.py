"""Features that compare the document's words with the entity's."""

import numpy as np

from onomast.linking.features import overlap
from onomast.linking.features.overlap import Overlap, compare
from onomast.linking.features.table import Column, Feature, Table


def _near(t: Table) -> Overlap:
    return compare(t, t.once(overlap.windows), "contexts")


def _far(t: Table) -> Overlap:
    return compare(t, overlap.passages(t), "contexts")


def _lead(t: Table) -> Overlap:
    return compare(t, overlap.passages(t), "leads")


def _lead_near(t: Table) -> Overlap:
    return compare(t, t.once(overlap.windows), "leads")


def _labels(t: Table) -> Overlap:
    return compare(t, overlap.passages(t), "labels")


def _name_in_text(t: Table) -> Column:
    shared: Column = compare(t, overlap.own_words(t), "leads").shared
    return shared / np.maximum(t.each(t.mentions.shapes.terms.lengths), 1)


DOCUMENT: dict[str, Feature] = {
    "text_cosine": lambda t: t.once(_lead).cosine,
    "text_dice": lambda t: t.once(_lead).dice,
    "name_in_text": _name_in_text,
}
"""McNamee's document features, against the entity's lead."""

CONTEXT: dict[str, Feature] = {
    "window_cosine": lambda t: t.once(_near).cosine,
    "window_cosine_lead": lambda t: t.lead(t["window_cosine"]),
    "passage_cosine": lambda t: t.once(_far).cosine,
    "passage_cosine_lead": lambda t: t.lead(t["passage_cosine"]),
    "text_cosine_lead": lambda t: t.lead(t["text_cosine"]),
    "label_cosine": lambda t: t.once(_labels).cosine,
    "context_size": lambda t: t.once(_near).size,
    "text_size": lambda t: t.once(_lead).size,
    "passage_words": lambda t: np.diff(t.text.passages)[t.passage],
}
LEAD_NEAR: dict[str, Feature] = {
    "window_text_cosine": lambda t: t.once(_lead_near).cosine,
    "window_text_cosine_lead": lambda t: t.lead(t["window_text_cosine"]),
}
