"""A corpus is the same wherever its files are cut into pieces, and whichever processes work on those."""

import csv
import gzip
import io
import json
import random
import shutil
from pathlib import Path
from xml.sax.saxutils import escape

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onomast import pool
from onomast.errors import InputError
from onomast.formats import parallel
from onomast.formats.benchmarks import tacxml
from onomast.formats.corpus import Corpus
from onomast.formats.documents import prose, readers, sgml
from onomast.formats.documents.fields import Choices
from onomast.formats.documents.foreign import ForeignTest
from ops.bench.samples import mail_of, mbox_of, pdf_of
from tests.library.formats.samples import xlsx_of

TEXTS = [
    "Kel met Ann.",
    'Ann said, "Kel",\nand left.',
    "<p>K<b>el</b> and Zoë</p>",
    "Kel ist gestern mit seiner alten Tante über den großen Berg gefahren, weil dort niemand mehr wohnt.",
    "",
]
IDS = [f"d{number}" for number in range(40)]


def records(chance):
    """Some have no id, no text, an id that is taken, a field that is not read, or spans."""
    fields = {
        "id": (0.6, IDS),
        "text": (0.9, TEXTS),
        "day": (0.5, ["2020-01-02", "7", "2.5"]),
        "note": (0.4, ["ok", "one that has five words"]),
        "spans": (0.2, [["Kel", [0, 3]], [{"id": "s", "text": "Ann"}, 5], ["Bo"]]),
    }
    return [
        {key: chance.choice(values) for key, (share, values) in fields.items() if chance.random() < share}
        for _ in range(chance.randrange(12))
    ]


def rows_of(records, headings):
    return [headings, *([str(record.get(heading, "")) for heading in headings] for record in records)]


def table(rows, chance):
    rows += [rows[0], [""] * len(rows[0]), [*rows[-1], "x"], *rows[1:]]
    csv.writer(out := io.StringIO(), delimiter=chance.choice(",\t")).writerows(rows)
    return out.getvalue().encode()


def json_lines(records, chance):
    values = (chance.choice([each, each, each, {"articles": [each, *records[:2]]}]) for each in records)
    return "".join(json.dumps(each) + chance.choice(["\n", "\n\n"]) for each in values).encode()


def parquet(records):
    columns = {key: [each.get(key) for each in records] for key in ("id", "text", "day")}
    pyarrow.parquet.write_table(pyarrow.table(columns), out := io.BytesIO())
    return out.getvalue()


def tac_source(records, chance):
    ends = ["</DOC>\n"] * 6 + ["", "</DOC>\nstray\n"]
    return "".join(
        f'<DOC id="{each.get("id", "")}">\n{each.get("text", "")}{chance.choice(ends)}' for each in records
    ).encode()


WRITERS = {
    "jsonl": json_lines,
    "json": lambda records, chance: json.dumps(chance.choice([records, {"a": records}]), indent=1).encode(),
    "csv": lambda records, chance: table(rows_of(records, ["id", "text", "day", "note"]), chance),
    "xlsx": lambda records, _: xlsx_of(
        {name: rows_of(records, [name, "id"]) for name in ("text", "b", "body")}
    ),
    "parquet": lambda records, _: parquet(records),
    "sgml": tac_source,
    "mbox": lambda records, _: mbox_of([mail_of("Kel", each.get("text", "")) for each in records]),
    "txt": lambda _, chance: chance.choice(TEXTS).encode(),
    "html": lambda _, chance: f"<html><body>{chance.choice(TEXTS)}".encode(),
    "pdf": lambda _, chance: pdf_of([["Kel"] * chance.randrange(2)]),
}


def damaged(content, chance):
    at, scrap = chance.randint(0, len(content)), chance.choice([b'"', b"<", b"\xff", b"\n", b"{"])
    return chance.choice([content] * 6 + [content[:at], content[:at] + scrap + content[at:]])


def query_file(doc_ids, chance):
    queries = [
        {"id": f"q{chance.randrange(300)}", "name": chance.choice(["Kel", "Ann", "Bo"]), "docid": id}
        for id in chance.choices([*doc_ids, ""], k=25)
        for _ in range(chance.randint(1, 3))
    ]
    element = '<query id="{id}"><name>{name}</name><docid>{docid}</docid></query>\n'
    xml = "".join(element.format_map({key: escape(each[key]) for key in each}) for each in queries)
    tables = (table(rows_of(queries, headings), chance) for headings in (["name", "docid"], list(queries[0])))
    lines = "".join(json.dumps(each) + "\n" for each in queries)
    return damaged(chance.choice([f"<k>{xml}</k>".encode(), lines.encode(), *tables]), chance)


