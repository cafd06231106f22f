import gzip
import json
import re

import pytest

from onomast import Linker
from onomast.errors import InputError
from onomast.formats import entries
from onomast.formats.corpus import Corpus, Report
from onomast.linking.mentions import expansion
from onomast.records import Document, Item, Query

HEADER = "id,name,doc_id,start,end\n"


def jsonl(**texts):
    return "".join(json.dumps({"id": id, "text": text}) + "\n" for id, text in texts.items())


@pytest.fixture
def read(save):
    def read(rows, docs, name="docs.jsonl"):
        with Corpus.read(rows and save("q.csv", HEADER + rows), save(name, docs)) as corpus:
            return list(corpus.items()), list(corpus.rejections()), corpus.report, corpus.digest

    return read


def test_only_named_documents_are_kept_and_queries_keep_their_order(read):
    items, rejections, report, _ = read(
        "Q1,Ann,b,,\nQ2,Kel,a,0,3\nQ3,Bo,b,0,2\n", jsonl(a="Kel", unnamed="x", b="Ann, Bo")
    )
    assert items == [
        Item(
            Document("b", "Ann, Bo"), (Query("Q1", "Ann", "b", 0, 3, 0), Query("Q3", "Bo", "b", 5, 7, 2)), 0
        ),
        Item(Document("a", "Kel"), (Query("Q2", "Kel", "a", 0, 3, 1),), 1),
    ]
    assert (rejections, report) == ([], Report(documents=2, queries=3, characters=10, repaired=1))


@pytest.mark.parametrize(
    ("row", "more", "reason"),
    [
        ("Q2,Ann,a,,", "", 'q.csv, line 3: query Q2 has the name "Ann", which is not in document "a". Write'),
        ("Q2,Ann,b,,", "", 'q.csv, line 3: query Q2 names document "b", which is not in .*Check the id'),
        (
            "Q2,Ann,b,,",
            jsonl(b="Ann") + jsonl(b="Ann!"),
            'line 3: another document at .*line 2 also has the id "b"',
        ),
        ("Q2,Ann,b,,", '{"id": "b"}', 'cannot be used.*docs.jsonl, line 2: document "b" has no string'),
        ("Q2,Kel,a,x,", "", 'q.csv, line 3: query Q2: its start is "x"'),
    ],
)
def test_a_fault_rejects_one_query_which_is_still_owed_a_line(read, row, more, reason):
    [item], [rejection], report, _ = read(f"Q1,Kel,a,,\n{row}\n", jsonl(a="Kel") + more)
    assert [query.id for query in item.queries] == ["Q1"]
    assert (rejection.query.id, rejection.query.position, report.queries) == ("Q2", 1, 2)
    assert re.search(reason, rejection.reason)


def test_of_two_queries_with_one_id_the_first_is_linked(read):
    [item], [rejection], report, _ = read("Q1,Kel,a,,\nQ1,Ann,a,,\n", jsonl(a="Kel Ann"))
    assert ([query.name for query in item.queries], rejection.query, report.queries) == (["Kel"], None, 1)
    assert re.search('line 3: the query id "Q1" is already used at .*line 2', rejection.reason)


def test_a_second_copy_of_a_document_is_no_fault(read):
    items, rejections, _, _ = read("Q1,Kel,a,,\n", jsonl(a="Kel") * 2)
    assert (len(items), rejections) == (1, [])


def test_an_unreadable_line_is_reported_only_if_it_may_hide_a_named_document(read):
    docs = jsonl(a="Kel") + '{"id": "b", "te\n'
    assert read("Q1,Kel,a,,\n", docs)[1] == []
    assert "docs.jsonl, line 2" in read("Q1,Kel,a,,\nQ2,Ann,b,,\n", docs)[1][0].reason


