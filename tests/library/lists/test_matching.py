import csv
import io
import shutil

import pytest
from msgspec.structs import replace

from onomast import Linker
from onomast.kb.base import KnowledgeBase
from onomast.kb.build import build_kb
from onomast.kb.own import own_entities
from onomast.lists.alone import build_list_kb
from onomast.lists.changes import add_entities, match_after_a_build
from onomast.lists.columns import Fields
from onomast.lists.files import as_exported, read_entities, read_list
from onomast.lists.matches import export_entities, write_matches
from onomast.records import OwnEntity
from tests.library.kb.wikis import write_dump

MOTORS = OwnEntity("KM", "Kestrel Motors Ltd", description="Makes electric cars.", type="ORG")
CARS = "Shares in Kestrel Motors rose after the company sold a record number of electric cars."


@pytest.fixture
def kb(example_kb, tmp_path):
    return shutil.copytree(example_kb, tmp_path / "kb")


def articles(kb):
    return {x.id: x.article.title for x in own_entities(kb) if x.article and not x.article.is_doubtful}


def build(kb, pages, **options):
    return build_kb([write_dump(kb.parent / "wiki.xml", pages, **options)], kb)


def exported(kb, format="csv"):
    with (path := kb.with_suffix(f".{format}")).open("wb") as stream:
        export_entities(kb, stream, format)
    return path


@pytest.mark.parametrize(
    ("name", "type", "description", "title"),
    [
        ("Kestrel Motors Ltd", "ORG", "", "Kestrel Motors"),
        ("ASHBY, Helen", "UKN", "", "Helen Ashby"),
        ("Varley, Thomas", "PER", "Striker for Kelmouth Rovers", "Tom Varley (footballer)"),
        ("Varley, Thomas", "PER", "A politician, and finance minister", "Tom Varley (politician)"),
        ("Tom Varley", "PER", "", None),
        ("Kelmouth Ltd", "UKN", "", None),
        ("Thornby FC", "UKN", "Plays in the city of Thornby.", None),
        ("Low Tide (novel)", "UKN", "Low Tide is a film and an album.", None),
        ("Copper", "ORG", "A courier that delivers parcels by van.", None),
    ],
)
def test_a_row_finds_its_article_and_a_namesake_stays_apart(kb, name, type, description, title):
    add_entities(kb, [OwnEntity("1", name, description=description, type=type)])
    assert articles(kb).get("1") == title


def test_a_place_is_told_by_its_region_and_a_subsidiary_by_the_redirects(tmp_path):
    pages = {
        "Kelmouth": "'''Kelmouth''' is a port with a harbour.",
        "Kelmouth, Ostria": "'''Kelmouth''' is a town in Ostria.",
        "Zandt": "'''Zandt''' is a company in [[Kelmouth]].",
        "Zandt Motor": "#REDIRECT [[Zandt]]",
    }
    build(kb := tmp_path / "kb", pages)
    rows = [
        OwnEntity("town", "Kelmouth", description="A town in Ostria", type="GPE"),
        OwnEntity("port", "Kelmouth", description="A port with a harbour", type="GPE"),
        OwnEntity("motor", "Zandt Motor Co.", type="ORG"),
        OwnEntity("bank", "Zandt Financial Ltd", type="ORG"),
    ]
    town, port, motor, bank = (each.article for each in add_entities(kb, rows).given)
    assert (town.title, port.title) == ("Kelmouth, Ostria", "Kelmouth")
    assert (motor.title, motor.is_doubtful, bank.is_doubtful) == ("Zandt", False, True)


def test_a_matched_row_gets_its_articles_mentions(kb):
    add_entities(kb, [MOTORS])
    [found] = Linker(kb, only_own=True).link_text(CARS)
    assert (found.own_id, found.link, found.title) == ("KM", "KM", "Kestrel Motors")


def test_the_users_same_as_wins_and_none_forbids_a_match(kb):
    told = OwnEntity("ZZ", "The carmaker", same_as="Kestrel Motors")
    add_entities(kb, [MOTORS, told, OwnEntity("AB", "Aurora Bank", same_as="none")])
    assert "AB" not in articles(kb)
    opened = KnowledgeBase(kb)
    assert opened.kb_ids(opened.find_titles(["Kestrel Motors", "Aurora Bank"])) == ["ZZ", None]


def test_a_collections_unknown_entity_is_not_matched_unless_it_is_renamed(kb):
    unknown = as_exported(OwnEntity("news-NIL0001", "Helen Ashby", type="PER"))
    add_entities(kb, [unknown, replace(unknown, id="news-NIL0002", name="Ruth Calder")])
    assert articles(kb) == {"news-NIL0002": "Ruth Calder"}


