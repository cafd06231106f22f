"""One word in the spellings that transliteration gives it: Yevgeniy and Evgeny, Juergen and Jürgen."""

import re
from functools import lru_cache

from anyascii import anyascii

from onomast.languages.folding import words_of

_SAME_SOUND = {
    "schtsch": "sh", "shch": "sh", "tsch": "ch", "tch": "ch", "sch": "sh", "dzh": "j", "dj": "j", "kh": "h",
    "dh": "d", "ph": "f", "tz": "ts", "ck": "k", "q": "k", "x": "ks", "w": "v", "ae": "a", "oe": "o",
    "ue": "u", "ou": "u", "oo": "u", "ee": "i", "ai": "ei", "ay": "ei", "y": "i",
}  # fmt: skip
_SPELLINGS = re.compile("|".join(_SAME_SOUND))
_HARD_C, _SOFT_J = re.compile("c(?![eih])"), re.compile("(?<=[aeiu])j$")
_UNHEARD = re.compile(r"^i(?=e)|(?<=[aeiou])h$|([a-z])(?=\1)")
"""The Y of Yevgeny, the H of Sarah, and the first of two like letters."""
_INNER_VOWELS = re.compile("(?<=.)[aeiou]+(?=.)")
_NUMERAL = re.compile(r"[0-9]+|(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3})")
_SHORTEST_OUTLINE = 5
_UMLAUTS = str.maketrans(
    {"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue"}
)
_WIKIPEDIAS_SPELLINGS = [
    (re.compile(written), usual)
    for written, usual in [
        (r"(?<=[AOUaou])e(?=[a-z])", ""),
        (r"i[yij]\b", "y"),
        (r"(?<=[^\Waeiou])y\b", "iy"),
        (r"e[ij]\b", "ey"),
        (r"ey\b", "ei"),
        (r"\bE(?=[a-z])", "Ye"),
        ("ks", "x"),
    ]
]
_MAY_VARY = re.compile(r"[AOUaou]e|[yij]\b|\bE|ks")


@lru_cache(1 << 17)
def latin(word: str) -> str:
    """Folded to the letters a to z and digits, from any script."""
    folded = "".join(words_of(word))
    return folded if folded.isascii() else "".join(words_of(anyascii(word)))


@lru_cache(1 << 17)
def sound(word: str) -> str:
    """What the transliterations of a `latin` word have in common. Vowels count, so Tim is not Tom."""
    if is_numeral(word):
        return word
    word = _SPELLINGS.sub(lambda letters: _SAME_SOUND[letters[0]], word)
    return _UNHEARD.sub("", _SOFT_J.sub("i", _HARD_C.sub("k", word)))


@lru_cache(1 << 17)
def outline(word: str) -> str:
    """A long word's sound without its inner vowels, as Arabic writes both Mohamed and Muhammad.

    A last vowel stays, so Roberta is not Robert.
    """
    heard = sound(word)
    return _INNER_VOWELS.sub("", heard) if len(heard) >= _SHORTEST_OUTLINE else heard


def is_numeral(word: str) -> bool:
    """Arabic or Roman."""
    return _NUMERAL.fullmatch(word) is not None


def changed_word(name: str, other: str) -> str:
    """The one word of `name` that `other` has otherwise, unless two letters only changed places. Else ""."""
    ours, theirs = words_of(name), words_of(other)
    changed = [pair for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1]]
    if len(changed) != 1 or len(ours) < 2:
        return ""
    word, meant = changed[0]
    return word if is_numeral(word) or (sorted(word) != sorted(meant) and sound(word) != sound(meant)) else ""


def in_latin_letters(name: str) -> list[str]:
    """As an English text may write it: "Mueller" for Müller, and "Gazprom" for Газпром."""
    if name.isascii():
        return []
    is_folded_to_latin = "".join(words_of(name)).isascii()
    spelt = name.translate(_UMLAUTS) if is_folded_to_latin else anyascii(name)
    return [spelt] if spelt != name else []


def respellings(name: str) -> list[str]:
    """Other spellings to look up in a dictionary that holds no sounds."""
    forms = [x.sub(usual, name) for x, usual in _WIKIPEDIAS_SPELLINGS] if _MAY_VARY.search(name) else []
    forms += in_latin_letters(name)
    return [form for form in forms if form != name]
