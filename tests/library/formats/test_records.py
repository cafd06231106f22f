"""Documents that come as rows: tables, JSON and Parquet."""

import csv
import io
import json
import re
from datetime import date

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onomast.errors import InputError
from onomast.formats.corpus import Corpus, Report
from onomast.formats.documents.fields import Choices
from onomast.formats.documents.foreign import ForeignTest
from onomast.formats.faults import by_code
from onomast.formats.files import zstd
from onomast.formats.queries import read_queries
from onomast.formats.tables import jsonvalues
from onomast.formats.tables.reader import read_table
from onomast.formats.tables.rows import Columns
from onomast.records import Document, Part, Query
from tests.library.formats.samples import xlsx_of
from tests.library.formats.strategies import damaged, ids, texts
from tests.library.formats.test_documents import read, zipped

ROWS = [{"id": "1", "text": "Ann met Bo."}, {"id": "2", "text": "Kel won."}]
TEXTS = {row["id"]: row["text"] for row in ROWS}


def parquet_of(rows):
    out = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), out)
    return out.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("d.csv", "Export of 3 May\nid,text\n1,Ann met Bo.\n2,Kel won.\n"),
        ("d.csv", "sep=;\r\nid;text\r\n1;Ann met Bo.\r\n2;Kel won.\r\n;\r\n"),
        ("d.csv", ",id,text\n0,1,Ann met Bo.\n1,2,Kel won.\n"),
        ("d.txt", "ID\tText\n1\tAnn met Bo.\n2\tKel won.\n"),
        ("d.json", json.dumps(ROWS)),
        ("d.json", "\ufeff" + json.dumps(ROWS, indent=2)),
        ("d.json", json.dumps({"status": "ok", "articles": ROWS}, indent=1)),
        ("d.json", "\n".join(json.dumps(row, indent=1) for row in ROWS)),
        ("d.jsonl", "\n".join(json.dumps(row | {"mentions": ["bob"]}) for row in ROWS)),
        ("d.jsonl", "\n".join(json.dumps(row | {"score": float("nan")}) for row in ROWS)),
        ("d.parquet", parquet_of(ROWS)),
        ("d.zip", zipped({"part-0": parquet_of(ROWS)})),
        ("d.xlsx", xlsx_of({"S": [["id", "text"], [1, "Ann met Bo."], [2, "Kel won."]]})),
        ("d.json.zst", zstd.compress(json.dumps(ROWS).encode())),
    ],
    ids=range(14),
)
def test_rows_read_alike_in_every_form(taken, name, content):
    corpus = taken(name, content)
    assert (corpus.texts, corpus.reasons) == (TEXTS, [])
    assert [item.queries for item in corpus.items] == [None, None]


def test_a_stray_quote_in_a_tsv_is_text_and_a_pair_that_spans_rows_is_asked_about(taken):
    table = 'id\ttext\n1\t"We won, said Ann.\n2\tKel scored.\n3\tBo said: we lost"\n4\tEnd.\n'
    rows = ['"We won, said Ann.', "Kel scored.", 'Bo said: we lost"', "End."]
    assert list(taken("d.tsv", table, quotes=False).texts.values()) == rows
    [reason] = taken("d.tsv", table).reasons
    assert re.search("line 2: .* runs to line 4.*--no-quotes", reason)
    assert list(taken("d.tsv", table.replace('lost"', "lost")).texts.values())[:2] == rows[:2]


