"""Name recognition, coreference and the speller."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from onomast import Linker
from onomast.languages.english import ENGLISH
from onomast.languages.folding import name_keys
from onomast.linking.candidates.speller import respell
from onomast.linking.mentions.coreference import Name, Relation, relation
from onomast.linking.mentions.pooling import inherited
from tests.library.linking.reading import item, titles


@pytest.fixture(scope="module")
def linker(example_kb):
    return Linker(example_kb)


@pytest.mark.parametrize(
    ("short", "long", "person", "expected"),
    [
        ("Quill", "Ann Quill", True, Relation.SURNAME),
        ("Quill", "Ann Quill Jr.", True, Relation.SURNAME),
        ("Ann", "Ann Quill", True, Relation.GIVEN_NAME),
        ("A. Quill", "Ann B. Quill", True, Relation.FEWER_NAMES),
        ("Ann C. Quill", "Ann Beth Quill", True, Relation.NONE),
        ("Beth", "Ann Beth Quill", True, Relation.NONE),
        ("C.B.V.", "Central Bank of Vexmoor", False, Relation.ACRONYM),
        ("CBV", "U.S. Central Bank of Vexmoor", False, Relation.ACRONYM),
        ("Vexmoor Tools", "Vexmoor Tools Inc.", False, Relation.NO_SUFFIX),
        ("Vexmoor", "Vexmoor L.P.", False, Relation.NO_SUFFIX),
        ("Vexmoor", "Vexmoor Tools", False, Relation.OPENING),
        ("Defence Ministry", "Ministry of Defence", False, Relation.REORDERED),
        ("Vexmoor Society", "Vexmoor Choral Society", False, Relation.ALL_BUT_ONE),
        ("Ann Quill", "Quill", True, Relation.NONE),
    ],
)
def test_the_orthomatcher_ties_a_short_name_to_a_long_one(short, long, person, expected):
    assert relation(Name.of(short, person, ENGLISH), Name.of(long, person, ENGLISH), ENGLISH) == expected


@pytest.mark.parametrize(
    ("written", "core"),
    [
        ("U.S. President Ann Quill's", "Ann Quill"),
        ("the Vexmoor Times", "Vexmoor Times"),
        ("Prince Street", "Prince Street"),
        ("President", "President"),
    ],
)
def test_a_names_core_has_no_article_role_or_possessive(written, core):
    assert ENGLISH.core(written) == core


@pytest.mark.parametrize(
    ("text", "expansion"),
    [
        ("We met Zebulon Quillfeather. Then [Quillfeather] left.", "Zebulon Quillfeather"),
        ("Then [Quillfeather] left, as Zebulon Quillfeather always did.", "Zebulon Quillfeather"),
        ("The Vexmoor Rowing Club (VRC) met. The [VRC] is old.", "Vexmoor Rowing Club"),
        ("We bought shares of Vexmoor ([VXM]) today.", "Vexmoor"),
        ("We met Zebulon Quillfeather and Yorick Quillfeather. [Quillfeather] left.", "Zebulon Quillfeather"),
    ],
)
def test_a_short_name_expands_to_a_longer_one_and_a_surname_to_its_first_bearer(linker, text, expansion):
    assert linker.explain(item(text), "d-0").expansions == (expansion,)


def test_a_datelines_agency_is_no_short_form_of_its_town(linker):
    assert linker.explain(item("Aldwick ([AWK]) - The council met."), "d-0").expansions == ()


@pytest.mark.parametrize(
    "written",
    ["Prime Minister Helen Ashby", "Helen Ashby's", "Helen M. Ashby", "Helen Margaret Ashby", "Helen Asbhy"],
)
def test_the_forest_sees_through_the_forms_of_a_name(linker, written):
    text = f"The government of [{written}] won a vote on taxes in the National Assembly."
    assert titles(linker, text) == ["Helen Ashby"]


def test_a_chain_has_one_answer_and_an_unknown_namesake_keeps_it_nil(linker):
    known = "The striker [Tom Varley] scored a goal for Kelmouth Rovers. Taxes were nothing to [Varley]."
    assert titles(linker, known) == ["Tom Varley (footballer)"] * 2
    long, short = linker.link([item("The baker [Zebulon Ashby] made bread. Then [Ashby] slept.")])
    assert (long.title, short.title, short.nil_cluster) == (None, None, long.nil_cluster)


@given(st.data())
def test_the_speller_finds_a_name_after_any_one_slip_but_in_its_first_letter(linker, data):
    name = data.draw(st.sampled_from(["helenashby", "kelmouthrovers", "portsorrel"]))
    at, letter = data.draw(st.integers(1, len(name) - 2)), data.draw(st.sampled_from("abxyz"))
    here, after = name[at], name[at + 1]
    middle = data.draw(st.sampled_from([after, after + here, letter + after, here + letter + after]))
    assert name_keys([name])[0] in respell(linker.pipeline.kb, [name[:at] + middle + name[at + 2 :]]).data


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("On Monday, 3 March 2031 we sold 500 cars in Kelmouth.", ["Kelmouth"]),
        ("Wow, it rained. Later we saw Helen Ashby.", ["Helen Ashby"]),
        ("We met Zebulon O'Quillfeather there.", ["Zebulon O'Quillfeather"]),
        ("We met Yorick H. Vantongeren there.", ["Yorick H. Vantongeren"]),
        ("They asked President Zebulon Quillfeather about it.", ["Zebulon Quillfeather"]),
        ("He joined the University of Vexmoor last year.", ["University of Vexmoor"]),
        ("He moved to the U.S.V. last year.", ["U.S.V."]),
        ("It is a Kelmouth-based firm.", ["Kelmouth"]),
    ],
)  # fmt: skip
def test_names_are_found_and_numbers_and_common_words_left_alone(linker, text, names):
    assert [answer.name for answer in linker.link_text(text)] == names


def test_a_run_of_letters_too_long_for_a_name_is_left_alone(linker):
    answers = linker.link_text(f"Helen Ashby sent {'QmFzZTY0' * 200} from Kelmouth.")
    assert [answer.name for answer in answers] == ["Helen Ashby", "Kelmouth"]


def test_an_unknown_name_in_raw_text_becomes_a_nil_cluster(linker):
    answers = linker.link_text("We met Zebulon Quillfeather in Kelmouth, and Quillfeather paid.")
    assert [(a.title, a.nil_cluster) for a in answers] == [
        (None, "NIL0001"),
        ("Kelmouth", None),
        (None, "NIL0001"),
    ]


PIECES = "Helen Ashby Kelmouth of the The Dr. U.S. & O' 's Port Sorrel ( ) , . : / - 7 😀 é van Bank \n \0"


@given(
    st.lists(st.sampled_from([*PIECES.split(" "), " ", " ", " ", " "]), max_size=40).map("".join) | st.text()
)
def test_found_names_are_slices_of_the_text_that_never_overlap(linker, text):
    answers = linker.link_text(text)
    assert all(a.error is None and text[a.start : a.end].split() == a.name.split() for a in answers)
    edges = [edge for answer in answers for edge in (answer.start, answer.end)]
    assert (np.diff(edges) >= 0).all()


@pytest.mark.parametrize(("name", "is_near"), [("Kelrnouth Rovers", True), ("Xkelmouth Rovers", False)])
def test_the_speller_reads_a_scanners_slip_and_keeps_the_first_letter(linker, name, is_near):
    assert (name_keys(["Kelmouth Rovers"])[0] in respell(linker.pipeline.kb, [name]).data) == is_near


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), max_size=12))
def test_a_span_without_a_trait_takes_its_groups_latest_or_else_its_first(spans):
    expected = []
    for at, (group, _) in enumerate(spans):
        before, after = (
            [x for its, x in some if its == group and x] for some in (spans[: at + 1], spans[at:])
        )
        expected.append([*before[::-1], *after, 0][0])
    groups, trait = np.array(spans, np.int64).reshape(-1, 2).T
    assert inherited(groups.astype(np.uint64), trait)[0].tolist() == expected
