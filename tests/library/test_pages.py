"""HTML and Markdown: what is read, and that it keeps its place in the file."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onomast.records import Document, Item, Query
from onomast.text.markup import readable, without_fillers
from onomast.text.spans import locate_queries

STORY = "The council of Thornby voted on Monday to repair the old bridge, after a long and heated debate."
PAGE = f"""<!doctype html><html><head><title>Bridge to be repaired soon | Daily Kel</title></head><body>
<header><a href="/">Daily Kel</a></header><nav><a href="/s">Sport</a> <a href="/w">World News</a></nav>
<h1>Bridge to be repaired soon</h1>
<div class="story"><p>{STORY}</p><div class="ad-slot">Buy Voltara now.</div>
<p><a href="/a">Helen Ashby</a> thanked <a href="/r">Ruth Calder</a>.</p><p>{STORY}</p>
<ul><li><a href="/x">Tom Varley scores again</a></ul></div>
<div id="comments"><p>Priya Nair writes that the bridge was never any good, and she will take a ferry.</div>
<footer>Kel Media Ltd</footer></body></html>"""
SCRAPS = [
    *"<>&\"'\n\r *_`[]()#|\\é😀",
    *(
        "<p>",
        "</p>",
        "<a href=x>",
        "</a>",
        "<!--",
        "-->",
        "<script>",
        "</script>",
        "<![",
        "<?",
        "<pre>",
        "<h1>",
    ),
    *(
        "&amp;",
        "&#x1F600;",
        "&nbsp;",
        "```",
        "---\n",
        "[[",
        "<td>",
        "<nav>",
        "<title>",
        "Kel",
        "Ann. ",
        "\u2029",
    ),
]


def blocks(text, syntax):
    shown = without_fillers(readable(Document("d", text, True, syntax)))
    return [" ".join(block.split()) for block in re.split("\n\n|\u2029", shown) if block.strip()]


@pytest.mark.parametrize("syntax", ["html", "article", "markdown"])
@given(text=st.lists(st.sampled_from(SCRAPS), max_size=30).map("".join))
def test_every_letter_that_is_read_stands_at_its_own_offset(syntax, text):
    shown = readable(Document("d", text, True, syntax))
    assert len(shown) == len(text)
    assert all(read == written for read, written in zip(shown, text, strict=True) if read.isalpha())


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<script>if (a<b) x = '<p>Bo</p>'</script><style>p {font: Arial}</style>Kel", ["Kel"]),
        ("<!--[if mso]><xml><o:Author>Bo</o:Author></xml><![endif]--><p>Kel<!-- <p>Bo -->", ["Kel"]),
        (
            '<meta content="Bo > Ann"><img alt="Bo"><p hidden>Bo</p><p style="display: none">Bo</p>Kel',
            ["Kel"],
        ),
        ("<p>Ann\n  <b>Qu</b>ill&nbsp;of A&amp;B and AT&T", ["Ann Quill of A&B and AT&T"]),
        ("<table><tr><td>Ann<td>Bo</table>Kel<br>Thornby", ["Ann", "Bo", "Kel", "Thornby"]),
        ('<a href="a">Ann</a> <a href="b">Bo</a>', ["Ann", "Bo"]),
        ("Run <code>Kel.Start()</code> now", ["Run", "now"]),
        ("<div>" * 5000 + "Kel", ["Kel"]),
    ],
    ids=range(8),
)
def test_html_is_read_as_a_browser_shows_it(html, expected):
    assert blocks(html, "html") == expected


def test_of_a_whole_page_the_headline_and_the_article_are_read():
    story = ["Bridge to be repaired soon", STORY, "Helen Ashby thanked Ruth Calder.", STORY]
    assert blocks(PAGE, "article") == story
    assert {*story, "World News", "Kel Media Ltd", "Tom Varley scores again"} < set(blocks(PAGE, "html"))


def test_a_page_with_no_article_is_read_whole():
    assert blocks('<html><ul><li><a href="a">Ann</a><li><a href="b">Bo</a></ul>', "article") == ["Ann", "Bo"]


def test_a_query_may_name_what_stands_outside_the_article():
    located = locate_queries(Item(Document("d", PAGE, True, "article"), (Query("Q", "Priya Nair", "d"),)))
    assert (located.item.queries[0].start, located.item.document.syntax) == (PAGE.index("Priya"), "html")


def test_markdown_is_read_without_its_addresses_and_code():
    text = (
        "---\nauthor: Bo\n---\n# Zoë\nAnn **Qu**ill\nof [Kel](https://example.org/Bo 'Bo') ran `Bo()` to "
        "<https://example.org/Bo>\n\n```\nBo\n```\n\n![Bo](Bo.png)\n\n| Ann | Kel |\n|-|-|\n\n[1]: https://example.org/Bo"
    )
    assert blocks(text, "markdown") == ["Zoë", "Ann Quill of Kel ran", "to", "Ann", "Kel"]
