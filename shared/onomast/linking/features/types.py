"""How a candidate's type fits what the mention's words and context suggest."""

from typing import cast

import numpy as np

from onomast.kb.titles import qualifier_of
from onomast.kb.types import UNTYPED, FineType
from onomast.linking.features.table import Column, Feature, Table
from onomast.linking.mentions.cues import DATELINE
from onomast.linking.mentions.linear import chances
from onomast.linking.mentions.types import ByType, noun_uses
from onomast.trees.boosted import chances_of

_UNTYPED_FIT, _LEAST_FIT = 0.1, 0.003
_OTHER_PLACE = np.array(
    [{FineType.GPE: FineType.LOC, FineType.LOC: FineType.GPE}.get(x, x) for x in FineType]
)
_ALIKE = 0.1
"""A town and a valley are hard to tell apart, so each has this share of the other's chance."""


def likely_types(t: Table) -> ByType:
    """By mention: the chance of each type."""
    return chances(t.mentions.name_types + t.mentions.context_types)


def _fit(t: Table, likely: ByType) -> Column:
    """The chance of the row's type, or -1 if it has none."""
    kind = t.rows.fine_type
    chance = (
        likely[t.mention, kind]
        + _ALIKE * (_OTHER_PLACE[kind] != kind) * likely[t.mention, _OTHER_PLACE[kind]]
    )
    return np.where(kind == UNTYPED, -1, chance * np.where(kind == FineType.ORG, t.once(_team_fit), 1))


def _team_fit(t: Table) -> Column:
    """From 0 to 2: how the context bears on the row's being a team, or being none. 1 if it does not."""
    odds = t.each(t.mentions.sport)
    return 2 * chances_of(np.where(t.rows.is_team, odds, -odds))


def _terrain_fit(t: Table) -> Column:
    """The context's log-odds that a place is of the row's kind, a town or a river, and not of the other."""
    odds = t.mentions.context_types[:, FineType.LOC] - t.mentions.context_types[:, FineType.GPE]
    sign = (t.rows.fine_type == FineType.LOC) * 1 - (t.rows.fine_type == FineType.GPE)
    return cast(Column, t.each(odds) * sign)


def _share_by_type(t: Table, weights: Column, likely: ByType) -> Column:
    """Bayes' rule: each candidate's share of its mention's `weights`, once its type and sex are counted."""
    fit, weights = _fit(t, likely), weights * (t["sex_fit"] >= 0)
    return t.share(np.log(weights * np.where(fit < 0, _UNTYPED_FIT, fit + _LEAST_FIT) * ~t.is_nil + 1e-9))


def _by_context(t: Table) -> ByType:
    return chances(t.mentions.context_types)


def _dateline_town(t: Table) -> Column:
    """In a dateline, each candidate's share of what speaks for its being a famous town. Elsewhere -1."""
    in_dateline = t.each(t.mentions.cues & DATELINE > 0)
    merit = np.zeros(len(t))
    if len(rows := np.flatnonzero(in_dateline & (t.rows.fine_type == FineType.GPE))):
        entities, towns = t.entity[rows], t.kb.language.settlements
        may_be_town = [qualifier_of(title) in {"", *towns} for title in t.kb.titles(entities)]
        fame = t.rows.prior[rows] * (t.kb.links(entities) + 1)
        merit[rows] = noun_uses(t.kb, "leads", entities, towns) * may_be_town * fame
    return np.where(in_dateline, merit / t.each(t.total(merit) + 1e-9), -1)


def _chance_of(*kinds: FineType) -> Feature:
    return lambda t: t.each(t.once(likely_types)[:, kinds].sum(axis=1))


TYPE_FIT: dict[str, Feature] = {
    "fine_type": lambda t: t.rows.fine_type,
    "type_fit": lambda t: _fit(t, t.once(likely_types)),
    "type_fit_rival": lambda t: t.rival(t["type_fit"]),
    "context_type_fit": lambda t: _fit(t, t.once(_by_context)),
    "context_type_lead": lambda t: np.where(t.rows.fine_type == UNTYPED, 0, t.lead(t["context_type_fit"])),
    "prior_by_type": lambda t: _share_by_type(t, t.rows.prior, t.once(_by_context)),
    "fame_by_type": lambda t: _share_by_type(t, t["entity_links"] + 0.5, t.once(_by_context)),
    "terrain_fit": _terrain_fit,
    "sport_fit": lambda t: t.each(t.mentions.sport) * t.rows.is_team,
    "sex_fit": lambda t: t.each(t.mentions.sex) * t.rows.sex,
    "dateline_town": _dateline_town,
    "likely_person": _chance_of(FineType.PER),
    "likely_organisation": _chance_of(FineType.ORG),
    "likely_place": _chance_of(FineType.GPE, FineType.LOC),
}
