"""The rows' inputs, each made once and kept in the work folder."""

import math
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from onomast import Linker
from onomast.formats.corpus import Corpus
from onomast.formats.gold import read_gold
from onomast.records import Answer, Item
from onomast.versions import code_version
from ops.bench import corpora, dumps
from ops.bench.figures import Bench
from ops.bench.measure import cpu_time, measure, onomast

COPIES = 10
SENTENCE = "Marie Curie left Warsaw for Paris."
DEV = ("gum-dev", "rss-500", "reddit-posts")


def shards(bench: Bench) -> list[Path]:
    """The real dump as it comes, in bz2."""
    return sorted((bench.data / "wikipedia").glob("*.bz2"))


def scaled(bench: Bench, files: list[Path]) -> list[Path]:
    return files[: math.ceil(len(files) * bench.scale)]


def plain_dump(bench: Bench) -> list[Path]:
    def make(folder: Path) -> None:
        for shard in shards(bench):
            dumps.unpack(shard, folder / shard.stem)

    return sorted(bench.cached("dump", make).iterdir())


def tenfold_dump(bench: Bench) -> list[Path]:
    """The plain dump and nine rewritten copies of it."""
    originals = scaled(bench, plain_dump(bench))

    def make(folder: Path) -> None:
        common = dumps.common_words(originals[0].read_bytes())
        for original in originals:
            for copy, dump in enumerate(dumps.rewrite(original.read_bytes(), common, range(1, COPIES)), 1):
                (folder / f"copy-{copy}-{original.name}").write_bytes(dump)

    return originals + sorted(bench.cached(f"copies-of-{len(originals)}-shards", make).iterdir())


def labelled(bench: Bench, name: str, gold: str = "gold.tab") -> tuple[list[Item], dict[str, str]]:
    folder = bench.data / "bench" / name
    with Corpus.read(folder / "queries.xml", folder / "docs.sgml") as corpus:
        return list(corpus.items()), read_gold(folder / gold)


def labels(answers: Iterable[Answer]) -> dict[str, str]:
    return {answer.query_id: answer.link or answer.nil_cluster or "NIL" for answer in answers}


def news(bench: Bench) -> list[str]:
    with Corpus.read(None, bench.data / "corpora" / "bbc.tar.gz") as corpus:
        return [item.document.text for item in corpus.items()]


def rewriter(bench: Bench, seed: int) -> corpora.Rewriter:
    def make(folder: Path) -> None:
        names = (name for shard in plain_dump(bench) for name in corpora.names_in(shard.read_text("utf-8")))
        (folder / "names.txt").write_text("\n".join(names), "utf-8")

    names = (bench.cached("names", make) / "names.txt").read_text("utf-8").split("\n")
    return corpora.Rewriter(*labelled(bench, "gum-train"), names, seed)


def corpus(bench: Bench, queries: int, seed: int = 0) -> tuple[Path, Path]:
    """The query file and the document file of a corpus with exactly that many queries."""
    folder = bench.cached(
        f"corpus-{queries}-{seed}",
        lambda folder: corpora.write_tac(rewriter(bench, seed).items(queries), folder),
    )
    return folder / "queries.xml", folder / "docs.sgml"


def kb(bench: Bench, *, with_reference: bool = False) -> Path:
    """The real dump's KB, trained by this very code, unless --kb names one."""

    def make(folder: Path) -> None:
        reference = ["--reference-kb", bench.data / "bench" / "reference-kb.xml.gz"] * with_reference
        measure(onomast("kb", "build", *plain_dump(bench), "--out", folder / "kb", *reference))

    return bench.kb or bench.cached(f"kb-{'reference-' * with_reference}{code_version()}", make) / "kb"


def kb_copy(bench: Bench, to: Path) -> Path:
    """Onomast changes no file of a KB in place, so links serve as copies."""
    return shutil.copytree(kb(bench), to, copy_function=os.link)


def linking_time(kb: Path, warm_up: list[Item], items: list[Item]) -> float:
    """In CPU-seconds."""
    linker = Linker(kb)
    linker.link(warm_up)
    return cpu_time(linker.link, items)
