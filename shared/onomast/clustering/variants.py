"""Which names are short forms, acronyms or misspellings of which, and where to look for them."""

from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from rapidfuzz.distance import OSA

from onomast.clustering.names import SHORTEST_MISSPELLED, Name, has_digit, skeleton, sound, word_lists

_SHORTEST_WITH_TWO_SLIPS = 10
_VOWELS = "aeiouаеиіоуя"
_ESTABLISHED, _FAR_RARER = 3, 6
"""Binary logarithms. A word seen 7 times in the KB is no slip, unless its rival is 64 times as common."""
_remembered = lru_cache(1 << 14)


class _Word(NamedTuple):
    letters: str
    frequency: int
    is_given_name: bool
    """It is the first of several."""


def is_lone(plain: str) -> bool:
    """Whether it is a single word, such as a surname."""
    return " " not in plain


@_remembered
def fullness(plain: str) -> tuple[int, int]:
    """Sorts a name after every name that it can be short for."""
    words = plain.split()
    return -len(words), -sum(len(word) > 1 for word in words)


@_remembered
def search_key(plain: str) -> str:
    """Where to look for the names that this one is a variant of."""
    first = plain.partition(" ")[0]
    return "" if is_lone(plain) else first if len(first) == 1 else skeleton(first)


def index_keys(plain: str) -> set[str]:
    """The search keys that this name's variants can have."""
    first = plain.partition(" ")[0]
    return {"", first[:1], skeleton(first)}


def is_variant(name: Name, full: Name) -> bool:
    """Whether a name is the other's acronym, or its words in order, some left out or misspelled."""
    if name.plain == full.acronym:
        return True
    (words, numbering), (full_words, full_numbering) = _parts(name), _parts(full)
    if numbering != full_numbering:
        return False
    remaining = iter(full_words)
    for word in words:
        for other in remaining:
            if word.letters == other.letters or _is_spelling_of(word, other):
                break
        else:
            return False
    return True


@_remembered
def _parts(name: Name) -> tuple[list[_Word], list[str]]:
    """The words, and those of them that tell a name from its siblings: "2", "jr", or the "b" of "Fund B"."""
    words, generations = name.plain.split(), word_lists(name.language).person_suffixes
    numbering = [word for word in words if word in generations or has_digit(word)]
    if len(words) > 1 and len(words[-1]) == 1:
        numbering.append(words[-1])
    pairs = enumerate(zip_longest(words, name.frequencies, fillvalue=0))
    return [_Word(str(word), int(count), n == 0 and len(words) > 1) for n, (word, count) in pairs], numbering


def _is_spelling_of(word: _Word, other: _Word) -> bool:
    """Whether one of two different words is the other's initial, or a slip for it."""
    short, long = word.letters, other.letters
    if len(short) > len(long):
        short, long = long, short
    if len(short) == 1:
        return short == long[0] and not has_digit(long)
    slips = 1 + (len(long) >= _SHORTEST_WITH_TWO_SLIPS)
    if len(long) < SHORTEST_MISSPELLED or OSA.distance(short, long, score_cutoff=slips) > slips:
        return False
    if has_digit(short + long):
        return False
    is_given_name = word.is_given_name or other.is_given_name
    if sound(short) == sound(long) or (long == short + "s" and not is_given_name):
        return True
    # A last vowel tells a woman from a man: Mario and Maria, Daniel and Daniela, Ivanov and Ivanova.
    new_ending = short[-1] != long[-1] and (short[-1] in _VOWELS or long[-1] in _VOWELS)
    if new_ending and (is_given_name or long != short + "e"):
        return False
    rarer, commoner = sorted((word.frequency, other.frequency))
    return rarer < _ESTABLISHED or commoner - rarer >= _FAR_RARER
