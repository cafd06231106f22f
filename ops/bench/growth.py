"""Rows for inputs that could grow badly. Each sets a large or extreme input beside a milder one."""

import csv
import io
import json
import random
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from html import escape
from pathlib import Path

import pyarrow
import pyarrow.parquet
from msgspec.structs import replace

from onomast.formats.benchmarks.nif import nif_of
from onomast.formats.corpus import Corpus
from onomast.formats.documents.fields import Choices
from onomast.formats.documents.foreign import ForeignTest
from onomast.kb.base import KnowledgeBase
from onomast.records import Answer, Document, Item, Query
from onomast.text.markup import readable
from onomast.text.spans import locate_queries
from ops.bench import inputs
from ops.bench.figures import GROWTH, Bench, Figure
from ops.bench.measure import cpu_time, in_new_process, measure, onomast
from ops.bench.samples import docx_of, mail_of, mbox_of, pdf_of

_REPEATS = 3
_BOOK_QUERIES = 4_000
_TINY_FILES = 300_000
"""Few enough to stay in the page cache. With more, the row times the disk."""
_NAMES = 1_000
_COMMON = "the of and to in that was for it with as his on be at by had not are but from or have an they"
_Texts = Sequence[str]


def _rows(texts: _Texts) -> list[dict[str, object]]:
    return [{"id": number, "date": "2024-05-03", "text": text} for number, text in enumerate(texts)]


def _csv(texts: _Texts) -> bytes:
    writer = csv.DictWriter(out := io.StringIO(), ["id", "date", "text"])
    writer.writeheader()
    writer.writerows(_rows(texts))
    return out.getvalue().encode()


def _parquet(texts: _Texts) -> bytes:
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(_rows(texts)), out := io.BytesIO())
    return out.getvalue()


def _lines(texts: _Texts) -> list[str]:
    return [line for text in texts for line in text.splitlines()]


def _html(texts: _Texts) -> bytes:
    paragraphs = (f'<p class="body"><a href="/x">More</a> {escape(line)}</p>' for line in _lines(texts))
    return f"<html><body><div>{''.join(paragraphs)}</div></body></html>".encode()


def _subtitles(texts: _Texts) -> bytes:
    return "".join(f"1\n00:00:01,000 --> 00:00:02,000\n<i>{line}</i>\n\n" for line in _lines(texts)).encode()


def _conll(texts: _Texts) -> bytes:
    tagged = (
        "".join(f"{word} {'B-PER' if word.istitle() else 'O'}\n" for word in text.split()) for text in texts
    )
    return "-DOCSTART- O\n".join(tagged).encode()


def _nif(texts: _Texts) -> bytes:
    return b"".join(
        nif_of(
            Document(str(n), text),
            [Answer("", "", "", *name.span(), 0, 1) for name in re.finditer(r"\b[A-Z]\w+\b", text)],
        )
        for n, text in enumerate(texts)
    )


# With the number of stories in the smaller input.
_FILES: dict[str, tuple[int, Callable[[_Texts], bytes]]] = {
    "d.jsonl": (500, lambda texts: "\n".join(map(json.dumps, _rows(texts))).encode()),
    "d.json": (500, lambda texts: json.dumps(_rows(texts), indent=1).encode()),
    "d.csv": (500, _csv),
    "d.parquet": (500, _parquet),
    "d.mbox": (50, lambda texts: mbox_of([mail_of("A story", text) for text in texts])),
    "d.html": (20, _html),
    "d.md": (20, lambda texts: "\n\n".join(f"[More](/x) *on* {line}" for line in _lines(texts)).encode()),
    "d.srt": (20, _subtitles),
    "d.conll": (50, _conll),
    "d.ttl": (20, _nif),
    "d.docx": (20, lambda texts: docx_of(_lines(texts))),
    "d.pdf": (20, lambda texts: pdf_of([text.splitlines()[:60] for text in texts])),
}


