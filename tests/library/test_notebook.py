import pickle

import lxml.html
import pytest
from hypothesis import given
from hypothesis import strategies as st

from onomast import Answer, Answers, Document, InputError, Item, Linker

TEXT = "Tom Varley met Zed Quillfeather in Kelmouth."


@pytest.fixture(scope="module")
def linker(example_kb):
    return Linker(example_kb)


def shown(answers):
    return lxml.html.fragment_fromstring(answers._repr_html_(), create_parent=True)


def test_pandas_gets_a_column_for_each_key(linker):
    answers = linker.link_text(TEXT)
    table = answers.to_pandas()
    assert list(table["name"]) == ["Tom Varley", "Zed Quillfeather", "Kelmouth"]
    assert table["page_id"].dtype == "Int64" and list(table["page_id"].isna()) == [False, True, False]
    assert list(Answers(answers[:0]).to_pandas().columns) == list(table.columns)
    assert pickle.loads(pickle.dumps(answers)) == list(answers)


def test_the_text_is_shown_with_its_names_linked(linker):
    answers = linker.link_text(TEXT)
    page = shown(answers)
    assert [mark.text.strip() for mark in page.iter("mark")] == [answer.name for answer in answers]
    assert [link.get("href") for link in page.iter("a")] == [answers[0].url, answers[2].url]
    assert "NIL0001" in page.text_content()


def test_a_web_page_is_shown_as_its_prose(linker):
    page = Document("page", "<p>She left <b>Kelmouth</b>.</p><script>x()</script>", syntax="html")
    assert shown(linker.link([Item(page)])).text_content().split() == ["She", "left", "Kelmouth", "Kelmouth."]


def test_a_corpus_is_shown_in_part(linker):
    page = shown(linker.link(Item(Document(f"d{n}", f"{TEXT} " * 400)) for n in range(12)))
    assert len(page.findall(".//mark")) == 10 * round(3 * 10_000 / len(f"{TEXT} "))
    assert page.text_content().count("…") == 10 and "And 2 more documents" in page.text_content()


@given(
    st.lists(
        st.sampled_from(["<script>", "&amp;", '"', "'", "</div>", "<a href=x>", "{0}", "x "]), min_size=1
    )
)
def test_users_text_stays_text(pieces):
    text = "".join(pieces)
    entity = {"link": text, "title": text, "description": text, "url": f"javascript:{text}"}
    answer = Answer("q", text, text, 0, len(text), 0, 1.0, **entity)
    page = shown(Answers([answer], [Document(text, 2 * text), Document("other", "")]))
    assert {element.tag for element in page.iter()} == {"div", "b", "mark", "small"}
    assert page.text_content() == f"{text}\n{text} {text}{text}other\n"


def test_candidates_have_links_and_their_number_can_be_chosen(example_kb, linker):
    first = linker.link_text(TEXT)[0]
    assert len(first.candidates) > 1
    assert (first.candidates[0].link, first.candidates[0].page_id) == (first.link, first.page_id)
    for number in (0, 1):
        assert (
            Linker(example_kb, candidates=number).link_text(TEXT)[0].candidates == first.candidates[:number]
        )
    with pytest.raises(InputError, match="from 0 to 100"):
        Linker(example_kb, candidates=-1)
