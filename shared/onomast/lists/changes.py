"""Adding, updating and removing the user's own entities."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from onomast.errors import InputError, quoted
from onomast.garbage import without_cycle_collection
from onomast.kb.articles import articles_of, follow
from onomast.kb.base import WIKIDATA_ID, KnowledgeBase
from onomast.kb.manifest import locked, read_manifest
from onomast.kb.own import own_entities, store_entities
from onomast.lists.files import unedited_fields
from onomast.lists.matching import are_possible, rank_articles
from onomast.progress import Progress, silent
from onomast.records import NO_ARTICLE, OwnEntity


class Change(NamedTuple):
    added: int
    updated: int
    removed: int
    total: int
    given: Sequence[OwnEntity] = ()
    """Those that were given, each with its article."""
    broken: Sequence[OwnEntity] = ()
    """Those of them that were the same as an article which the KB lacks."""


@without_cycle_collection()
def add_entities(
    kb: Path,
    entities: Iterable[OwnEntity],
    progress: Progress = silent,
    *,
    strict: bool = True,
    has_same_as: bool = True,
) -> Change:
    """An entity with an id that the KB already has updates the earlier one. Each is matched to its article.

    With `strict`, a `same_as` that names no article refuses them all, unless a KB's export wrote it.
    Without `has_same_as`, as from a file that lacks the column, the KB keeps the matches that it has.
    """
    read_manifest(kb)
    with locked(kb):
        wikipedia = KnowledgeBase(kb, own=False)
        before = {entity.id: entity for entity in own_entities(kb)}
        edited = {entity.id: _updated(before.get(entity.id), entity) for entity in entities}
        if not has_same_as:
            edited = {id: _with_its_match(before.get(id), entity) for id, entity in edited.items()}
        followed = follow(wikipedia, list(edited.values()))
        if strict and (unknown := next((each for each in followed.broken if not each.article), None)):
            raise _no_such_article(wikipedia, unknown)
        given = _matched(wikipedia, followed.entities, progress)
        after = before | {entity.id: entity for entity in given}
        progress("Indexing", 0, 1)
        store_entities(kb, after.values())
    updated = sum(before.get(entity.id, entity) != entity for entity in given)
    return Change(len(after) - len(before), updated, 0, len(after), given, followed.broken)


def match_after_a_build(
    kb: Path, entities: Sequence[OwnEntity], progress: Progress = silent, *, has_same_as: bool = True
) -> Change | None:
    """Add `entities`, and seek an article for each earlier one that has none, as the new dump may have it."""
    ids = {entity.id for entity in entities}
    unmatched = [
        replace(each, article=None)
        for each in own_entities(kb)
        if not (each.id in ids or each.same_as) and (each.article is None or each.article.is_doubtful)
    ]
    if not (unmatched or entities):
        return None
    return add_entities(kb, [*unmatched, *entities], progress, strict=False, has_same_as=has_same_as)


def _updated(stored: OwnEntity | None, given: OwnEntity) -> OwnEntity:
    """What a collection's download proposed, and an empty description, never replace what the KB has."""
    if not (stored or given.exported):
        return given
    kept = unedited_fields(given) + ["description"] * (not given.description.strip())
    updated = replace(given, exported="", **{field: getattr(stored or given, field) for field in kept})
    # The linker found that such an entity is none of the articles that have its name.
    if not (stored or given.same_as) and {"name", "same_as"} <= {*kept}:
        return replace(updated, same_as=NO_ARTICLE)
    # The title that the user once gave may since have gone to another page.
    is_followed = stored and stored.same_as and stored.same_as == updated.same_as and not given.article
    return replace(updated, article=stored.article) if stored and is_followed else updated


def _with_its_match(stored: OwnEntity | None, given: OwnEntity) -> OwnEntity:
    """The user's own always, and a sure one of Onomast's unless the row has changed."""
    if stored is None or not (stored.same_as or (stored.article and not stored.article.is_doubtful)):
        return given
    matched = replace(given, same_as=stored.same_as, article=stored.article)
    return matched if stored.same_as or matched == stored else given


def _no_such_article(kb: KnowledgeBase, entity: OwnEntity) -> InputError:
    fault = "which is no article of this KB. Correct the title, or leave same_as empty"
    if not kb.has_wikidata and WIKIDATA_ID.fullmatch(entity.same_as or ""):
        fault = "and this KB has no Wikidata ids. Run `onomast kb wikidata` first, or give the title"
    link = quoted(entity.same_as or "")
    return InputError(f"Entity {quoted(entity.id)} is the same as {link}, {fault}. Nothing was added.")


def _matched(kb: KnowledgeBase, entities: Sequence[OwnEntity], progress: Progress) -> list[OwnEntity]:
    """Each of those without a `same_as` or a match gets the article that it is or may be."""
    matched, rows = (
        list(entities),
        np.flatnonzero([not (entity.same_as or entity.article) for entity in entities]),
    )
    unknown = [entities[row] for row in rows.tolist()]
    ranking = rank_articles(kb, unknown, progress)
    likely = are_possible(unknown, ranking)
    articles = articles_of(kb, ranking.articles[likely, 0].astype(np.int64))
    columns = (rows, ranking.confidences[:, 0], ranking.is_sure)
    for article, row, share, is_sure in zip(articles, *(x[likely].tolist() for x in columns), strict=True):
        article = replace(article, confidence=round(share, 4), is_doubtful=not is_sure)
        matched[row] = replace(entities[row], article=article)
    return matched


def remove_entities(kb: Path, ids: Iterable[str]) -> Change:
    read_manifest(kb)
    with locked(kb):
        kept, unwanted = {entity.id: entity for entity in own_entities(kb)}, sorted(set(ids))
        for id in unwanted:
            if kept.pop(id, None) is None:
                raise InputError(f"{kb} has no own entity with the id {quoted(id)}. Nothing was removed.")
        store_entities(kb, kept.values())
    return Change(0, 0, len(unwanted), len(kept))
