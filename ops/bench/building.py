"""Rows about building and training a KB."""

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
    sizes = {"real": inputs.scaled(bench, inputs.plain_dump(bench)), "tenfold": inputs.tenfold_dump(bench)}
    for name, dumps in sizes.items():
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
