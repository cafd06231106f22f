"""Rows about whole jobs. Each runs `onomast link` from start to exit, in a folder with an empty store."""

import filecmp
import sys
from collections.abc import Iterator
from pathlib import Path

from onomast.formats.corpus import Corpus
from ops.bench import inputs
from ops.bench.figures import GROWTH, Bench, Figure
from ops.bench.measure import MB, Usage, Watch, measure, onomast
from tests.system.servers import Postgres, Redis

_QUERIES = 100_000
_ROUNDS = 5


def _link(
    bench: Bench, kb: Path, queries: Path | None, docs: Path, *options: object, out: Path | None = None
) -> Usage:
    with bench.scratch() as scratch:
        files = [*filter(None, [queries]), "--docs", docs, "--kb", kb, "-o", out or "out.tab"]
        return measure(onomast("link", *files, *options), cwd=scratch)


def _warm(bench: Bench) -> Path:
    """The KB, after a run that has compiled the kernels and read the code from disk."""
    kb = inputs.kb(bench)
    _link(bench, kb, *inputs.corpus(bench, 5_000, seed=1), "--workers", 1)
    return kb


def against_linker(bench: Bench) -> Iterator[Figure]:
    kb, corpus = _warm(bench), inputs.corpus(bench, bench.scaled(_QUERIES))
    with bench.scratch() as scratch:
        outs = [scratch / f"{name}.tab" for name in ("alone", "embedded", "cluster")]
        alone = measure([sys.executable, "-m", "ops.bench.alone", kb, *corpus, outs[0]])
        embedded = _link(bench, kb, *corpus, "--workers", 2, out=outs[1])
        with (
            Redis() as redis,
            Postgres(durable=True) as postgres,
            Watch([redis.pid, postgres.pid]) as servers,
        ):
            urls = ("--broker", redis.url, "--store", postgres.url)
            cluster = _link(bench, kb, *corpus, "--workers", 2, *urls, out=outs[2])
        if not all(filecmp.cmp(outs[0], out, shallow=False) for out in outs[1:]):
            raise RuntimeError("The queues and Linker gave different answers.")
    detail = f"Linker {alone}; embedded {embedded}"
    yield Figure(
        "CPU time, embedded queues over Linker", embedded.cpu / alone.cpu, at_most=1.65, detail=detail
    )
    yield Figure(
        "CPU time, Redis and PostgreSQL over Linker",
        (cluster.cpu + servers.usage.cpu) / alone.cpu,
        at_most=1.75,
        detail=f"Onomast {cluster}; the two servers {servers.usage.cpu:,.1f} CPU-s",
    )


def two_workers(bench: Bench) -> Iterator[Figure]:
    kb, corpus = _warm(bench), inputs.corpus(bench, bench.scaled(_QUERIES))
    rounds = [[_link(bench, kb, *corpus, "--workers", n) for n in (1, 2)] for _ in range(_ROUNDS)]
    rounds.sort(key=lambda pair: pair[0].wall / pair[1].wall)
    one, two = rounds[_ROUNDS // 2]
    ratios = ", ".join(f"{first.wall / second.wall:.2f}" for first, second in rounds)
    detail = f"the median of {ratios}: one worker {one}; two workers {two}"
    yield Figure("wall time, one worker over two", one.wall / two.wall, at_least=1.4, detail=detail)


def million(bench: Bench) -> Iterator[Figure]:
    """A worker's caches fill during the larger job."""
    kb = _warm(bench)
    corpora = [inputs.corpus(bench, bench.scaled(size)) for size in (_QUERIES, 10 * _QUERIES)]
    small, large = (_link(bench, kb, *corpus, "--workers", 2) for corpus in corpora)
    detail = f"{bench.scaled(_QUERIES):,} queries {small}; ten times as many {large}"
    yield Figure(
        "wall time, tenfold job over the other", large.wall / small.wall, at_most=GROWTH, detail=detail
    )
    yield Figure("peak memory, tenfold job over the other", large.memory / small.memory, at_most=1.7)
    yield Figure("memory of its largest process", large.largest / MB, "MB", at_most=570)


def first_link(bench: Bench) -> Iterator[Figure]:
    """With no compiled kernels, as after an install, and then with those of that run."""
    kb, (queries, docs), walls = _warm(bench), inputs.corpus(bench, 10, seed=2), []
    with bench.scratch() as kernels:
        for _ in range(2):
            with bench.scratch() as scratch:
                command = onomast("link", queries, "--docs", docs, "--kb", kb, "-o", "out.tab")
                walls.append(measure(command, cwd=scratch, env={"NUMBA_CACHE_DIR": str(kernels)}).wall)
    cold, warm = walls
    yield Figure("the first link over a warm one", cold - warm, "s", at_most=11, detail=f"warm {warm:.1f} s")


def book(bench: Bench) -> Iterator[Figure]:
    """One document of real prose, as long as a document may be."""
    texts = []
    for name in ("bbc.tar.gz", "holmes.txt", "reuters.json"):
        with Corpus.read(None, bench.data / "corpora" / name) as corpus:
            texts += [item.document.text for item in corpus.items()]
    size, prose = bench.scaled(10_000_000), "\n\n".join(texts)
    with bench.scratch() as scratch:
        (scratch / "book.txt").write_text((prose * (size // len(prose) + 1))[:size], "utf-8")
        usage = _link(
            bench, _warm(bench), None, scratch / "book.txt", "--workers", 1, out=scratch / "out.jsonl"
        )
    yield Figure("the worker's private memory", usage.largest / MB, "MB", at_most=850, detail=str(usage))
