"""Names as NIL clustering compares them: their plain form and their block.

Both follow from the letters and the language's word lists alone, never from a KB's statistics, so that
every mention of a title or a chain agrees, and a collection outlives its KB.
"""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from msgspec import Struct

from onomast.languages.folding import without_parentheses, words_of
from onomast.languages.known import LANGUAGES, language_of
from onomast.languages.language import Language

DEFAULT_LANGUAGE = "en"
SHORTEST_MISSPELLED = 5
"""In letters. One change to a shorter word makes another name too often."""

_APOSTROPHES = re.compile(r"['’ʼ\x92](?:s\s*$)?", re.IGNORECASE)
_ACRONYM_IN_BRACKETS = re.compile(r"""\(["“]?[^\W\da-z][^\sa-z()]+\)""")
_LETTER_GAPS = re.compile(r" (?<=\b[^\W\d] )(?=[^\W\d]\b)")
_REPEATS = re.compile(r"(.)(?=\1)")
_SOUNDS = str.maketrans("cqzvy", "kksfi")
_SILENT = str.maketrans("", "", "aeiouyhw")
_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_ROMAN = {"x" * (number // 10) + _ROMAN_UNITS[number % 10]: str(number) for number in range(1, 40)}


class Name(Struct, frozen=True, array_like=True, gc=False):
    written: str
    language: str
    """The code of the language. With `written`, it is all that the next two fields follow from."""
    plain: str
    """Folded words, without an article, a job, a possessive or a legal form, and with numerals in digits."""
    acronym: str
    """The initials, if there are three words or more."""
    frequencies: bytes = b""
    """For each plain word, the binary logarithm of its count in the KB's text. Empty if not known."""


class Analysis(NamedTuple):
    name: Name
    block: str
    words: list[str]
    """The plain words as they were spelled, one for one."""


@cache
def word_lists(code: str) -> Language:
    """A language without lists of its own borrows English's, since "Inc.", "Dr" and "Jr" travel."""
    return language_of(code if code.partition("-")[0] in LANGUAGES else DEFAULT_LANGUAGE)


@lru_cache(1 << 15)
def analyse(written: str, code: str) -> Analysis:
    language = word_lists(code)
    words = _words(_without_own_acronym(written), language)
    numbered = _with_digits(words, written, language)
    name = Name(written, code, " ".join(numbered), _initials(words, language) if len(words) > 2 else "")
    front = without_parentheses(written).partition(", ")[0] or written
    return Analysis(name, _block(words if front == written else _words(front, language), language), words)


def _without_own_acronym(name: str) -> str:
    """Other words in brackets stay, since "Quill (UK) Ltd" is not "Quill (Ireland) Ltd"."""
    found = _ACRONYM_IN_BRACKETS.search(name)
    if found and (initial := found[0].strip('("“')[0]) in name[: found.start()]:
        before = name[: found.start()].split()
        if len(before) > 1 and any(word.startswith(initial) for word in before[:2]):
            return name.replace(found[0], " ")
    return name


def _words(name: str, language: Language) -> list[str]:
    bare = _APOSTROPHES.sub("", language.core(" ".join(name.split())))
    words = _LETTER_GAPS.sub("", " ".join(words_of(bare))).split()
    if len(words) > 1 and words[-1] in language.legal_forms:
        del words[-1]
    return words or [name.encode("utf-8", "surrogatepass").hex() or "0"]


def _with_digits(words: list[str], written: str, language: Language) -> list[str]:
    """So that "Fund II", "Fund Two" and "Fund 2" are one name, and no misspelling of "Fund III"."""

    def standard(index: int, word: str) -> str:
        # A single letter before the last word is an initial, and "Xi" is a name.
        if index and word in _ROMAN and (len(word) > 1 or index == len(words) - 1):
            is_numeral = word.upper() in written or written.islower() or word in language.person_suffixes
            return _ROMAN[word] if is_numeral else word
        numeral = word if word in language.particles else language.numerals.get(word, word)
        return numeral if index or numeral.isdigit() else word

    if len(words) == 1 or (_ROMAN.keys().isdisjoint(words) and language.numerals.keys().isdisjoint(words)):
        return words
    return [standard(*each) for each in enumerate(words)]


def _initials(words: list[str], language: Language) -> str:
    return "".join(word[0] for word in words if word not in language.connectors)


def _block(words: list[str], language: Language) -> str:
    """What a name shares with its variants: an institution's initials, or else the last distinctive word."""
    kinds, connectors = language.organisations, language.connectors
    initials = _initials(words, language) if len(words) > 2 else ""
    if len(initials) > 2 and any(
        not x.isdisjoint(words) for x in (kinds, connectors, language.official_adjectives)
    ):
        counted = [word for word in words if not _is_numeral(word, language)]
        anchor = _initials(counted, language) if _is_numeral(words[-1], language) else initials
    else:
        for anchor in reversed(words):
            if len(anchor) > 1 and not (
                anchor in kinds or anchor in connectors or _is_numeral(anchor, language)
            ):
                break
        else:
            anchor = words[-1]
    # The skeleton of a short word would gather too many unrelated names.
    return anchor if len(anchor) < SHORTEST_MISSPELLED else skeleton(anchor)


def _is_numeral(word: str, language: Language) -> bool:
    return word in _ROMAN or word in language.numerals or has_digit(word)


def has_digit(word: str) -> bool:
    return not word.isalpha() and any(map(str.isdigit, word))


def sound(word: str) -> str:
    """One spelling for those that are read alike, such as "Katherine" and "Catherine"."""
    return _REPEATS.sub("", word.replace("ph", "f").translate(_SOUNDS))


@lru_cache(1 << 14)
def skeleton(word: str) -> str:
    """The consonants as they sound, which most misspellings and transliterations keep."""
    consonants = _REPEATS.sub("", sound(word).translate(_SILENT)).rstrip("s")
    return ("a" if word[:1] in "aeiouy" else "") + consonants
