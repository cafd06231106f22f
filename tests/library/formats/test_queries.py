import csv
import gzip
import io
import json
import re
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onomast.errors import InputError
from onomast.formats.benchmarks import tacxml
from onomast.formats.faults import Fault
from onomast.formats.queries import read_queries
from onomast.records import Query
from tests.library.formats.strategies import damaged, ids, names

FIELDS = ("id", "name", "doc_id", "start", "end")
TWO = [Query("Q1", "Zoë", "d.1", 1234, 1237, 0), Query("Q2", "Kel, Ltd", "d2", None, None, 1)]


def read(path, **options):
    return [query for _, query in read_queries(path, **options)]


def as_xml(queries):
    def offsets(q):
        return "" if q.start is None else f"<beg>{q.start}</beg><end>{q.end - 1}</end>"

    elements = (
        f'<query id="{q.id}"><name>{escape(escape(q.name))}</name>'
        f"<docid>{q.doc_id}</docid>{offsets(q)}</query>\n"
        for q in queries
    )
    return f"<kbpentlink>\n{''.join(elements)}</kbpentlink>\n"


def as_jsonl(queries):
    return "".join(json.dumps({field: getattr(q, field) for field in FIELDS}) + "\n" for q in queries)


def as_table(queries, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows([FIELDS, *([getattr(q, f) for f in FIELDS] for q in queries)])
    return out.getvalue()


@st.composite
def query_lists(draw):
    rows = draw(
        st.lists(st.tuples(ids, names, ids, st.none() | st.integers(0, 10**7)), min_size=1, max_size=4)
    )
    return [
        Query(id, name, doc, start, None if start is None else start + len(name), position)
        for position, (id, name, doc, start) in enumerate(rows)
    ]


@pytest.mark.parametrize("write", [as_xml, as_jsonl])
@given(queries=query_lists())
def test_queries_come_back_as_they_were_written(save, write, queries):
    assert read(save("queries", write(queries))) == queries


@given(
    queries=query_lists(),
    chunk=st.integers(6, 200),
    aside=st.sampled_from(["", '<!-- <query id="x"></query> -->', "<![CDATA[<query >]]>", "</set><set>"]),
)
def test_xml_reads_alike_wherever_it_is_cut_into_pieces(save, queries, chunk, aside):
    content = as_xml(queries).replace("</query>", f"</query>{aside}")
    path = save(
        "q.xml", content.replace("<kbpentlink>", f"<k><set>{aside}").replace("</kbpentlink>", "</set></k>")
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tacxml, "_CHUNK", chunk)
        assert list(read_queries(path)) == list(enumerate(queries, 2))


@given(
    queries=query_lists(),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    bom=st.sampled_from(["", "\ufeff"]),
)
def test_a_table_reads_alike_in_every_dialect(save, queries, delimiter, quoting, line_end, bom):
    table = as_table(queries, delimiter=delimiter, quoting=quoting, lineterminator=line_end)
    assert read(save("queries.csv", bom + table)) == queries


@pytest.mark.parametrize("write", [as_xml, as_jsonl, as_table])
@given(data=st.data())
def test_damage_gives_a_message_that_names_the_file(save, write, data):
    path = save("queries", data.draw(damaged(write(TWO).encode())))
    try:
        messages = [str(record) for record in read(path) if isinstance(record, Fault)]
    except InputError as error:
        messages = [str(error)]
    assert all(message.startswith(str(path)) for message in messages)


@pytest.mark.parametrize(
    ("element", "expected"),
    [
        ("<name>Kel</name><docid>A_1.2.LDC2009T13</docid>", ("Kel", "A_1.2.LDC2009T13", None, None)),
        ("<name>Kel</name><docid>d</docid><entity>E0000001</entity>", ("Kel", "d", None, None)),
        ("<name>Kel</name><docid>d</docid><beg>40</beg><end>42</end>", ("Kel", "d", 40, 43)),
        ("<name> Kel </name><docid> d </docid><beg> 40 </beg><end>\n42</end>", ("Kel", "d", 40, 43)),
        ("<name>A&amp;amp;B</name><docid>d</docid><beg>0</beg><end>6</end>", ("A&B", "d", 0, 7)),
        ("<name>o\x92neil\u00a0jr</name><docid>d</docid>", ("o\x92neil\u00a0jr", "d", None, None)),
    ],
)
def test_tac_queries_of_every_year_are_read_with_exclusive_ends(save, element, expected):
    path = save("q.xml", f'<?xml version="1.0"?>\n<kbpentlink><query id="EL1">{element}</query></kbpentlink>')
    assert read(path) == [Query("EL1", *expected)]


@pytest.mark.parametrize(
    "table",
    [
        'Title\nNote\n\nid,name,doc_id,start,end\nQ1,Zoë,d.1,1234,1237\nQ2,"Kel, Ltd",d2,,\n,,,,\n',
        "sep=;\nQuery ID;Mention;Document;Begin;End\nQ1;Zoë;d.1;1.234;1.237\nQ2;Kel, Ltd;d2\n",
        'id, name, doc_id, start, end\nQ1, Zoë, d.1, "1,234", 1237.0\nQ2, "Kel, Ltd" , d2, NA, NA\n',
        "\tdocid\tname\tnote\tstart\tend\t\n0\td.1\tZoë\tx\t1234\t1237\t\n1\td2\tKel, Ltd\t\t\t\t\n",
    ],
)
def test_tables_are_read_as_spreadsheets_and_people_write_them(save, table):
    assert read(save("q.csv", table)) == TWO


@pytest.mark.parametrize("write", [as_xml, as_table])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_read_when_it_is_named(save, write, encoding):
    assert read(save("q", write(TWO).encode(encoding)), encoding=encoding) == TWO


def test_a_compressed_file_is_read(save):
    assert read(save("q.xml.gz", gzip.compress(as_xml(TWO).encode()))) == TWO


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (b"Q0,Zo\xeb,d,,", "not UTF-8 text.*--encoding"),
        (b"Q0,Kel, Ltd,d,1,2", "6 cells and the header has 5.*quotes"),
        (b"Q0,Kel,d,3.7E+01,", 'its start is "3.7E\\+01"'),
        (b"Q0,Kel,d,-1,2", 'its start is "-1"'),
        (b"Q0,Kel,,1,2", "names no document"),
        (b",Kel,d,1,2", "has no id"),
        (b"Q" * 501 + b",Kel,d,,", "the limit is 500"),
    ],
)
def test_a_bad_row_spoils_only_itself(save, row, reason):
    path = save("q.csv", b"id,name,doc_id,start,end\n" + row + b"\nQ1,Kel,d,,\n")
    fault, good = read(path)
    assert re.search(f"q.csv, line 2: .*{reason}", str(fault))
    assert good == Query("Q1", "Kel", "d", position=1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<kbpentlink>\n<query id="a">\n<name>Ke', "line 3: the XML is cut short"),
        ('<!DOCTYPE k [\n<!ENTITY a "b">]><kbpentlink>&a;</kbpentlink>', "line 2: .*own entity &a;"),
        ('<!DOCTYPE k [<!ENTITY a SYSTEM "other.txt">]><k>&a;</k>', "line 1: .*own entity &a;"),
        ('<k>\n<query id="a"><name>A&B</name></query></k>', "line 2: .*Write & as &amp;"),
        (b'<k>\n<query id="a"><name>Zo\xeb</name></query></k>', "line 2: .*--encoding"),
        ("<a>" * 40, "deeper than the limit of 32"),
        ("<a>" + "x" * 2_000_000, "no <query> has ended"),
        ('[{"name": "Kel",\n"doc_id" "d"}]', "line 2: the JSON is not well-formed"),
        ("Q1,Kel,d\n", "line 1: no header row names the columns name and doc_id"),
        ("name,doc_id,name\n", 'two columns are called "name"'),
        ('name,doc_id\n"Kel,d\nSorrel,d\n', "line 2: a quote opens a cell"),
        ("name,doc_id\n" + "x" * 100_001, "line 2: .*limit of 100,000"),
        ("name,doc_id\nKel,d\n".encode("utf-16"), "line 1: .*--encoding"),
        ("", "the file is empty"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_its_line_and_the_fix(save, content, message):
    with pytest.raises(InputError, match=f"queries.*{message}"):
        read(save("queries", content))


def test_an_unknown_encoding_is_refused(save):
    with pytest.raises(InputError, match='"ansi-ish" is not an encoding'):
        read(save("q.csv", as_table(TWO)), encoding="ansi-ish")


def test_documents_given_in_place_of_the_queries_are_called_documents(example):
    with pytest.raises(InputError, match="holds documents and no queries"):
        list(read_queries(example.docs))
