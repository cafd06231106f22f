"""A build's later phases. Each reads what earlier ones finished, so a killed build repeats only one."""

from collections.abc import Callable, Sequence
from functools import partial

import msgspec
import numpy as np

from onomast.kb import layout
from onomast.kb.building import contexts, dictionary, entity_tables, graph, pages, words
from onomast.kb.building.entity_tables import SpilledTable
from onomast.kb.building.needs import require_room
from onomast.kb.building.prose import Prose
from onomast.kb.building.reference import Entry, map_reference
from onomast.kb.building.work import Numbered, Totals, Work, by_view
from onomast.kb.layout import TrainingArticle
from onomast.pool import Pool


def _save_articles(work: Work, file: str) -> list[TrainingArticle]:
    """Those of the sample's file, with entities in the place of their titles."""
    chosen = msgspec.msgpack.decode((work.path / file).read_bytes(), type=list[Prose])
    keys = [key for prose in chosen for key in (prose.key, *(link[2] for link in prose.links))]
    resolved = iter(pages.resolve_titles(work, np.array(keys, np.uint64)).tolist())
    articles = []
    for prose in chosen:
        entity, links = next(resolved), [(start, end, next(resolved)) for start, end, _ in prose.links]
        if entity >= 0:
            # A link to a disambiguation page has no right answer.
            links = [link for link in links if link[2] >= pages.NOTHING]
            articles.append(TrainingArticle(entity, prose.text, links))
    work.views[1].path.mkdir(exist_ok=True)
    (work.views[1].path / file).write_bytes(msgspec.msgpack.encode(articles))
    return articles


def _hold_out(work: Work) -> None:
    _save_articles(work, layout.FURTHER_ARTICLES)
    held_out = np.zeros(len(work.tables.array("page_id")), bool)
    held_out[[article.entity for article in _save_articles(work, layout.ARTICLES)]] = True
    work.scratch.save(held_out=held_out)


def _entities(work: Work, totals: Totals) -> None:
    pages.resolve_pages(work, totals.blocks)
    _hold_out(work)


def number_everything(work: Work, pool: Pool, totals: Totals, reference: list[Entry]) -> Numbered:
    """Give entities, words and terms their ids."""
    spill = words.word_spill(work, totals)
    blocks = [partial(words.spill_words, work, spill, block) for block in range(totals.blocks)]
    categories = partial(pages.number_categories, work, totals.blocks)
    pool.run("Resolving titles", [partial(_entities, work, totals), categories, *blocks])
    parts = pool.run(
        "Listing words", [partial(words.group_words, spill, totals, part) for part in spill.parts]
    )
    analysis = words.save_words(work, totals, np.concatenate(parts))
    mapped, types = map_reference(work, reference)
    words.save_types(work, types)
    return Numbered(mapped, analysis)


def _group(
    work: Work,
    pool: Pool,
    step: str,
    tables: Sequence[SpilledTable],
    others: Sequence[Callable[[], None]] = (),
) -> None:
    groups = [partial(entity_tables.group_table, work, t, p) for t in tables for p in t.spill(work).parts]
    tasks: list[Callable[[], None]] = [*others, *groups]
    pool.run(step, tasks)
    list(pool.stream(partial(entity_tables.join_table, work, t, view) for t in tables for view in work.views))


def count_links(work: Work, pool: Pool, totals: Totals) -> None:
    names = dictionary.name_spill(work, totals)
    counts = np.zeros(2 * len(work.tables.array("page_id")), np.int64)
    tasks = [partial(graph.spill_graph, work, totals, names, block) for block in range(totals.blocks)]
    for linked in pool.results("Resolving links", tasks):
        np.add.at(counts, linked, 1)
    for view, links in zip(work.views, by_view(counts), strict=True):
        view.save(entity_links=links.astype(np.int32))
    dictionary.spill_surnames(work, names)
    pool.run(
        "Making the dictionary", [partial(dictionary.group_names, work, names, part) for part in names.parts]
    )
    _group(work, pool, "Making the link graph", graph.graph_tables(totals), dictionary.joins(work, names))
    dictionary.index_anchors(work)


def count_words(work: Work, pool: Pool, totals: Totals) -> None:
    tables, counts = contexts.term_tables(work, totals), contexts.empty_counts(work)
    require_room([(work.path.parent, sum(table.rows * table.spill(work).dtype.itemsize for table in tables))])
    tasks = [partial(contexts.spill_terms, work, tables, block) for block in range(totals.blocks)]
    for tallies in pool.results("Reading contexts", tasks):
        for name, tally in tallies.items():
            np.add.at(counts[name], tally.ids, tally.counts)
    contexts.save_counts(work, counts)
    del counts
    _group(work, pool, "Making contexts", tables)