def _growth(
    what: str, unit: str, small: tuple[Callable[[], object], int], large: tuple[Callable[[], object], int]
) -> Figure:
    """Each is the work and its size. The least of a few turns counts, as noise only adds time."""
    turns = [(cpu_time(small[0]), cpu_time(large[0])) for _ in range(_REPEATS)]
    seconds = [min(side) for side in zip(*turns, strict=True)]
    return Figure(
        f"{what}: CPU time for ten times as much",
        seconds[1] / seconds[0],
        at_most=GROWTH,
        detail=f"{large[1] / seconds[1]:,.0f} {unit} a CPU-second; {large[1]:,} in {seconds[1]:.3f} s",
    )


def _read(path: Path, choices: Choices) -> None:
    with Corpus.read(None, path, choices=choices) as corpus:
        assert not corpus.report.rejected
        for item in corpus.items():
            readable(item.document)


def _stories(bench: Bench, count: int) -> list[str]:
    rows = json.loads((bench.data / "corpora/reuters.json").read_text("utf-8"))
    bodies = [row["body"].replace("\x03", "").replace("\x7f", "") for row in rows if row.get("body")]
    return [bodies[number % len(bodies)] for number in range(count)]


def readers(bench: Bench) -> Iterator[Figure]:
    """Rows and mails grow in number. A page, a Word file or a PDF grows in length."""
    kb = KnowledgeBase(inputs.kb(bench))
    choices = Choices(is_foreign=ForeignTest(kb.language.stopwords, kb.folding.version))
    for name, (count, write) in _FILES.items():
        with bench.scratch() as scratch:
            sides = []
            for times in (1, 10):
                texts = _stories(bench, bench.scaled(count)) * times
                (path := scratch / f"{times}{name}").write_bytes(write(texts))
                sides.append((partial(_read, path, choices), sum(map(len, texts))))
            yield _growth(f"reading {Path(name).suffix}", "characters", *sides)


def _unplaced(units: Sequence[str], space: str, count: int) -> Item:
    """One long document, and names of four units that stand all over it."""
    words = random.Random(0).choices(units, k=20 * count)
    names = (space.join(words[at : at + 4]) for at in range(0, len(words), 20))
    return Item(
        Document("d", space.join(words)), tuple(Query(f"q{n}", name, "d") for n, name in enumerate(names))
    )


def names_without_offsets(bench: Bench) -> Iterator[Figure]:
    scripts = {"common words": (_COMMON.split(), " "), "Chinese": ([chr(0x4E00 + n) for n in range(300)], "")}
    for name, (units, space) in scripts.items():
        counts = (bench.scaled(_NAMES) * times for times in (1, 10))
        small, large = ((partial(locate_queries, _unplaced(units, space, n)), n) for n in counts)
        yield _growth(f"finding names without offsets in {name}", "names", small, large)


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
    for count in (bench.scaled(_BOOK_QUERIES), bench.scaled(10 * _BOOK_QUERIES)):
        chapters = list(rewriter.items(count))
        book = _book(chapters)
        for name, form in forms.items():
            apart, bound = (
                in_new_process(inputs.linking_time, kb, list(map(form, warm_up)), list(map(form, items)))
                for items in (chapters, [book])
            )
            yield Figure(
                f"{count:,} queries {name}: CPU time as one document over {len(chapters):,} documents",
                bound / apart,
                at_most=2,
                detail=f"{len(book.document.text):,} characters; {bound:.2f} and {apart:.2f} CPU-s",
            )


def tiny_files(bench: Bench) -> Iterator[Figure]:
    sentences = [item.document.text.splitlines()[2] for item in inputs.labelled(bench, "rss-500")[0]]
    usages, written = {}, 0
    with bench.scratch() as scratch:
        for count in (bench.scaled(_TINY_FILES // 10), bench.scaled(_TINY_FILES)):
            for number in range(written, count):
                (scratch / f"{number}.txt").write_text(
                    f"{number}. {sentences[number % len(sentences)]}", "utf-8"
                )
            usages[count], written = measure(onomast("link", "--check", "--docs", scratch)), count
    (few, small), (many, large) = usages.items()
    detail = f"{many:,} files {large}; {few:,} files {small}"
    yield Figure(
        "reading ten times the files: CPU time", large.cpu / small.cpu, at_most=GROWTH, detail=detail
    )
    yield Figure("reading ten times the files: peak memory", large.memory / small.memory, at_most=1.3)
