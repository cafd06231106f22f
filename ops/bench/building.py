"""Rows about building and training a KB."""

import gzip
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

from onomast.kb import layout
from onomast.kb.building.needs import Needs
from onomast.progress import usable_cores
from ops.bench import inputs
from ops.bench.figures import Bench, Figure
from ops.bench.measure import MB, Usage, measure, onomast

PAGE_PROPS_ROWS = 40_000_000
LAST_RELEASE = "f56ef7b"


def _compile_kernels(bench: Bench) -> None:
    """numba compiles once after an install. That belongs to neither side of a ratio."""
    from onomast.example import write_example

    with bench.scratch() as scratch:
        measure(onomast("kb", "build", write_example(scratch).dump, "--out", scratch / "kb"))


def _size(folder: Path) -> int:
    total = 0
    for file in folder.rglob("*"):
        with suppress(FileNotFoundError):
            total += file.stat().st_size
    return total


def _linking_size(kb: Path) -> int:
    return _size(kb) - _size(kb / layout.HELD_OUT)


def _watched_build(dumps: list[Path], folder: Path) -> tuple[Usage, int]:
    """With the most that it held on disk, sampled each second."""
    with ThreadPoolExecutor(1) as thread:
        build, peak = thread.submit(measure, onomast("kb", "build", *dumps, "--out", folder / "kb")), 0
        while not wait([build], timeout=1).done:
            with suppress(FileNotFoundError):
                peak = max(peak, _size(folder))
        return build.result(), peak


def tenfold_build(bench: Bench) -> Iterator[Figure]:
    """`kb build` with its training, of the real dump and of its tenfold, both as plain XML.

    It gives the sizing guide's figures, and holds each to what `kb build` foretold. It needs 30 GB of disk.
    """
    _compile_kernels(bench)
    cpu = []
    for name, dumps in inputs.both_dumps(bench).items():
        foretold = Needs(sum(dump.stat().st_size for dump in dumps), usable_cores())
        with bench.scratch() as scratch:
            usage, disk = _watched_build(dumps, scratch)
            whole, linking = _size(scratch), _linking_size(scratch / "kb")
        size = f"{whole / MB:,.0f} MB, of which linking needs {linking / MB:,.0f}"
        detail = f"{foretold.xml / MB:,.0f} MB of XML; {usage}; {disk / MB:,.0f} MB of disk; the KB is {size}"
        yield Figure(f"{name}: disk over the estimate", disk / foretold.disk, at_most=1.05, detail=detail)
        yield Figure(f"{name}: memory over the estimate", usage.memory / foretold.memory, at_most=1.25)
        yield Figure(f"{name}: wall time over the estimate", usage.wall / foretold.seconds)
        cpu.append(usage.cpu)
    yield Figure("the tenfold build's CPU time over the real one's", cpu[1] / cpu[0], at_most=11)


def whole_build(bench: Bench) -> Iterator[Figure]:
    """From the real dump's bz2 shards, beside the last release, which is installed from git's history."""
    with bench.scratch() as scratch:
        measure(["git", "archive", "--output", scratch / "last.tar", LAST_RELEASE])
        shutil.unpack_archive(scratch / "last.tar", scratch / "last")
        measure([sys.executable, "-m", "venv", scratch / "venv"])
        measure([scratch / "venv" / "bin" / "pip", "install", "--quiet", scratch / "last"])
        usages = []
        for name, program in {"ours": onomast(), "last": [scratch / "venv" / "bin" / "onomast"]}.items():
            measure([*program, "demo"], cwd=Path(tempfile.mkdtemp(dir=scratch)))  # Compiles the kernels.
            build = [*program, "kb", "build", *inputs.shards(bench), "--out", f"kb-{name}"]
            usages.append(measure(build, cwd=scratch))
        size = _linking_size(scratch / "kb-ours")
    ours, last = usages
    yield Figure("CPU time over 0.2.0's", ours.cpu / last.cpu, at_most=1, detail=f"{ours}; 0.2.0 {last}")
    yield Figure("peak memory", ours.memory / 1e9, "GB", at_most=4)
    yield Figure("the part of the KB that linking needs", size / MB, "MB", at_most=330)


def wikidata_ids(bench: Bench) -> Iterator[Figure]:
    """Each generated page has an id, a description and two properties that are passed over."""
    pages = bench.scaled(PAGE_PROPS_ROWS) // 4

    def row(page: int) -> str:
        values = {
            "defaultsort": f"Quill, Ann {page}",
            "page_image_free": f"Ann_{page}.jpg",
            "wikibase-shortdesc": f"Orvany\\'s painter {page}",
            "wikibase_item": f"Q{page}",
        }
        return ",".join(f"({page},'{name}','{value}',NULL)" for name, value in values.items())

    with bench.scratch() as scratch:
        with gzip.open(scratch / "page_props.sql.gz", "wt", compresslevel=1) as file:
            for first in range(1, pages, 5000):
                file.write(
                    f"INSERT INTO `page_props` VALUES {','.join(map(row, range(first, first + 5000)))};\n"
                )
        kb = shutil.copytree(inputs.kb(bench), scratch / "kb", copy_function=os.link)
        usage = measure(onomast("kb", "wikidata", kb, scratch / "page_props.sql.gz"))
    yield Figure(f"kb wikidata of {4 * pages:,} rows", usage.wall, "s", at_most=180, detail=str(usage))
    yield Figure("its memory", usage.memory / 1e9, "GB", at_most=1)
