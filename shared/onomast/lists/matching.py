"""Finding the Wikipedia article of each row of a list, by its name, its type and its description.

Each article that a row's names lead to gets a weight, and so does a namesake who has no article. An article's
confidence is its share of those weights.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np

from onomast.arrays import (
    EntityIds,
    Indexes,
    Mask,
    Scores,
    first_match,
    pack,
    run_starts,
)
from onomast.garbage import without_cycle_collection
from onomast.kb import layout
from onomast.kb.base import KnowledgeBase
from onomast.kb.bearers import fitting_titles
from onomast.kb.own_tables import ROWS_AT_ONCE, entries_of, types_of
from onomast.kb.titles import qualifier_of
from onomast.kb.types import UNTYPED, FineType, TypeCodes
from onomast.languages.folding import without_parentheses, words_of
from onomast.linking.candidates.generation import sense_weights
from onomast.linking.choosing import choose_typer
from onomast.linking.mentions.types import Typer, entity_types
from onomast.lists.descriptions import description_odds
from onomast.names import people
from onomast.names.entries import Entry, Fit
from onomast.names.organisations import organisation_name
from onomast.names.people import PersonName
from onomast.names.spelling import respellings
from onomast.progress import Progress, silent
from onomast.records import OwnEntity

SURE, DOUBTFUL = 0.6, 0.35
"""The confidence from which a row and an article are one, and that from which they may be."""
_RIVAL = 0.15
"""That of a second article which leaves the first in doubt."""
_UNDESCRIBED = 0.04
"""That from which they may be, if the row has no description to tell it from its namesakes."""
RANKED = 4
"""Articles kept for a row."""

_AT_BEST_DOUBTFUL = 0.5
_SENSES = 20
_BY_FIT = np.array([0, 0.05, 0.25, 0.7, 1])
"""By `Fit`: what a name of that form counts for."""
_NAMED = layout.TITLE | layout.REDIRECT | layout.SHORT_TITLE | layout.DISAMBIGUATION | layout.BOLD
_COMMONNESS = 1e6
"""It gives a John Smith about ten times the weight of an article with that very title."""
_USUAL_PAGES = (500_000, 2_000_000)
"""In a smaller wiki every surname would seem common. In a larger, their lists of bearers are cut."""


class Ranking(NamedTuple):
    """By row of the list, and then the best first. Entity -1 fills up."""

    articles: EntityIds
    confidences: Scores

    @property
    def is_sure(self) -> Mask:
        """Whether each row is its best article."""
        return cast(Mask, (self.confidences[:, 0] >= SURE) & (self.confidences[:, 1] < _RIVAL))


class _Pairs(NamedTuple):
    """An entry for each row and article that its names lead to."""

    row: Indexes
    article: EntityIds
    weight: Scores
    """By the name alone."""
    is_in_full: Mask
    """The row's whole name is its title, or a redirect to it."""
    may_be_part: Mask
    """The row may be a subsidiary or a child of its subject, so that the match is at best doubtful."""
    qualifiers: list[str]
    is_concept: Mask
    """Wikipedia's links write the name in lower case."""


def are_possible(entities: Sequence[OwnEntity], ranking: Ranking) -> Mask:
    """Whether each row is its best article, or may be."""
    least = np.array([DOUBTFUL if entity.description else _UNDESCRIBED for entity in entities])
    return cast(Mask, ranking.confidences[:, 0] >= least)


