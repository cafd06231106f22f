"""Tables of entities with their articles, for a person to check: those of `match` and of `kb export`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from onomast.formats.outputs.kinds import as_text
from onomast.formats.outputs.tabular import write_table
from onomast.kb.articles import follow
from onomast.kb.base import WIKIDATA_ID, KnowledgeBase
from onomast.kb.own import own_entities
from onomast.kb.own_tables import ROWS_AT_ONCE
from onomast.lists.files import COLUMNS, Listed, cells_of, page_address
from onomast.lists.matching import RANKED, Ranking, are_possible, rank_articles
from onomast.progress import Progress, silent
from onomast.records import NO_ARTICLE, FieldKind, OwnEntity

_MATCH: dict[str, FieldKind] = {"same_as": "text", "confidence": "number", "candidates": "text"}
_LEAST_SHOWN = 0.005


class Tally(NamedTuple):
    rows: int
    matched: int
    doubtful: int


def _as_link(title: str) -> str:
    """There are articles called None and Q1."""
    return f"wikipedia:{title}" if title.lower() == NO_ARTICLE or WIKIDATA_ID.fullmatch(title) else title


def _candidates(titles: Sequence[str], confidences: Sequence[float]) -> str:
    pairs = zip(titles, confidences, strict=True)
    return " | ".join(
        f"{title} [{confidence:.2f}]" for title, confidence in pairs if confidence >= _LEAST_SHOWN
    )


def write_matches(
    kb: KnowledgeBase, listed: Sequence[Listed], stream: BinaryIO, format: str, progress: Progress = silent
) -> Tally:
    """The rows' own columns, and then their matches. A `same_as` that a row has already is kept."""
    entities = [each.entity for each in listed]
    ranking = rank_articles(kb, entities, progress)
    headings = dict.fromkeys(heading for each in listed for heading in each.row)
    # An earlier match's columns are written anew. The user's own of such a name stay.
    is_earlier = headings.keys() >= _MATCH.keys()
    names = [f"match_{x}" if x in headings and x != "same_as" and not is_earlier else x for x in _MATCH]
    kinds: dict[str, FieldKind] = dict.fromkeys(headings, "text")
    kinds.update(zip(names, _MATCH.values(), strict=True))

    def rows() -> Iterator[dict[str, Any]]:
        for each, cells in zip(listed, _match_cells(kb, ranking), strict=True):
            row = each.row if format == "jsonl" else {x: as_text(each.row.get(x)) for x in headings}
            yield row | dict(
                zip(names, (each.entity.same_as, 1.0, "") if each.entity.same_as else cells, strict=True)
            )

    write_table(rows(), kinds, stream, format)
    is_open = np.array([not entity.same_as for entity in entities], bool)
    is_sure, given = (
        ranking.is_sure,
        sum(x.same_as not in (None, NO_ARTICLE) for x in entities),
    )
    is_doubtful = are_possible(entities, ranking) & ~is_sure
    return Tally(len(listed), given + int(is_sure[is_open].sum()), int(is_doubtful[is_open].sum()))


def _match_cells(kb: KnowledgeBase, ranking: Ranking) -> Iterator[tuple[str | None, float, str]]:
    """The confidence is that of the best article, whether or not it is enough."""
    for start in range(0, len(ranking.articles), ROWS_AT_ONCE):
        some = Ranking(*(column[start : start + ROWS_AT_ONCE] for column in ranking))
        titles = np.array(kb.titles(some.articles.ravel().astype(np.int64)), object).reshape(-1, RANKED)
        for named, shares, is_sure in zip(
            titles.tolist(), some.confidences.tolist(), some.is_sure.tolist(), strict=True
        ):
            others = _candidates(named[is_sure:], shares[is_sure:])
            yield _as_link(named[0]) if is_sure else None, round(shares[0], 4), others


def export_entities(kb: Path, stream: BinaryIO, format: str) -> int:
    """Returns how many there are."""
    entities = follow(KnowledgeBase(kb, own=False), own_entities(kb)).entities
    rows = (cells_of(entity, format) | _export_cells(entity) for entity in entities)
    write_table(rows, COLUMNS | _MATCH | {"matched_page": "text"}, stream, format)
    return len(entities)


def _export_cells(entity: OwnEntity) -> dict[str, Any]:
    article, cells = entity.article, dict[str, Any].fromkeys(("confidence", "candidates", "matched_page"))
    if article is None:
        return cells
    cells["confidence"] = article.confidence
    if article.is_doubtful:
        return cells | {"candidates": _candidates([article.title], [article.confidence])}
    if WIKIDATA_ID.fullmatch(entity.same_as or "") and entity.same_as != article.title:
        return cells
    return cells | {"same_as": _as_link(article.title), "matched_page": page_address(article)}
