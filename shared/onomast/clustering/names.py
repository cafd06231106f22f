"""Names as NIL clustering compares them: their plain form, their block, and which are variants of which."""

import re
from functools import lru_cache

from rapidfuzz.distance import OSA

from onomast.languages.folding import without_parentheses, words_of
from onomast.languages.lexicon import COMPANY_SUFFIXES, ORGANISATIONS, PERSON_SUFFIXES, ROLES

# "Company" and "Corporation" stay, as acronyms count them.
_LEGAL_FORMS = COMPANY_SUFFIXES - {"company", "corporation"}
_CONNECTORS = frozenset({"and", "at", "for", "in", "of", "on", "the"})
_INSTITUTIONAL = ORGANISATIONS | _CONNECTORS | {"federal", "international", "national", "royal", "united"}
_NO_ANCHORS = ORGANISATIONS | PERSON_SUFFIXES | _CONNECTORS

_APOSTROPHES = re.compile(r"['’ʼ\x92](?:s\s*$)?", re.IGNORECASE)
_LETTER_GAPS = re.compile(r"(?<=\b[^\W\d]) (?=[^\W\d]\b)")
_REPEATS = re.compile(r"(.)\1+")
_SOUNDS = str.maketrans("cqzv", "kksf", "aeiouyhw")
_SHORTEST_MISSPELLED = 5
_SHORTEST_WITH_TWO_SLIPS = 10
_remembered = lru_cache(1 << 14)


def plain_name(name: str) -> str:
    """Folded words, without an article, a possessive, a legal form or the job before a full name."""
    folded = " ".join(words_of(_APOSTROPHES.sub("", without_parentheses(name))))
    words = _LETTER_GAPS.sub("", folded).split()
    if len(words) > 1 and words[0] == "the":
        del words[0]
    if len(words) > 1 and words[-1] in _LEGAL_FORMS:
        del words[-1]
    while len(words) > 2 and words[0] in ROLES and _INSTITUTIONAL.isdisjoint(words):
        del words[0]
    return " ".join(words) or name.encode("utf-8", "surrogatepass").hex()


@_remembered
def _skeleton(word: str) -> str:
    """The consonants as they sound, which most misspellings and transliterations keep."""
    consonants = _REPEATS.sub(r"\1", word.replace("ph", "f").translate(_SOUNDS)).rstrip("s")
    return ("a" if word[:1] in "aeiouy" else "") + consonants


def _initials(words: list[str]) -> str:
    return "".join(word[0] for word in words if word not in _CONNECTORS)


def block_of(name: str) -> str:
    """What a name shares with its variants: the initials of a long institutional name, else its last
    distinctive word. It reads the letters alone, so that every mention of a title or a chain agrees."""
    words = plain_name(name.partition(", ")[0] or name).split() or [""]
    initials = _initials(words) if len(words) > 2 else ""
    if len(initials) > 2 and not _INSTITUTIONAL.isdisjoint(words):
        anchor = initials
    else:
        distinctive = [word for word in words if len(word) > 1 and word.isalpha() and word not in _NO_ANCHORS]
        anchor = (distinctive or words)[-1]
    # The skeleton of a short word would gather too many unrelated names.
    return anchor if len(anchor) < _SHORTEST_MISSPELLED else _skeleton(anchor)


def _bare(name: str) -> list[str]:
    words = name.split() or [name]
    return words[1:] if len(words) > 1 and words[0] in ROLES else words


@_remembered
def is_lone(name: str) -> bool:
    """Whether it is a single word, such as a surname, with or without a job before it."""
    return len(_bare(name)) == 1


@_remembered
def fullness(name: str) -> tuple[int, int]:
    """Sorts a name after every name that it can be short for."""
    words = _bare(name)
    return -len(words), -sum(len(word) > 1 for word in words)


@_remembered
def search_key(name: str) -> str:
    """Where to look for the names that this one is a variant of."""
    words = _bare(name)
    return "" if len(words) == 1 else words[0] if len(words[0]) == 1 else _skeleton(words[0])


def index_keys(name: str) -> set[str]:
    """The search keys that this name's variants can have."""
    first = _bare(name)[0]
    return {"", first[:1], _skeleton(first)}


def _same_word(word: str, other: str) -> bool:
    if word == other or not (word + other).isalpha():
        return word == other
    if min(len(word), len(other)) == 1:
        return word[0] == other[0]
    longest = max(len(word), len(other))
    slips = 1 + (longest >= _SHORTEST_WITH_TWO_SLIPS)
    return longest >= _SHORTEST_MISSPELLED and OSA.distance(word, other, score_cutoff=slips) <= slips


def _numbering(words: list[str]) -> list[str]:
    return [word for word in words if word in PERSON_SUFFIXES or word.isdigit()]


@_remembered
def is_variant(name: str, full: str) -> bool:
    """Whether a plain name is the other's acronym, or its words in order, some left out or misspelled."""
    words, full_words = _bare(name), _bare(full)
    if words != name.split() and full_words != full.split() and name.split()[0] != full.split()[0]:
        return False  # Mr and Mrs Quill
    if len(full_words) > 2 and name == _initials(full.split()):
        return True
    remaining = iter(full_words)
    for word in words:
        for other in remaining:
            if _same_word(word, other):
                break
        else:
            return False
    return _numbering(words) == _numbering(full_words)
