"""Finding the Wikipedia article of each row of a list, by its name, its type and its description.

Each article that a row's names lead to gets a weight, and so does a namesake who has no article. An article's
confidence is its share of those weights.
"""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from onomast.arrays import (
    EntityIds,
    Mask,
    Scores,
    first_match,
)
from onomast.garbage import without_cycle_collection
from onomast.kb.base import KnowledgeBase
from onomast.kb.own_tables import ROWS_AT_ONCE, entries_of, types_of
from onomast.kb.types import UNTYPED, FineType, TypeCodes
from onomast.linking.choosing import choose_typer
from onomast.linking.mentions.types import Typer, entity_types
from onomast.lists.candidates import RowArticles, articles_by_name
from onomast.lists.descriptions import description_odds
from onomast.names.entries import Entry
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
_HOPELESS = 0.003
"""Of the namesake's weight. No description makes up for less."""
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
        pairs = articles_by_name(kb, entries)
        pairs = pairs._replace(weight=pairs.weight * _by_type(kb, typer, some, entries, pairs))
        namesakes = _namesake_weights(kb, entries, pairs)
        pairs = RowArticles(*(column[pairs.weight > _HOPELESS * namesakes[pairs.row]] for column in pairs))
        is_person = np.array([bool(entry.people) for entry in entries], bool)[pairs.row]
        odds, is_doubtful = description_odds(kb, some, pairs, is_person)
        weights = pairs.weight * odds
        totals = np.bincount(pairs.row, weights, len(some)) + namesakes
        shares = np.minimum(weights / totals[pairs.row], np.where(is_doubtful, _AT_BEST_DOUBTFUL, 1))
        order = np.lexsort((-weights, pairs.row))
        rows = pairs.row[order]
        places = np.arange(len(rows)) - np.searchsorted(rows, rows)
        kept = places < RANKED
        ranking.articles[start + rows[kept], places[kept]] = pairs.article[order][kept]
        ranking.confidences[start + rows[kept], places[kept]] = shares[order][kept]
    return ranking


def _by_type(
    kb: KnowledgeBase,
    typer: Typer | None,
    entities: Sequence[OwnEntity],
    entries: Sequence[Entry],
    pairs: RowArticles,
) -> Scores:
    """A type that the page tells counts for more than one that is guessed from its title."""
    listed = types_of(entities)
    is_firm = np.array([any(x.is_of_a_firm for x in entry.organisations[:1]) for entry in entries], bool)
    listed[(listed == UNTYPED) & is_firm] = FineType.ORG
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


def _namesake_weights(kb: KnowledgeBase, entries: Sequence[Entry], pairs: RowArticles) -> Scores:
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
    qualified = np.bincount(pairs.row, pairs.qualifiers != "", len(entries))
    of_others = 0.03 + is_one_word * (0.5 * is_ordinary + 0.1 * qualified)
    weights: Scores = np.where(np.array(list(map(bool, persons)), bool), of_people, of_others)
    return weights
