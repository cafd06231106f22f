"""Features of the dictionary entry, the entity and the mention, which need no context."""

from typing import cast

import numpy as np

from onomast.arrays import first_match
from onomast.kb import layout, types
from onomast.linking.candidates.variants import Origin
from onomast.linking.features.table import Column, Feature, Table
from onomast.linking.mentions import cues
from onomast.linking.mentions.coreference import LAST_FIRM, Relation
from onomast.linking.mentions.shapes import owning_possessive


def commonness(t: Table) -> Column:
    """P(e|m) of Medelyan et al.: the share of the name's links that go to the entity."""
    share: Column = t.rows.links / np.maximum(t.rows.name_links, 1)
    return share


def _cased_prior(t: Table) -> Column:
    share: Column = (t.rows.cased_links + t.rows.prior) / (t.each(t.total(t.rows.cased_links)) + 1)
    return share


def _from(*origins: Origin) -> Feature:
    return lambda t: t.rows.origins & sum(1 << origin for origin in origins) > 0


def _any(feature: str) -> Feature:
    return lambda t: t.each(t.total(t[feature] * (t["source_strength"] > 0)) > 0)


def _source_strength(t: Table) -> Column:
    sources = t.rows.sources
    return first_match(
        0,
        (sources & layout.EXACT > 0, 3),
        (sources & (layout.TITLE | layout.REDIRECT) > 0, 2),
        ((sources & layout.DISAMBIGUATION > 0) | (t.rows.links > 0), 1),
    )


def _cue(bit: int) -> Feature:
    return lambda t: t.each(t.mentions.cues & bit > 0)


def _case(t: Table) -> Column:
    return t.each(np.array([name.isupper() - name.islower() for name in t.mentions.names], np.int8))


def _type(t: Table) -> Column:
    return t.kb.types(t.entity)


def _entity_links(t: Table) -> Column:
    return t.kb.links(t.entity)


def _title_uses(t: Table) -> Column:
    """How often text names the entity by its title, linked or not. Links alone are few in a small dump."""
    senses = t.kb.senses(t.kb.name_keys(t.bare_titles), 4)
    owners, entries = senses.rows.owners, senses.rows.data
    links = np.bincount(owners, entries["links"] * (entries["entity"] == t.entities[owners]), len(t.entities))
    uses: Column = (senses.occurrences * links / np.maximum(senses.links, 1))[t.slot]
    return uses


def _own_possessive(t: Table) -> Column:
    """Whether the name ends as a possessive does, and is the entity's title with that ending."""
    titled = owning_possessive(t.kb, t.mentions.names)
    if not titled:
        return np.zeros(len(t), bool)
    return cast(Column, t.each(np.array([titled.get(name, -2) for name in t.mentions.names])) == t.entity)


ENTRY: dict[str, Feature] = {
    "is_nil": lambda t: t.is_nil,
    "commonness": commonness,
    "prior": lambda t: t.rows.prior,
    "prior_lead": lambda t: t.lead(t.rows.prior * t["as_written"]),
    "cased_prior": _cased_prior,
    "links": lambda t: t.rows.links,
    "cased_link_share": lambda t: (t.rows.cased_links + 0.5) / (t.rows.links + 1),
    "name_links": lambda t: t.rows.name_links,
    "name_senses": lambda t: t.rows.name_senses,
    "name_link_probability": lambda t: (t.rows.name_links + 0.1) / (t.rows.name_occurrences + 0.5),
    "entity_link_probability": lambda t: (t.rows.links + 0.1) / (t.rows.name_occurrences + 0.5),
    "source_strength": _source_strength,
    "is_title": lambda t: t.rows.sources & layout.TITLE > 0,
    "is_surname": lambda t: t.rows.sources & layout.SURNAME > 0,
    "origin": lambda t: np.log2(np.maximum(t.rows.origins & -t.rows.origins, 1)),
    "as_written": _from(Origin.WRITTEN),
    "respelled": _from(Origin.SPELLER, Origin.WEB),
    "qualified": _from(Origin.QUALIFIED),
    "own_possessive": _own_possessive,
    "region_fit": lambda t: t["qualified"] - t.each(np.array(list(map(bool, t.mentions.qualified))) / 2),
    "written_is_known": _any("as_written"),
    "written_links": lambda t: t.each(t.rows.name_links[t.nil_rows]),
    "written_senses": lambda t: t.each(t.rows.name_senses[t.nil_rows]),
}
ENTITY: dict[str, Feature] = {
    "entity_links": _entity_links,
    "entity_links_lead": lambda t: t.lead(np.log1p(t["entity_links"])),
    "share_of_entity_links": lambda t: (t.rows.links + 0.1) / (t["entity_links"] + 1),
    "title_uses": _title_uses,
    "title_uses_lead": lambda t: t.lead(np.log1p(t["title_uses"])),
    "entity_names": lambda t: t.kb.name_counts(t.entity),
    "linking_pages": lambda t: t.kb.id_counts("in_links", t.entity),
    "linking_pages_lead": lambda t: t.lead(np.log1p(t["linking_pages"])),
    "pages_linked_to": lambda t: t.kb.id_counts("out_links", t.entity),
    "is_own": lambda t: t.kb.is_own(t.entity),
    "own_rival": lambda t: t.rival(t["is_own"] * 1.0),
    "is_person": lambda t: t.once(_type) == types.PERSON,
    "is_place": lambda t: t.once(_type) == types.PLACE,
    "type": lambda t: t.once(_type),
}
MENTION: dict[str, Feature] = {
    "words": lambda t: t.each(t.mentions.shapes.word_count),
    "letters": lambda t: t.each(np.array([len(name) for name in t.mentions.names], np.int32)),
    "case": _case,
    "given_name": lambda t: t.each(t.mentions.shapes.given_name),
    "surname": lambda t: t.each(t.mentions.shapes.surname),
    "least_capitalised": lambda t: t.each(t.mentions.shapes.least_capitalised),
    "rarest_word": lambda t: t.each(np.maximum(t.mentions.shapes.rarest_count, 1)),
    "has_head_word": lambda t: t.each(t.mentions.shapes.has_head),
    "looks_human": lambda t: t.each(t.mentions.shapes.person),
    "repeats": lambda t: t.each(t.mentions.repeats),
    "enclosed": lambda t: t.each(t.mentions.enclosed),
    "after_the": _cue(cues.AFTER_THE),
    "after_role": _cue(cues.AFTER_ROLE),
    "after_kind": _cue(cues.AFTER_KIND),
    "after_place_word": _cue(cues.AFTER_PLACE_WORD),
    "after_capital": _cue(cues.AFTER_CAPITAL),
    "before_capital": _cue(cues.BEFORE_CAPITAL),
    "before_word": _cue(cues.BEFORE_WORD),
    "before_speech": _cue(cues.BEFORE_SPEECH),
}
EXPANSION: dict[str, Feature] = {
    "expansion_prior": lambda t: t.rows.expansion_prior,
    "expansion_rival": lambda t: t.rival(t.rows.expansion_prior),
    "relation": lambda t: t.each(
        np.where(t.mentions.relation > Relation.SAME, t.mentions.relation, len(Relation))
    ),
    "firm_expansion": lambda t: np.where(
        t["relation"] <= LAST_FIRM, np.where(t["expansion_prior"] > 0, 1, -1), 0
    ),
}
