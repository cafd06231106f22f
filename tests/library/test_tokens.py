from hypothesis import given
from hypothesis import strategies as st

from onomast.languages.folding import exact_keys, name_keys, words_of
from onomast.text import tokens
from onomast.text.tokens import tokenize

TEXT = st.text(st.characters() | st.sampled_from(" .-'\n\x01\u0301\u00adaB&"))


def words(text):
    found = tokenize(text)
    return [text[start:end] for start, end in zip(found.start, found.end, strict=True)]


def test_offsets_count_characters_and_keep_accents_with_their_word():
    assert words("😀 Cafe\u0301's AT&T, \x01C++\x02x") == ["Cafe\u0301", "s", "AT&T", "C++", "x"]


def test_a_token_knows_its_shape():
    capitals = tokens.CAPITAL | tokens.ALL_CAPITALS
    shapes = [0, tokens.CAPITAL, tokens.CAPITAL, capitals, tokens.NUMBER, tokens.CAPITAL | tokens.SINGLE]
    assert tokenize("ness Ness iPod AT&T 1990s J").shape.tolist() == shapes


def test_a_token_knows_what_stands_before_it():
    assert tokenize("a \x01b\x02-c, d\ne\n\nf").gap.tolist() == [
        tokens.STOP,
        tokens.SPACE,
        tokens.HYPHEN,
        tokens.COMMA | tokens.SPACE,
        tokens.LINE,
        tokens.LINE | tokens.STOP,
    ]


@given(TEXT)
def test_tokens_are_the_folded_words_in_order(text):
    assert [words_of(word) for word in words(text)] == [[word] for word in words_of(text)]
    assert tokenize(text).key.tolist() == exact_keys(words_of(text)).tolist()


def test_every_character_is_split_alike_by_tokens_and_by_words():
    text = " ".join(map(chr, range(0x20000)))
    assert tokenize(text).key.tolist() == exact_keys(words_of(text)).tolist()


@given(TEXT.filter(lambda text: "(" not in text))
def test_a_phrase_s_key_follows_from_its_words(text):
    found, key = tokenize(text), 0
    for word, power in zip(found.key.tolist(), found.power.tolist(), strict=True):
        key = (key * power + word) % 2**64
    assert key == name_keys([text])[0]
