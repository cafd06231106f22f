"""What is written, and what an output may not replace."""

import csv
import io
import json
import os
import shutil
import signal
import subprocess
import sys
from datetime import date
from types import SimpleNamespace

import pyarrow.parquet
import pytest
from typer.testing import CliRunner

from onomast.errors import InputError
from onomast.formats.answers import FORMATS, save_answers
from onomast.formats.corpus import Corpus
from onomast.formats.documents.fields import Choices
from onomast.formats.outputs import saving
from onomast.kb.wikidata import add_wikidata
from onomast.records import Answer, Document, Item, Query, Settings
from onomast_workers import cli
from onomast_workers.jobs import producer
from onomast_workers.jobs.exporting import answers_writer, texts_writer
from onomast_workers.store.database import Store
from onomast_workers.store.records import get_job
from onomast_workers.web import submitting
from tests.system.desk import Desk

STORIES = [
    {
        "key": 7,
        "title": "Thornby",
        "body": "<p>We met <b>Helen Ashby</b>.</p>",
        "day": "2024-05-03",
        "by": "=1+1",
    },
    {"key": 8, "body": "They love Thornby.", "day": None, "by": "007"},
]
CHOICES = {"id_field": "key", "keep": ("day", "by", "title"), "context": 7}
ANSWER = Answer("a.txt:0-3", "a.txt", "Kel", 0, 3, 0, 0.5, "Kel", "Kel")


@pytest.fixture(scope="module")
def linked(tmp_path_factory, example_kb):
    """A folder with a KB, documents, queries and a store that holds one finished job."""
    folder = tmp_path_factory.mktemp("outputs")
    shutil.copytree(example_kb, folder / "kb")
    rows = (
        f"({n},'wikibase_item','Q{n}',NULL),({n},'wikibase-shortdesc','Page {n}',NULL)"
        for n in range(1, 2000)
    )
    (folder / "page_props.sql").write_text(f"INSERT INTO `page_props` VALUES {','.join(rows)};\n")
    add_wikidata(folder / "kb", folder / "page_props.sql")
    (folder / "docs").mkdir()
    (folder / "docs/stories.json").write_text(json.dumps(STORIES))
    (folder / "q.csv").write_text("name,doc_id\nThornby,7\nHelen Ashby,7\nThornby,8\n")
    (folder / "link.json").symlink_to("docs/stories.json")
    (folder / "locked.csv").write_text("mine")
    (folder / "locked.csv").chmod(0o444)
    paths, url = (folder / "q.csv", folder / "docs"), f"sqlite:///{folder}/store.db"
    choices = Choices(text_fields=("title", "body"), **CHOICES)
    with Store.open(url) as store, Corpus.read(*paths, choices=choices) as corpus:
        desk = Desk(store, folder / "kb", folder)
        job = producer.submit(
            store, corpus, desk.kb, producer.JobOptions(inputs=paths), broker="desk", label="q"
        )
        yield SimpleNamespace(folder=folder, url=url, desk=desk, job=desk.finish(job))


@pytest.fixture
def onomast(linked, monkeypatch):
    monkeypatch.chdir(linked.folder)
    monkeypatch.setenv("ONOMAST_STORE", linked.url)
    monkeypatch.setenv("ONOMAST_KB", "kb")
    if not cli.app.registered_commands:
        cli._commands()
    return lambda *arguments: CliRunner().invoke(cli.app, list(map(str, arguments)), catch_exceptions=False)


def written(writer):
    writer(stream := io.BytesIO())
    return stream.getvalue()


def table(linked, format, job=None):
    return written(answers_writer(linked.desk.store, job or linked.job, format))


def test_answers_carry_their_field_their_context_and_the_kept_fields(linked):
    keys = ("doc_id", "field", "start", "end", "context", "day", "doc_title")
    rows = [json.loads(line) for line in table(linked, "jsonl").splitlines()]
    assert [tuple(map(row.get, keys)) for row in rows] == [
        ("7", "title", 0, 7, "Thornby", "2024-05-03", "Thornby"),
        ("7", "body", 13, 24, "We met Helen Ashby.", "2024-05-03", "Thornby"),
        ("8", "body", 10, 17, "y love Thornby.", None, None),
    ]
    assert [row["type"] for row in rows] == ["GPE", "PER", "GPE"]


def test_new_columns_of_a_csv_come_last_and_kept_text_stays_text(linked):
    header, first, *_ = csv.reader(io.StringIO(table(linked, "csv").decode()))
    assert header[11:] == [
        "error", "type", "wikidata_id", "description", "link", "field", "context", "day", "by", "doc_title",
        "own_id",
    ]  # fmt: skip
    assert first[header.index("by")] == "'=1+1"


def test_parquet_has_proper_column_types(linked):
    read = pyarrow.parquet.read_table(io.BytesIO(table(linked, "parquet")))
    types = [str(read.schema.field(name).type) for name in ("start", "page_id", "confidence", "day", "by")]
    assert types == ["int64", "int64", "double", "date32[day]", "string"]
    assert read.select(["day", "by"]).to_pylist()[1:] == [
        {"day": date(2024, 5, 3), "by": "=1+1"},
        {"day": None, "by": "007"},
    ]


