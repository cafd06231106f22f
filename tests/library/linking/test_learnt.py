"""The detector and the forest of a small real wiki: what must hold whatever they have learnt."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from onomast import Document, Item, Linker
from onomast.formats.corpus import Corpus
from onomast.kb.base import KnowledgeBase
from onomast.kb.build import build_kb
from onomast.linking.mentions.analysis import Analysis
from onomast.linking.mentions.learned import detector
from onomast.linking.mentions.learned.features import SpanFeatures
from onomast.linking.mentions.learned.titles import TitleWords
from onomast.training.retrain import retrain


@pytest.fixture(scope="module")
def linker(data, tmp_path_factory):
    kb = tmp_path_factory.mktemp("it") / "kb"
    build_kb([data / "wikis" / "it" / "dump.xml.bz2"], kb)
    retrain(kb, names=["forest"])
    return Linker(kb)


@pytest.fixture(scope="module")
def items(data):
    with Corpus.read(None, data / "wikis" / "it" / "docs.jsonl") as corpus:
        return list(corpus.items())


def raw(items):
    return [replace(item, queries=None) for item in items]


def test_a_language_with_no_code_of_its_own_has_most_of_its_names_found(linker, items):
    assert isinstance(linker.pipeline.detector, detector.LearnedDetector)
    found = {(answer.doc_id, answer.start, answer.end) for answer in linker.link(raw(items))}
    spans = [(query.doc_id, query.start, query.end) for item in items for query in item.queries]
    assert sum(span in found for span in spans) > 0.75 * len(spans)


def test_a_document_gets_the_same_answers_alone_as_in_a_batch(linker, items):
    link = linker.pipeline.link
    assert link(raw(items)) == [answer for item in raw(items) for answer in link([item])]


@settings(max_examples=300)
@given(st.data())
def test_no_feature_of_a_span_depends_on_the_documents_beside_it(example_kb, data):
    words = st.sampled_from(
        ["And", "and", "Co", "Inc.", "Final", "Kelmouth", "Quill", "the", "of", '"', "(", "7"]
    )
    before, text, after = (" ".join(data.draw(st.lists(words, max_size=5))) for _ in range(3))
    kb = KnowledgeBase(example_kb)
    titles, analysis = TitleWords.of(kb), Analysis.of(kb, [before, text, after])
    together, alone = (SpanFeatures(kb, each, titles) for each in (analysis, Analysis.of(kb, [text])))
    own = (together.spans.first >= analysis.bounds[1]) & (together.spans.first < analysis.bounds[2])
    assert together.values()[own].tolist() == alone.values().tolist()


def test_parts_give_the_answers_of_the_whole(linker, items, monkeypatch):
    texts = ["", "\n\n".join(item.document.text for item in items), "", "Roma", ""]
    book = [Item(Document(str(number), text), None, number) for number, text in enumerate(texts)]
    whole = linker.pipeline.link(book)
    monkeypatch.setattr(detector, "TOKENS_AT_ONCE", 1000)
    assert len(whole) > 1000 and linker.pipeline.link(book) == whole


def test_confidence_includes_the_chance_of_being_a_name(linker, items):
    expanded, answers = linker.pipeline.expand(raw(items)), linker.pipeline.link(raw(items))
    chances = {query.id: chance for query, chance in zip(expanded.queries, expanded.chances, strict=True)}
    assert all(answer.confidence <= chances[answer.query_id] + 1e-4 for answer in answers)
    dropped = chances.keys() - {answer.query_id for answer in answers}
    assert dropped
    assert max(map(chances.get, dropped)) <= 0.55
    assert min(chances[answer.query_id] for answer in answers) < 0.5


PIECES = [
    "Roma",
    "di",
    "San Marco",
    " ",
    "\n",
    "\r",
    "-",
    "'",
    '"',
    ", ",
    ".",
    "&amp;",
    "#",
    "7",
    "\u200b",
    "ﬁ",
]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=14).map("".join))
def test_found_names_lie_in_order_inside_any_text(linker, text):
    edges = [edge for answer in linker.link_text(text) for edge in (answer.start, answer.end)]
    assert edges == sorted(edges) and all(0 <= edge <= len(text) for edge in edges)
