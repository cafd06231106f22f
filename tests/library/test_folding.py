import pytest
from hypothesis import given
from hypothesis import strategies as st

from onomast.languages.folding import exact_keys, name_keys, words_of


@pytest.mark.parametrize(
    "names",
    [
        ("U. S.", "US", "u.s"),
        ("L.L. Bean", "LL Bean", "L.\u00a0L.\nBean"),
        ("Café Ness", "Cafe\u0301 Ness", "CAFE-NESS", "Ｃａｆｅ Ness", "Ca\u00adfe Ness"),
        ("Straße", "Strasse"),
        ("Łódź", "Lodz"),
        ("Quill & Sons", "Quill and Sons"),
        ("O’Quill", "O'Quill", "O\x92Quill"),
        ("Ness (river)", "Ness"),
    ],
)
def test_spellings_of_one_name_share_a_key(names):
    assert len(set(name_keys(names))) == 1


def test_different_names_have_different_keys():
    names = ["C", "C++", "C#", "ab", "ba", "Ness", "Nes", "Ness 2", "(Vex)", "東京", "京東", "Москва"]
    assert len(set(name_keys(names)) - {0}) == len(names)


def test_a_name_without_letters_has_no_key():
    assert name_keys(["", "?!", " \n", "\ud800"]).tolist() == [0] * 4


@given(st.lists(st.text(max_size=12), max_size=5))
def test_a_key_does_not_depend_on_the_other_names(names):
    assert name_keys(names).tolist() == [name_keys([name])[0] for name in names]


@given(st.text(st.characters(exclude_characters="()")))
def test_a_name_s_key_is_that_of_its_folded_letters(name):
    assert name_keys([name])[0] == exact_keys(["".join(words_of(name))])[0]


@given(st.sets(st.text("aA é_", max_size=6)))
def test_exact_keys_fold_nothing(titles):
    assert len(set(exact_keys(list(titles)))) == len(titles)
