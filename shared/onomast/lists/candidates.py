"""The articles that the names of a list's rows lead to, each weighed by how well its title fits."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from onomast.arrays import (
    Array,
    EntityIds,
    Indexes,
    Mask,
    Scores,
    first_match,
    pack,
    run_starts,
)
from onomast.kb import layout
from onomast.kb.base import KnowledgeBase
from onomast.kb.bearers import fitting_titles
from onomast.kb.titles import qualifier_of
from onomast.languages.folding import without_parentheses, words_of
from onomast.linking.candidates.generation import sense_weights
from onomast.names import people
from onomast.names.entries import Entry, Fit
from onomast.names.organisations import SECTORS, OrganisationName, organisation_name
from onomast.names.people import PersonName
from onomast.names.spelling import respellings

_SENSES = 20
_BY_FIT = np.array([0, 0.05, 0.25, 0.7, 1])
"""By `Fit`: what a name of that form counts for."""
_NAMED = layout.TITLE | layout.REDIRECT | layout.SHORT_TITLE | layout.DISAMBIGUATION | layout.BOLD


class RowArticles(NamedTuple):
    """An entry for each row and article that its names lead to."""

    row: Indexes
    article: EntityIds
    weight: Scores
    """By the name alone."""
    is_in_full: Mask
    """The row's whole name is its title, or a redirect to it."""
    may_be_part: Mask
    """The row may be a subsidiary or a child of its subject, so that the match is at best doubtful."""
    qualifiers: Array
    """What its title has in brackets, as strings."""
    regions: Array
    """What it has after the row's name and a comma, as in "Perth, Scotland"."""
    is_concept: Mask
    """Wikipedia's links write the name in lower case."""


def _forms(entry: Entry) -> Iterator[tuple[Fit, str]]:
    yield from ((Fit.FULL, name) for name in entry.full_names)
    yield from ((Fit.BARE, name) for name in entry.bare_names)
    yield from ((Fit.SHORT, name) for name in entry.short_names if entry.is_trade_after(name))
    for name in [person.in_order for person in entry.people] or entry.names:
        yield from ((Fit.VARIANT, form) for form in respellings(name))
    for person in entry.people:
        others = (other for first in person.first_names for other in people.nicknames(first))
        yield from ((Fit.VARIANT, f"{other} {person.surname}") for other in others)
    yield from ((Fit.VARIANT, name) for name in entry.turned_names)


def articles_by_name(kb: KnowledgeBase, entries: Sequence[Entry]) -> RowArticles:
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
    is_attested = np.isin(pack(row, article)[best], pack(row, article)[fit > Fit.SHORT])
    row, article, fit, found = row[best], article[best], fit[best], found[best]
    titles = kb.titles(article)
    is_redirected = found["sources"] & layout.EXACT > 0
    columns = zip(row.tolist(), titles, is_redirected.tolist(), is_attested.tolist(), strict=True)
    compared = [_by_title(entries[at], title, *facts) for at, title, *facts in columns]
    factor, may_be_part = np.array(compared).reshape(-1, 2).T
    return RowArticles(
        row,
        article,
        weight[best] * factor,
        is_in_full=is_redirected & (fit == Fit.FULL),
        may_be_part=may_be_part > 0,
        qualifiers=np.array(list(map(qualifier_of, titles)), object),
        regions=np.array(list(map(_region, (entries[at] for at in row.tolist()), titles)), object),
        is_concept=2 * found["lower"] > found["links"],
    )


def _region(entry: Entry, title: str) -> str:
    name, _, region = title.partition(", ")
    return region if name in entry.names else ""


def _by_title(entry: Entry, title: str, is_redirected: bool, is_attested: bool) -> tuple[float, bool]:
    """How well the title itself fits, and whether it may be that of a parent or a related subject.

    `is_attested` if more than the row's short name leads to the article. So the dump's redirects and links
    tell that Honda Motor is Honda, and leave it open whether Sony Financial is Sony.
    """
    name, full_names = without_parentheses(title), entry.full_names
    factor = 3.0 if name in full_names or name.removeprefix("The ") in full_names else 1.0
    if name != title and (ours := qualifier_of(entry.names[0])):
        factor *= 0.05 if {*words_of(ours)}.isdisjoint(words_of(qualifier_of(title))) else 1
    if entry.people and (titled := people.person_name(name)) and people.fits(titled, entry.people[0]):
        return factor * _by_given_names(entry.people[0], titled), False
    titled_as = organisation_name(name)
    for listed_as in entry.organisations:
        if listed_as.fits(titled_as):
            return factor * (3 if listed_as.legal_form and titled_as.legal_form else 1), False
        if listed_as.is_trade_after(titled_as) or titled_as.is_trade_after(listed_as):
            return 1, not (is_attested or SECTORS.isdisjoint(listed_as.words[len(titled_as.words) :]))
    if not entry.organisations and words_of(name) in map(words_of, full_names):
        return factor, False
    # A link's text is often that of a related subject: "Sochi" for its airport.
    return (0.3, not _is_renamed(entry, titled_as)) if is_redirected else (0.05, True)


def _is_renamed(entry: Entry, titled: OrganisationName) -> bool:
    """A redirect may lead to a longer or a changed name, or else to a parent: FedEx Freight to FedEx."""
    if not entry.organisations:
        return any(person.surname == word for person in entry.people[:1] for word in titled.words[-1:])
    listed = entry.organisations[0]
    is_shorter = titled.words == listed.words[: len(titled.words)]
    is_like = not {*listed.words}.isdisjoint(titled.words) or listed.key.strip() in titled.key
    return not is_shorter and (is_like or listed.bare.isupper())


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
