"""A list's names in text, with Wikipedia's articles beside them and without."""

import shutil

import pytest

from onomast import Document, InputError, Item, Linker, Query
from onomast.kb.own import own_entities
from onomast.lists.alone import build_list_kb
from onomast.lists.changes import add_entities
from onomast.records import OwnEntity

LIST = [
    OwnEntity("P1", "Vexmoor, Robert Alan", description="A lawyer who sets up trusts.", type="PER"),
    OwnEntity("P2", "Yevgeny Dolmatsky"),
    OwnEntity("F2", "Tarrow Capital Fund II LP", type="ORG"),
    OwnEntity("ALL", "Orrick Insurance plc", ("ALL",), type="ORG"),
    OwnEntity("CARS", "Thrumley Zandt Inc.", ("CARS", "THZQ"), type="ORG"),
    OwnEntity("BR", "Bridge Corporation", type="ORG"),
    OwnEntity("GZ", "ПАО Зелмарит", type="ORG"),
    OwnEntity("Z4", "Zephon 4", type="WORK"),
    OwnEntity("RX", "Zelmatide"),
    OwnEntity("P3", "Zhao Quenfu", type="PER"),
    OwnEntity("BM", "PT Bank Zandiri (Persero) Tbk", type="ORG"),
]
TEXTS = {
    "The trust was set up by Bob Vexmoor. Vexmoor said little.": ["P1", "P1"],
    "It names VEXMOOR Robert and R. A. Vexmoor.": ["P1", "P1"],
    "The trust was set up by Roberta Vexmoor. Vexmoor said little.": [],
    "The trust was set up by Robert Vexmoor Jr. last year.": [],
    "The ships belong to Evgeniy Dolmatskiy.": ["P2"],
    "It was bought by Tarrow Capital Fund II and not by Tarrow Capital Fund III LP.": ["F2"],
    "They sell CARS to ALL of them, and Cars are cheap.": [],
    "Shares in Orrick Insurance (NYSE: ALL) rose.": ["ALL", "ALL"],
    "They bought $ALL.": ["ALL"],
    "The NYSE ALL day.": [],
    "Orrick Insurance pays ALL of it.": ["ALL"],
    "Thrumley Zandt fell, and those who hold CARS lost money.": ["CARS", "CARS"],
    "They bought THZQ, and Thzq is something else.": ["CARS"],
    "The order went to Thrumley last year.": ["CARS"],
    "The engine came from Bridge, which makes many.": ["BR"],
    "The firm is led by Quenfu Zhao. Zhao Mary is another.": ["P3"],
    "The loan came from Bank Zandiri.": ["BM"],
    "The trial of zelmatide ended.": ["RX"],
    "The parts came from Zelmarit.": ["GZ"],
    "She has a Zephon 4, and he has a Zephon 4 Max.": ["Z4"],
}


@pytest.fixture(scope="module", params=["alone", "with articles"])
def linker(request, example_kb, tmp_path_factory):
    kb = tmp_path_factory.mktemp("listed") / "kb"
    if request.param == "alone":
        build_list_kb(LIST, kb, "en")
    else:
        add_entities(shutil.copytree(example_kb, kb), LIST)
    return Linker(kb, only_own=True)


@pytest.mark.parametrize("text", TEXTS)
def test_a_text_gives_the_listed_entities_that_it_names(linker, text):
    assert [answer.own_id for answer in linker.link_text(text)] == TEXTS[text]


def test_answers_do_not_depend_on_the_other_documents(linker):
    items = [Item(Document(str(number), text)) for number, text in enumerate(["", *TEXTS, "Bridge"])]

    def found(answers):
        return [(each.doc_id, each.start, each.own_id, each.confidence) for each in answers]

    assert found(linker.link(items)) == [each for item in items for each in found(linker.link([item]))]


def test_a_list_alone_asks_for_evidence_where_wikipedia_would_know_other_uses(tmp_path):
    rows = [
        OwnEntity("PS", "Pellam Storage", ("PSA",), type="ORG"),
        OwnEntity("GK", "GlaxtonSmeeKarr", ("GSK",), type="ORG"),
        OwnEntity("TA", "Tolo Arno Networks", description="Sells firewalls.", type="ORG"),
    ]
    build_list_kb(rows, tmp_path / "kb", "en")
    linker = Linker(tmp_path / "kb", only_own=True)
    texts = {
        "He had a PSA test.": [],
        "Pellam Storage rose, and they bought PSA.": ["PS", "PS"],
        "They bought GSK.": ["GK"],
        "She likes Tolo Arno and its parks.": [],
        "They said that Tolo Arno sold more firewalls.": ["TA"],
    }
    assert {text: [answer.own_id for answer in linker.link_text(text)] for text in texts} == texts


def test_an_explanation_names_the_list(linker):
    item = Item(Document("d", "It names Bob Vexmoor."), (Query("q", "Bob Vexmoor", "d"),))
    assert "a form of a listed name" in linker.explain(item, "q").candidates[0].origins


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("ASHBY Helen", "Helen Ashby"),
        ("H. Ashby", "Helen Ashby"),
        ("Lena Frost", "Lena Frost"),
        ("PJSC Fell Mining", "Fell Mining"),
        ("Brandt Chemicals S.A. de C.V.", "Brandt Chemicals"),
        ("Vic Hale", "Victor Hale"),
    ],
)
def test_wikipedia_s_entities_are_candidates_under_such_forms_too(example_kb, name, title):
    [answer] = Linker(example_kb).link([Item(Document("d", f"It names {name}."), (Query("q", name, "d"),))])
    assert title in [candidate.title for candidate in answer.candidates]


def test_the_speller_does_not_make_one_known_name_another(example_kb):
    def candidates(name):
        [answer] = Linker(example_kb).link([Item(Document("d", name), (Query("q", name, "d"),))])
        return [candidate.title for candidate in answer.candidates]

    assert candidates("Pual Ember") == ["Paul Ember"]
    assert candidates("Paula Ember") == []


def test_a_second_build_from_a_list_keeps_what_was_added_and_may_change_the_language(tmp_path):
    build_list_kb(LIST[:1], kb := tmp_path / "kb", "en")
    build_list_kb(LIST[1:2], kb, "de")
    assert [each.id for each in own_entities(kb)] == ["P1", "P2"]
    found = Linker(kb, only_own=True).link_text("Gestern sprach Bob Vexmoor mit der Bank.")
    assert [answer.own_id for answer in found] == ["P1"]
    assert [path.name for path in tmp_path.iterdir()] == ["kb"]


def test_a_list_alone_never_replaces_a_kb_of_wikipedia(example_kb, tmp_path):
    with pytest.raises(InputError, match="kb add"):
        build_list_kb(LIST, shutil.copytree(example_kb, tmp_path / "kb"), "en")
