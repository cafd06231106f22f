"""The second stage: each mention's entities from the dictionary, and NIL."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from onomast.arrays import (
    Array,
    Counts,
    EntityIds,
    Flags,
    Indexes,
    Mask,
    Offsets,
    Rows,
    Scores,
    offsets,
    pack,
    run_starts,
)
from onomast.kb import layout
from onomast.kb.base import KnowledgeBase
from onomast.kb.types import ORGANISATION, UNTYPED, TypeCodes
from onomast.linking.candidates.variants import PAPER_SOURCES, Origin, Variants
from onomast.linking.mentions.expansion import Expanded
from onomast.linking.mentions.types import Sexes, Typer, are_teams, entity_types

NIL = -1
DEEPEST_SENSE = 100
"""How far into a name's senses its famous bearers are sought."""
_UNLINKED_WEIGHTS = {layout.EXACT: 0.6, layout.TITLE | layout.REDIRECT: 0.3, 0xFF: 0.1}
"""What a dictionary entry counts for, in links, by where it comes from."""


@dataclass(frozen=True)
class Limits:
    """Senses read for a name."""

    query: int
    context: int
    other_form: int
    guesses: bool
    """Whether to take entities whose surname, short title or bold name it is, though no link says so."""
    famous: int = 0
    """Further people and organisations for a one-word query, chosen by their fame."""


class Candidates(Struct, frozen=True, kw_only=True):
    """A row for each mention and entity. A mention's last row is NIL."""

    expanded: Expanded
    ptr: Offsets
    entity: EntityIds
    origins: Flags
    """A bit for each `Origin`."""
    links: Counts
    """Links from the name to the entity."""
    cased_links: Counts
    """Those of them that are in the mention's case: lower, upper or mixed."""
    sources: Flags
    name_links: Counts
    name_senses: Counts
    name_occurrences: Counts
    """The dictionary's figures for the name that led here. For NIL, those of the first name looked up."""
    prior: Scores
    """Smoothed, so that a title without links has some."""
    expansion_prior: Scores
    fine_type: TypeCodes
    sex: Sexes
    is_team: Mask

    @property
    def mention(self) -> Indexes:
        return np.repeat(np.arange(len(self.ptr) - 1), self.ptr[1:] - self.ptr[:-1])

    def take(self, rows: Indexes) -> "Candidates":
        by_row = {name: getattr(self, name)[rows] for name in self.__struct_fields__[2:]}
        return Candidates(expanded=self.expanded, ptr=np.searchsorted(rows, self.ptr), **by_row)


def sense_weights(entries: Array) -> Scores:
    """What each `layout.SENSE` counts for, in links."""
    unlinked = sum(w * (entries["sources"] & bits > 0) for bits, w in _UNLINKED_WEIGHTS.items())
    weights: Scores = entries["links"] + unlinked
    return weights


def _famous(kb: KnowledgeBase, senses: Rows, entries: Indexes, most: int) -> Indexes:
    """Of each name's `entries`, the people and organisations that are linked to most, under any name."""
    entities, names = senses.data["entity"][entries], senses.owners[entries]
    links = kb.links(entities) * (kb.types(entities) <= ORGANISATION)
    order = np.lexsort((-links, names))
    is_first = np.arange(len(names)) - np.searchsorted(names, names) < most
    return entries[order[is_first & (links[order] > 1)]]


def generate(
    kb: KnowledgeBase,
    expanded: Expanded,
    variants: Variants,
    limits: Limits,
    typer: Typer | None,
    *,
    reference_only: bool,
) -> Candidates:
    """The first variants are one for each mention, in order."""
    mentions, count = expanded.mentions, len(expanded.mentions)
    senses = variants.senses(kb, DEEPEST_SENSE if limits.famous else limits.query)
    entries, variant = senses.rows.data, senses.rows.owners
    mention, origin = variants.mention[variant], variants.origin[variant]
    weight, place = sense_weights(entries), np.arange(len(entries)) - senses.rows.ptr[variant]
    unlinked = (weight - entries["links"]) * (place < limits.query)
    total = senses.links + np.bincount(variant, unlinked, len(variants.key))
    prior = weight / total[variant]

    is_main = (variant < count) | (origin == Origin.NO_ROLE)
    is_asked = mentions.asked[mention]
    limit = np.where(is_main, np.where(is_asked, limits.query, limits.context), limits.other_form)
    limit[(origin >= Origin.SPELLER)] = min(2, limits.other_form)
    own = kb.is_own(entries["entity"]) & (origin < Origin.PART)
    keep = (place < limit) | own
    if limits.famous:
        is_bare = (mentions.shapes.word_count == 1) & mentions.asked & ~mentions.is_firmly_tied
        keep[_famous(kb, senses.rows, np.flatnonzero(~keep & is_main & is_bare[mention]), limits.famous)] = (
            True
        )
    if not limits.guesses:
        keep &= (entries["links"] > 0) | (entries["sources"] & PAPER_SOURCES > 0)
    if reference_only:
        keep &= kb.in_reference(entries["entity"])
    kept = np.flatnonzero(keep)
    pairs = pack(mention[kept], entries["entity"][kept])
    order = np.lexsort((-weight[kept], origin[kept], pairs))
    kept, starts = kept[order], run_starts(pairs[order])
    best = kept[starts]

    ptr = offsets(np.bincount(mention[best], minlength=count) + 1)
    rows = np.arange(len(best)) + mention[best]

    def column(values: Array, nil: Array | float = 0) -> Array:
        filled = np.empty(ptr[-1], np.float32 if values.dtype.kind == "f" else np.int32)
        filled[rows], filled[ptr[1:] - 1] = values, nil
        return filled

    lower = np.fromiter(map(str.islower, mentions.names), bool, count)[mention[best]]
    upper = np.fromiter(map(str.isupper, mentions.names), bool, count)[mention[best]]
    sense = entries[best]
    mixed = sense["links"] - sense["lower"] - sense["upper"]
    types, sexes = entity_types(kb, typer, sense["entity"])
    return Candidates(
        fine_type=column(types, UNTYPED),
        sex=column(sexes),
        is_team=column(are_teams(kb, typer, sense["entity"])) > 0,
        expanded=expanded,
        ptr=ptr,
        entity=column(sense["entity"], NIL),
        origins=column(np.bitwise_or.reduceat(1 << origin[kept], starts)),
        links=column(sense["links"]),
        cased_links=column(np.where(lower, sense["lower"], np.where(upper, sense["upper"], mixed))),
        sources=column(sense["sources"]),
        name_links=column(senses.links[variant[best]], senses.links[:count]),
        name_senses=column(senses.count[variant[best]], senses.count[:count]),
        name_occurrences=column(senses.occurrences[variant[best]], senses.occurrences[:count]),
        prior=column(prior[best]),
        expansion_prior=column(
            np.maximum.reduceat(np.where(origin[kept] == Origin.EXPANSION, prior[kept], 0), starts)
        ),
    )
