import bz2
import csv
import gzip
import io
import json
import lzma
import re
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onomast.errors import InputError
from onomast.formats import files, parallel
from onomast.formats.corpus import Corpus
from onomast.formats.documents.fields import Choices, Selector
from onomast.formats.documents.readers import cut_documents, parsed
from onomast.formats.faults import Fault
from onomast.formats.limits import LONGEST_DOCUMENT
from onomast.records import Document
from tests.library.formats.strategies import damaged, ids, texts

LAYOUTS = [
    '<DOC>\n<DOCID> {id} </DOCID>\n<DOCTYPE SOURCE="usenet"> TEXT </DOCTYPE>\n<BODY>{text}\n</DOC>',
    '<DOC id="{id}" type="story" >\n<TEXT>\n<P>{text}</P></TEXT>\n</DOC>',
    '<doc id="{id}">\n<post author="ann" id="p1">{text}</post>\n</doc>',
]
FILES = {"a/x.txt": "One\r\nKel", "b/x.txt": "Two Zoë", "empty": ""}


def read_documents(path, encoding="utf-8"):
    return parsed(cut_documents(path, encoding, Choices()), Selector(Choices()))


def read(path, **options):
    records = list(read_documents(path, **options))
    faults = [str(record) for record in records if isinstance(record, Fault)]
    return {r.document.id: r.document.text for r in records if not isinstance(r, Fault)}, faults


def tarred(contents, mode="w"):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=mode, format=tarfile.GNU_FORMAT) as archive:
        for name, text in contents.items():
            info = tarfile.TarInfo(f"./{name}")
            info.size = len(text.encode())
            archive.addfile(info, io.BytesIO(text.encode()))
    return out.getvalue()


def zipped(contents):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, text in contents.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return out.getvalue()


@given(
    bodies=st.dictionaries(ids, st.tuples(st.sampled_from(LAYOUTS), texts), min_size=1, max_size=4),
    between=st.sampled_from(["", "\n", "\r\n\r\n"]),
    before=st.sampled_from(["", "\ufeff", '<?xml version="1.0"?>\n', "<docs>"]),
    chunk=st.integers(1, 50),
)
def test_tac_documents_are_cut_at_their_own_tags_wherever_a_read_ends(save, bodies, between, before, chunk):
    documents = {id: layout.format(id=id, text=text) for id, (layout, text) in bodies.items()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parallel, "PIECE_SIZE", chunk)
        assert read(save("docs.sgm", before + between.join(documents.values()))) == (documents, [])


@given(documents=st.dictionaries(ids, texts, min_size=1, max_size=4), ascii=st.booleans())
def test_json_lines_keep_every_character(save, documents, ascii):
    lines = (json.dumps({"id": id, "text": text}, ensure_ascii=ascii) for id, text in documents.items())
    assert read(save("docs.jsonl", "\r\n".join(lines))) == (documents, [])


@given(text=texts, bom=st.sampled_from(["", "\ufeff"]))
def test_plain_text_keeps_every_character_but_the_byte_order_mark(save, text, bom):
    assert read(save("x.txt", f"{bom}A{text}")) == ({"x.txt": f"A{text}"}, [])


