"""Which names a ranker looks up for a mention."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from onomast.arrays import Array, Indexes, Keys, Mask
from onomast.kb import layout
from onomast.kb.base import KnowledgeBase
from onomast.linking.candidates.speller import respell
from onomast.linking.mentions.coreference import LAST_FIRM, Relation
from onomast.linking.mentions.expansion import Mentions
from onomast.linking.mentions.shapes import owning_possessive

PAPER_SOURCES = layout.TITLE | layout.REDIRECT | layout.DISAMBIGUATION
"""With anchors, what the dictionary of Barrena et al. is made of."""
_RARE, _RARE_SHARE = 5, 2e-6
"""A slip makes a rare word: one with fewer uses than this many, and this share of the dump's words."""


class Origin(IntEnum):
    """Where a candidate comes from. Its dictionary figures are those of its lowest origin."""

    WRITTEN = 0
    NO_ROLE = 1
    TIDIED = 2
    QUALIFIED = 3
    EXPANSION = 4
    NUMBER = 5
    WEB = 6
    SPELLER = 7
    PART = 8


@dataclass(frozen=True)
class Variants:
    """An entry for each name to look up: whose it is, its `Origin`, and its key."""

    mention: Indexes
    origin: Array
    key: Keys

    @classmethod
    def of(cls, kb: KnowledgeBase, entries: Sequence[tuple[int, int, str]]) -> "Variants":
        mentions, origins, names = zip(*entries, strict=True) if entries else ((), (), ())
        return cls(np.array(mentions, np.int64), np.array(origins, np.int64), kb.name_keys(names))

    def __add__(self, other: "Variants") -> "Variants":
        return Variants(
            *(np.append(getattr(self, f), getattr(other, f)) for f in ("mention", "origin", "key"))
        )


Lookup = Callable[[KnowledgeBase, Mentions, Mapping[str, str]], Variants]


def known(kb: KnowledgeBase, keys: Keys) -> Mask:
    """Whether each name has a sense beyond a guess from a surname, a bold word or a short title."""
    senses = kb.senses(keys, 4).rows
    firm = (senses.data["links"] > 0) | (senses.data["sources"] & PAPER_SOURCES > 0)
    return senses.where(firm).lengths > 0


def _one_each(
    mentions: Mentions, keys: Keys, origins: Array, kb: KnowledgeBase, web: Mapping[str, str]
) -> Variants:
    if web:
        for index in np.flatnonzero(~known(kb, keys) & mentions.asked).tolist():
            if suggestion := web.get(mentions.names[index]):
                keys[index], origins[index] = kb.name_keys([suggestion])[0], Origin.WEB
    return Variants(np.arange(len(mentions)), origins, keys)


def as_written(kb: KnowledgeBase, mentions: Mentions, web: Mapping[str, str]) -> Variants:
    return _one_each(mentions, mentions.keys.copy(), np.zeros(len(mentions), np.int64), kb, web)


def _replaced(
    kb: KnowledgeBase, mentions: Mentions, web: Mapping[str, str], longer: Keys, use: Mask
) -> Variants:
    return _one_each(mentions, np.where(use, longer, mentions.keys), use * int(Origin.EXPANSION), kb, web)


def expanded(kb: KnowledgeBase, mentions: Mentions, web: Mapping[str, str]) -> Variants:
    """Barrena et al., section 3: a longer name in the document replaces the query's, if it is known."""
    longer = kb.name_keys(mentions.expansions)
    return _replaced(kb, mentions, web, longer, known(kb, longer) & in_chain(mentions))


def chain_head(kb: KnowledgeBase, mentions: Mentions, web: Mapping[str, str]) -> Variants:
    """Nguyen et al.: a chain is looked up by its longest name, even one that the dictionary lacks."""
    longer = kb.name_keys([kb.language.core(name) for name in mentions.expansions])
    whole = kb.name_keys(mentions.expansions)
    return _replaced(kb, mentions, web, np.where(known(kb, whole), whole, longer), in_chain(mentions))


def in_chain(mentions: Mentions) -> Mask:
    """The mentions that the orthomatcher ties to a longer name."""
    tied: Mask = (mentions.relation > Relation.SAME) & (mentions.relation < Relation.ENDING)
    return tied & (~mentions.enclosed | (mentions.relation <= LAST_FIRM))


def _respelled(kb: KnowledgeBase, mentions: Mentions, missing: Indexes) -> Variants:
    names = [kb.language.core(mentions.names[index]) for index in missing.tolist()]
    number = {name: index for index, name in enumerate(dict.fromkeys(names))}
    near = respell(kb, list(number)).take(np.array([number[name] for name in names], np.int64))
    return Variants(missing[near.owners], np.full(len(near.data), Origin.SPELLER), near.data)


def every_form(kb: KnowledgeBase, mentions: Mentions, web: Mapping[str, str]) -> Variants:
    """The name as written, and beside it every other form that may lead to its entity."""
    missing = ~known(kb, mentions.keys) & mentions.proper
    entries: list[tuple[int, int, str]] = []
    whole = owning_possessive(kb, mentions.names)
    for index in np.flatnonzero(mentions.proper).tolist():
        name, longer = mentions.names[index], mentions.expansions[index]
        if name not in whole:
            entries += [(index, Origin.TIDIED, form) for form in kb.language.tidied(name)]
        if " " in name and (bare := kb.language.without_role(name)) != name:
            entries += [(index, Origin.NO_ROLE, form) for form in (bare, *kb.language.tidied(bare)[1:])]
        if longer:
            bare = kb.language.core(longer)
            entries += [(index, Origin.EXPANSION, form) for form in (longer, bare, *kb.language.tidied(bare))]
        if mentions.qualified[index]:
            entries.append((index, Origin.QUALIFIED, mentions.qualified[index]))
    for index in np.flatnonzero(missing).tolist():
        name, is_person = mentions.names[index], mentions.shapes.person[index]
        bare = kb.language.core(name)
        entries.extend((index, Origin.NUMBER, form) for form in kb.language.inflections(name))
        # A namesake shares a person's first or last name, and so does every relative.
        entries += [
            (index, Origin.PART, part) for part in kb.language.parts(bare) if " " in part or not is_person
        ]
        shorter = kb.language.first_and_last(bare) if is_person else kb.language.reordered(bare)
        entries += [(index, Origin.TIDIED, form) for form in shorter]
        if name in web and mentions.asked[index]:
            entries.append((index, Origin.WEB, web[name]))
    leads_chain = mentions.relation == Relation.SAME
    has_rare_word = mentions.shapes.rarest_count < _RARE + _RARE_SHARE * kb.total_words
    misspelt = np.flatnonzero(missing & has_rare_word & (mentions.asked | leads_chain))
    return as_written(kb, mentions, {}) + Variants.of(kb, entries) + _respelled(kb, mentions, misspelt)