def test_a_failed_checksum_is_reported_though_every_document_was_found(read):
    packed = gzip.compress(jsonl(a="Kel", b="x" * 100_000).encode())
    [rejection] = read("Q1,Kel,a,,\n", packed[:-8] + bytes(8), "docs.jsonl.gz")[1]
    assert "damaged or cut short" in rejection.reason


def test_a_document_with_too_many_queries_is_refused_whole(read, monkeypatch):
    monkeypatch.setattr(entries, "MOST_QUERIES_IN_A_DOCUMENT", 2)
    rows = "".join(f"Q{n},Kel,{doc},,\n" for n, doc in enumerate("aaaab"))
    items, rejections, _, _ = read(rows, jsonl(a="Kel", b="Kel"))
    assert [item.document.id for item in items] == ["b"]
    assert ["the limit of 2 queries" in rejection.reason for rejection in rejections] == [True] * 4


def test_without_queries_names_are_to_be_found_except_where_spans_are_given(read):
    docs = jsonl(raw="Kel", empty="") + json.dumps({"id": "own", "text": "A Kel", "spans": [[2, 5]]})
    items, _, report, _ = read(None, docs)
    assert [item.queries for item in items] == [None, None, (Query("own:2-5", "Kel", "own", 2, 5, 2 << 32),)]
    assert report.raw


def test_raw_files_are_in_the_order_of_their_paths(tmp_path):
    for name in "cab":
        (tmp_path / name).write_text("Kel")
    with Corpus.read(None, tmp_path) as corpus:
        assert [item.document.id for item in corpus.items()] == ["a", "b", "c"]


def test_the_digest_follows_the_content_and_not_its_form(read):
    digest = read("Q1,Kel,a,0,3\n", jsonl(a="Kel"))[3]
    assert read("Q1,Kel,a,,\r\n", "Kel", "a")[3] == read("Q1,Kel,a,,\n", jsonl(z="x", a="Kel"))[3] == digest
    assert digest not in (read("Q1,Kel,a,,\n", jsonl(a="Kel."))[3], read("Q2,Kel,a,,\n", jsonl(a="Kel"))[3])


@pytest.mark.parametrize(
    ("rows", "docs", "message"),
    [
        ("Q1,Kel,a.txt,,\n", jsonl(a="Kel"), 'Nothing can be linked.\n.*Ids there look like "a"'),
        ("\n", jsonl(a="Kel"), "holds no queries"),
        (None, "", "holds no document"),
    ],
)
def test_input_with_nothing_to_link_is_refused(read, rows, docs, message):
    with pytest.raises(InputError, match=message):
        read(rows, docs)


def test_records_from_a_program_get_the_same_checks():
    queries = (Query("Q1", "Kel", "a"), Query("Q2", "Kel", "other"), Query("Q\t3", "Kel", "a"))
    with Corpus.of([Item(Document("a", "Kel"), queries), Item(Document("b", "\ud83d"))]) as corpus:
        assert [item.queries for item in corpus.items()] == [(Query("Q1", "Kel", "a", 0, 3),)]
        assert corpus.report.rejected == 3


@pytest.mark.parametrize(("name", "count"), [("gum-dev", 788), ("rss-500", 1000), ("reddit-posts", 704)])
def test_real_sets_are_read_whole_and_need_no_repair(data, name, count):
    folder = data / "bench" / name
    with Corpus.read(folder / "queries.xml", folder / "docs.sgml") as corpus:
        assert (corpus.report.queries, corpus.report.rejected, corpus.report.repaired) == (count, 0, 0)


def test_the_names_found_in_one_document_are_held_to_the_limit(example_kb, monkeypatch):
    monkeypatch.setattr(expansion, "MOST_QUERIES_IN_A_DOCUMENT", 2)
    linker, text = Linker(example_kb), "Helen Ashby lives in Thornby. "
    assert len(linker.link([Item(Document(id, text)) for id in "ab"])) == 4
    with pytest.raises(InputError, match='Document "b" has 4 names, and the limit is 2'):
        linker.link([Item(Document("a", text)), Item(Document("b", text * 2))])
