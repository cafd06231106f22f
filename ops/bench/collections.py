"""Rows about a collection that is fed a job at a time."""

import time
from collections.abc import Iterator
from pathlib import Path

from onomast.formats.gold import read_gold
from onomast.scoring.queries import score
from onomast_workers.jobs.changes import CollectionExport
from onomast_workers.store.collections.records import list_collections
from onomast_workers.store.database import Store
from ops.bench import corpora, inputs
from ops.bench.figures import Bench, Figure
from ops.bench.generated import COLLECTION, generated_job
from ops.bench.measure import Usage, measure, onomast

_JOBS = 10


def _link(scratch: Path, kb: Path, files: tuple[Path, Path], *options: object) -> Usage:
    command = onomast("link", files[0], "--docs", files[1], "--kb", kb, "--format", "tac2012", *options)
    return measure(command, cwd=scratch)


def _pairs(usage: Usage) -> dict[str, str]:
    return dict(line.split("\t") for line in usage.stdout.splitlines())


def ten_jobs(bench: Bench) -> Iterator[Figure]:
    """gum-train's documents, dealt out in turn so that an entity's mentions fall into different jobs."""
    kb, folder = inputs.kb(bench), bench.data / "bench" / "gum-train"
    items, _ = inputs.labelled(bench, "gum-train")
    gold = read_gold(folder / "gold-reference.tab")
    options = ("--collection", "daily", "--workers", 1)
    with bench.scratch() as scratch:
        whole = _pairs(_link(scratch, kb, (folder / "queries.xml", folder / "docs.sgml"), "--workers", 1))
        days, exported, apart = [], {}, {}
        for day in range(_JOBS):
            (part := scratch / f"day-{day}").mkdir()
            corpora.write_tac(items[day::_JOBS], part)
            days.append((part / "queries.xml", part / "docs.sgml"))
            exported |= (links := _pairs(_link(scratch, kb, days[-1], *options)))
            apart |= {id: f"{link}{day}" if link.startswith("NIL") else link for id, link in links.items()}
        again = {
            id: link for files in days for id, link in _pairs(_link(scratch, kb, files, *options)).items()
        }
        aliases = _pairs(measure(onomast("collection", "aliases", "daily"), cwd=scratch))
    one, ten, unshared = (100 * score(gold, links).nil.b3_plus_f1 for links in (whole, exported, apart))
    merged = 100 * score(gold, {id: aliases.get(link, link) for id, link in exported.items()}).nil.b3_plus_f1
    detail = (
        f"one job {one:.2f}; ten jobs {ten:.2f} as exported, {merged:.2f} with {len(aliases)} aliases, "
        f"{unshared:.2f} if they shared no id"
    )
    yield Figure("NIL B³+ F1 lost by feeding ten jobs", one - ten, "points", at_most=1, detail=detail)
    changed = sum(again[id] != link for id, link in exported.items())
    yield Figure("answers that later jobs changed", changed, "answers", at_most=0)


def day_of_changes(bench: Bench) -> Iterator[Figure]:
    """A day of 1,000 documents, half of them new and half edited, from its feed to its export with --since.

    The collections are generated, with one answer in each document. The day's job is, too.
    """
    seconds = []
    for size in (bench.scaled(10_000), bench.scaled(1_000_000)):
        with bench.scratch() as folder, Store.open(f"sqlite:///{folder}/store.db") as store:
            generated_job(store, inputs.kb(bench), range(size), names=1)
            [before] = list_collections(store)
            started = time.process_time()
            generated_job(store, inputs.kb(bench), range(size - 500, size + 500))
            with store.snapshot() as connection:
                rows = sum(1 for _ in CollectionExport(connection, COLLECTION, "jsonl", before.cursor).rows())
            seconds.append(time.process_time() - started)
        yield Figure(f"a day's changes in {size:,} documents", seconds[-1], "CPU s", detail=f"{rows:,} rows")
    yield Figure("a day's changes, in a hundred times the documents", seconds[1] / seconds[0], at_most=2)
