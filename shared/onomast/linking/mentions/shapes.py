"""What a name's own words say of it, before any context."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from onomast.arrays import Counts, Indexes, Mask, Rows, Scores, offsets, pick
from onomast.kb.base import KnowledgeBase
from onomast.kb.types import PERSON, UNTYPED, coarse
from onomast.languages.language import AND, HEAD, PARTICLE
from onomast.linking.mentions.linear import chances
from onomast.linking.mentions.types import ByType, Typer, entity_types
from onomast.text.tokens import tokenize

_FAMOUS_SHARE = 6e-6
"""Of all the dump's links."""
_UNLIKELY, _LIKELY = 0.15, 0.4
"""The typer's chances of a person at which it overrules the shape of a name."""


class Shapes(Struct, frozen=True):
    """A column for each trait, with an entry for each name."""

    terms: Rows
    word_count: Counts
    given_name: Scores
    """How often titles that begin with the first word are people's."""
    surname: Scores
    least_capitalised: Scores
    """How often the most ordinary of the words has a capital in the dump."""
    rarest_count: Counts
    has_head: Mask
    """It holds a word such as "University" or "River"."""
    person: Mask
    famous: Mask
    """It is often linked, and mostly to one entity that is no person."""

    def take(self, names: Indexes) -> "Shapes":
        return Shapes(self.terms.take(names), *(getattr(self, f)[names] for f in self.__struct_fields__[1:]))


def _least(rows: Rows, default: float) -> Scores:
    least = np.full(len(rows), default, np.float32)
    filled = rows.lengths > 0
    least[filled] = np.minimum.reduceat(rows.data, rows.ptr[:-1][filled])
    return least


def owning_possessive(kb: KnowledgeBase, names: Sequence[str]) -> dict[str, int]:
    """Those whose possessive ending is part of a title, as a shop's often is, with that title's entity."""
    marked = [
        name
        for name in names
        if ("'" in name or "’" in name) and kb.language.without_possessive(name) != name
    ]
    titles = kb.find_titles([name.replace("’", "'") for name in marked]) if marked else ()
    return {name: int(entity) for name, entity in zip(marked, titles, strict=True) if entity >= 0}


def cores_of(kb: KnowledgeBase, names: Sequence[str]) -> list[str]:
    """The names without an article, a role or a possessive."""
    whole = owning_possessive(kb, names)
    return [name if name in whole else kb.language.core(name) for name in names]


def shapes_of(
    kb: KnowledgeBase, names: Sequence[str], typer: Typer | None = None, types: ByType | None = None
) -> Shapes:
    """`types` are the typer's log-odds for the names."""
    tokens = tokenize("\0".join(names), kb.folding)
    ptr = np.searchsorted(tokens.start, offsets([len(name) + 1 for name in names]))
    words, classes, lengths = kb.words(tokens.key), kb.language.word_classes(tokens.key), np.diff(ptr)
    first, last = np.where(lengths > 0, ptr[:-1], -1), np.where(lengths > 0, ptr[1:] - 1, -1)
    given, surname = pick(words.given_name, first), pick(words.surname, last)
    inner = classes & PARTICLE > 0
    capitalised = _least(Rows(ptr, np.where(inner, 1, words.capitalised)), 1)
    has_head = _least(Rows(ptr, classes & HEAD == 0), 1) == 0

    found = kb.senses(kb.name_keys(names), 2)
    senses, entities = found.rows, found.rows.data["entity"]
    kinds = coarse(entity_types(kb, typer, entities)[0]) if typer else kb.types(entities)
    kind = pick(kinds, np.where(senses.lengths > 0, senses.ptr[:-1], -1), UNTYPED)
    links = np.bincount(senses.owners, senses.data["links"] * (kinds != PERSON), len(names))
    famous = (links >= max(5, _FAMOUS_SHARE * kb.total_links)) & (2 * links > found.links)
    unheard_of = (pick(words.count, first) < 20) | (surname > 0.6)
    looks_human = np.where(
        has_head, (given > 0.8) & (lengths == 2), (given > 0.4) | (capitalised > 0.8) & unheard_of
    )
    if typer and types is not None:
        looks_human = chances(types)[:, PERSON] > np.where(looks_human, _UNLIKELY, _LIKELY)
    # "Ann Quill Foundation" may well redirect to her.
    is_person = (kind == PERSON) & ~(has_head & (lengths > 2))
    person = (lengths > 1) & (lengths < 6) & np.where(kind == UNTYPED, looks_human, is_person)
    person &= _least(Rows(ptr, classes & AND == 0), 1) > 0
    terms = Rows(ptr, words.term).where(words.term >= 0)
    return Shapes(
        terms=terms,
        word_count=lengths,
        given_name=given,
        surname=surname,
        least_capitalised=capitalised,
        rarest_count=_least(Rows(ptr, words.count), 0),
        has_head=has_head,
        person=person,
        famous=famous,
    )