def test_a_plain_files_id_is_its_path_under_the_folder(tmp_path):
    for name, text in (FILES | {".git/config": "x", "a/.DS_Store": "x"}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert read(tmp_path) == (FILES, [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("docs.tar", tarred(FILES)),
        ("docs.tgz", tarred(FILES, "w:gz")),
        ("docs.tar.bz2", tarred(FILES, "w:bz2")),
        ("DOCS.ZIP", zipped(FILES | {"__MACOSX/a/._x.txt": "x"})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_archive_reads_as_the_folder_that_it_holds(save, name, content):
    path = save(name, content)
    assert read(path) == (FILES, [])
    assert read(path.parent) == ({f"{name}/{id}": text for id, text in FILES.items()}, [])


@pytest.mark.parametrize(("suffix", "codec"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compression_is_no_part_of_an_id(save, suffix, codec):
    assert read(save(f"x.txt.{suffix}", codec.compress(b"Kel"))) == ({"x.txt": "Kel"}, [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("d.sgm", "\n".join(layout.format(id=n, text="Kel") for n, layout in enumerate(LAYOUTS)).encode()),
        ("d.jsonl", b'{"id": "a", "text": "Kel", "spans": [{"start": 0, "end": 3}, [0, 2], "Kel"]}\n' * 2),
        ("d.zip", zipped(FILES)),
        ("d.tar", tarred(FILES)[:3072]),
        ("d.txt.gz", gzip.compress(b"Kel " * 50, mtime=0)),
        ("d.txt.bz2", bz2.compress(b"Kel " * 50)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@given(data=st.data())
def test_damage_gives_a_message_that_names_the_file(save, name, content, data):
    path = save(name, data.draw(damaged(content)))
    assert all(fault.startswith(str(path)) for fault in read(path)[1])


@pytest.mark.parametrize("length", [700, 1024, 1100, 2048])
def test_a_tar_file_that_is_cut_short_is_never_taken_for_whole(save, length):
    _, [fault] = read(save("d.tar", tarred({"a": "x" * 300, "b": "y", "c": "z"})[:length]))
    assert "d.tar: it is damaged or cut short" in fault


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.txt", b"One\nZo\xeb", "x.txt, line 2: these bytes are not UTF-8 text.*--encoding"),
        ("x.txt", "Kel".encode("utf-16"), "x.txt, line 1: .*utf-16"),
        ("x.sgm", b'\n<DOC id="a">\nZo\xeb</DOC>', "x.sgm, line 3: these bytes are not UTF-8"),
        ("x.sgm", '\n<DOC id="a">\nKel', 'x.sgm, line 2: document "a" has no </DOC>'),
        ("x.sgm", "<DOC>Kel</DOC>", "line 1: a document has no id"),
        ("x.xml", '\n<!DOCTYPE d [\n<!ENTITY a "b">]><DOC id="a">&a;</DOC>', "line 3: .*its own entities"),
        ("x.jsonl", '\n{"id": "a", "text": "Ke', "x.jsonl, line 2: the line is not one JSON object"),
        ("x.jsonl", '{"id": "a", "prose": "Kel"}', 'no string under "text"'),
        ("x.jsonl", '{"id": "a", "text": ' + "[" * 100_000, "not one JSON object"),
        ("x.json", '[\n{"id": "a",\n"text" "Kel"}\n]', "line 3: the JSON is not well-formed"),
        ("x.txt", "x" * (LONGEST_DOCUMENT + 1), "longer than the limit of 10,000,000 characters"),
        ("x.zip", zipped({"inner.zip": ""}), "inner.zip: .*archive inside an archive"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_document_is_named_while_its_neighbour_is_read(save, name, content, message):
    folder = save(name, content).parent
    (folder / "good.txt").write_text("Kel")
    documents, [fault] = read(folder)
    assert documents == {"good.txt": "Kel"}
    assert re.search(message, fault)


def test_an_unclosed_document_does_not_swallow_the_next(save):
    documents, [fault] = read(save("x.sgm", '<DOC id="a">One\n<DOC id="b">Two</DOC>'))
    assert documents == {"b": '<DOC id="b">Two</DOC>'}
    assert '"a" has no </DOC>' in fault


def test_text_between_documents_is_reported(save):
    _, [fault] = read(save("x.sgm", '<DOC id="a">One</DOC>\nlost words\n<DOC id="b">Two</DOC>'))
    assert 'line 2: the text "lost words" is in no document' in fault


@pytest.mark.parametrize("name", ["x.txt.gz", "x.tar.gz", "x.zip"])
def test_a_file_that_expands_past_the_limit_is_refused(save, monkeypatch, name):
    monkeypatch.setattr(files, "FREE_EXPANSION", 100_000)
    contents = {"x.txt": "a" * 2_000_000}
    packed = {"x.zip": zipped(contents), "x.tar.gz": tarred(contents, "w:gz")}
    with pytest.raises(InputError, match=f"{name}: it expands past .* 200 times"):
        Corpus.read(None, save(name, packed.get(name) or gzip.compress(contents["x.txt"].encode())))


def test_another_encoding_is_read_when_it_is_named(save):
    assert read(save("x.txt", "Zoë’s".encode("cp1252")), encoding="cp1252") == ({"x.txt": "Zoë’s"}, [])


def test_json_documents_may_carry_their_own_spans(save):
    spans = [{"start": 0, "end": 3}, [4, 7, "PER"], {"id": "mine", "text": "Kel"}, "Ann"]
    [found] = read_documents(save("d.jsonl", json.dumps({"id": 7, "content": "Kel Ann", "spans": spans})))
    assert found.document == Document("7", "Kel Ann")
    assert found.spans == (
        ("7:0-3", "", "7", 0, 3),
        ("7:4-7", "", "7", 4, 7),
        ("mine", "Kel", "7", None, None),
        ("7:Ann", "Ann", "7", None, None),
    )


def test_a_missing_path_is_refused(tmp_path):
    with pytest.raises(InputError, match="no such file or folder"):
        read(tmp_path / "nowhere")


@given(
    st.lists(st.text('ab ,;"\r\né', max_size=20).map("Kel {}".format), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
)
def test_a_table_of_documents_reads_as_json_lines_do(tmp_path_factory, contents, delimiter):
    path, expected = (
        tmp_path_factory.mktemp("table") / "docs.csv",
        {f"d{n}": x for n, x in enumerate(contents)},
    )
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("ID", "Text"), *expected.items()])
    assert read(path) == (expected, [])
