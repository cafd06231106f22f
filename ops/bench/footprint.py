"""What a worker costs before and while it works, with the real dump's KB and with the tenfold one's."""

import time
from collections.abc import Iterator
from pathlib import Path

from ops.bench import building, inputs
from ops.bench.figures import Bench, Figure
from ops.bench.measure import MB, in_new_process, measure, onomast

QUERIES = 20_000


def _seconds_to_open(kb: Path) -> float:
    from onomast import Linker

    started = time.perf_counter()
    Linker(kb)
    return time.perf_counter() - started


def footprint(bench: Bench) -> Iterator[Figure]:
    queries, docs = inputs.corpus(bench, bench.scaled(QUERIES))
    for size in inputs.SIZES:
        kb = building.trained_kb(bench, size)
        with bench.scratch() as scratch:
            command = onomast("link", queries, "--docs", docs, "--kb", kb, "-o", "out.tab", "--workers", 1)
            usage = measure(command, cwd=scratch)
        yield Figure(
            f"{size} KB: the largest process's private memory", usage.largest / MB, "MB", at_most=400
        )
        on_disk = sum(file.stat().st_size for file in kb.rglob("*"))
        yield Figure(
            f"{size} KB: the time to open it and its model",
            in_new_process(_seconds_to_open, kb),
            "s",
            at_most=1,
            detail=f"{on_disk / MB:,.0f} MB on disk",
        )