def test_every_table_gives_an_entitys_wikidata_id_and_description(linked):
    for row in (
        json.loads(table(linked, "jsonl").splitlines()[0]),
        next(csv.DictReader(io.StringIO(table(linked, "csv").decode()))),
        pyarrow.parquet.read_table(io.BytesIO(table(linked, "parquet"))).to_pylist()[0],
    ):
        assert (row["wikidata_id"], row["description"]) == (f"Q{row['page_id']}", f"Page {row['page_id']}")


def test_tac_output_links_by_wikidata_ids_when_asked(linked):
    options = producer.JobOptions(settings=Settings(ids="wikidata"))
    with Corpus.of([Item(Document("d", "Helen Ashby"), (Query("Q", "Helen Ashby", "d"),))]) as corpus:
        job = producer.submit(linked.desk.store, corpus, linked.desk.kb, options, broker="desk", label="q")
    job = linked.desk.finish(job)
    assert (
        table(linked, "tac2012", job).decode()
        == f"Q\tQ{json.loads(table(linked, 'jsonl', job))['page_id']}\n"
    )


def test_offsets_count_in_the_exported_texts(linked):
    texts = map(json.loads, written(texts_writer(linked.desk.store, linked.job, "jsonl")).splitlines())
    by_field = {(row["doc_id"], row["field"]): row["text"] for row in texts}
    for row in map(json.loads, table(linked, "jsonl").splitlines()):
        assert by_field[row["doc_id"], row["field"]][row["start"] : row["end"]] == row["name"]


def test_the_api_takes_the_same_choices_as_the_command(linked, monkeypatch):
    desk, names = linked.desk, (["Thornby", "Helen Ashby"], ["Thornby"])
    site = SimpleNamespace(kb=desk.kb, store=desk.store, broker="desk", options=producer.JobOptions())
    monkeypatch.setattr(submitting, "in_full", lambda _, job: job)
    documents = [story | {"spans": spans} for story, spans in zip(STORIES, names, strict=True)]
    body = json.dumps({"documents": documents, "text_field": ["title", "body"], **CHOICES})
    job = desk.finish(get_job(desk.store, submitting.submit(site, body.encode()).id))
    by_api, by_command = (
        [json.loads(line) | {"query_id": ""} for line in table(linked, "jsonl", each).splitlines()]
        for each in (job, linked.job)
    )
    assert by_api == by_command


@pytest.mark.parametrize("command", ["link", "export"])
@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("q.csv", "an input"),
        ("docs/stories.json", "an input"),
        ("docs/../link.json", "an input"),
        ("kb/manifest.json", "a file of the KB"),
        ("store.db", "a store"),
        ("store.db-wal", "a store"),
        ("locked.csv", "read-only"),
    ],
)
def test_no_output_replaces_what_the_user_or_onomast_needs(linked, onomast, command, out, cause):
    before = (linked.folder / out).read_bytes()
    given = ("q.csv", "--docs", "docs") if command == "link" else (linked.job.id,)
    with pytest.raises(InputError, match=cause):
        onomast(command, *given, "-o", out, "--format", "jsonl")
    assert (linked.folder / out).read_bytes() == before


def test_an_earlier_output_among_the_documents_may_be_written_again(linked, onomast):
    out = linked.folder / "docs/answers.csv"
    for options in ((), ("--context", 0)):
        assert onomast("export", linked.job.id, "-o", out, *options).exit_code == 0
        assert ("context" in out.read_text()) == (not options)
    out.unlink()


@pytest.mark.parametrize("format", FORMATS[:-1])
def test_an_earlier_output_is_not_read_as_a_document(tmp_path, format):
    (tmp_path / "a.txt").write_text("Kel")
    (tmp_path / "b.tsv").write_text("id\ttext\n1\tKel\n")
    save_answers([ANSWER], tmp_path / "out", format)
    with Corpus.read(None, tmp_path) as corpus:
        assert [item.document.id for item in corpus.items()] == ["a.txt", "1"]
        assert (corpus.report.rejected, corpus.reading.skipped_outputs) == (0, 1)


def test_a_file_that_only_looks_like_an_output_is_the_users(linked, onomast):
    ours, theirs = linked.folder / "docs/answers.tab", linked.folder / "docs/gold.tab"
    assert onomast("export", linked.job.id, "-o", ours, "--context", 0).exit_code == 0
    shutil.copy(ours, theirs)
    ours.write_text(ours.read_text().replace("Thornby", "Kelmouth"))
    for out in (ours, theirs):
        with pytest.raises(InputError, match="an input"):
            onomast("link", "--docs", "docs", "-o", out)
        out.unlink()


@pytest.mark.parametrize("nameless", [True, False])
def test_a_killed_writer_leaves_no_partial_file_for_good(tmp_path, nameless):
    out = tmp_path / "out.tab"
    out.write_text("earlier")
    code = (
        "import os, pathlib; from onomast.formats.outputs import saving\n"
        f"if not {nameless}: saving._nameless_file = lambda _: None\n"
        f"with saving.saved(pathlib.Path({str(out)!r})) as out:\n"
        "    out.write(bytes(99_999)); out.flush(); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
    assert out.read_text() == "earlier"
    with saving.saved(tmp_path / "next.tab"):
        pass
    assert sorted(os.listdir(tmp_path)) == ["next.tab", "out.tab"]  # noqa: PTH208
