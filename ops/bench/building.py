"""Rows about building and training a KB."""

import gzip
import os
import random
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from onomast.lists.files import write_entities
from onomast.records import OwnEntity
from ops.bench import inputs
from ops.bench.figures import Bench, Figure
from ops.bench.measure import Usage, measure, onomast

OWN_ENTITIES = 100_000
PAGE_PROPS_ROWS = 40_000_000
FIRST_RELEASE = "00b01bd"


def _build(dumps: list[Path], out: Path) -> Usage:
    return measure(onomast("kb", "build", *dumps, "--out", out, "--no-train"))


def _compile_kernels(bench: Bench) -> None:
    """numba compiles once after an install. That belongs to neither side of a ratio."""
    from onomast.example import write_example

    with bench.scratch() as scratch:
        measure(onomast("kb", "build", write_example(scratch).dump, "--out", scratch / "kb"))


def against_wikipedia2vec(bench: Bench) -> Iterator[Figure]:
    _compile_kernels(bench)
    dump = inputs.single_file_dump(bench)
    with bench.scratch() as scratch:
        ours = _build([dump], scratch / "kb")
        steps = {
            "build-dump-db": (dump, "db"),
            "build-dictionary": ("db", "dictionary"),
            "build-link-graph": ("db", "dictionary", "graph"),
            "build-mention-db": ("db", "dictionary", "mentions"),
        }
        program = [sys.executable, "-c", "from wikipedia2vec.cli import cli; cli()"]
        theirs = {step: measure([*program, step, *files], cwd=scratch) for step, files in steps.items()}
    total = sum(usage.cpu for usage in theirs.values())
    parts = ", ".join(f"{step} {usage.cpu:,.0f}" for step, usage in theirs.items())
    detail = f"Onomast {ours}; wikipedia2vec {total:,.0f} CPU-s ({parts})"
    yield Figure("wikipedia2vec's CPU time over ours", total / ours.cpu, at_least=3, detail=detail)
    yield Figure("cores busy", 100 * ours.cpu / ours.wall / (os.cpu_count() or 1), "%", at_least=80)


def _keep(bench: Bench, built: Path, name: str) -> None:
    """Save the later rows a build."""
    bench.cached(inputs.kb_name(bench, name), lambda folder: built.rename(folder / "kb"))


def tenfold_build(bench: Bench) -> Iterator[Figure]:
    _compile_kernels(bench)
    usages = {}
    for name, dumps in inputs.both_dumps(bench).items():
        with bench.scratch() as scratch:
            usages[name] = _build(dumps, scratch / "kb")
            _keep(bench, scratch / "kb", name)
    real, tenfold = usages.values()
    detail = f"real dump {real}; tenfold dump {tenfold}"
    yield Figure(
        "tenfold build's wall time over the real one's", tenfold.wall / real.wall, at_most=12, detail=detail
    )
    yield Figure("tenfold build's peak memory", tenfold.memory / 1e9, "GB", at_most=4)


def untrained_kb(bench: Bench, name: str) -> Path:
    def make(folder: Path) -> None:
        _build(inputs.both_dumps(bench)[name], folder / "kb")

    return bench.cached(inputs.kb_name(bench, name), make) / "kb"


def _train(untrained: Path, out: Path) -> Usage:
    # Training changes no file in place, so links serve as copies.
    shutil.copytree(untrained, out, copy_function=os.link)
    return measure(onomast("kb", "retrain", out))


def trained_kb(bench: Bench, name: str) -> Path:
    def make(folder: Path) -> None:
        _train(untrained_kb(bench, name), folder / "kb")

    return bench.cached(inputs.kb_name(bench, f"trained-{name}"), make) / "kb"


def tenfold_training(bench: Bench) -> Iterator[Figure]:
    _compile_kernels(bench)
    usages = {}
    for name in inputs.SIZES:
        with bench.scratch() as scratch:
            usages[name] = _train(untrained_kb(bench, name), scratch / "kb")
            _keep(bench, scratch / "kb", f"trained-{name}")
    real, tenfold = usages.values()
    detail = f"real dump {real}; tenfold dump {tenfold}"
    yield Figure(
        "training's wall time, tenfold over real", tenfold.wall / real.wall, at_most=2, detail=detail
    )


def adding_entities(bench: Bench) -> Iterator[Figure]:
    """Each entity has a name of two real words, two aliases and 40 words of real text."""
    words = " ".join(item.document.text for item in inputs.labelled(bench, "gum-train")[0]).split()
    capitalised = sorted({word for word in words if word.isalpha() and word.istitle()})
    generator, count = random.Random(0), bench.scaled(OWN_ENTITIES)

    def entity(number: int) -> OwnEntity:
        name, at = " ".join(generator.sample(capitalised, 2)), generator.randrange(len(words) - 40)
        return OwnEntity(f"C{number}", name, (f"{name} Ltd", f"Unit {number}"), " ".join(words[at : at + 40]))

    _compile_kernels(bench)
    with bench.scratch() as scratch:
        kb = shutil.copytree(inputs.kb(bench), scratch / "kb", copy_function=os.link)
        with (scratch / "entities.csv").open("w", encoding="utf-8", newline="") as file:
            write_entities(map(entity, range(count)), file, "csv")
        usage = measure(onomast("kb", "add", kb, scratch / "entities.csv"))
    yield Figure(f"kb add of {count:,} entities", usage.wall, "s", at_most=10, detail=str(usage))


def whole_build(bench: Bench) -> Iterator[Figure]:
    """Beside the first release, which is installed from this repository's history."""
    with bench.scratch() as scratch:
        measure(["git", "archive", "--output", scratch / "first.tar", FIRST_RELEASE])
        shutil.unpack_archive(scratch / "first.tar", scratch / "first")
        measure([sys.executable, "-m", "venv", scratch / "venv"])
        measure([scratch / "venv" / "bin" / "pip", "install", "--quiet", scratch / "first"])
        usages = []
        for name, program in {"ours": onomast(), "first": [scratch / "venv" / "bin" / "onomast"]}.items():
            measure([*program, "demo"], cwd=Path(tempfile.mkdtemp(dir=scratch)))  # Compiles the kernels.
            build = [*program, "kb", "build", *inputs.shards(bench), "--out", f"kb-{name}"]
            usages.append(measure(build, cwd=scratch))
    ours, first = usages
    yield Figure("CPU time over 0.1.0's", ours.cpu / first.cpu, at_most=1.15, detail=f"{ours}; 0.1.0 {first}")
    yield Figure("peak memory", ours.memory / 1e9, "GB", at_most=4)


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
