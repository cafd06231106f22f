"""What a built KB says of a wiki whose right answers can be counted by eye."""

import gzip
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onomast.errors import InputError
from onomast.kb import layout
from onomast.kb.build import build_kb
from onomast.kb.building import contexts, dictionary
from onomast.kb.types import ORGANISATION, PERSON, PLACE
from onomast.languages.folding import name_keys
from tests.library.kb.wikis import Content, built, write_dump

FILLER = " ".join(["filler"] * 24)
WIKI = {
    "Ness (river)": "The '''Ness''' or '''Old Water''' is a river flowing past [[Vexmoor, Orvany|Vexmoor]].\n"
    "== Fish ==\nSalmon. [[Category:Rivers]] [[Category:Waters of Orvany]]",
    "Ness (band)": "A band from [[Vex|the Port]], named for the [[Ness (river)|Ness]].",
    "Vexmoor, Orvany": "A town on the [[River Ness|Ness]], home to [[Ness (band)|NESS]] and [[Nowhere]]. "
    "See [[Ness]], [[Loop A]] and [[Vexmoor, Orvany|here]]. The ness is a Ness, a port.",
    "Ann Quill": f"She is a painter.\n== Work ==\nzebra yak {FILLER} [[Chain 1|stream]] {FILLER} wolf vole",
    "Ness": "* [[Ness (river)]], in [[Vexmoor, Orvany]]\n* [[Ness (band)]]\n* [[Ness (film)]]\n{{disambig}}",
    "Nes": "#REDIRECT [[Ness]]",
    "River Ness": "#REDIRECT [[Ness (river)]]",
    "Vex": "#REDIRECT [[Vexmoor, Orvany#Harbour]]",
    **{f"Chain {n}": f"#REDIRECT [[Chain {n + 1}]]" for n in range(1, 9)},
    "Chain 9": "#REDIRECT [[River Ness]]",
    "Loop A": "#REDIRECT [[Loop B]]",
    "Loop B": "#REDIRECT [[Loop A]]",
    "Self": "#REDIRECT [[Self]]",
    "Broken": "#REDIRECT [[Nowhere]]",
    "Talk:Ness": "[[Ness (band)|Ness]] [[Ness (band)|Ness]]",
    "Blank": "",
}
RIVER, BAND, TOWN = "Ness (river)", "Ness (band)", "Vexmoor, Orvany"


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    return built(tmp_path_factory.mktemp("wiki"), WIKI)


def reference(*entries):
    rows = (
        f'<entity wiki_title="{t}" type="{k}" id="{id}" name="x"><wiki_text/></entity>'
        for id, t, k in entries
    )
    return "\n".join(["<knowledge_base>", *rows, "</knowledge_base>"]).encode()


def test_entities_are_the_articles_and_keep_their_page_ids(kb):
    ids = dict(zip(kb.titles, kb.tables.array("page_id"), strict=True))
    assert ids == {RIVER: 1, BAND: 2, TOWN: 3, "Ann Quill": 4, "Blank": len(WIKI)}


def test_a_name_lists_its_entities_by_how_often_it_links_to_them(kb):
    assert list(kb.senses("Ness").items()) == [(RIVER, 2), (BAND, 1)]
    assert kb.senses("Ness", "upper") == {RIVER: 0, BAND: 1}
    assert kb.senses("stream", "lower") == {RIVER: 1}
    assert kb.of_name("name_links", "Ness") == 3


def test_redirect_chains_lead_names_and_links_to_the_article(kb):
    assert kb.senses("Chain 1", "sources") == {RIVER: layout.REDIRECT | layout.EXACT}
    assert kb.senses("the Port") == {TOWN: 1}
    assert kb.of_entity("entity_links", RIVER) == 3


@pytest.mark.parametrize("name", ["Loop A", "Loop B", "Self", "Broken", "Nowhere", "Talk:Ness"])
def test_loops_red_links_and_other_namespaces_name_nothing(kb, name):
    assert kb.senses(name) == {}


