"""Rows for inputs that could grow badly. Each sets an extreme input beside a milder one."""

import os
import random
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from onomast import Linker
from onomast.kb.base import KnowledgeBase
from onomast.records import Document, Item, Query
from ops.bench import inputs
from ops.bench.dumps import cipher
from ops.bench.figures import Bench, Figure
from ops.bench.measure import Usage, Watch, in_new_process, measure, onomast

BOOK_QUERIES = 4_000
CANDIDATES = 5_000
IN_LINKS = 1_000_000
FILES = 1_000_000
_DOCUMENTS = 2_000
_HUBS = ("North", "South", "East", "West")
_WORDS = ("town", "river", "county", "school", "church", "mill", "railway", "harbour", "market", "bridge")


def _linking(kb: Path, model: Path | None, warm_up: list[Item], items: list[Item]) -> Usage:
    linker = Linker(kb, ranker=None if model else "forest", model=model)
    linker.link(warm_up)
    with Watch([os.getpid()]) as watch:
        started = time.process_time()
        linker.link(items)
        cpu = time.process_time() - started
    return Usage(watch.usage.wall, cpu, watch.usage.memory, watch.usage.largest)


def _book(items: Iterable[Item]) -> Item:
    texts, queries, size = [], list[Query](), 0
    for item in items:
        for query in item.queries or ():
            assert query.start is not None and query.end is not None
            queries.append(replace(query, doc_id="book", start=size + query.start, end=size + query.end))
        texts.append(item.document.text)
        size += len(item.document.text)
    return Item(Document("book", "".join(texts), markup=True), tuple(queries))


def _without_offsets(item: Item) -> Item:
    return replace(item, queries=tuple(replace(query, start=None, end=None) for query in item.queries or ()))


def long_document(bench: Bench) -> Iterator[Figure]:
    kb, rewriter = inputs.kb(bench), inputs.rewriter(bench, seed=1)
    warm_up = inputs.labelled(bench, "gum-dev")[0][:3]
    forms = {
        "with offsets": lambda item: item,
        "without offsets": _without_offsets,
        "as raw text": lambda item: replace(item, queries=None),
    }
    for count in (bench.scaled(BOOK_QUERIES), bench.scaled(10 * BOOK_QUERIES)):
        chapters = list(rewriter.items(count))
        book = _book(chapters)
        for name, form in forms.items():
            apart, bound = (
                in_new_process(_linking, kb, None, list(map(form, warm_up)), list(map(form, items)))
                for items in (chapters, [book])
            )
            yield Figure(
                f"{count:,} queries {name}: CPU time as one document over {len(chapters):,} documents",
                bound.cpu / apart.cpu,
                at_most=3,
                detail=f"{len(book.document.text):,} characters; one document {bound}; many {apart}",
            )


def _page(id: int, title: str, text: str) -> str:
    revision = f"<revision><text>{text}</text></revision>"
    return f"<page><title>{title}</title><ns>0</ns><id>{id}</id>{revision}</page>\n"


def _word(number: int) -> str:
    """A word of its own for each number."""
    return (
        "".join("bdgklmnprs"[int(digit)] + "a" for digit in str(number))
        .encode()
        .translate(cipher(0))
        .decode()
    )


def _kb_of(bench: Bench, name: str, pages: Iterable[tuple[str, str]]) -> Path:
    def make(folder: Path) -> None:
        dump = folder / "dump.xml"
        with dump.open("w") as out:
            out.write("<mediawiki>\n")
            out.writelines(_page(id, *page) for id, page in enumerate(pages, 1))
            out.write("</mediawiki>\n")
        measure(onomast("kb", "build", dump, "--out", folder / "kb", "--no-train"))
        dump.unlink()

    return bench.cached(inputs.kb_name(bench, name), make) / "kb"


def _stories(names: list[str], count: int, seed: int) -> list[Item]:
    """Documents that each query all the names, among words of their own."""
    generator = random.Random(seed)
    return [
        Item(
            Document(
                f"D{number}",
                " ".join(f"The {' '.join(generator.sample(_WORDS, 8))} of {name}." for name in names),
            ),
            tuple(Query(f"D{number} {name}", name, f"D{number}", position=number) for name in names),
            number,
        )
        for number in range(count)
    ]


def _compared(bench: Bench, kb: Path, names: dict[int, list[str]], what: str) -> Figure:
    """The real dump's forest ranks the queries, as an invented dump could train none."""
    with bench.scratch() as scratch:
        model = scratch / "forest.model"
        model.write_bytes(KnowledgeBase(inputs.kb(bench)).models["forest"].tobytes())
        usages = {
            size: in_new_process(
                _linking, kb, model, _stories(group, 2, 0), _stories(group, bench.scaled(_DOCUMENTS), 1)
            )
            for size, group in names.items()
        }
    (few, mild), (many, extreme) = usages.items()
    return Figure(
        f"CPU time with {many:,} {what} over {few:,}",
        extreme.cpu / mild.cpu,
        at_most=3,
        detail=f"{many:,}: {extreme}; {few:,}: {mild}",
    )


def many_candidates(bench: Bench) -> Iterator[Figure]:
    sizes = {50: "Fewton", max(100, bench.scaled(CANDIDATES)): "Manyton"}
    generator = random.Random(0)
    pages = (
        (
            f"{name} ({_word(n)})",
            f"A {' '.join(generator.sample(_WORDS, 5))} near [[{name} ({_word((n + 1) % size)})|{name}]].",
        )
        for size, name in sizes.items()
        for n in range(size)
    )
    kb = _kb_of(bench, f"{max(sizes)}-namesakes", pages)
    yield _compared(bench, kb, {size: [name] for size, name in sizes.items()}, "candidates for a name")


def many_inlinks(bench: Bench) -> Iterator[Figure]:
    most = max(2_000, bench.scaled(IN_LINKS))
    hubs = {
        size: [f"{side} {name}" for side in _HUBS] for size, name in ((1_000, "Fewton"), (most, "Manyton"))
    }

    def pages() -> Iterator[tuple[str, str]]:
        for size, names in hubs.items():
            links = " and ".join(f"[[{name}]]" for name in names)
            yield from ((name, f"A town near {links}.") for name in names)
            yield from ((f"{_word(n)} {size}".capitalize(), f"A farm near {links}.") for n in range(size))

    yield _compared(bench, _kb_of(bench, f"{most}-in-links", pages()), hubs, "in-links to each entity")


def tiny_files(bench: Bench) -> Iterator[Figure]:
    sentences = [item.document.text.splitlines()[2] for item in inputs.labelled(bench, "rss-500")[0]]
    usages, written = {}, 0
    with bench.scratch() as scratch:
        for count in (bench.scaled(FILES // 10), bench.scaled(FILES)):
            for number in range(written, count):
                (scratch / f"{number}.txt").write_text(
                    f"{number}. {sentences[number % len(sentences)]}", "utf-8"
                )
            usages[count], written = measure(onomast("link", "--check", "--docs", scratch)), count
    (few, small), (many, large) = usages.items()
    detail = f"{many:,} files {large}; {few:,} files {small}"
    yield Figure("reading ten times the files: CPU time", large.cpu / small.cpu, at_most=12, detail=detail)
    yield Figure("reading ten times the files: peak memory", large.memory / small.memory, at_most=1.3)
