"""Finding the articles of own entities in a KB, whose dump may have renamed, merged or deleted them."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
from msgspec.structs import replace

from onomast.arrays import EntityIds
from onomast.errors import quoted
from onomast.kb.base import WIKIDATA_ID, KnowledgeBase
from onomast.kb.titles import bare_title
from onomast.records import NO_ARTICLE, Article, OwnEntity

_REPORTED = 10


class Followed(NamedTuple):
    entities: list[OwnEntity]
    """Each with its article as this KB has it."""
    articles: EntityIds
    broken: list[OwnEntity]
    """Those that were the same as an article which this KB lacks, as they were given."""


def articles_of(kb: KnowledgeBase, entities: EntityIds) -> list[Article]:
    columns = zip(kb.titles(entities), kb.page_ids(entities), kb.wikidata_ids(entities), strict=True)
    return [Article(title, page or 0, kb.manifest.url_prefix, item) for title, page, item in columns]


def follow(kb: KnowledgeBase, entities: Sequence[OwnEntity]) -> Followed:
    """A KB of a list alone has no articles, and keeps every match for a later one."""
    articles, followed, broken = np.full(len(entities), -1), list(entities), []
    rows = [
        row for row, each in enumerate(entities) if each.article or each.same_as not in (None, NO_ARTICLE)
    ]
    if not (kb.pages and rows):
        return Followed(followed, articles, [])
    articles[rows] = found = _find(kb, [entities[row] for row in rows])
    for row, number, now in zip(rows, found.tolist(), articles_of(kb, found), strict=True):
        entity, before = entities[row], entities[row].article
        if number >= 0:
            now = (
                replace(now, confidence=before.confidence, is_doubtful=before.is_doubtful) if before else now
            )
            followed[row] = replace(entity, article=now)
            continue
        if not (before and before.is_doubtful):
            broken.append(entity)
        if not entity.same_as:
            followed[row] = replace(entity, article=None)
    return Followed(followed, articles, broken)


def _find(kb: KnowledgeBase, entities: Sequence[OwnEntity]) -> EntityIds:
    """By Wikidata id, by page id, or by title. `wikipedia:Q1` is the article of that title."""
    given = [each.same_as or "" for each in entities]
    is_item = np.array([kb.has_wikidata and bool(WIKIDATA_ID.fullmatch(link)) for link in given], bool)
    known = [each.article for each in entities]
    titles = [
        one.title if one else link.removeprefix("wikipedia:") for one, link in zip(known, given, strict=True)
    ]
    by_item = kb.find_wikidata([(one and one.wikidata_id) or "" for one in known])
    found = np.where(by_item >= 0, by_item, _by_page_or_title(kb, known, titles))
    return np.where(is_item, kb.find_wikidata(given), found)


def _by_page_or_title(kb: KnowledgeBase, known: Sequence[Article | None], titles: list[str]) -> EntityIds:
    """A page keeps its id when it is renamed, and its title may then go to another.

    A wiki that was exported and imported has new ids, though. That shows where most titles have another.
    """
    wiki = kb.manifest.url_prefix
    by_title = kb.find_titles(titles)
    page_ids = np.array([one.page_id if one and one.wiki == wiki else -1 for one in known])
    by_page = kb.find_pages(page_ids)
    names = zip(map(bare_title, titles), kb.titles(by_page), strict=True)
    agrees = (by_page == by_title) | np.array([now.startswith(before) for before, now in names], bool)
    is_kept = (page_ids >= 0) & np.array(
        [x == y for x, y in zip(titles, kb.titles(by_title), strict=True)], bool
    )
    ids_last = 2 * np.count_nonzero(agrees & is_kept) >= np.count_nonzero(is_kept)
    return cast(EntityIds, np.where((by_page >= 0) & (agrees | ids_last), by_page, by_title))


def broken_matches(broken: Sequence[OwnEntity]) -> list[str]:
    """Lines for the user."""
    if not broken:
        return []
    lines = [
        f"  {each.id}: {each.name} was {quoted(each.article.title if each.article else each.same_as or '')}"
        for each in broken[:_REPORTED]
    ]
    more = [f"  and {len(broken) - _REPORTED:,} more"] if len(broken) > _REPORTED else []
    count = f"{len(broken):,} of your entities"
    return [f"This KB lacks the article of {count}. They keep their ids and names:", *lines, *more]
