"""The same answer, whatever the form: files as users have them, through the readers and `Linker`."""

import json
import unicodedata
from xml.sax.saxutils import escape

import pytest

from onomast import Linker
from onomast.formats.corpus import Corpus

FOOTBALL = "The striker {} scored two goals for Kelmouth Rovers in the league match at Harbour Park."
POLITICS = (
    "The finance minister {} told the National Assembly that the government of Helen Ashby would cut taxes."
)
NEUTRAL = "It was a long day, and there was not much more to be said about it by anyone. "
BOOKS = "Readers in Aldwick spoke of {} at the book festival."


@pytest.fixture(scope="module")
def linker(example_kb):
    return Linker(example_kb)


@pytest.fixture
def link(linker, tmp_path):
    """Links one document's queries, each a name with or without its start. None has the names found."""

    def link(text, queries=None, *, file="d", bom=""):
        (tmp_path / file).write_bytes((bom + text).encode())
        rows = (dict(zip(("name", "start"), query, strict=False), doc_id="d") for query in queries or ())
        (tmp_path / "q").write_text("".join(json.dumps(row) + "\n" for row in rows))
        with Corpus.read(queries and tmp_path / "q", tmp_path / file) as corpus:
            assert list(corpus.rejections()) == []
            return linker.link(corpus.items())

    return link


def shown(text, answers):
    return [(text[answer.start : answer.end], answer.title) for answer in answers]


@pytest.mark.parametrize("queries", [[("Tom Varley",)], None], ids=["given", "found"])
@pytest.mark.parametrize(
    ("bom", "before"),
    [
        ("", "👩‍👩‍👧 😀 "),
        ("", "a cafe\u0301, a re\u0301sume\u0301. "),
        ("", "so\r\n\r\nthen\r\n"),
        ("\ufeff", ""),
    ],
    ids=["emoji", "combining accents", "CRLF", "byte-order mark"],
)
def test_offsets_point_into_the_users_own_text(link, bom, before, queries):
    text = before + FOOTBALL.format("Tom Varley")
    assert shown(text, link(text, queries, bom=bom))[0] == ("Tom Varley", "Tom Varley (footballer)")


@pytest.mark.parametrize("queries", [[("Helen Ashby",), ("Port Sorrel",)], None], ids=["given", "found"])
def test_a_name_may_stand_at_the_very_start_or_end(link, queries):
    text = "Helen Ashby took the train to Port Sorrel"
    assert [(a.start, a.end, a.title) for a in link(text, queries)] == [
        (0, 11, "Helen Ashby"),
        (30, 41, "Port Sorrel"),
    ]


def test_each_use_of_one_name_is_linked_by_its_own_context(link):
    paragraphs = [
        "Shares in Kestrel rose after the company sold more electric cars from its factory in Thornby.",
        "The weather satellite Kestrel was launched into orbit by a rocket for the Orvany Space Agency.",
    ] * 3
    text = f"\n\n{NEUTRAL * 130}\n\n".join(paragraphs)
    starts = [at for at in range(len(text)) if text.startswith("Kestrel", at)]
    answers = link(text, [("Kestrel", start) for start in starts])
    assert [answer.start for answer in answers] == starts
    assert [answer.title for answer in answers] == ["Kestrel Motors", "Kestrel (satellite)"] * 3


SPELLINGS = [
    ("Port Sorrel", "Port\nSorrel"),
    ("Port Sorrel", "Port\r\n    Sorrel"),
    ("Port Sorrel", "Port\u00a0Sorrel"),
    ("Port Sorrel", "PORT SORREL"),
    ("Port Sorrel", "port sorrel"),
    ("Zoë O'Dell", "Zoë O’Dell"),
    ("Zoë O'Dell", unicodedata.normalize("NFD", "Zoë O'Dell")),
    ("Lark & Finch", "Lark & Finch"),
    ("St. Brannock", "St. Brannock"),
    ("St. Brannock", "St Brannock"),
]
PUNCTUATED = [
    ("Orvany: A History", "Orvany: A History"),
    ("Ebb/Flow", "Ebb/Flow"),
    ('"Gale" Warning', '"Gale" Warning'),
    ('"Gale" Warning', "“Gale” Warning"),
]


@pytest.mark.parametrize(("title", "written"), SPELLINGS + PUNCTUATED)
def test_a_name_is_linked_however_it_is_written(link, title, written):
    text = BOOKS.format(written)
    [answer] = link(text, [(written,)])
    assert shown(text, [answer]) == [(written, title)]
    assert answer.link == title.replace(" ", "_")


@pytest.mark.parametrize(
    ("title", "written"), [pair for pair in SPELLINGS + PUNCTUATED[:2] if not pair[1].islower()]
)
def test_a_name_is_found_whole_however_it_is_written(link, title, written):
    text = BOOKS.format(written)
    assert (written, title) in shown(text, link(text))


@pytest.mark.parametrize("name", ["Lark & Finch", "Lark &amp; Finch", None])
def test_an_escape_in_a_tac_document_is_part_of_the_name(link, name):
    text = f'<DOC id="d">\n<P>{escape(BOOKS.format("Lark & Finch"))}</P>\n</DOC>'
    assert ("Lark &amp; Finch", "Lark & Finch") in shown(text, link(text, name and [(name,)]))


def test_a_posts_author_is_linked_inside_its_attribute(link):
    text = '<doc id="d">\n<post author="Paul Ember" id="p1">\nMy crime novel is out.\n</post>\n</doc>'
    assert shown(text, link(text, [("Paul Ember",)])) == [("Paul Ember", "Paul Ember")]


@pytest.mark.parametrize("apostrophe", "'’")
def test_a_possessive_is_told_from_a_name_that_ends_in_one(link, apostrophe):
    mayor = f"Voters in Kelmouth liked Dara Quill{apostrophe}s plan for a tram line."
    cafe = f"We had coffee and cake at Quill{apostrophe}s in Aldwick."
    assert link(mayor, [(f"Dara Quill{apostrophe}s",)])[0].title == "Dara Quill"
    assert link(cafe, [(f"Quill{apostrophe}s",)])[0].title == "Quill's"
    assert ("Dara Quill", "Dara Quill") in shown(mayor, link(mayor))
    assert (f"Quill{apostrophe}s", "Quill's") in shown(cafe, link(cafe))


def test_the_container_changes_neither_link_nor_confidence(link):
    text = POLITICS.format("Tom Varley")
    forms = [
        link(text, [("Tom Varley",)]),
        link(text.replace(" ", "\u00a0", 5) + "\r\n", [("Tom Varley",)], bom="\ufeff"),
        link(json.dumps({"id": "d", "text": text}), [("Tom Varley",)], file="d.jsonl"),
        link(f'<DOC id="d">\n<TEXT>\n{text}\n</TEXT>\n</DOC>', [("Tom Varley",)], file="d.sgm"),
    ]
    assert {(a.title, a.confidence) for [a] in forms} == {("Tom Varley (politician)", forms[0][0].confidence)}


@pytest.mark.parametrize("text", ["", " \r\n", "😀", '<DOC id="d"></DOC>'])
def test_an_empty_document_has_no_names(link, text):
    assert link(text) == []


@pytest.mark.parametrize("queries", [[("Tom Varley",)], None], ids=["given", "found"])
def test_a_name_after_a_million_characters_is_still_linked(link, queries):
    text = NEUTRAL * 13_000 + FOOTBALL.format("Tom Varley")
    first = link(text, queries)[0]
    assert (first.start, first.title) == (text.index("Tom Varley"), "Tom Varley (footballer)")
    assert first.start > 1_000_000
