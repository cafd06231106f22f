"""Which names a ranker looks up for a mention."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from onomast.arrays import Array, EntityIds, Indexes, Keys, Mask, Rows, offsets, pick
from onomast.kb import layout
from onomast.kb.base import KnowledgeBase, Senses
from onomast.kb.bearers import fitting_titles
from onomast.kb.titles import bare_title
from onomast.languages.language import Language
from onomast.linking.candidates.speller import rare_count, respell
from onomast.linking.mentions.coreference import LAST_FIRM, Relation
from onomast.linking.mentions.expansion import Mentions
from onomast.linking.mentions.shapes import owning_possessive
from onomast.names.entries import other_forms
from onomast.names.people import is_given_name, person_name
from onomast.names.spelling import changed_word, is_numeral

PAPER_SOURCES = layout.TITLE | layout.REDIRECT | layout.DISAMBIGUATION
"""With anchors, what the dictionary of Barrena et al. is made of."""
_RARE, _RARE_SHARE = 5, 2e-6
"""A word is known, and so meant, if it has this many uses and this share of the dump's words."""
_BEARERS = 12
"""Of a surname, so many are compared with a person's name that the dictionary lacks."""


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
    # A row of the user's list, by each `Fit` of the name to it.
    LISTED_SHORT = 9
    LISTED_VARIANT = 10
    LISTED_BARE = 11
    LISTED = 12
    LISTED_CODE = 13


@dataclass(frozen=True)
class Variants:
    """An entry for each name to look up: whose it is, its `Origin`, and its key."""

    mention: Indexes
    origin: Array
    key: Keys
    entity: EntityIds | None = None
    """Set for those that give an entity outright, and have no key. -1 for the others."""

    @classmethod
    def of(cls, kb: KnowledgeBase, entries: Sequence[tuple[int, int, str]]) -> "Variants":
        mentions, origins, names = zip(*entries, strict=True) if entries else ((), (), ())
        return cls(np.array(mentions, np.int64), np.array(origins, np.int64), kb.name_keys(names))

    def __add__(self, other: "Variants") -> "Variants":
        return Variants(
            *(np.append(getattr(self, f), getattr(other, f)) for f in ("mention", "origin", "key"))
        )

    def with_entities(self, mentions: Indexes, origins: Array, entities: EntityIds) -> "Variants":
        both = self + Variants(mentions, origins, np.zeros(len(mentions), np.uint64))
        return replace(both, entity=np.append(np.full(len(self.key), -1), entities))

    def senses(self, kb: KnowledgeBase, limit: int) -> Senses:
        senses = kb.senses(self.key, limit)
        if self.entity is None:
            return senses
        given = np.zeros(np.count_nonzero(self.entity >= 0), layout.SENSE)
        given["entity"], given["sources"] = self.entity[self.entity >= 0], layout.DISAMBIGUATION
        rows = senses.rows.beside(Rows(offsets(self.entity >= 0), given))
        return Senses(rows, senses.count, senses.links, senses.occurrences)


Lookup = Callable[[KnowledgeBase, Mentions, Mapping[str, str]], Variants]
Forms = list[tuple[int, str]]
"""Names to look up, each after its `Origin`."""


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
    best = kb.senses(near.data, 1).rows
    titles = kb.titles(pick(best.data["entity"], np.where(best.lengths, best.ptr[:-1], -1), -1))
    kept = _are_slips(kb, [names[owner] for owner in near.owners.tolist()], titles)
    return Variants(missing[near.owners[kept]], np.full(kept.sum(), Origin.SPELLER), near.data[kept])


def _are_slips(kb: KnowledgeBase, names: Sequence[str], titles: Sequence[str]) -> Mask:
    """A letter that makes another number or another known name is meant: Fund III, or Roberta."""
    changed = [changed_word(name, bare_title(title)) for name, title in zip(names, titles, strict=True)]
    is_known = kb.words(kb.name_keys(changed)).count >= _RARE + _RARE_SHARE * kb.total_words
    slips: Mask = ~is_known & ~np.array([is_numeral(word) or is_given_name(word) for word in changed], bool)
    return slips


