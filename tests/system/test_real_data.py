"""The whole product on the real dump and the labelled sets."""

import os
import shutil
from statistics import mean

import numpy as np
import pytest

from onomast import Linker
from onomast.formats.corpus import Corpus
from onomast.formats.gold import read_gold, read_run
from onomast.kb.build import build_kb
from onomast.kb.types import FineType
from onomast.lists.changes import add_entities
from onomast.records import OwnEntity
from onomast.scoring.queries import score
from onomast.training.retrain import retrain
from ops.bench.figures import Bench
from ops.bench.raw_text import qualities
from tests.library.linking.reading import item, titles

MOST_FREQUENT = {"gum-dev": 0.615, "rss-500": 0.717, "reddit-posts": 0.822}
"""What an independent implementation of the most frequent entity scores."""


@pytest.fixture(scope="module")
def real(data, tmp_path_factory):
    """The KB with the default ranker. The papers' rankers would take as long again to train."""
    folder = tmp_path_factory.mktemp("real")
    shards = sorted((data / "wikipedia").glob("*.bz2"))
    build_kb(shards, folder / "kb", reference_kb=data / "bench" / "reference-kb.xml.gz")
    retrain(folder / "kb", names=["forest"])
    return folder / "kb"


def links(linker, folder):
    with Corpus.read(folder / "queries.xml", folder / "docs.sgml") as corpus:
        return {answer.query_id: answer.link or answer.nil_cluster for answer in linker.link(corpus.items())}


def accuracies(linker, data):
    folders = {name: data / "bench" / name for name in MOST_FREQUENT}
    return {
        name: score(read_gold(at / "gold.tab"), links(linker, at)).accuracy for name, at in folders.items()
    }


def test_the_dictionary_scores_what_the_most_frequent_entity_should(real, data):
    assert accuracies(Linker(real, "dict", ids="wikipedia"), data) == pytest.approx(MOST_FREQUENT, abs=0.03)


def test_the_forest_is_far_ahead_and_behind_on_no_set(real, data):
    found = accuracies(Linker(real, ids="wikipedia"), data)
    assert mean(found.values()) > 0.8
    assert all(found[name] > MOST_FREQUENT[name] - 0.01 for name in found)


def test_the_queues_give_the_linkers_answers(real, data, operator, tmp_path):
    folder, kb = data / "bench" / "gum-dev", real
    corpus = folder / "queries.xml", "--docs", folder / "docs.sgml"
    operator.run("link", *corpus, "--kb", kb, "--batch-size", "60", "-o", "out.tab")
    queued = {id: label.link for id, label in read_run(tmp_path / "out.tab").items()}
    assert queued == links(Linker(kb), folder)


def test_raw_text_is_found_linked_and_typed(real, data, tmp_path):
    spans, links, types = zip(*qualities(Bench(data, tmp_path), Linker(real, ids="wikipedia")), strict=True)
    assert mean(spans) > 86.5 and mean(links) > 81 and mean(types) > 90


@pytest.mark.parametrize(
    ("marked", "title"),
    [
        ("He lives in [Portland], Maine.", "Portland, Maine"),
        ("They drove to [Birmingham], Ala. overnight.", "Birmingham, Alabama"),
        ("[NEW YORK] (Reuters) - Stocks fell on Monday.", "New York City"),
        ("[WASHINGTON] (Reuters) - The talks ended on Monday.", "Washington, D.C."),
        ("He shops at [Macy's] often.", "Macy's"),
        ("[Tom Cruise], a nurse at our clinic, took my blood pressure.", None),
        ("[Tom Cruise] is a pilot.", "Tom Cruise"),
        ("[Tom Cruise], an actor, arrived late.", "Tom Cruise"),
        ("[Leeds] beat Norwich 2-1.", "Leeds United A.F.C."),
        ("We spent a week in [Leeds].", "Leeds"),
        ("Berkshire Hathaway Inc bought more shares. [Berkshire] now owns a tenth.", "Berkshire Hathaway"),
        ("The Andy Warhol Foundation owns prints that [Andy Warhol] made.", "Andy Warhol"),
        ("The band [Boston] played an encore.", "Boston (band)"),
        ("As [Houston] et al. (2003) found, it is so.", None),
    ],
)
def test_what_a_text_says_outright_decides(real, marked, title):
    assert titles(Linker(real, ids="wikipedia"), marked) == [title]


def test_a_famous_name_needs_no_context(real):
    linker = Linker(real, ids="wikipedia")
    kb = linker.pipeline.kb
    famous = np.argsort(-kb.links(np.arange(kb.pages)), kind="stable")[:3000]
    for kind in (FineType.PER, FineType.ORG, FineType.GPE):
        names = [x for x in kb.titles(famous[kb.fine_types(famous) == kind]) if "(" not in x][:100]
        answers = linker.link(item(f"What do you think of [{x}]?", position=at) for at, x in enumerate(names))
        assert mean(answer.link is None for answer in answers) < 0.06


@pytest.mark.parametrize("text", ["", "...", "it is so"])
def test_a_text_without_names_has_no_answers(real, text):
    assert Linker(real).link_text(text) == []


def test_a_date_is_no_name(real):
    answers = Linker(real).link_text(
        "Boeing said the dividend is payable March 31 to holders of record February 25."
    )
    assert [answer.name for answer in answers] == ["Boeing"]


@pytest.mark.parametrize(
    "text", ["A U.N. team came.", "A UN team came.", "They left the U.N. A ban followed."]
)
def test_an_article_is_no_letter_of_an_acronym(real, text):
    assert [answer.title for answer in Linker(real).link_text(text)] == ["United Nations"]


def test_the_words_around_a_surname_show_that_the_full_name_is_a_persons(real):
    text = "Chief executive Titus Bramble spoke. Bramble said he was pleased. Mr Bramble, 52, declined."
    answers = Linker(real).link_text(text)
    assert [(answer.type, answer.nil_cluster) for answer in answers] == [("PER", "NIL0001")] * 3


def test_a_noun_before_a_common_word_makes_it_a_name(real):
    assert [answer.name for answer in Linker(real).link_text("He works for the carmaker Seat.")] == ["Seat"]


def test_one_stray_word_before_a_full_name_leaves_its_surname_linked(real, data):
    text = (data / "corpora" / "holmes.txt").read_text("utf-8")
    answers = Linker(real, ids="wikipedia").link_text(text)
    assert {answer.title for answer in answers if answer.name == "Holmes"} == {"Sherlock Holmes"}


def test_an_alias_that_the_user_gave_wins(real, tmp_path):
    kb = shutil.copytree(real, tmp_path / "kb", copy_function=os.link)
    add_entities(kb, [OwnEntity("B1", "The Old Lady", same_as="Bank of England")])
    assert titles(Linker(kb), "Rates were raised by [the Old Lady] today.") == ["Bank of England"]


def test_no_explanation_shows_a_loser_ahead_without_saying_why(real, data):
    linker, folder = Linker(real, ids="wikipedia"), data / "bench" / "gum-dev"
    with Corpus.read(folder / "queries.xml", folder / "docs.sgml") as corpus:
        items = {item.document.id: item for item in corpus.items()}
    for answer in sorted(linker.link(items.values()), key=lambda answer: answer.confidence)[:40]:
        explanation = linker.explain(items[answer.doc_id], answer.query_id)
        winner, *others = explanation.candidates
        assert winner.title == answer.title
        assert all(winner.score >= each.score for each in others) or " scored " not in explanation.verdict
