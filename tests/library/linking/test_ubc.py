"""Barrena et al.: the values here are worked out from the paper's formulas."""

from math import exp, log

import numpy as np
import pytest

from onomast import Linker
from onomast.linking.features.walk import DAMPING
from onomast.linking.rankers import RANKERS
from tests.library.linking.reading import feature, item, table, titles, wiki

PLANET, ELEMENT = "Mercury (planet)", "Mercury (element)"
PAGES = {
    PLANET: "orbit",
    ELEMENT: "metal",
    "Lucy Walsh": "singer",
    "Lucy (fossil)": "bones",
    "Sky 1": f"orbit [[{PLANET}|Mercury]] crater",
    "Sky 2": f"orbit [[{PLANET}|Mercury]] orbit",
    "Sky 3": f"crater [[{PLANET}|Mercury]] orbit",
    "Sky 4": f"orbit [[{PLANET}|Hermes]] crater",
    "Lab 1": f"metal [[{ELEMENT}|Mercury]] vapour",
    "Lab 2": f"metal [[{ELEMENT}|quicksilver]] vapour",
    "Dig 1": "bones [[Lucy (fossil)|Lucy]] bones",
}
LINKS, ENTITIES = 7, len(PAGES)


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ubc")
    listed = "".join(f'<entity wiki_title="{title}" id="E{n:07}"/>' for n, title in enumerate([ELEMENT], 1))
    (folder / "reference.xml").write_text(f"<knowledge_base>{listed}</knowledge_base>")
    return wiki(folder, PAGES, reference_kb=folder / "reference.xml")


def background(t, word):
    from onomast.languages.folding import name_keys

    return exp(-t.kb.idf[t.kb.words(name_keys([word])).term[0]])


def test_entity_knowledge_is_the_smoothed_share_of_all_links(kb):
    counts = {PLANET: 4, ELEMENT: 2, None: 0}
    expected = {title: log((count + 1) / (LINKS + ENTITIES)) for title, count in counts.items()}
    assert feature(table(kb, "[Mercury]", "ixa"), "p_entity") == pytest.approx(expected)


def test_name_knowledge_is_smoothed_by_the_entitys_number_of_names(kb):
    found = feature(table(kb, "[Mercury]", "ixa"), "p_name")
    # Each has two names: "Mercury", and "Hermes" or "quicksilver".
    assert found[PLANET] == pytest.approx(log((3 + 1) / (4 + 2)))
    assert found[ELEMENT] == pytest.approx(log((1 + 1) / (2 + 2)))


def test_context_knowledge_mixes_a_fifth_of_the_entitys_words_with_the_background(kb):
    t = table(kb, "orbit [Mercury] vapour", "ixa")
    orbit, vapour = background(t, "orbit"), background(t, "vapour")
    # An entity's words are those around its anchors and those of its own lead.
    assert feature(t, "p_context") == pytest.approx(
        {
            PLANET: log((0.2 * 6 / 9 + 0.8 * orbit) * 0.8 * vapour),
            ELEMENT: log(0.8 * orbit * (0.2 * 2 / 5 + 0.8 * vapour)),
            None: log(orbit * vapour),
        },
        rel=1e-5,
    )


def test_differences_and_percentages_compare_a_querys_candidates(kb):
    t = table(kb, "[Mercury]", "ixa")
    assert feature(t, "p_entity_percentage") == pytest.approx({PLANET: 5 / 9, ELEMENT: 3 / 9, None: 1 / 9})
    assert feature(t, "p_entity_difference") == pytest.approx(
        {PLANET: log(5 / 3), ELEMENT: log(3 / 5), None: log(1 / 5)}
    )
    product = {
        title: sum(feature(t, f"p_{part}")[title] for part in ("entity", "name", "context"))
        for title in (PLANET, None)
    }
    assert {title: feature(t, "p_joint")[title] for title in product} == pytest.approx(product)


