"""How a candidate's type fits what the mention's words and context suggest."""

import numpy as np

from onomast.kb.types import UNTYPED, FineType
from onomast.linking.features.table import Column, Feature, Table
from onomast.linking.mentions.linear import chances
from onomast.linking.mentions.types import ByType


def likely_types(t: Table) -> ByType:
    """By mention: the chance of each type."""
    return chances(t.mentions.name_types + t.mentions.context_types)


def _fit(t: Table, likely: ByType) -> Column:
    """The chance of the row's type, or -1 if it has none. A town and a valley are hard to tell apart."""
    kind = np.where(t.rows.fine_type == FineType.LOC, FineType.GPE, t.rows.fine_type)
    chance = likely[t.mention, kind] + (kind == FineType.GPE) * t.each(likely[:, FineType.LOC])
    return np.where(kind == UNTYPED, -1, chance)


def _chance_of(*kinds: FineType) -> Feature:
    return lambda t: t.each(t.once(likely_types)[:, kinds].sum(axis=1))


TYPE_FIT: dict[str, Feature] = {
    "fine_type": lambda t: t.rows.fine_type,
    "type_fit": lambda t: _fit(t, t.once(likely_types)),
    "type_fit_rival": lambda t: t.rival(t["type_fit"]),
    "context_type_fit": lambda t: _fit(t, chances(t.mentions.context_types)),
    "context_type_lead": lambda t: np.where(t.rows.fine_type == UNTYPED, 0, t.lead(t["context_type_fit"])),
    "likely_person": _chance_of(FineType.PER),
    "likely_organisation": _chance_of(FineType.ORG),
    "likely_place": _chance_of(FineType.GPE, FineType.LOC),
}