def test_a_disambiguation_page_gives_its_names_to_the_first_link_of_each_line(kb):
    assert kb.senses("Nes", "sources") == dict.fromkeys([RIVER, BAND], layout.DISAMBIGUATION)


def test_bold_names_short_titles_and_surnames_are_aliases(kb):
    assert kb.senses("Old Water", "sources") == {RIVER: layout.BOLD}
    assert kb.senses("Vexmoor", "sources") == {TOWN: layout.SHORT_TITLE}
    assert kb.senses("Quill", "sources") == {"Ann Quill": layout.SURNAME}
    assert kb.of_entity("entity_names", "Ann Quill") == 2


def test_a_name_s_occurrences_count_whether_linked_or_not(kb):
    assert kb.of_name("name_count", "Ness") == 7
    assert kb.of_name("name_count", "the Port") == 1


def test_the_graph_holds_links_between_different_entities(kb):
    assert kb.linked("in_links", RIVER) == {BAND, TOWN, "Ann Quill"}
    assert kb.linked("out_links", TOWN) == {RIVER, BAND}
    assert kb.linked("in_links", TOWN) == {RIVER, BAND}


def test_categories_and_title_hints_are_kept(kb):
    assert kb.categories(RIVER) == {"Rivers", "Waters of Orvany"}
    assert kb.row("hints", TOWN).tolist() == layout.hint_values(name_keys(["Orvany"])).tolist()


def test_a_context_is_25_words_on_each_side_of_an_anchor_and_the_entity_s_own_lead(kb):
    words = ["zebra", "yak", "filler", "wolf", "vole", "flowing", "salmon", "the"]
    assert kb.terms("contexts", RIVER, words) == [0, 1, 48, 1, 0, 1, 0, 0]
    assert kb.terms("leads", RIVER, words) == [0, 0, 0, 0, 0, 1, 0, 0]


def test_words_of_one_stem_are_one_term(kb):
    assert kb.terms("leads", RIVER, ["river", "rivers"]) == [1, 1]


def test_words_are_counted_with_their_share_of_capitals(kb):
    assert kb.of_word("word_count", "filler") == 48
    assert kb.of_word("capitalised", "filler") < 0.05 < 0.7 < kb.of_word("capitalised", "Ness")


def test_a_reference_kb_maps_directly_or_through_redirects(tmp_path):
    folder = tmp_path / "reference"
    (folder / "more").mkdir(parents=True)
    (folder / "README.txt").write_text("Not XML.")
    (folder / "a.xml").write_bytes(
        reference(("E1", "Chain_1", "GPE"), ("E2", "Ness_(river)", "UKN"), ("E6", "Ness", "UKN"))
    )
    (folder / "more" / "b.xml.gz").write_bytes(
        gzip.compress(reference(("E3", "Vex", "GPE"), ("E4", "Gone", "PER"), ("E5", "Ness_(band)", "ORG")))
    )
    kb = built(tmp_path, WIKI, reference_kb=folder)
    assert kb.reference_ids() == {RIVER: "E2", TOWN: "E3", BAND: "E5"}
    assert [kb.of_entity("types", title) for title in (TOWN, BAND, "Ann Quill")] == [
        PLACE,
        ORGANISATION,
        PERSON,
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (reference(("E1", "Vex", "GPE"))[:-5], r"damaged, cut off or not XML.*line 3"),
        (reference(("", "Vex", "GPE")), r"line 2: an entity needs"),
        (reference(), "holds no <entity>"),
        (reference(("E1", "Vex", "GPE"), ("E1", "Blank", "GPE")), 'gives the id "E1" to both'),
        (reference(("NIL7", "Vex", "GPE")), "would be read as a NIL"),
    ],
)
def test_a_bad_reference_kb_is_refused_before_the_dump_is_read(tmp_path, content, message):
    (tmp_path / "reference.xml").write_bytes(content)
    with pytest.raises(InputError, match=rf"reference\.xml.*{message}"):
        built(tmp_path, WIKI, reference_kb=tmp_path / "reference.xml", progress=pytest.fail)


