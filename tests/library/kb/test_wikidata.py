"""Reading page_props, and what its ids do for a KB."""

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onomast import Linker
from onomast.errors import InputError
from onomast.kb import page_props
from onomast.kb.base import KnowledgeBase
from onomast.kb.build import build_kb
from onomast.kb.wikidata import add_wikidata
from onomast.lists.changes import add_entities
from onomast.records import OwnEntity
from tests.library.kb.wikis import built, page_props_sql
from tests.library.linking.reading import item

PAGES = {
    "Ness": "A river near [[Kel]].",
    "Kel": "A town on the [[Ness]].",
    "Vex": "It may be [[Ness]] or [[Kel]].",
}
ROWS = [(1, "wikibase_item", "Q42"), (1, "wikibase-shortdesc", "Orvany's river"), (3, "disambiguation", "")]
TRICKY = st.lists(
    st.sampled_from(["'", "\\", "(7,'wikibase_item','Q1',NULL)", "),(", ";\n", "é", "a", "\0"]), max_size=6
).map("".join)
ROW = st.one_of(
    st.tuples(st.integers(1, 10**9), st.just("wikibase_item"), st.integers(1, 10**8).map("Q{}".format)),
    st.tuples(st.integers(1, 10**9), st.sampled_from(["wikibase-shortdesc", "defaultsort"]), TRICKY),
    st.tuples(st.integers(1, 10**9), st.just("disambiguation"), st.just("")),
)


def read(path):
    rows = []
    for found in page_props.read_page_props(path):
        rows += [
            (page, "wikibase_item", f"Q{id}") for page, id in zip(found.item_pages, found.items, strict=True)
        ]
        texts = map(page_props.description_text, found.descriptions)
        rows += [
            (page, "wikibase-shortdesc", x) for page, x in zip(found.description_pages, texts, strict=True)
        ]
        rows += [(page, "disambiguation", "") for page in found.disambiguation_pages]
    return sorted(rows)


@pytest.fixture
def props(tmp_path):
    path = tmp_path / "page_props.sql.gz"
    path.write_bytes(gzip.compress(page_props_sql(ROWS)))
    return path


@given(st.lists(ROW, max_size=12), st.integers(1, 200), st.sampled_from([",", ",\n"]))
def test_any_rows_come_back_however_the_file_is_cut(tmp_path_factory, rows, chunk, between):
    path = tmp_path_factory.getbasetemp() / "any.sql"
    path.write_bytes(page_props_sql(rows, between=between))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(page_props, "CHUNK_BYTES", chunk)
        assert read(path) == sorted(row for row in rows if row[1] != "defaultsort")


def test_a_file_that_ends_inside_a_row_is_refused(tmp_path):
    whole = page_props_sql(ROWS)
    (tmp_path / "cut.sql").write_bytes(whole[: whole.index(b"river")])
    with pytest.raises(InputError, match="cut short"):
        read(tmp_path / "cut.sql")


def test_another_wikis_file_is_refused(props):
    with pytest.raises(InputError, match="of simplewiki, and the KB is of dewiki"):
        page_props.check_page_props(props, "https://de.wikipedia.org/wiki/")


def test_a_build_takes_ids_descriptions_and_disambiguation_pages(tmp_path, props):
    content = built(tmp_path, PAGES, page_props=props)
    assert sorted(content.titles) == ["Kel", "Ness"]
    ness, kel = Linker(content.path, ids="wikidata").link([item("The [Ness] and [Kel].")])
    assert (ness.link, ness.wikidata_id, ness.description) == ("Q42", "Q42", "Orvany's river")
    assert kel.link is None


def test_ids_are_added_without_a_rebuild_and_name_an_article_for_same_as(tmp_path, props):
    kb = built(tmp_path, PAGES).path
    with pytest.raises(InputError, match="kb wikidata"):
        Linker(kb, ids="wikidata")
    assert add_wikidata(kb, props).ids == 1
    add_entities(kb, [OwnEntity("R1", "The Great Water", same_as="Q42")])
    [answer] = Linker(kb).link([item("They swam in [the Great Water].")])
    assert (answer.title, answer.link, answer.wikidata_id) == ("Ness", "R1", "Q42")


def test_a_real_dump_meets_its_real_page_props(data, tmp_path):
    folder = data / "dumps" / "enwiki-2021"
    [props] = folder.glob("*page_props*")
    build_kb(sorted(folder.glob("*.bz2")), tmp_path / "kb", page_props=props)
    kb = KnowledgeBase(tmp_path / "kb")
    assert (kb.wikidata_count, kb.pages) == (gzip.decompress(props.read_bytes()).count(b"wikibase_item"), 10)
