import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from onomast.errors import InputError
from onomast.formats.answers import FORMATS, pick_format, save_answers, write_answers
from onomast.formats.gold import read_run
from onomast.records import Answer, Candidate, Query
from tests.library.formats.strategies import ids, names

LINKED = Answer(
    "Q1", "d", "Kel", 4, 7, 0, 0.98765, "River_Kel", "River Kel", 12, "https://wiki.example.org/wiki/River_Kel",
    type="GPE", candidates=(Candidate("River Kel", None, 0.9),),
)  # fmt: skip
FAILED = replace(Answer.failed(Query("Q2", "Ann", "d"), "no such name"), nil_cluster="NIL0001")


def written(answers, format):
    stream = io.StringIO(newline="")
    write_answers(answers, stream, format)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("format", "expected"),
    [
        ("tac2012", "Q1\tRiver_Kel\nQ2\tNIL0001\n"),
        ("tac2013", "Q1\tRiver_Kel\t0.9877\nQ2\tNIL0001\t0.0001\n"),
        ("tac2014", "Q1\tRiver_Kel\tGPE\t0.9877\nQ2\tNIL0001\tORG\t0.0001\n"),
    ],
)
def test_each_tac_year_has_its_columns(format, expected):
    assert written([LINKED, FAILED], format) == expected


def test_json_lines_carry_offsets_candidates_and_errors():
    linked, failed = map(json.loads, written([LINKED, FAILED], "jsonl").splitlines())
    assert linked == {
        "query_id": "Q1", "doc_id": "d", "start": 4, "end": 7, "name": "Kel", "title": "River Kel",
        "page_id": 12, "url": LINKED.url, "kb_id": None, "nil_cluster": None, "confidence": 0.9877,
        "candidates": [{"title": "River Kel", "kb_id": None, "score": 0.9}], "error": None,
        "type": "GPE", "wikidata_id": None, "description": None, "link": "River_Kel", "own_id": None,
    }  # fmt: skip
    assert (failed["title"], failed["nil_cluster"], failed["error"]) == (None, "NIL0001", "no such name")


@pytest.mark.parametrize("text", ["=1+1", "+44", "-x", "@home", " =1", "\t=1", "'=1"])
def test_a_cell_that_a_spreadsheet_would_run_stays_text(text):
    answer = replace(LINKED, query_id=text, doc_id=text, name=text, title=text)
    [row] = csv.DictReader(io.StringIO(written([answer], "csv")))
    assert {row[column] for column in ("query_id", "doc_id", "name", "title")} == {f"'{text}"}


@pytest.mark.parametrize("format", FORMATS[:-2])
@given(titles=st.dictionaries(ids, st.none() | names | st.just("=A"), min_size=1, max_size=4), name=names)
def test_every_format_reads_back_as_the_same_links(save, format, titles, name):
    links = {id: title and "_".join(title.replace("\u0301", "").split()) for id, title in titles.items()}
    answers = [
        replace(LINKED, query_id=id, name=name, link=link, title=link.replace("_", " "))
        if link
        else replace(FAILED, query_id=id, name=f"{name}\n{name}")
        for id, link in links.items()
    ]
    run = read_run(save("answers", written(answers, format)))
    assert {id: label.link for id, label in run.items()} == {
        id: link or "NIL0001" for id, link in links.items()
    }


@pytest.mark.parametrize(
    ("out", "requested", "raw", "format"),
    [
        ("a.tab", None, True, "tac2013"),
        ("a.CSV", None, False, "csv"),
        ("a.jsonl", "tac2014", False, "tac2014"),
        (None, None, False, "tac2013"),
        (None, None, True, "jsonl"),
    ],
)
def test_the_option_then_the_extension_picks_the_format(out, requested, raw, format):
    assert pick_format(out and Path(out), requested, raw) == format


@pytest.mark.parametrize(("out", "requested"), [("a.xlsx", None), ("a.jsonl.gz", None), ("a.tab", "tac")])
def test_a_format_that_is_not_written_is_refused(out, requested):
    with pytest.raises(InputError, match="--format"):
        pick_format(Path(out), requested, raw=False)


def test_an_interrupted_save_leaves_the_earlier_file_whole(tmp_path):
    def interrupted():
        yield FAILED
        raise KeyboardInterrupt

    out = tmp_path / "out.tab"
    save_answers([LINKED], out, "tac2012")
    with pytest.raises(KeyboardInterrupt):
        save_answers(interrupted(), out, "tac2012")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.tab": "Q1\tRiver_Kel\n"}