def write_corpus(folder, chance):
    (docs := folder / "docs").mkdir()
    ids = list(IDS)
    for number, kind in enumerate(chance.choices(list(WRITERS), k=chance.randint(1, 6))):
        name, content = f"{number}.{kind}", damaged(WRITERS[kind](records(chance), chance), chance)
        ids += [name, f"{name}:2", f"{name}:5"] * 3
        if chance.random() < 0.2:
            name, content = f"{name}.gz", damaged(gzip.compress(content, mtime=0), chance)
        (docs / name).write_bytes(content)
    if archive := chance.choice([None, None, "zip", "gztar"]):
        docs = Path(shutil.make_archive(folder / "all", archive, docs))
    (queries := folder / "queries").write_bytes(query_file(ids, chance))
    return chance.choice([queries, None]), docs


def outcome(paths, choices, workers=1):
    try:
        with Corpus.read(*paths, choices=choices, workers=workers) as corpus:
            return (
                list(corpus.items()),
                list(corpus.rejections()),
                corpus.report,
                corpus.reading,
                corpus.digest,
            )
    except InputError as error:
        return str(error)


def share_out(patch, size):
    """Even the smallest file is cut up, and the processes start at once. Returns the pools opened."""
    pools, open_pool = [], pool.open_pool
    patch.setattr(pool, "open_pool", lambda *given, **how: pools.append(given) or open_pool(*given, **how))
    patch.setattr(parallel, "PIECE_SIZE", size)
    patch.setattr(tacxml, "_CHUNK", size + 6)
    for name in ("_BEFORE_A_FORK", "_BEFORE_A_SPAWN"):
        patch.setattr(parallel, name, -1)
    return pools


@given(
    chance=st.randoms(use_true_random=True),
    size=st.sampled_from([1, 40, 700, 3000]),
    small=st.sampled_from([0, readers.BUFFER_SIZE]),
    keep=st.sampled_from([(), ("day",), ("day", "unheard of")]),
)
@settings(max_examples=80)
def test_a_corpus_is_the_same_however_its_reading_is_shared(tmp_path_factory, chance, size, small, keep):
    paths = write_corpus(tmp_path_factory.mktemp("shared"), chance)
    choices = Choices(keep=keep, is_foreign=ForeignTest({"the", "and"}, 2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(prose, "_VALUES_JUDGED", 3)
        whole = outcome(paths, choices)
        patch.setattr(readers, "BUFFER_SIZE", small)
        pools = share_out(patch, size)
        assert (outcome(paths, choices), pools) == (whole, [])
        if pool.can_fork():  # To spawn for each example would take minutes.
            assert (outcome(paths, choices, workers=2), len(pools)) == (whole, 1)


def test_spawned_processes_read_what_one_does(tmp_path, monkeypatch):
    chance = random.Random(1)
    for kind, write in WRITERS.items():
        (tmp_path / f"a.{kind}").write_bytes(write(records(chance), chance))
    choices = Choices(is_foreign=ForeignTest({"the", "and"}, 2))
    whole = outcome((None, tmp_path), choices)
    monkeypatch.setattr(pool, "can_fork", lambda: False)
    monkeypatch.setattr(readers, "BUFFER_SIZE", 0)
    pools = share_out(monkeypatch, 700)
    assert len(whole[0]) > 10
    assert (outcome((None, tmp_path), choices, workers=2), len(pools)) == (whole, 1)


def test_the_lines_after_a_document_that_is_too_long_keep_their_numbers(taken, monkeypatch):
    monkeypatch.setattr(parallel, "PIECE_SIZE", 100_000)
    lines = sgml.LONGEST_DOCUMENT // 10 + 50_000
    corpus = taken(
        "a.sgml", '<DOC id="a">' + "Kel, Kel.\n" * lines + '</DOC><DOC id="b">Kel</DOC>\n<DOC id="c">'
    )
    assert list(corpus.texts) == ["b"]
    assert "line 1: " in corpus.reasons[0] and "[too-large]" in corpus.reasons[0]
    assert f'line {lines + 2}: document "c" has no </DOC>' in corpus.reasons[1]
