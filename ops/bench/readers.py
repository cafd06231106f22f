"""Each reader and writer on an input and on ten times as much, in this process."""

import csv
import io
import json
import random
import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from html import escape
from pathlib import Path

import pyarrow
import pyarrow.parquet

from onomast.formats.answers import Sourced, write_sourced
from onomast.formats.benchmarks.nif import nif_of
from onomast.formats.corpus import Corpus
from onomast.formats.documents.fields import Choices
from onomast.formats.documents.foreign import ForeignTest
from onomast.kb.base import KnowledgeBase
from onomast.records import Answer, Candidate, Document, Item, Query, Reading
from onomast.text.markup import readable
from onomast.text.spans import locate_queries
from ops.bench import inputs
from ops.bench.figures import Bench, Figure
from ops.bench.samples import docx_of, mail_of, mbox_of, pdf_of

_REPEATS = 3
_ANSWERS = 2_000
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
    seconds = [float("inf")] * 2
    for _ in range(_REPEATS):
        for side, (work, _) in enumerate((small, large)):
            started = time.process_time()
            work()
            seconds[side] = min(seconds[side], time.process_time() - started)
    return Figure(
        f"{what}: CPU time for ten times as much",
        seconds[1] / seconds[0],
        at_most=11,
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


def _answers(stories: _Texts, count: int) -> list[Sourced]:
    candidates = tuple(Candidate(f"Kel {number}", None, 0.123456) for number in range(5))
    documents = [Document(f"d{n}", text, fields={"date": "2024-05-03"}) for n, text in enumerate(stories)]
    answers: list[Sourced] = []
    for number in range(count):
        document = documents[number // 20 % len(documents)]
        answer = Answer(
            f"q{number}", document.id, "Kel", 50, 53, number, 0.87654, "River_Kel", "River Kel", 12,
            "https://en.wikipedia.org/wiki/River_Kel", None, "LOC", candidates, wikidata_id="Q12",
            description="River in England",
        )  # fmt: skip
        answers.append((answer, document))
    return answers


def _write(answers: list[Sourced], reading: Reading, format: str) -> None:
    with Path("/dev/null").open("wb") as sink:
        write_sourced(answers, reading, sink, format)


def writers(bench: Bench) -> Iterator[Figure]:
    stories = _stories(bench, 100)
    sizes = [_answers(stories, bench.scaled(_ANSWERS) * times) for times in (1, 10)]
    for format in ("tac2013", "jsonl", "csv", "parquet"):
        readings = {"": Reading(), " with --keep and --context": Reading(kept={"date": "date"}, context=40)}
        for options, reading in list(readings.items())[: 1 if format == "tac2013" else 2]:
            small, large = ((partial(_write, each, reading, format), len(each)) for each in sizes)
            yield _growth(f"writing {format}{options}", "answers", small, large)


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
