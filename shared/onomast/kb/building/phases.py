"""The phases of a build. Each reads what earlier ones finished, so a killed build repeats only one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from onomast.arrays import Array, KeyIndex
from onomast.errors import InputError
from onomast.kb import layout
from onomast.kb.building import contexts, dictionary, entity_tables, graph, pages, words
from onomast.kb.building.contexts import Tally
from onomast.kb.building.dump import read_blocks
from onomast.kb.building.entity_tables import Table
from onomast.kb.building.pool import Pool
from onomast.kb.building.reference import Entry, map_reference
from onomast.kb.building.scan import Prose, Scanned, scan_block
from onomast.kb.building.work import Totals, Work
from onomast.kb.layout import Folder, TrainingArticle

TRAINING_ARTICLES = 2400
HELD_OUT_SHARE = 3
"""At most one linking article in this many is held out."""


def read_dump(work: Work, pool: Pool, dumps: Sequence[Path]) -> Totals:
    """Scan every block, and keep the prose of the articles with the lowest title keys: a fixed random sample."""
    work.block_file(0).parent.mkdir(exist_ok=True)
    sizes = [path.stat().st_size for path in dumps]
    sample: dict[int, Prose] = {}
    bound, url_prefix = 1 << 64, ""

    def tasks() -> Iterator[Callable[[], Scanned]]:
        nonlocal url_prefix
        blocks = ((index, block) for index, path in enumerate(dumps) for block in read_blocks(path))
        for number, (index, block) in enumerate(blocks):
            url_prefix = block.site.url_prefix
            yield partial(scan_block, block, work.block_file(number), bound)
            pool.progress("Reading the dump", sum(sizes[:index]) + block.position, sum(sizes))

    blocks = word_count = links = 0
    for scanned in pool.stream(tasks()):
        blocks, word_count, links = blocks + 1, word_count + scanned.words, links + scanned.links
        sample |= {prose.key: prose for prose in scanned.prose}
        if len(sample) > HELD_OUT_SHARE * TRAINING_ARTICLES:
            *kept, bound = sorted(sample)[: HELD_OUT_SHARE * TRAINING_ARTICLES + 1]
            sample = {key: sample[key] for key in kept}
    if not blocks:
        raise InputError("The dump holds no pages. Use a pages-articles dump.")
    chosen = [sample[key] for key in sorted(sample)[: len(sample) // HELD_OUT_SHARE]]
    (work.path / layout.ARTICLES).write_bytes(msgspec.msgpack.encode(chosen))
    return Totals(blocks, word_count, links, url_prefix)


def _hold_out(work: Work) -> None:
    articles = []
    for prose in msgspec.msgpack.decode((work.path / layout.ARTICLES).read_bytes(), type=list[Prose]):
        keys = np.array([prose.key, *(key for _, _, key in prose.links)], np.uint64)
        entity, *targets = pages.resolve_titles(work, keys).tolist()
        links = [
            (start, end, t)
            for (start, end, _), t in zip(prose.links, targets, strict=True)
            if t >= pages.NOTHING
        ]
        if entity >= 0:
            articles.append(TrainingArticle(entity, prose.text, links))
    held_out = np.zeros(len(work.tables.array("page_id")), bool)
    held_out[[article.entity for article in articles]] = True
    work.scratch.save(held_out=held_out)
    work.views[1].path.mkdir(exist_ok=True)
    (work.views[1].path / layout.ARTICLES).write_bytes(msgspec.msgpack.encode(articles))


def _entities(work: Work, totals: Totals) -> None:
    pages.resolve_pages(work, totals.blocks)
    _hold_out(work)


def number_everything(work: Work, pool: Pool, totals: Totals, reference: list[Entry]) -> int:
    """Give entities, words and terms their ids. Returns how many entities the reference KB holds."""
    spill = words.word_spill(work, totals)
    blocks = [partial(words.spill_words, work, spill, block) for block in range(totals.blocks)]
    pool.run("Resolving titles", [partial(_entities, work, totals), *blocks])
    parts = pool.run(
        "Listing words", [partial(words.group_words, spill, totals, part) for part in spill.parts]
    )
    words.save_words(work, np.concatenate(parts))
    mapped, types = map_reference(work, reference)
    words.save_types(work, types)
    return mapped


def _views(counts: Array) -> Iterable[Array]:
    """From counts by id * 2 + held out to each view's counts."""
    return counts[0::2] + counts[1::2], counts[0::2]


def _group(work: Work, pool: Pool, step: str, tables: Sequence[Table]) -> None:
    pool.run(
        step,
        [partial(entity_tables.group_table, work, t, part) for t in tables for part in t.spill(work).parts],
    )
    list(pool.stream(partial(entity_tables.join_table, work, table) for table in tables))


def count_links(work: Work, pool: Pool, totals: Totals) -> None:
    names = dictionary.name_spill(work, totals)
    counts = np.zeros(2 * len(work.tables.array("page_id")), np.int64)
    tasks = [partial(graph.spill_graph, work, totals, names, block) for block in range(totals.blocks)]
    for linked in pool.results("Resolving links", tasks):
        np.add.at(counts, linked, 1)
    for view, links in zip(work.views, _views(counts), strict=True):
        view.save(entity_links=links.astype(np.int32))
    dictionary.spill_surnames(work, names)
    pool.run(
        "Making the dictionary", [partial(dictionary.group_names, work, names, part) for part in names.parts]
    )
    keys = np.concatenate([Folder(names.path / layout.TABLES).array(f"keys.{part}") for part in names.parts])
    work.tables.save(names=KeyIndex.of(keys))
    for view in work.views:
        entity_tables.join_parts(names, view, "senses", {"name_links": "name_links"})
    linked = np.flatnonzero(work.views[0].array("name_links"))
    work.scratch.save(anchor_names=KeyIndex.of(keys[linked]), anchor_name_ids=linked)
    _group(work, pool, "Making the link graph", graph.graph_tables(totals))


def count_words(work: Work, pool: Pool, totals: Totals) -> None:
    tables, word_term = contexts.term_tables(work, totals), work.tables.array("word_term")
    counts = {
        name: np.zeros(2 * len(word_term), np.int64) for name in ("word_count", "word_inner", "word_capital")
    }
    counts["name_count"] = np.zeros(2 * len(work.tables.index("names")), np.int64)
    tasks: list[Callable[[], dict[str, Tally]]]
    tasks = [partial(contexts.spill_terms, work, tables, block) for block in range(totals.blocks)]
    for tallies in pool.results("Reading contexts", tasks):
        for name, tally in tallies.items():
            np.add.at(counts[name], tally.ids, tally.counts)
    for view, word_count, inner, capital, name_count in zip(
        work.views, *map(_views, counts.values()), strict=True
    ):
        known = word_term >= 0
        term_count = np.bincount(word_term[known], word_count[known], 1)
        view.save(
            word_count=word_count.astype(np.float32),
            # The share of a word's uses inside a phrase that are capitalised; an unseen word counts as a name.
            capitalised=((capital + 0.5) / (inner + 0.5)).astype(np.float32),
            name_count=name_count.astype(np.float32),
            # The background model is exp(-idf), with add-one smoothing.
            idf=np.log((term_count.sum() + len(term_count) + 1) / (term_count + 1)).astype(np.float32),
        )
    _group(work, pool, "Making contexts", tables)
