import shutil

import pytest
from msgspec.structs import replace

from onomast import Linker
from onomast.errors import InputError
from onomast.kb.base import KnowledgeBase
from onomast.kb.build import build_kb
from onomast.kb.own import own_entities
from onomast.kb.own_tables import MOST_NAMESAKES
from onomast.linking.pipeline import Pipeline
from onomast.lists.changes import Change, add_entities, remove_entities
from onomast.records import Document, Item, OwnEntity, Query, Settings
from tests.library.kb.wikis import write_dump

VOLTARA = OwnEntity("C1", "Voltara Cells", ("VTC",), "Makes batteries for electric cars in Thornby.", "ORG")
BATTERIES = "{} will make more batteries for electric cars at its factory in Thornby."
CAPITAL = "{}, the capital of Orvany, has a harbour on the River Kel."


@pytest.fixture
def kb(example_kb, tmp_path):
    return shutil.copytree(example_kb, tmp_path / "kb")


def item(name, text):
    return Item(Document("d", text.format(name)), (Query("q", name, "d"),))


def answer(kb, name, text=BATTERIES, **options):
    return Linker(kb, **options).link([item(name, text)])[0]


def build(kb, pages):
    build_kb([write_dump(kb.parent / "wiki.xml", pages)], kb)


def test_an_added_entity_is_answered_with_the_users_id(kb):
    assert answer(kb, "Voltara Cells").link is None
    assert add_entities(kb, [VOLTARA]) == Change(1, 0, 0, total=1, given=[VOLTARA], broken=[])
    found = answer(kb, "Voltara Cells")
    assert (found.link, found.kb_id, found.title, found.type) == ("C1", "C1", "Voltara Cells", "ORG")
    assert (found.page_id, found.url, found.nil_cluster) == (None, None, None)


@pytest.mark.parametrize("name", ["VTC", "voltara cells", "Voltara Cells's"])
def test_it_is_found_under_an_alias_and_in_other_forms(kb, name):
    add_entities(kb, [VOLTARA])
    assert answer(kb, name).link == "C1"


@pytest.mark.parametrize("ranker", ["dict", "ixa", "ixa-rf", "jvn1", "jvn2"])
def test_other_rankers_link_it_too(kb, ranker):
    add_entities(kb, [VOLTARA])
    assert answer(kb, "Voltara Cells", ranker=ranker).link == "C1"


def test_it_is_found_in_raw_text(kb):
    add_entities(kb, [VOLTARA])
    found = Linker(kb).link_text(BATTERIES.format("Voltara Cells"))
    assert (found[0].name, found[0].link) == ("Voltara Cells", "C1")


def test_only_own_leaves_out_every_other_answer(kb):
    with pytest.raises(InputError, match="no entities of your own"):
        Linker(kb, only_own=True)
    add_entities(kb, [VOLTARA])
    text = BATTERIES.format("Voltara Cells")
    assert [each.own_id for each in Linker(kb).link_text(text)] == ["C1", None]
    assert [each.own_id for each in Linker(kb, only_own=True).link_text(text)] == ["C1"]


def test_a_legal_form_may_be_left_out_unless_the_rest_is_a_known_name(kb):
    add_entities(kb, [replace(VOLTARA, name="Voltara Cells, Inc."), OwnEntity("C2", "Kelmouth Ltd")])
    assert answer(kb, "Voltara Cells").link == "C1"
    assert answer(kb, "Kelmouth", CAPITAL).link == "Kelmouth"


def test_a_qualifier_in_brackets_is_no_part_of_the_name(kb):
    add_entities(kb, [replace(VOLTARA, name="Voltara Cells (supplier)")])
    assert answer(kb, "Voltara Cells").link == "C1"


def test_a_name_alone_is_enough(kb):
    add_entities(kb, [OwnEntity("P1", "Ottilie Vexmoor")])
    assert answer(kb, "Ottilie Vexmoor", "The prize went to {} on Friday.").link == "P1"


def test_it_wins_over_a_namesake_on_wikipedia_in_a_text_about_its_business_only(kb):
    description = "A courier company that delivers parcels by van and bicycle from its depots to customers."
    add_entities(kb, [OwnEntity("C2", "Copper", description=description, type="ORG")])
    business = (
        "{} has opened two depots and hired van drivers, as its customers send more parcels by courier."
    )
    metal = (
        "Fell Mining digs more ore in the Grey Fells, as the price of {}, a metal used in wire, has risen."
    )
    assert [answer(kb, "Copper", text).link for text in (business, metal)] == ["C2", "Copper"]


def test_two_own_namesakes_are_told_apart_by_words_that_wikipedia_lacks(kb):
    chemist = OwnEntity("P1", "Maya Dunmore", description="Studies electrolytes, anodes and cathodes.")
    fiddler = OwnEntity("P2", "Maya Dunmore", description="Plays jigs, reels and hornpipes.")
    add_entities(kb, [chemist, fiddler])
    texts = "{} has patented anodes and electrolytes.", "{} ended the night with jigs and hornpipes."
    assert [answer(kb, "Maya Dunmore", text).link for text in texts] == ["P1", "P2"]