@without_cycle_collection()
def rank_articles(kb: KnowledgeBase, entities: Sequence[OwnEntity], progress: Progress = silent) -> Ranking:
    """`kb` is opened without its own entities."""
    ranking = Ranking(
        np.full((len(entities), RANKED), -1, np.int32), np.zeros((len(entities), RANKED), np.float32)
    )
    typer = choose_typer(kb)
    for start in range(0, len(entities) if kb.pages else 0, ROWS_AT_ONCE):
        progress("Matching", start, len(entities))
        some = entities[start : start + ROWS_AT_ONCE]
        entries = entries_of(kb, some)
        pairs = _pairs(kb, entries)
        is_person = np.array([bool(entry.people) for entry in entries], bool)[pairs.row]
        by_description = description_odds(kb, some, pairs.row, pairs.article, pairs.qualifiers, is_person)
        weights = pairs.weight * _by_type(kb, typer, some, entries, pairs) * by_description
        totals = np.bincount(pairs.row, weights, len(some)) + _namesake_weights(kb, entries, pairs)
        shares = np.minimum(weights / totals[pairs.row], np.where(pairs.may_be_part, _AT_BEST_DOUBTFUL, 1))
        order = np.lexsort((-weights, pairs.row))
        rows = pairs.row[order]
        places = np.arange(len(rows)) - np.searchsorted(rows, rows)
        kept = places < RANKED
        ranking.articles[start + rows[kept], places[kept]] = pairs.article[order][kept]
        ranking.confidences[start + rows[kept], places[kept]] = shares[order][kept]
    return ranking


def _forms(entry: Entry) -> Iterator[tuple[Fit, str]]:
    yield from ((Fit.FULL, name) for name in entry.full_names)
    yield from ((Fit.BARE, name) for name in entry.bare_names)
    yield from ((Fit.SHORT, name) for each in entry.organisations for name in each.short_names())
    for name in [person.in_order for person in entry.people] or entry.names:
        yield from ((Fit.VARIANT, form) for form in respellings(name))
    for person in entry.people:
        others = (other for first in person.first_names for other in people.nicknames(first))
        yield from ((Fit.VARIANT, f"{other} {person.surname}") for other in others)
        if turned := person.turned():
            yield Fit.VARIANT, turned.in_order


def _pairs(kb: KnowledgeBase, entries: Sequence[Entry]) -> _Pairs:
    forms = [(row, fit, name) for row, entry in enumerate(entries) for fit, name in _forms(entry)]
    persons = {row: entry.people[0] for row, entry in enumerate(entries) if entry.people}
    for person, titles in zip(persons, fitting_titles(kb, list(persons.values()), _SENSES), strict=True):
        forms += [(person, Fit.VARIANT, title) for title in titles]
    rows, fits, names = zip(*forms, strict=True)
    senses = kb.senses(kb.name_keys(names), _SENSES)
    form, found = senses.rows.owners, senses.rows.data
    row, fit, article = np.array(rows)[form], np.array(fits)[form], found["entity"].astype(np.int64)

    weights = sense_weights(found)
    shares = weights / np.bincount(form, weights, len(names))[form]
    linked = found["links"] / (senses.links[form] + 3)
    named = first_match(
        0.0, (found["sources"] & layout.EXACT > 0, 0.7), (found["sources"] & _NAMED > 0, 0.25)
    )
    weight = _BY_FIT[fit] * (named * (1 + shares) / 2 + 0.4 * linked**2)

    order = np.lexsort((-weight, pack(row, article)))
    best = order[run_starts(pack(row, article)[order])]
    best = best[weight[best] > 0]
    row, article, fit, found = row[best], article[best], fit[best], found[best]
    titles = kb.titles(article)
    compared = [_by_title(entries[at], title) for at, title in zip(row.tolist(), titles, strict=True)]
    factor, may_be_part = np.array(compared).reshape(-1, 2).T
    return _Pairs(
        row,
        article,
        weight[best] * factor,
        is_in_full=(found["sources"] & layout.EXACT > 0) & (fit == Fit.FULL),
        may_be_part=may_be_part > 0,
        qualifiers=list(map(qualifier_of, titles)),
        is_concept=2 * found["lower"] > found["links"],
    )


