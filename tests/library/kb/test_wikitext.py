import re
from collections import Counter

import mwparserfromhell
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onomast.kb.building import wikitext
from onomast.kb.building.dump import Site, read_site
from onomast.kb.titles import normal_title
from onomast.text.tokens import LINK_END, LINK_START
from tests.library.kb.wikis import pages_of

SITE = Site({"file": 6, "image": 6, "category": 14, "talk": 1}, "")
PIECES = [
    "[[", "]]", "[", "]", "|", "{{", "}}", "{|", "|}", "''", "'''", "<ref>", "</ref>", "<ref/>", "<!--",
    "-->", "<", ">", "<b ", "&", "&#1;", "&#x2;", "&amp;", "%01", "#", ":", "\n", "\n==", "\n* ", " ",
    "File:", "Category:", "http://", ' style="', '"', "Ness", "é", "[[Ness]]", "[[Ness|the river]]",
]  # fmt: skip
WORD = st.text("abcdé", min_size=1, max_size=6)


def parse(text):
    return wikitext.parse(text, SITE)


def links(text):
    article = parse(text)
    return list(zip(article.targets, article.anchors, strict=True))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[[cat]]s", [("Cat", "cats")]),
        ("[[Ness_river#Mouth|the ''Ness'']]", [("Ness river", "the Ness")]),
        ("[[:Ness]] [[#Mouth|below]]", [("Ness", "Ness")]),
        ("[[AT&amp;T]] [[Caf%C3%A9|café]]", [("AT&T", "AT&T"), ("Café", "café")]),
        ("[[Vexmoor: The Film]]", [("Vexmoor: The Film", "Vexmoor: The Film")]),
        ("[[Talk:Ness]] [[de:Ness]] [[wikt:ness|ness]] [[:Category:Rivers]] [[File:A.png|Ness]]", []),
        ("[[File:A.png|thumb|The [[Ness]] at dawn]]", [("Ness", "Ness")]),
        ("{{Infobox|on={{nowrap|[[Ness]]}}}} [[Vex]]", [("Vex", "Vex"), ("Ness", "Ness")]),
        ("<!-- [[A]] --><nowiki>[[B]]</nowiki><ref>[[C]]</ref><math>[[D]]</math>", []),
        ('<ref name="a"/>[[Ness]]<ref>Note.</ref>', [("Ness", "Ness")]),
        ("<ref>Never closed. {{Nor this. [[Ness]]", [("Ness", "Ness")]),
        ("[[Ness| ]]", []),
    ],
)
def test_links_are_found_with_the_anchor_that_a_reader_sees(text, expected):
    assert links(text) == expected


def test_markup_leaves_no_words_behind():
    text = (
        "'''Ness''' {{convert|3|km}} flows<ref>Quill</ref> to&nbsp;<span class=x>the</span> "
        "[https://example.org/a?b=c sea]."
        '\n{| class="wikitable"\n|style="color:red"| far\n|}[[Category:Rivers]]'
    )
    assert re.findall(r"\w+", parse(text).text) == ["Ness", "flows", "to", "the", "sea", "far"]


def test_categories_lose_their_sort_keys():
    assert parse("[[category:rivers_of Orvany|Ness]] [[Category:]]").categories == ["Rivers of Orvany"]


def test_the_lead_starts_at_the_prose_and_ends_at_the_first_heading():
    text = ":''For the film, see [[Ness (film)]].''\n[[File:A.png|thumb|At [[dawn]]]]\n{|\n| Length\n|}\n"
    article = parse(text + "The '''Ness''' is a river.\n== Course ==\nIt winds.")
    assert (article.lead, article.bold) == ("The Ness is a river.", ["Ness"])
    assert article.targets == ["Ness (film)", "Dawn"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("'''''Ness''''' or '''O'Ness'''", ["Ness", "O'Ness"]),
        ("'''NRA''' ('''N'''ess '''R'''iver '''A'''uthority)", ["NRA"]),
    ],
)
def test_only_what_is_bold_is_an_alias(text, names):
    assert parse(text).bold == names


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((f"{{{{{name}}}}}", True) for name in ["Disambig", "dab", " hndis|Quill", "Template:Geodis"]),
        *((f"{{{{{name}}}}}", True) for name in ["human_name disambiguation", "Surname", "given name"]),
        *((f"{{{{{name}}}}}", False) for name in ["disambiguation needed", "dablink|Ness", "Siam"]),
        ("__DISAMBIG__", True),
        ("'''Ness''' may refer to:\n* [[Ness (river)]]", True),
        ("<!-- {{disambig}} --> <nowiki>{{dab}}</nowiki>", False),
    ],
)
def test_disambiguation_pages_and_set_indexes_are_told_from_articles(text, expected):
    assert wikitext.is_disambiguation("Ness", text, parse(text)) is expected


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_the_marks_in_any_text_enclose_exactly_its_anchors(text):
    article = parse(text)
    assert re.sub(f"[^{LINK_START}{LINK_END}]", "", article.text) == (LINK_START + LINK_END) * len(
        article.targets
    )
    assert re.findall(f"(?s){LINK_START}(.*?){LINK_END}", article.text) == article.anchors
    assert article.text.startswith(article.lead)
    assert set(article.listed_targets()) <= set(article.targets)


@given(
    st.lists(
        st.tuples(WORD, WORD, st.sampled_from(["{}", "''{}''", "{{{{t|a={}}}}}", "<i>{}</i>", "\n* {}"]))
    )
)
def test_well_formed_links_are_those_of_a_full_parser(entries):
    text = " ".join(frame.format(f"[[{target}|{anchor}]]") for target, anchor, frame in entries)
    theirs = [
        (normal_title(str(k.title)), str(k.text)) for k in mwparserfromhell.parse(text).filter_wikilinks()
    ]
    assert sorted(links(text)) == sorted(theirs)


@pytest.mark.parametrize("name", ["enwiki-2006-schema-0.3.xml.bz2", "enwiki-2016-schema-0.10.xml.bz2"])
def test_real_articles_have_the_links_that_a_full_parser_finds(data, name):
    path = data / "dumps" / name
    site, ours, theirs = read_site(path), Counter(), Counter()
    for page in [page for page in pages_of(path) if page.redirect is None][:15]:
        ours.update(target for target in wikitext.parse(page.text, site).targets if ":" not in target)
        tree = mwparserfromhell.parse(page.text, skip_style_tags=True)
        notes = tree.filter_tags(matches=lambda tag: str(tag.tag).lower() == "ref")
        noted = {id(link) for note in notes for link in note.contents.filter_wikilinks()}
        titles = (normal_title(str(link.title)) for link in tree.filter_wikilinks() if id(link) not in noted)
        theirs.update(title for title in titles if title and ":" not in title)
    assert theirs.total() > 2000
    assert (ours & theirs).total() > 0.99 * max(ours.total(), theirs.total())


@pytest.mark.parametrize("piece", [*PIECES, "[[a|", "[[File:a|", "<ref ", "{{ ", "'''a", "&#9", "|\n", "9"])
def test_a_page_of_one_repeated_piece_is_read(piece):
    """At this length a pattern that is quadratic, or that recurses, never ends."""
    text = "[[Vex]] &#" + piece * (150_000 // len(piece))
    article = parse(text)
    assert article.targets[0] == "Vex"
    assert not wikitext.is_disambiguation("Vexmoor", text, article)
