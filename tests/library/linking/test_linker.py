"""What holds for every ranker."""

import json
import os
import subprocess
import sys

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from onomast import Linker, wire
from onomast.errors import InputError
from onomast.formats.corpus import Corpus
from onomast.formats.gold import read_gold
from onomast.linking.pipeline import Candidates, Expanded, Features
from onomast.linking.rankers import RANKERS
from onomast.records import Document, Item, Query
from onomast.scoring.queries import score
from tests.library.linking.reading import item, wiki


@pytest.fixture(scope="module")
def items(example):
    with Corpus.read(example.queries, example.docs) as corpus:
        return list(corpus.items())


@pytest.fixture(scope="module")
def linker(example_kb):
    return Linker(example_kb)


def by_query(answers):
    return {answer.query_id: answer for answer in answers}


@pytest.mark.parametrize("ranker", RANKERS)
def test_an_answer_depends_on_no_other_query_or_document(example_kb, items, ranker):
    link = Linker(example_kb, ranker).pipeline.link
    together = by_query(link(items))
    assert by_query(link(items[::-1])) == together
    for each in items[::3]:
        for query in each.queries:
            [alone] = link([Item(each.document, (query,))])
            assert replace(alone, nil=None) == replace(together[query.id], nil=None)


@pytest.mark.parametrize("ranker", RANKERS)
def test_stages_give_the_same_answers_across_the_wire(example_kb, items, ranker):
    pipeline = Linker(example_kb, ranker).pipeline
    expanded = wire.decode(wire.encode(pipeline.expand(items)), Expanded)
    candidates = wire.decode(wire.encode(pipeline.generate(expanded, {})), Candidates)
    features = wire.decode(wire.encode(pipeline.extract(candidates)), Features)
    assert pipeline.rank(features) == pipeline.link(items)


@pytest.mark.parametrize("ranker", RANKERS)
def test_odd_documents_and_names_get_an_answer(example_kb, ranker):
    linker = Linker(example_kb, ranker)
    assert linker.link([Item(Document("empty", ""))]) == []
    for text in ("[?]", "[😀] [7] [the]", "Kel[mou]th", f"[{'Very ' * 150}Long]"):
        answers = linker.link([item(text)])
        assert len(answers) == text.count("[")
        assert all(0 < answer.confidence <= 1 and (answer.link or answer.nil_cluster) for answer in answers)


@settings(max_examples=30)
@given(st.text(min_size=1, max_size=40), st.data())
def test_any_slice_of_any_text_gets_one_answer(linker, text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, len(text)))
    [answer] = linker.link([Item(Document("d", text), (Query("q", text[start:end], "d", start, end),))])
    assert (answer.link is None) != (answer.nil_cluster is None)


def test_answers_do_not_depend_on_the_hash_seed(example, example_kb, items, linker):
    script = (
        "import sys, msgspec, pathlib, onomast.formats.corpus as c, onomast;"
        "items = c.Corpus.read(*map(pathlib.Path, sys.argv[2:])).items();"
        "print(msgspec.json.encode(onomast.Linker(sys.argv[1]).link(items)).decode())"
    )
    command = [sys.executable, "-c", script, example_kb, example.queries, example.docs]
    printed = subprocess.check_output(command, env={**os.environ, "PYTHONHASHSEED": "7", "PYTHONUTF8": "1"})
    assert json.loads(printed) == json.loads(msgspec.json.encode(linker.link(items)))


def test_the_forest_beats_the_dictionary_on_the_example(example, example_kb, items):
    def accuracy(ranker):
        links = {a.query_id: a.link or "NIL" for a in Linker(example_kb, ranker).link(items)}
        return score(read_gold(example.gold), links).accuracy

    assert accuracy("forest") > max(0.9, accuracy("dict") + 0.1)


def test_a_name_that_its_document_lacks_fails_alone(linker):
    queries = (Query("a", "Nobody", "d"), Query("b", "Helen Ashby", "d", position=1))
    lost, found = linker.link([Item(Document("d", "Helen Ashby spoke."), queries)])
    assert (lost.link, found.title) == (None, "Helen Ashby")
    assert "Nobody" in lost.error


def test_answers_come_in_the_order_of_the_records(linker):
    asked = Item(Document("b", "In Lissom."), (Query("lost", "Nobody", "b"), Query("found", "Lissom", "b")))
    raw = [Item(Document(id, "We left Kelmouth for Thornby.")) for id in "ac"]
    ids = [answer.query_id for answer in linker.link([raw[0], asked, raw[1]])]
    assert ids == ["a:8-16", "a:21-28", "lost", "found", "c:8-16", "c:21-28"]


def test_an_explanation_says_why_the_winner_won_or_nil_was_chosen(linker):
    text = "The striker [Tom Varley] scored a goal for Kelmouth Rovers, said [Zebulon Quillfeather]."
    won, lost = (linker.explain(item(text), id) for id in ("d-0", "d-1"))
    assert [each.title for each in won.candidates[:1]] == [won.answer.title] == ["Tom Varley (footballer)"]
    assert "Tom Varley (politician)" in won.verdict
    assert "share of the name's links" in won.candidates[0].features
    assert lost.verdict.startswith("NIL")


def test_a_kb_without_models_says_what_it_uses_and_what_it_cannot(tmp_path):
    kb = wiki(tmp_path, {"Vexmoor": "A town."})
    assert "no trained forest" in Linker(kb).pipeline.description
    with pytest.raises(InputError, match="kb retrain"):
        Linker(kb, "forest")
    with pytest.raises(InputError, match="Choose one of dict"):
        Linker(kb, "oracle")
    with pytest.raises(InputError, match="--reference-kb"):
        Linker(kb, ids="reference")
