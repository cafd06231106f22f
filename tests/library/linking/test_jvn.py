"""Nguyen et al.: the two features of JVN_TDT1 by their formulas, and a case for each example of JVN_TDT2."""

from math import log

import numpy as np
import pytest

from onomast import Linker
from onomast.linking.features.relatedness import semantic_relatedness
from onomast.linking.rankers import jvn1
from tests.library.linking.reading import feature, item, table, titles, wiki


def test_the_prior_is_the_share_of_the_names_links(tmp_path):
    targets = ["Vex (town)"] * 7 + ["Vex (band)"] * 2 + ["Vex (ship)"]
    pages = dict.fromkeys(targets, "") | {f"Page {n}": f"[[{to}|Vex]]" for n, to in enumerate(targets)}
    found = feature(table(wiki(tmp_path, pages), "[Vex]", "jvn1"), "commonness")
    assert found == pytest.approx({"Vex (town)": 0.7, "Vex (band)": 0.2, "Vex (ship)": 0.1, None: 0})


def test_relatedness_is_clamped():
    assert semantic_relatedness(np.array([90, 5]), np.array([80, 5]), np.array([1, 5]), 100).tolist() == [
        0,
        1,
    ]


@pytest.fixture(scope="module")
def coast(tmp_path_factory):
    linked_from = {
        "Vex (town)|Vex": range(4),
        "Vex (band)|Vex": range(10, 16),
        "Alder Bay": range(2, 7),
        "Birch Cove": range(20, 22),
    }
    pages = {link.split("|")[0]: "" for link in linked_from}
    for number in range(46):
        pages[f"Page {number}"] = " and ".join(
            f"[[{x}]]" for x, some in linked_from.items() if number in some
        )
    return wiki(tmp_path_factory.mktemp("coast"), pages)


def test_a_candidates_relatedness_is_its_mean_to_the_contextual_entities(coast):
    # The town has 4 in-links and Alder Bay 5, and 2 are shared, of 50 articles. Birch Cove shares none.
    to_alder_bay = 1 - (log(5) - log(2)) / (log(50) - log(4))
    found = feature(table(coast, "We left Alder Bay for Birch Cove and [Vex].", "jvn1"), "relatedness")
    assert found == pytest.approx({"Vex (town)": (to_alder_bay + 0) / 2, "Vex (band)": 0, None: 0})


def test_the_top_candidate_gives_way_to_nil_under_the_threshold(coast):
    t = table(coast, "[Vex]", "jvn1-prior")
    winners = (jvn1.above(t, t["commonness"], threshold).winner[0] for threshold in (0.6, 0.61))
    assert [t.titles[t.slot[row]] or None for row in winners] == ["Vex (band)", None]


def test_jvn1_links_a_chain_through_its_longest_name_and_its_ablation_does_not(example_kb):
    text = "The mayor Dara Quill spoke in Kelmouth. Later [Quill] left."
    assert titles(Linker(example_kb, "jvn1"), text) == ["Dara Quill"]
    unknown = "We met Zebulon Ashby in Kelmouth. Later [Ashby] left."
    assert set(feature(table(example_kb, unknown, "jvn1"), "prior")) == {None}
    assert "Helen Ashby" in feature(table(example_kb, unknown, "jvn1-no-coref"), "prior")


AMERICA = {
    "Atlanta": "A city in [[Georgia (U.S. state)|Georgia]].",
    "Atlanta, Georgia": "#REDIRECT [[Atlanta]]",
    "Georgia (U.S. state)": "Its capital is [[Atlanta]].",
    "Georgia (country)": "A country known for its [[wine]] and its [[monastery|monasteries]].",
    "Wine": "It is made in [[Georgia (country)|Georgia]].",
    "Monastery": "There are many in [[Georgia (country)|Georgia]].",
    "John McCarthy (computer scientist)": "He made Lisp.",
    "John McCarthy (referee)": "He judges fights.",
    "Boxing": "[[John McCarthy (referee)|John McCarthy]] stops fights.",
    "Daily News (New York)": "A tabloid of [[New York City]].",
    "New York City": "A city.",
    "New York (state)": "A state.",
    "Albany": "The capital of [[New York (state)|New York]], north of [[New York City|New York]].",
    "Buffalo": "A town in [[New York (state)|New York]].",
    "Stanford University": "A university.",
    "Stanford, California": "A place.",
    "Palo Alto": "It lies beside [[Stanford, California|Stanford]].",
}


@pytest.fixture(scope="module")
def jvn2(tmp_path_factory):
    return Linker(wiki(tmp_path_factory.mktemp("america"), AMERICA), "jvn2")


@pytest.mark.parametrize(
    ("text", "title", "heuristic"),
    [
        ("Floods closed roads across the US state of [Georgia] last night.", "Georgia (U.S. state)", 1),
        ("An obituary of [John McCarthy], the computer scientist.", "John McCarthy (computer scientist)", 1),
        ("ATLANTA - Voters in [Georgia] disagree about schools.", "Georgia (U.S. state)", 2),
        ("Reporters of the Daily News asked how [New York] had spent the aid.", "New York City", 2),
        ("Stanford University bought an archive. [Stanford] will lend its tapes.", "Stanford University", 3),
    ],
    ids=["hint in the title", "hint of a person", "hint in a redirect", "hint with a link", "coreference"],
)
def test_a_heuristic_overrules_the_most_frequent_entity(jvn2, text, title, heuristic):
    explained = jvn2.explain(item(text), "d-0")
    assert explained.answer.title == title
    assert f"Heuristic {heuristic}" in explained.verdict
    assert titles(Linker(jvn2.pipeline.kb.path, "dict"), text) != [title]


def test_what_no_heuristic_settles_goes_by_tf_idf_similarity(jvn2):
    explained = jvn2.explain(item("We drank wine at a monastery in [Georgia]."), "d-0")
    assert explained.answer.title == "Georgia (country)"
    assert "Heuristic" not in explained.verdict


def test_a_name_without_candidates_is_nil(jvn2):
    assert titles(jvn2, "We met [Ann Quill] in Atlanta.") == [None]