@given(
    rows=st.lists(st.tuples(*[st.text('a ,;"\r\n', max_size=8)] * 3), min_size=1, max_size=4),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
@settings(max_examples=200)
def test_every_cell_reads_as_pythons_csv_wrote_it_with_its_leading_spaces(save, rows, delimiter, quoting):
    expected = [{"a": a, "id": f"r{n}", "b": b, "c": c} for n, (a, b, c) in enumerate(rows)]
    writer = csv.DictWriter(out := io.StringIO(), list(expected[0]), delimiter=delimiter, quoting=quoting)
    writer.writeheader()
    writer.writerows(expected)
    rows = read_table(save("t", out.getvalue()), Columns({"id": ("id",)}, ("id",)), as_written=True)
    assert [row for _, row in rows] == expected


def test_a_workbook_gives_every_sheet_that_has_text_and_counts_the_others(taken):
    sheets = {
        "May": [
            ["Export of May"],
            [],
            [None, "Text", "Day", "Views"],
            [None, "Ann won.", date(2024, 5, 3), 7],
        ],
        "Totals": [["Month", "Stories"], ["May", 1]],
        "June": [["text"], ["Bo lost."]],
    }
    corpus = taken("d.xlsx", xlsx_of(sheets), keep=("day", "views"))
    assert corpus.texts == {"d.xlsx:1": "Ann won.", "d.xlsx:2": "Bo lost."}
    assert corpus.documents[0].fields == {"day": "2024-05-03", "views": "7"}
    [(kind, number, first)] = corpus.reading.left_out
    assert (kind, number, first.endswith("d.xlsx, sheet Totals")) == ("sheets", 1, True)


def test_parquet_may_have_nanoseconds_at_any_depth(taken):
    time = pyarrow.timestamp("ns")
    kind = pyarrow.struct([("at", time), ("by", pyarrow.string()), ("edits", pyarrow.list_(time))])
    about = pyarrow.array([{"at": 1001, "by": "Bo", "edits": [1001]}], kind)
    pyarrow.parquet.write_table(pyarrow.table({"text": ["Kel"], "about": about}), out := io.BytesIO())
    [document] = taken("d.parquet", out.getvalue(), keep=("about.at",)).documents
    assert document.fields == {"about.at": "1970-01-01T00:00:00.000001"}


def test_an_input_with_no_documents_may_be_allowed(save):
    for name, content in {"d.csv": "id,text,day\n", "d.json": "[]", "d.jsonl": ""}.items():
        with Corpus.read(
            None, save(name, content), choices=Choices(keep=("day",)), may_be_empty=True
        ) as corpus:
            assert (corpus.report, corpus.reading.kept) == (Report(raw=True), {"day": "empty"})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.csv", "id,article\n1,Ann met Bo.\n", 'no column called "text".*--text-field "article"'),
        ("d.parquet", parquet_of([{"id": 1, "story": "Ann met Bo."}]), '--text-field "story"'),
        ("d.json", '[{"id": 1, "story": "Ann met Bo."}]', '--text-field "story"'),
        ("d.json", '["Ann met Bo."]', "no JSON object"),
        ("d.parquet", parquet_of(ROWS)[:-20], "damaged, cut short or no Parquet file"),
        ("d.txt", r"{\rtf1\ansi Ann met Bo.}", "it is RTF"),
        ("d.xlsx", zipped({"xl/workbook.xml": ""}), "cannot be read as a workbook"),
    ],
    ids=range(7),
)
def test_a_file_whose_text_cannot_be_told_is_refused_with_the_fix(taken, name, content, message):
    with pytest.raises(InputError, match=message):
        taken(name, content)


def test_an_unclosed_quote_in_a_table_that_no_query_names_is_no_fault(taken):
    files = zipped({"a.txt": "Kel", "other.csv": 'id,text\n1,"Ann\n2,Bo\n'})
    corpus = taken("d.zip", files, queries="name,doc_id\nKel,a.txt\n")
    assert (corpus.texts, corpus.reasons) == ({"a.txt": "Kel"}, [])


def test_a_bad_checksum_costs_one_member_of_a_zip(taken):
    packed = bytearray(zipped({"a.txt": "Ann", "b.txt": "Bo", "c.txt": "Kel"}))
    packed[packed.rindex(b"b.txt") - 30] ^= 1  # The CRC in its entry of the central directory.
    corpus = taken("d.zip", bytes(packed))
    assert corpus.texts == {"a.txt": "Ann", "c.txt": "Kel"}
    assert ["d.zip/b.txt: it is damaged" in reason for reason in corpus.reasons] == [True]


