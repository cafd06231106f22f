import bz2
import gzip
import re
from functools import partial
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onomast.errors import InputError
from onomast.kb.building import dump
from tests.library.kb.wikis import dump_xml, pages_of, random_wiki, write_dump

PAGES = {
    "Vexmoor": "A <b>town</b> & port.\n\nIt is on the [[Ness]].",
    "Talk:Vexmoor": "Is it?",
    "Vexmoor: The Film": "A film.",
    "Vex": "#REDIRECT [[Vexmoor]]",
    "Ōrvany": "",
}
EXPECTED = [
    (1, "Vexmoor", PAGES["Vexmoor"], None),
    (3, "Vexmoor: The Film", "A film.", None),
    (4, "Vex", "", "Vexmoor"),
    (5, "Ōrvany", "", None),
]
PACKINGS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "bz2": bz2.compress,
    "multistream": lambda xml: b"".join(
        bz2.compress(xml[at : at + len(xml) // 7]) for at in range(0, len(xml), len(xml) // 7)
    ),
}
XML_TEXT = st.lists(
    st.sampled_from(["</page>", "<page>", "</mediawiki>", "&amp;", "]]>", "\n"])
    | st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn"]), max_size=8),
    max_size=6,
).map("".join)


def read(path, content):
    path.write_bytes(content)
    return [(page.id, page.title, page.text, page.redirect) for page in pages_of(path)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "dump"


@pytest.mark.parametrize("schema", range(3, 12))
def test_every_schema_gives_the_same_articles_and_redirects(path, schema):
    assert read(path, dump_xml(PAGES, schema)) == EXPECTED


@pytest.mark.parametrize("pack", PACKINGS.values(), ids=PACKINGS)
def test_packing_is_known_by_content_and_not_by_name(path, pack):
    assert read(path, pack(dump_xml(PAGES))) == EXPECTED


def test_a_declaration_a_byte_order_mark_and_windows_line_ends_change_nothing(path):
    xml = b'\xef\xbb\xbf<?xml version="1.0" encoding="UTF-8"?>\n' + dump_xml(PAGES)
    assert read(path, xml.replace(b"\n", b"\r\n")) == EXPECTED


@pytest.mark.parametrize("text", ["#redirect[[Ness]]", " #Redirect: [[Ness|the river]] {{R}}"])
def test_an_old_redirect_is_known_by_its_text_in_any_case(path, text):
    assert read(path, dump_xml({"Nes": text}, 3))[0][3] == "Ness"


def test_a_marked_redirect_may_use_another_language_s_keyword(path):
    xml = dump_xml({"Nes": "#REDIRECT [[Ness]]"}, 5).replace(b"#REDIRECT", b"#WEITERLEITUNG")
    assert read(path, xml)[0][3] == "Ness"


def test_the_last_of_several_revisions_stands(path):
    xml = dump_xml({"Ness": "New."}).replace(
        b"<revision>", b"<revision><text>Old.</text></revision><revision>"
    )
    assert read(path, xml)[0][2] == "New."


@pytest.mark.parametrize("name", ["enwiki-2006-schema-0.3.xml.bz2", "enwiki-2016-schema-0.10.xml.bz2"])
def test_real_dumps_read_as_the_standard_library_reads_them(data, name, monkeypatch):
    monkeypatch.setattr(dump, "BLOCK_BYTES", 500_000)
    root = ElementTree.fromstring(bz2.decompress((data / "dumps" / name).read_bytes()))
    prefixes = tuple(f"{element.text}:" for element in root.iterfind(".//{*}namespace"))
    expected = [
        (int(page.findtext("{*}id")), page.findtext("{*}title"), page.findtext("{*}revision/{*}text"))
        for page in root.iterfind("{*}page")
        if not page.findtext("{*}title").startswith(prefixes)
    ]
    pages = pages_of(data / "dumps" / name)
    assert [(page.id, page.title) for page in pages] == [each[:2] for each in expected]
    for page, (_, _, text) in zip(pages, expected, strict=True):
        assert page.text == ("" if page.redirect else text)
    redirects = {page.title: page.redirect for page in pages}
    assert redirects["Anarchism"] is None
    assert redirects["AfghanistanHistory"] == "History of Afghanistan"


@given(st.lists(XML_TEXT, max_size=8), st.integers(1, 900), st.integers(1, 400), st.integers(3, 11))
def test_any_text_comes_back_however_the_file_is_cut(tmp_path_factory, texts, block, chunk, schema):
    pages = {f"Page {number}": text for number, text in enumerate(texts)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dump, "BLOCK_BYTES", block)
        patch.setattr(dump, "_READ_BYTES", chunk)
        found = pages_of(write_dump(tmp_path_factory.getbasetemp() / "any.xml", pages, schema=schema))
    assert {page.title: page.text for page in found} == pages


@given(st.sampled_from(list(PACKINGS.values())), st.floats(0, 1))
def test_a_dump_cut_off_anywhere_is_refused_by_name(tmp_path_factory, pack, share):
    content = pack(dump_xml(PAGES).rstrip())
    with pytest.raises(InputError, match=r"cut\.xml"):
        read(tmp_path_factory.getbasetemp() / "cut.xml", content[: int(share * (len(content) - 1))])


@given(st.sampled_from(list(PACKINGS)), st.floats(0, 1), st.integers(1, 255))
def test_a_changed_byte_never_crashes_and_a_packed_dump_never_misreads(
    tmp_path_factory, packing, share, bits
):
    content = bytearray(PACKINGS[packing](dump_xml(PAGES)))
    content[int(share * (len(content) - 1))] ^= bits
    try:
        found = read(tmp_path_factory.getbasetemp() / "changed.xml", content)
    except InputError as error:
        assert "changed.xml" in str(error)
    else:
        assert packing == "plain" or found == EXPECTED


@pytest.mark.parametrize(
    ("damage", "cause"), [(b"<title>&Page 40", "EntityRef"), (b"<title>\xffPage 40", "(?i)utf-8|encoding")]
)
def test_broken_xml_is_placed_on_its_line_in_any_block(path, monkeypatch, damage, cause):
    monkeypatch.setattr(dump, "BLOCK_BYTES", 2000)
    monkeypatch.setattr(dump, "_READ_BYTES", 500)
    xml = dump_xml({f"Page {n}": "One.\nTwo." for n in range(60)}).replace(b"<title>Page 40", damage)
    line = xml[: xml.index(damage)].count(b"\n") + 1
    with pytest.raises(InputError, match=f"dump, line {line} of") as caught:
        read(path, xml)
    assert re.search(cause, str(caught.value))


def test_a_page_without_an_id_is_placed(path):
    with pytest.raises(InputError, match=r"line 4 of its XML: a page lacks its title or id"):
        read(path, dump_xml(PAGES).replace(b"<id>1</id>", b""))


@pytest.mark.parametrize("cores", [1, 8])
@pytest.mark.parametrize("packing", ["plain", "gzip", "multistream"])
def test_blocks_tell_how_far_through_the_file_they_are(path, monkeypatch, packing, cores):
    for name, value in {"BLOCK_BYTES": 50_000, "_READ_BYTES": 10_000, "usable_cores": lambda: cores}.items():
        monkeypatch.setattr(dump, name, value)
    # gzip reads up to 128 kB ahead, which must be a small part of the file.
    pack = partial(gzip.compress, compresslevel=0) if packing == "gzip" else PACKINGS[packing]
    size = path.write_bytes(pack(dump_xml(random_wiki(1500))))
    shares = [block.position / size for block in dump.read_blocks(path, dump.read_site(path))]
    assert shares == pytest.approx([(n + 1) / len(shares) for n in range(len(shares))], abs=0.25)


@pytest.mark.parametrize("packing", ["gzip", "multistream"])
def test_a_cut_off_packed_dump_is_placed_near_its_end(path, monkeypatch, packing):
    monkeypatch.setattr(dump, "_READ_BYTES", 2000)
    xml = dump_xml(random_wiki(200))
    content = PACKINGS[packing](xml)
    with pytest.raises(InputError, match="after byte") as caught:
        read(path, content[: len(content) * 8 // 10])
    line = int(re.search(r"line ([\d,]+)", str(caught.value))[1].replace(",", ""))
    assert 0.6 < line / xml.count(b"\n") < 0.85


@pytest.mark.parametrize("content", [b"", b"600:10:Vexmoor\n", dump_xml(PAGES).decode().encode("utf-16")])
def test_another_kind_of_file_is_told_from_a_damaged_dump(path, content):
    with pytest.raises(InputError, match="is not a MediaWiki XML dump"):
        read(path, content)


def test_a_page_past_the_limit_is_refused_before_it_is_all_read(path, monkeypatch):
    monkeypatch.setattr(dump, "BLOCK_BYTES", 1 << 18)
    monkeypatch.setattr(dump, "MAX_PAGE_BYTES", 1 << 20)
    with pytest.raises(InputError, match="a page is larger than 1 MB"):
        read(path, dump_xml({"Long": "word " * 500_000})[:-100])