def _as_lists_write(kb: KnowledgeBase, mentions: Mentions, missing: Indexes) -> list[tuple[int, int, str]]:
    """Without a foreign legal form, in another transliteration or order, or with a nickname or initials."""
    entries, persons = [], {}
    shapes = mentions.shapes
    # A surname that comes first does not look like a given name, and "Central Penn" is not Penn Central.
    may_be_person = (shapes.person | (shapes.least_capitalised > 0.9) & ~shapes.has_head)[missing]
    for index, is_person in zip(missing.tolist(), may_be_person.tolist(), strict=True):
        name = kb.language.core(mentions.names[index])
        entries += [(index, Origin.TIDIED.value, form) for form in other_forms(name, is_person)]
        # `Language.tidied` takes middle initials out. This puts them in.
        if (
            is_person
            and " " in name
            and (person := person_name(name))
            and 1 in map(len, (person.given, person.given[0]))
        ):
            persons[index] = person
    for index, titles in zip(persons, fitting_titles(kb, list(persons.values()), _BEARERS), strict=True):
        entries += [(index, Origin.TIDIED, title) for title in titles]
    return entries


def _tidied(language: Language, name: str, keeps_possessive: bool) -> Forms:
    forms = [] if keeps_possessive else [(Origin.TIDIED.value, form) for form in language.tidied(name)]
    if " " in name and (bare := language.without_role(name)) != name:
        forms += [(Origin.NO_ROLE.value, form) for form in (bare, *language.tidied(bare)[1:])]
    return forms


def _expanded(language: Language, longer: str) -> Forms:
    bare = language.core(longer)
    return [(Origin.EXPANSION.value, form) for form in dict.fromkeys((longer, bare, *language.tidied(bare)))]


def _guessed(language: Language, name: str, is_person: bool) -> Forms:
    """For a name that the dictionary lacks."""
    bare = language.core(name)
    forms = [(Origin.NUMBER.value, form) for form in language.inflections(name)]
    # A namesake shares a person's first or last name, and so does every relative.
    forms += [(Origin.PART.value, part) for part in language.parts(bare) if " " in part or not is_person]
    shorter = language.first_and_last(bare) if is_person else language.reordered(bare)
    return forms + [(Origin.TIDIED.value, form) for form in shorter]


def every_form(kb: KnowledgeBase, mentions: Mentions, web: Mapping[str, str]) -> Variants:
    """The name as written, and beside it every other form that may lead to its entity."""
    missing = ~known(kb, mentions.keys) & mentions.proper
    entries: list[tuple[int, int, str]] = []
    whole, language = owning_possessive(kb, mentions.names), kb.language
    masks = (mentions.proper, missing, mentions.shapes.person, mentions.asked)
    rows = zip(
        mentions.names, mentions.expansions, mentions.qualified, *map(np.ndarray.tolist, masks), strict=True
    )
    for index, (name, longer, qualified, is_proper, is_missing, is_person, is_asked) in enumerate(rows):
        forms = _tidied(language, name, name in whole)
        if longer:
            forms += _expanded(language, longer)
        if qualified:
            forms.append((Origin.QUALIFIED, qualified))
        if is_missing:
            forms += _guessed(language, name, is_person)
            if is_asked and name in web:
                forms.append((Origin.WEB, web[name]))
        for origin, form in forms if is_proper else ():
            entries.append((index, origin, form))
    is_answered = missing & (mentions.asked | (mentions.relation == Relation.SAME))
    if not is_answered.any():
        return as_written(kb, mentions, {}) + Variants.of(kb, entries)
    entries += _as_lists_write(kb, mentions, np.flatnonzero(is_answered))
    has_rare_word = mentions.shapes.rarest_count < rare_count(kb)
    misspelt = np.flatnonzero(is_answered & has_rare_word)
    return as_written(kb, mentions, {}) + Variants.of(kb, entries) + _respelled(kb, mentions, misspelt)
