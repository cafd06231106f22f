import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onomast.records import Document, Item, Query
from onomast.text import searching
from onomast.text.spans import locate_queries


def locate(text, name, start=None, end=None, markup=False):
    return locate_queries(Item(Document("d", text, markup), (Query("Q1", name, "d", start, end),)))


def span(*arguments, **options):
    [query] = locate(*arguments, **options).item.queries
    return query.start, query.end


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("Ann Quill", "Ann\r\n   Quill"),
        ("Ann Quill", "Ann\u00a0Quill"),
        ("O'Neil", "O’Neil"),
        ("O\x92Neil", "O'Neil"),
        ("Zoë", "Zoe\u0308"),
        ("kel", "KEL"),
        ("A&B", "A&amp;B"),
        ("Ann Quill", "Ann <b>Quill"),
        ("東京", "東京"),
    ],
)
def test_a_name_is_found_however_the_document_spells_it(name, written):
    before = "😀 e\u0301\r\n<P>&lt; "
    assert span(f"{before}{written}.", name, markup=True) == (len(before), len(before + written))


def test_without_offsets_the_first_whole_word_in_the_names_own_case_is_taken():
    assert span('<DOC id="Kel">Kelmouth kel Kel Kel', "Kel", markup=True) == (27, 30)


@pytest.mark.parametrize(
    ("start", "end", "repaired"), [(8, 11, 0), (8, None, 0), (8, 12, 1), (8, 10, 1), (6, 9, 1), (900, 903, 1)]
)
def test_wrong_offsets_move_to_the_nearest_occurrence_and_are_counted(start, end, repaired):
    located = locate("Kel and Kel flow", "Kel", start, end)
    assert (located.item.queries, located.repaired) == ((Query("Q1", "Kel", "d", 8, 11),), repaired)


@pytest.mark.parametrize(
    ("line", "count"),
    [
        ("a\r\n", lambda before: len(before.replace("\r\n", "\n"))),
        ("a\r\n", lambda before: len("\ufeff" + before.replace("\r\n", "\n"))),
        ("a\n", lambda before: len(before.replace("\n", "\r\n"))),
        ("😀 ", lambda before: len(before.encode("utf-16-le")) // 2),
        ("é東 ", lambda before: len(before.encode("utf-8-sig"))),
        ("e\u0301 ", lambda before: len(unicodedata.normalize("NFC", before))),
    ],
    ids=["translated line ends", "and a BOM", "Windows copy", "UTF-16 units", "bytes", "composed accents"],
)
def test_offsets_that_another_program_counted_still_pick_the_occurrence_meant(line, count):
    before = line * 30 + "Kel is one thing, and "
    start = count(before)
    assert span(before + "Kel another, unlike Kel", "Kel", start, start + 3) == (len(before), len(before) + 3)


WORDS = st.sampled_from(
    ["Kel", "kel", "Kelmouth", "Zoë", "Zoe\u0308", "O’Neil", "東京", "İ", "😀", "&", "U.S."]
)


@given(
    words=st.lists(st.tuples(WORDS, st.sampled_from([" ", "\r\n", "\u00a0 "])), min_size=2), data=st.data()
)
def test_any_words_of_a_document_are_found_alike_by_search_and_by_index(words, data):
    text = "".join(word + space for word, space in words)
    first = data.draw(st.integers(0, len(words) - 2))
    name = f"{words[first][0]} {words[first + 1][0]}"
    start, end = span(text, name)
    assert unicodedata.normalize("NFC", text[start:end]).split() == unicodedata.normalize("NFC", name).split()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(searching, "_SEARCHES_BEFORE_INDEXING", 0)
        assert span(text, name) == (start, end)


@given(
    st.text(max_size=20), st.text(max_size=4), st.none() | st.integers(0, 25), st.none() | st.integers(0, 25)
)
def test_a_query_is_either_located_for_good_or_rejected(text, name, start, end):
    located = locate(text, name, start, end)
    assert len(located.item.queries) + len(located.rejected) == 1
    assert locate_queries(located.item).item == located.item


def test_a_query_with_no_name_takes_its_spans_text():
    assert locate("Dr Ann\nQuill.", "", 3, 12).item.queries == (Query("Q1", "Ann Quill", "d", 3, 12),)


@pytest.mark.parametrize(
    ("name", "start", "end", "reason"),
    [
        ("Kel", None, None, 'the name "Kel", which is not in document "d"'),
        ("", 0, 7, 'its offsets cut a word: "Kelmout"'),
        ("", 50, 53, "no offsets that cover one in the 13 characters"),
        ("x" * 1001, None, None, "the limit is 1,000"),
    ],
    ids=lambda value: str(value)[:10],
)
def test_a_query_that_cannot_be_located_is_rejected_with_the_cause(name, start, end, reason):
    [rejection] = locate("Kelmouth town", name, start, end).rejected
    assert reason in rejection.reason


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("Ann Quill", "Ann\rQuill"),
        ("Ann Quill", "Ann\r\n> > Quill"),
        ("Ann Quill", "Ann Qu-\nill"),
        ("Ann Quill", "Ann Qu-\r\n> ill"),
        ("Ann Quill", "Ann Qu\u00adill"),
        ("Ann Quill", "A\u200bnn \ufeffQuill"),
        ("Jean-Paul Quill", "Jean-\nPaul Quill"),
        ("Sheffield", "Sheﬃeld"),
        ("Sheﬃeld", "Sheffield"),
        ("Ann\nQuill", "Ann Quill"),
        ("Qu-\nill", "Quill"),
    ],
)
@pytest.mark.parametrize("with_offsets", [False, True])
def test_wrapping_and_typesetting_change_no_name(name, written, with_offsets):
    text, place = f"> ﬁne,\u200b {written}\u200b said.", (8, 8 + len(written))
    located = locate(text, name, *place[: 2 * with_offsets])
    assert ([(query.start, query.end) for query in located.item.queries], located.repaired) == ([place], 0)
