import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from onomast.kb.titles import normal_title, page_url, split_title
from onomast.kb.types import ORGANISATION, OTHER, PERSON, PLACE, UNTYPED, coarse, type_code
from onomast.languages.english import ENGLISH
from onomast.languages.subjects import PageFacts


@pytest.mark.parametrize(
    ("written", "title"),
    [
        (" :ness__river #Mouth", "Ness river"),
        ("iPod nano", "IPod nano"),
        ("e\u0301cole\u200e", "École"),
        ("ß", "ß"),
        ("Quill&nbsp;&amp;&#32;Sons", "Quill & Sons"),
        ("Quill&notary", "Quill&notary"),
        ("Quill&notary;", "Quill&notary;"),
        ("Caf%C3%A9 100%", "Café 100%"),
    ],
)
def test_a_link_s_target_becomes_the_title_that_mediawiki_stores(written, title):
    assert normal_title(written) == title


@given(st.text(" _:#aAßéǆ\u00a0\u200e"))
def test_a_normal_title_is_its_own_normal_form(written):
    assert normal_title(normal_title(written)) == normal_title(written)


@pytest.mark.parametrize(
    ("title", "parts"),
    [
        ("Ness (river)", ("Ness", ["river"])),
        ("Vexmoor, Orvany (town, port)", ("Vexmoor", ["Orvany", "town", "port"])),
        ("10,000 (Ness) Days", ("10,000 (Ness) Days", [])),
    ],
)
def test_a_title_splits_into_its_name_and_hints(title, parts):
    assert split_title(title) == parts


def test_a_page_s_url_escapes_what_would_end_its_path():
    assert (
        page_url("https://w.example/wiki/", "Who? & É (1%)")
        == "https://w.example/wiki/Who%3F_%26_%C3%89_(1%25)"
    )


@pytest.mark.parametrize(
    ("lead", "categories", "expected"),
    [
        ("", ["1901 births", "Towns in Orvany"], PERSON),
        ("Ann Quill (born 1950) is a beekeeper.", [], PERSON),
        ("Vexmoor is a small \x01town\x02 in Orvany.", [], PLACE),
        ("Vexmoor Rovers is a football club based in a town.", [], ORGANISATION),
        ("", ["Companies of Orvany"], ORGANISATION),
        ("Ness is a novel by a painter.", [], OTHER),
        ("", [], UNTYPED),
    ],
)
def test_a_page_is_typed_by_its_categories_or_first_sentence(lead, categories, expected):
    assert (
        coarse(np.array(type_code(ENGLISH.subjects.type_of(PageFacts("Ness", "", lead, categories)))))
        == expected
    )