def test_a_row_and_the_articles_that_it_may_be_do_not_split_a_mention(kb):
    [row] = add_entities(kb, [OwnEntity("TV", "Tom Varley", type="PER")]).given
    assert row.article.is_doubtful
    [found] = Linker(kb, only_own=True).link_text("The guests included Tom Varley and his wife.")
    assert (found.own_id, found.page_id) == ("TV", None)
    assert found.confidence > 0.6


def test_match_keeps_a_tables_columns_and_kb_add_reads_the_result(kb, save):
    table = save("t.csv", "Ref ID;Company;confidence\n1;Aurora Bank plc;high\n2;=Quix;\n3;Tom Varley;\n4;;\n")
    stream, before = io.BytesIO(), KnowledgeBase(kb).fingerprint
    listed = list(read_list(table, Fields(), "utf-8", ids=False))
    assert write_matches(KnowledgeBase(kb, own=False), listed, stream, "csv") == (4, 1, 1)
    header, bank, formula, namesake, _ = csv.reader(io.StringIO(stream.getvalue().decode()))
    assert header == ["Ref ID", "Company", "confidence", "same_as", "match_confidence", "candidates"]
    assert (bank[:4], formula[1], namesake[3]) == (
        ["1", "Aurora Bank plc", "high", "Aurora Bank"],
        "'=Quix",
        "",
    )
    assert "Tom Varley (footballer)" in namesake[5] and "Tom Varley (politician)" in namesake[5]
    assert KnowledgeBase(kb).fingerprint == before
    add_entities(kb, read_entities(save("m.csv", b"".join(stream.getvalue().splitlines(True)[:-1]))))
    assert articles(kb) == {"1": "Aurora Bank"}


BEFORE = dict.fromkeys(
    ["Tarn Mills", "Vexmoor Quarry", "Ness Foundry", "Orrick Press", "Quill Yard"], "A firm."
)
AFTER = {
    "Northern Flour": "A firm.",
    "Vexmoor Quarry": "A firm.",
    "Ness Foundry": "#REDIRECT [[Vexmoor Quarry]]",
    "Talk:Orrick Press": "It was deleted.",
    "Quill Yard": "A firm.",
    "Tarn Mills": "A village that has taken the title.",
}
FOLLOWED = {"Tarn Mills": "Northern Flour", "Ness Foundry": "Vexmoor Quarry"} | {
    title: title for title in ("Vexmoor Quarry", "Quill Yard")
}


@pytest.fixture
def firms(tmp_path):
    build(kb := tmp_path / "old", BEFORE)
    add_entities(kb, [OwnEntity(title, title) for title in BEFORE])
    assert articles(kb) == {title: title for title in BEFORE}
    return kb


def test_matches_follow_a_renaming_and_a_merger_and_one_that_breaks_is_reported(firms):
    notes = build(firms, AFTER)
    assert articles(firms) == FOLLOWED
    assert notes[-1] == '  Orrick Press: Orrick Press was "Orrick Press"'


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_an_export_brings_them_to_a_kb_in_a_new_folder(firms, tmp_path, format):
    build(new := tmp_path / "new", AFTER)
    change = add_entities(new, read_entities(exported(firms, format)))
    assert [each.id for each in change.broken] == ["Orrick Press"]
    assert {id: title for id, title in articles(new).items() if id != "Orrick Press"} == FOLLOWED


def test_a_list_that_comes_again_without_same_as_keeps_its_matches(firms):
    add_entities(firms, [OwnEntity("Quill Yard", "Quill Yard", same_as="none")])
    build(firms, AFTER)
    add_entities(firms, [OwnEntity(title, title) for title in BEFORE], has_same_as=False)
    assert articles(firms) == {id: title for id, title in FOLLOWED.items() if id != "Quill Yard"}


def test_page_ids_mean_nothing_in_another_wiki(firms):
    build(firms, {"Zinc": "A metal.", "Quill Yard": "A firm."}, host="other.example.org")
    assert articles(firms) == {"Quill Yard": "Quill Yard"}


def test_an_edited_same_as_counts_and_not_the_page_beside_it(firms):
    path = exported(firms)
    path.write_text(path.read_text().replace("UKN,Tarn Mills,", "UKN,Quill Yard,"))
    add_entities(firms, read_entities(path))
    assert articles(firms)["Tarn Mills"] == "Quill Yard"


def test_a_list_alone_is_matched_when_its_kb_gets_a_dump(tmp_path):
    rows = [OwnEntity("1", "Tarn Mills"), OwnEntity("2", "The yard", same_as="Quill Yard")]
    build_list_kb(rows, kb := tmp_path / "kb", "en")
    build(kb, BEFORE)
    match_after_a_build(kb, [OwnEntity("3", "Ness Foundry")])
    assert articles(kb) == {"1": "Tarn Mills", "2": "Quill Yard", "3": "Ness Foundry"}
