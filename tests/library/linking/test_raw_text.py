"""Text as people have it, and what a document says outright."""

import pytest

from onomast import Answer, Linker
from onomast.linking.answers.confidence import is_borne_out
from onomast.linking.mentions.cleaning import prose, unwrapped
from tests.library.linking.reading import item

LONG = "The council of the city met on the day after the storm and heard from"


@pytest.fixture(scope="module")
def linker(example_kb):
    return Linker(example_kb)


def titles(linker, text):
    return [answer.title for answer in linker.link_text(text)]


@pytest.mark.parametrize(
    "written",
    [
        "Helen\nAshby",
        "Helen\r\nAshby",
        "Helen\n> Ashby",
        "Helen Ash-\nby",
        "Helen Ash\u200bby",
        "Helen&nbsp;Ashby",
    ],
)
def test_layout_changes_no_name(linker, written):
    text = f"{LONG} {written} about the sums that were spent on it during the year."
    [answer] = linker.link_text(text)
    assert (text[answer.start : answer.end], answer.title) == (written, "Helen Ashby")


@pytest.mark.parametrize(
    "noise",
    [
        "https://x.example/Kelmouth/News",
        "Kelmouth@x.example",
        "`Kelmouth`",
        "Kelmouth_2.png",
        "#SomeTag",
        "RT @Zed",
    ],
)
def test_what_is_no_prose_has_no_names(linker, noise):
    assert titles(linker, f"we saw {noise} and then Aldwick") == ["Aldwick"]


@pytest.mark.parametrize("mark", ";,")
def test_an_address_ends_before_the_next_name_of_a_list(linker, mark):
    assert titles(linker, f"write to zed@x.example{mark}Helen Ashby today") == ["Helen Ashby"]


@pytest.mark.parametrize("written", ["Kelmouth12", "K e l m o u t h"])
def test_a_name_that_a_scan_has_spoilt_is_mended(linker, written):
    assert titles(linker, f"we saw {written} that day") == ["Kelmouth"]


@pytest.mark.parametrize(
    "text",
    [
        "On Tue, 4 Mar 2025 at 9:14 PM, Casper Nyland wrote:",
        "it was signed by Casper Nyland, PhD, last week",
        "it was signed by Casper Nyland Esq. last week",
        "so, LOL, we met Casper Nyland on Jan. 5",
    ],
)
def test_dates_degrees_and_cries_are_no_names(linker, text):
    assert [answer.name for answer in linker.link_text(text)] == ["Casper Nyland"]


def test_such_a_word_is_a_name_elsewhere(linker):
    assert [answer.name for answer in linker.link_text("we met Jan Nyland of the CPA")] == [
        "Jan Nyland",
        "CPA",
    ]


def test_a_ticker_stands_for_the_company_before_it(linker):
    assert linker.link([item("Kestrel Motors (NYSE: [ZAP]) sold more cars.")])[0].title == "Kestrel Motors"


def test_a_hashtag_that_spells_a_known_name_is_one(linker):
    assert titles(linker, "a good day for #HelenAshby") == ["Helen Ashby"]


def test_garbled_punctuation_parts_words(linker):
    assert titles(linker, "so it is, â€”Helen Ashby said") == ["Helen Ashby"]


@pytest.mark.parametrize("text", ["a&amp;b\r\nc-\nd", "x `y` @z http://w", "ﬁn\t> a\n> b"])
def test_cleaning_moves_no_offset(linker, text):
    kb = linker.pipeline.kb
    assert len(prose(kb, unwrapped(kb, text))) == len(text)


def test_a_name_in_index_order_is_the_person(linker):
    assert linker.link([item("See [Ashby, Helen] on that page.")])[0].title == "Helen Ashby"


def test_a_document_gives_one_name_one_answer(linker):
    text = (
        "The striker Tom Varley scored twice for Kelmouth Rovers. Tom Varley pays his taxes. Varley smiled."
    )
    assert {a.title for a in linker.link_text(text) if "Varley" in a.name} == {"Tom Varley (footballer)"}


@pytest.mark.parametrize(
    ("chance", "confidence", "link", "type", "kept"),
    [
        (0.9, 0.1, "Kel", "GPE", True),
        (0.9, 0.5, None, "UKN", True),
        (0.5, 0.4, "Kel", "UKN", True),
        (0.5, 0.1, "Kel", "GPE", False),
        (0.5, 0.1, None, "PER", True),
        (0.5, 0.4, None, "UKN", False),
    ],
)
def test_a_doubtful_span_needs_a_likely_link_or_a_type(chance, confidence, link, type, kept):
    assert is_borne_out(Answer("q", "d", "Kel", 0, 3, 0, confidence, link=link, type=type), chance) == kept


def test_min_confidence_drops_a_found_name_and_unlinks_a_given_one(example_kb):
    strict = Linker(example_kb, min_confidence=1)
    assert strict.link_text("They met in Kelmouth.") == []
    assert strict.link([item("They met in [Kelmouth].")])[0].link is None