@given(
    documents=st.dictionaries(ids, texts, min_size=1, max_size=4),
    indent=st.sampled_from([None, 0, 2]),
    ascii=st.booleans(),
    chunk=st.integers(1, 40),
)
def test_an_array_keeps_every_character_wherever_a_read_ends(save, documents, indent, ascii, chunk):
    rows = [{"id": id, "n": [1.5e-7, None, True], "text": text} for id, text in documents.items()]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jsonvalues, "_CHUNK", chunk)
        assert read(save("d.json", json.dumps(rows, indent=indent, ensure_ascii=ascii))) == (documents, [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("d.json", json.dumps(ROWS, indent=1).encode()),
        ("d.csv", b'id,text\n1,"Ann, ""Bo""\nKel"\n2,Kel\n'),
        ("d.tsv", b'id\ttext\n1\t"Ann\n2\tKel\n'),
        ("d.parquet", parquet_of(ROWS)),
        ("d.xlsx", xlsx_of({"S": [["id", "text"], [1, "Kel"]]})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@given(data=st.data())
def test_damage_gives_a_message_that_names_the_file(save, name, content, data):
    path = save(name, data.draw(damaged(content)))
    assert all(fault.startswith(str(path)) for fault in read(path)[1])


def test_an_array_that_is_cut_short_gives_its_whole_records_and_says_so(taken):
    corpus = taken("d.json", json.dumps(ROWS)[:-8])
    assert (list(corpus.texts), ["not well-formed" in each for each in corpus.reasons]) == (["1"], [True])


def test_a_row_without_an_id_goes_by_its_number_and_not_by_its_line(taken):
    corpus = taken("d.csv", 'Stories\ntext,day\n"Ann\nmet\nBo",1\n\nKel,2\n')
    assert corpus.texts == {"d.csv:1": "Ann\nmet\nBo", "d.csv:2": "Kel"}
    kinds = [
        each.id_kind for each in taken("d.zip", zipped({"a.csv": "id,text\n7,A\n,B", "b.txt": "C"})).documents
    ]
    assert kinds == ["given", "row", "path"]


def test_named_fields_are_joined_and_kept(taken):
    row = {"Story ID": 7.0, "title": "Kel", "body": "Ann won.", "day": date(2024, 5, 3), "by": {"name": "Bo"}}
    corpus = taken(
        "d.parquet",
        parquet_of([row]),
        id_field="story_id",
        text_fields=("title", "body"),
        keep=("day", "by.name"),
    )
    parts, fields = (Part("title", 0, 3), Part("body", 5, 13)), {"day": "2024-05-03", "by.name": "Bo"}
    assert corpus.documents == [Document("7", "Kel\n\nAnn won.", parts=parts, fields=fields)]
    assert corpus.reading.kept == {"day": "date", "by.name": "text"}


@pytest.mark.parametrize(
    "choice", [{"keep": ("dat",)}, {"id_field": "dat"}, {"text_fields": ("text", "dat")}]
)
def test_a_misspelt_field_is_refused_with_the_fields_that_exist(taken, choice):
    with pytest.raises(
        InputError, match=r'"dat": no document has that field\. The fields are "text", "date"'
    ):
        taken("d.csv", "text,date\nKel,2024-05-03\n", **choice)


def test_text_fields_that_were_not_read_are_named(taken):
    row = {"title": "Kel", "body": "Ann", "note": "Bo met them in the town.", "date": "3 May 2024 09:30"}
    assert taken("d.json", json.dumps([row])).reading.unread_fields == ("title", "note")
    assert taken("d.json", json.dumps([row]), text_fields=("title", "body")).reading.unread_fields == (
        "note",
    )


def test_many_rejections_for_one_cause_are_one_message_with_the_first_and_the_fix(taken):
    rows = [{"id": 0, "body": "Kel"}, *({"id": id, "title": "Kel"} for id in range(1, 2001)), 7]
    many, other = sorted(by_code(taken("d.json", json.dumps(rows, indent=1)).reasons), key=len, reverse=True)
    assert re.match(r'2,000 for one cause.*record 2: .*--text-field "title" --text-field "body"', many)
    assert "no JSON object" in other


def test_queries_may_be_an_array_parquet_or_a_workbook(save):
    rows = [{"Query ID": "Q7", "name": "Kel", "doc_id": 1, "start": 0, "end": 3}]
    book = xlsx_of({"Notes": [["Made in May"]], "S": [list(rows[0]), list(rows[0].values())]})
    for path in (
        save("q.json", json.dumps(rows, indent=1)),
        save("q.parquet", parquet_of(rows)),
        save("q", book),
    ):
        assert [query for _, query in read_queries(path)] == [Query("Q7", "Kel", "1", 0, 3)]


ENGLISH = "The council said that it would repair the bridge, and that the work should be done by the spring. "
GERMAN = "Der Rat sagte, dass er die Brücke in diesem Jahr reparieren wolle, und die Arbeit sei bald getan. "


@pytest.mark.parametrize(
    ("name", "text", "foreign"),
    [
        ("a.txt", ENGLISH, 0),
        ("a.txt", GERMAN * 2, 1),
        ("a.txt", "市議会は橋を修理すると発表し、工事は春までに終わる見込みだと述べた。", 1),
        ("a.txt", "KELMOUTH ROVERS 2, THORNBY 1. " * 20, 0),
        ("a.txt", "Danke schön", 0),
        ("a.html", f"<html><script>{'the and that ' * 2000}</script><p>{GERMAN * 5}<p>All the cookies", 1),
        ("a.html", f"<html><script>{'var x; ' * 2000}</script><div>{ENGLISH * 5}</div>", 0),
    ],
    ids=range(7),
)
def test_a_document_that_is_plainly_in_another_language_is_counted(taken, name, text, foreign):
    test = ForeignTest({"the", "and", "that", "it", "in", "be", "by"}, 2)
    assert taken(name, text, is_foreign=test).reading.foreign_documents == foreign


@pytest.mark.parametrize("name", ["d.jsonl", "d.parquet"])
def test_prose_in_one_late_record_is_named(taken, name):
    note = "The clerk then read out a letter from Ann Quill."
    rows = [{"text": "Kel", "more": {"note": note if n == 2500 else "ok"}} for n in range(3000)]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), table := io.BytesIO())
    content = table.getvalue() if name == "d.parquet" else "\n".join(map(json.dumps, rows))
    assert taken(name, content).reading.unread_fields == ("more.note",)


def test_a_fence_after_a_table_is_no_row(taken):
    assert taken("d.csv", "```csv\nid,text\n1,Kel\n```\n").texts == {"1": "Kel"}