def test_of_two_pages_with_one_title_the_newer_stands_alone(tmp_path):
    old = write_dump(tmp_path / "b.xml", {"Ness": "[[Vex|old]]", "Vex": "A town."})
    new = write_dump(tmp_path / "a.xml", {"Ness": "[[Vex|new]]"}, first_id=50)
    build_kb([old, new], tmp_path / "kb")
    kb = Content(tmp_path / "kb")
    assert (sorted(kb.titles), kb.senses("old"), kb.senses("new")) == (["Ness", "Vex"], {}, {"Vex": 1})


def test_a_name_keeps_its_most_linked_senses_and_its_whole_count(tmp_path, monkeypatch):
    monkeypatch.setattr(dictionary, "MAX_SENSES", 2)
    kb = built(tmp_path, {f"P{n}": f"[[P{n}|it]] " * n for n in range(1, 6)})
    assert (kb.senses("it"), kb.of_name("name_links", "it")) == ({"P5": 5, "P4": 4}, 15)


def test_a_much_linked_entity_keeps_a_sample_of_contexts_and_its_weightiest_terms(tmp_path):
    pages = {f"P{n}": f"|telling [[Hub]] rare{n} other{n}" for n in range(2000)}
    kb = built(tmp_path, pages | {"Hub": ""})
    assert kb.of_entity("entity_links", "Hub") == 2000
    assert kb.of_entity("contexts.total", "Hub") == pytest.approx(3 * contexts.SAMPLED_ANCHORS, rel=0.2)
    assert len(kb.row("contexts", "Hub")) == 384
    assert kb.terms("contexts", "Hub", ["telling"])[0] > 200


@pytest.mark.parametrize("name", ["enwiki-2006-schema-0.3.xml.bz2", "enwiki-2016-schema-0.10.xml.bz2"])
def test_real_dumps_build(data, tmp_path, name):
    build_kb([data / "dumps" / name], tmp_path / "kb", workers=1)
    kb = Content(tmp_path / "kb")
    assert "Alien" not in kb.titles
    assert kb.senses("Aristotle")["Aristotle"] > 5
    assert "Ayn Rand" in kb.linked("in_links", "Aristotle")
    assert kb.of_entity("types", "Abraham Lincoln") == PERSON
    assert kb.terms("leads", "Alabama", ["state"])[0] > 0


TITLES = [f"T{n}" for n in range(7)]
PAGE = st.sampled_from(TITLES) | st.lists(
    st.tuples(st.sampled_from(TITLES), st.sampled_from("xyz")), max_size=5
)


@settings(max_examples=25)
@given(st.dictionaries(st.sampled_from(TITLES[1:]), PAGE))
def test_any_wiki_gives_the_counts_that_following_each_link_gives(tmp_path_factory, pages):
    pages = {"T0": []} | pages

    def article(title):
        for _ in TITLES:
            title = pages[title] if isinstance(pages.get(title), str) else title
        return title if isinstance(pages.get(title), list) else None

    articles = {title: page for title, page in pages.items() if isinstance(page, list)}
    wiki = {title: f"#REDIRECT [[{page}]]" for title, page in pages.items()}
    wiki |= {title: "! " + " ".join(f"[[{t}|{a}]]" for t, a in page) for title, page in articles.items()}
    kb = built(tmp_path_factory.mktemp("any"), wiki)
    links = [(source, article(t), a) for source, page in articles.items() for t, a in page if article(t)]
    assert sorted(kb.titles) == sorted(articles)
    for name in "xyz":
        assert kb.senses(name) == Counter(target for _, target, anchor in links if anchor == name)
    for title in articles:
        assert kb.linked("in_links", title) == {s for s, target, _ in links if target == title != s}
        assert np.all(np.diff(kb.row("out_links", title)) > 0)


def test_a_well_known_person_goes_by_a_first_name_too(tmp_path):
    pages = {"Ann Quill": "She is a painter.", "Ann Vex": "She is a painter."}
    kb = built(tmp_path, pages | {"Art": "[[Ann Quill]] " * 8 + "[[Ann Vex]]"})
    assert kb.senses("Ann", "sources") == {"Ann Quill": layout.SURNAME}