def test_adding_an_id_again_replaces_its_entity_and_keeps_the_others(kb):
    other, renamed = OwnEntity("C0", "Quill Ltd"), replace(VOLTARA, name="Ampera Cells", aliases=())
    add_entities(kb, [VOLTARA, other])
    assert add_entities(kb, [renamed]) == Change(0, 1, 0, total=2, given=[renamed], broken=[])
    assert own_entities(kb) == [other, renamed]
    assert [answer(kb, name).link for name in ("Ampera Cells", "VTC")] == ["C1", None]


def test_a_removed_entity_is_unknown_again(kb):
    add_entities(kb, [VOLTARA, OwnEntity("C0", "Quill Ltd")])
    assert remove_entities(kb, ["C1"]) == Change(added=0, updated=0, removed=1, total=1)
    assert answer(kb, "Voltara Cells").link is None


def test_one_unknown_id_removes_nothing(kb):
    add_entities(kb, [VOLTARA])
    with pytest.raises(InputError, match="C9"):
        remove_entities(kb, ["C1", "C9"])
    assert own_entities(kb) == [VOLTARA]


@pytest.mark.parametrize("title", ["Kelmouth", "City_of_Kelmouth", "{prefix}Kelmouth"])
def test_same_as_gives_an_article_the_users_id_and_aliases(kb, title):
    before = answer(kb, "Kelmouth", CAPITAL)
    same_as = title.format(prefix=KnowledgeBase(kb).manifest.url_prefix)
    add_entities(kb, [OwnEntity("G1", "Kelmouth", ("Old Smoky",), same_as=same_as)])
    for name in ("Kelmouth", "Old Smoky"):
        found = answer(kb, name, CAPITAL)
        assert (found.link, found.title, found.page_id) == ("G1", "Kelmouth", before.page_id)
        assert [each.kb_id for each in found.candidates].count("G1") == 1


def test_a_gold_label_with_the_users_id_means_the_article_that_it_is_the_same_as(kb):
    add_entities(kb, [OwnEntity("G1", "Old Smoky", same_as="Kelmouth")])
    opened = KnowledgeBase(kb)
    assert opened.entities_of_links({"G1"}) == {"G1": opened.find_titles(["Kelmouth"])[0]}


@pytest.mark.parametrize(
    ("entities", "message"),
    [
        ([OwnEntity("G2", "Vexmoor", same_as="Vexmoor")], "Vexmoor.* is no article"),
        ([OwnEntity(f"P{n}", "Ann Quill") for n in range(MOST_NAMESAKES + 1)], "501 entities have the name"),
    ],
)
def test_a_refused_file_adds_nothing(kb, entities, message):
    add_entities(kb, [OwnEntity("G1", "Kelmouth", same_as="Kelmouth")])
    before = KnowledgeBase(kb).fingerprint
    with pytest.raises(InputError, match=message):
        add_entities(kb, [VOLTARA, *entities])
    assert KnowledgeBase(kb).fingerprint == before


def test_a_name_without_a_word_harms_nothing(kb):
    add_entities(kb, [OwnEntity("X1", "???")])
    assert answer(kb, "Kelmouth", CAPITAL).link == "Kelmouth"


def test_the_fingerprint_follows_the_entities_and_not_their_history(kb):
    def after(change, argument):
        change(kb, argument)
        return KnowledgeBase(kb).fingerprint

    plain, added = KnowledgeBase(kb).fingerprint, after(add_entities, [VOLTARA])
    assert after(add_entities, [VOLTARA]) == added
    assert len({plain, added, after(add_entities, [replace(VOLTARA, description="Makes cells.")])}) == 3
    assert after(remove_entities, ["C1"]) == plain


def test_an_earlier_fingerprint_still_opens_and_answers_as_it_did(kb):
    fingerprints = [KnowledgeBase(kb).fingerprint]
    add_entities(kb, [VOLTARA])
    fingerprints.append(KnowledgeBase(kb).fingerprint)
    remove_entities(kb, ["C1"])
    add_entities(kb, [replace(VOLTARA, id="C2")])
    pipelines = [Pipeline(KnowledgeBase(kb, each), Settings()) for each in (*fingerprints, None)]
    assert [each.link([item("Voltara Cells", BATTERIES)])[0].link for each in pipelines] == [None, "C1", "C2"]


def test_a_rebuild_keeps_every_id_whatever_became_of_its_article(tmp_path):
    kb, towns = tmp_path / "kb", ["Aldwick", "Corvin", "Saltby", "Thornby"]
    build(kb, dict.fromkeys(towns, "A town."))
    entities = [VOLTARA, *(OwnEntity(f"G{n}", f"Old {x}", same_as=x) for n, x in enumerate(towns))]
    add_entities(kb, entities)
    build(
        kb, {"Varsk": "A city.", "Thornby": "A town.", "Corvin": "A town.", "Saltby": "#REDIRECT [[Corvin]]"}
    )
    assert [replace(each, article=None) for each in own_entities(kb)] == entities
    found = [answer(kb, entity.name, ranker="dict") for entity in entities]
    assert [(each.link, each.title) for each in found] == [
        ("C1", "Voltara Cells"),
        ("G0", "Old Aldwick"),
        ("G1", "Corvin"),
        ("G2", "Old Saltby"),
        ("G3", "Thornby"),
    ]