def test_dict_ignores_the_context_and_ixa_follows_it(kb):
    text = "metal vapour [Mercury] metal vapour"
    assert titles(Linker(kb, "dict", ids="wikipedia"), text) == [PLANET]
    assert titles(Linker(kb, "ixa", ids="wikipedia"), text) == [ELEMENT]


def test_an_entity_outside_the_reference_kb_is_nil_unless_only_that_kb_is_ranked(kb):
    [outside], [inside] = (Linker(kb, ranker).link([item("[Mercury]")]) for ranker in ("ixa", "ixa-kb"))
    assert (outside.link, outside.nil_cluster) == (None, "NIL0001")
    assert inside.link == "E0000001"


def test_a_longer_name_in_the_document_replaces_the_querys(kb):
    text = "They heard Lucy Walsh sing. Then [Lucy] left."
    assert titles(Linker(kb, "ixa", ids="wikipedia"), text) == ["Lucy Walsh"]
    assert titles(Linker(kb, "dict", ids="wikipedia"), text) == ["Lucy (fossil)"]


def test_a_misspelt_name_is_mended_by_the_webs_suggestion_or_the_speller(kb):
    pipeline, query = Linker(kb, "ixa", ids="wikipedia").pipeline, item("[Lucy Walhs]")
    assert pipeline.link([query])[0].title is None
    assert pipeline.link([query], {"Lucy Walhs": "lucy walsh"})[0].title == "Lucy Walsh"
    assert feature(table(kb, "[Lucy Walhs]", "forest"), "respelled")["Lucy Walsh"]


def test_the_name_clusterer_groups_nil_queries_by_their_string(kb):
    items = [item("[Ann Quill] and [Quill]", "a"), item("[Ann Quill]", "b", 2)]
    clusters = [answer.nil_cluster for answer in Linker(kb, "dict", clusterer="name").link(items)]
    assert clusters == ["NIL0001", "NIL0002", "NIL0001"]


def test_name_features_measure_the_name_against_the_title(kb):
    t = table(kb, "[Hermes]", "ixa")
    # "hermes" and "mercury" share the bigrams "er" and "me", of 5 and 6, and the letters at two places.
    expected = {
        "bigram_dice": 2 * 2 / 11,
        "trigram_dice": 0,
        "left_hamming": 2 / 6,
        "common_substring": 2 / 6,
    }
    assert {name: feature(t, name)[PLANET] for name in expected} == pytest.approx(expected)
    assert feature(table(kb, "[Mercury]", "ixa"), "same_spelling")[PLANET]


def test_only_the_run_with_the_random_walk_has_its_feature():
    assert set(RANKERS["ixa-rf-rw"].features) - set(RANKERS["ixa-rf"].features) == {
        "page_rank",
        "page_rank_percentage",
    }


def test_the_walk_is_personalised_page_rank_from_the_other_names(tmp_path):
    pages = {
        "Alder Bay": "[[Birch Cove]] [[Cedar Point]] [[Vex (town)|Vex]]",
        "Birch Cove": "[[Cedar Point]]",
        "Cedar Point": "[[Vex (town)|Vex]]",
        "Vex (town)": "town",
        "Vex (band)": "band",
        "Music": "[[Vex (band)|Vex]]",
    }
    t = table(wiki(tmp_path, pages), "From Alder Bay, by Birch Cove, to Cedar Point and [Vex].", "ixa-rf-rw")
    # The links among Alder Bay, Birch Cove, Cedar Point and the town. The walk restarts at the first three.
    links = np.array([[0, 1, 1, 1], [1, 0, 1, 0], [1, 1, 0, 1], [1, 0, 1, 0]])
    step = links / links.sum(axis=0)
    exact = np.linalg.solve(np.eye(4) - DAMPING * step, (1 - DAMPING) * np.array([1, 1, 1, 0]) / 3)
    found = feature(t, "page_rank")
    assert found["Vex (town)"] == pytest.approx(exact[3], rel=0.01)
    assert found["Vex (band)"] == found[None] == 0