def _by_title(entry: Entry, title: str) -> tuple[float, bool]:
    """How well the title itself fits, and whether it may be that of a parent."""
    name, full_names = without_parentheses(title), entry.full_names
    to_the_letter = 3 if name in full_names or name.removeprefix("The ") in full_names else 1
    is_spelt = not entry.organisations and words_of(name) in map(words_of, full_names)
    if entry.people and (titled := people.person_name(name)):
        listed = entry.people[0]
        if people.fits(titled, listed):
            return to_the_letter * _by_given_names(listed, titled), False
        if not entry.organisations:
            return 0.3, titled.surname != listed.surname and not is_spelt
    if not entry.organisations:
        return 0.3, not is_spelt
    listed_as, titled_as = entry.organisations[0], organisation_name(name)
    if listed_as.fits(titled_as):
        return to_the_letter * (3 if listed_as.legal_form and titled_as.legal_form else 1), False
    if listed_as.is_trade_after(titled_as) or titled_as.is_trade_after(listed_as):
        return 1, False
    is_shorter = titled_as.words == listed_as.words[: len(titled_as.words)]
    is_unlike = {*listed_as.words}.isdisjoint(titled_as.words) and listed_as.key.strip() not in titled_as.key
    return 0.05 if is_shorter else 0.3, is_shorter or (is_unlike and not listed_as.bare.isupper())


def _by_given_names(listed: PersonName, titled: PersonName) -> float:
    """Middle names and "Jr." are there to tell namesakes apart."""
    may_be_father = bool(listed.generation) and not titled.generation
    if len(titled.given) > 1 and len(listed.given) > 1:
        return 0.1 if may_be_father and len(titled.given[0]) > 1 else 2
    spelt_out = [first for first in listed.first_names if len(first) > 1 and len(titled.given[0]) > 1]
    if not any(people.same_given_name(first, titled.given[0]) for first in spelt_out):
        return 0.1
    if len(titled.given) > 1 or may_be_father:
        return 0.3
    return 3 if titled.generation else 1


def _by_type(
    kb: KnowledgeBase,
    typer: Typer | None,
    entities: Sequence[OwnEntity],
    entries: Sequence[Entry],
    pairs: _Pairs,
) -> Scores:
    """A type that the page tells counts for more than one that is guessed from its title."""
    listed = types_of(entities)
    has_legal_form = np.array([any(x.legal_form for x in entry.organisations[:1]) for entry in entries], bool)
    listed[(listed == UNTYPED) & has_legal_form] = FineType.ORG
    wanted, told = _broadly(listed[pairs.row]), _broadly(kb.fine_types(pairs.article))
    guessed = _broadly(entity_types(kb, typer, pairs.article)[0])
    is_typed = wanted != UNTYPED
    is_other = is_typed & (told != UNTYPED) & (told != wanted)
    # A long name is seldom two things', and pages are sometimes typed wrongly.
    is_long = np.array([" " in entity.name for entity in entities], bool)[pairs.row]
    return first_match(
        1.0,
        (is_typed & (told == wanted), 2),
        (is_other & pairs.is_in_full & is_long, 0.008),
        (is_other, 0.0005),
        (pairs.is_concept, 0.01),
        (pairs.is_in_full, 1.0),
        (is_typed & (guessed != wanted), 0.05),
    )


def _broadly(types: TypeCodes) -> TypeCodes:
    """A list says "place" of towns and rivers alike."""
    return np.where(types == FineType.LOC, FineType.GPE, types)


def _namesake_weights(kb: KnowledgeBase, entries: Sequence[Entry], pairs: _Pairs) -> Scores:
    """Many people have a common surname with a common given name.

    Many firms are called by an ordinary word, or by a word that names many things on Wikipedia.
    """
    persons = [entry.people[0] if entry.people else None for entry in entries]
    bearers = kb.senses(kb.name_keys([each.surname if each else "" for each in persons]), 0).count
    given = kb.words(kb.name_keys([each.given[0] if each else "" for each in persons])).count
    of_people = 0.01 + _COMMONNESS * bearers / np.clip(kb.pages, *_USUAL_PAGES) * np.sqrt(
        (given + 1) / kb.total_words
    )

    words = [entry.organisations[0].words if entry.organisations else () for entry in entries]
    is_one_word = np.array([len(each) == 1 for each in words], bool)
    is_ordinary = kb.words(kb.name_keys(["".join(each) for each in words])).capitalised < 0.5
    qualified = np.bincount(pairs.row, np.array(list(map(bool, pairs.qualifiers)), bool), len(entries))
    of_others = 0.03 + is_one_word * (0.5 * is_ordinary + 0.1 * qualified)
    weights: Scores = np.where(np.array(list(map(bool, persons)), bool), of_people, of_others)
    return weights
