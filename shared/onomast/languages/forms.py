"""A name's plain spelling, and the other forms under which the dictionary may hold it."""

import re

from onomast.languages.folding import words_of
from onomast.languages.lexicon import (
    COMPANY_SUFFIXES,
    ORGANISATIONS,
    PERSON_SUFFIXES,
    PLACES,
    ROLES,
    STOPWORDS,
)
from onomast.text.markup import FILLER

_POSSESSIVE = re.compile(r"(?:['’ʼ\x92][sS]|(?<=[sS])['’ʼ\x92])$")
_SUFFIXES = COMPANY_SUFFIXES | PERSON_SUFFIXES
_HEADS = ORGANISATIONS | PLACES
_MOST_PARTS = 6


def plain(written: str) -> str:
    return " ".join(written.replace(FILLER, "").split())


def _fold(word: str) -> str:
    return "".join(words_of(word))


def without_role(name: str) -> str:
    """ "Biden" from "U.S. President Biden"."""
    words = name.split(" ")
    for index in range(len(words) - 2, -1, -1):
        word, after = _fold(words[index]), _fold(words[index + 1])
        if after in _HEADS:
            break
        if word in ROLES and after not in _SUFFIXES and (after not in STOPWORDS or len(after) == 1):
            return " ".join(words[index + 1 :])
    return name


def core(name: str) -> str:
    """The name without an article, a role or a possessive."""
    name = _POSSESSIVE.sub("", name) or name
    if " " not in name:
        return name
    return without_role(name[4:] if name[:4].lower() == "the " else name)


def tidied(name: str) -> list[str]:
    """With or without an article, and without a possessive, a suffix such as "Inc." or middle initials."""
    bare = _POSSESSIVE.sub("", name)
    forms = [bare[4:] if bare[:4].lower() == "the " else f"The {bare}"]
    if bare != name:
        forms.append(bare)
    if " " in bare:
        words = bare.split(" ")
        if _fold(words[-1]) in _SUFFIXES:
            forms.append(" ".join(words[:-1]))
        elif len(words) > 2 and all(len(word.rstrip(".")) == 1 for word in words[1:-1]):
            forms.append(f"{words[0]} {words[-1]}")
    return forms


def first_and_last(name: str) -> list[str]:
    """A person's name without its middle names."""
    words = name.split(" ")
    return [f"{words[0]} {words[-1]}"] if 2 < len(words) < _MOST_PARTS else []


def reordered(name: str) -> list[str]:
    """ "Defence Ministry" for "Ministry of Defence"."""
    head, _, rest = name.partition(" of ")
    return [f"{rest.removeprefix('the ')} {head}"] if rest and " of " not in rest else []


def other_number(name: str) -> str:
    return name[:-1] if name[-1:] == "s" else f"{name}s"


def parts(name: str) -> list[str]:
    """The name less its first or last words."""
    words = name.split(" ")
    if len(words) > _MOST_PARTS:
        return []
    cuts = range(1, min(len(words), 3))
    return [" ".join(part) for cut in cuts for part in (words[cut:], words[:-cut])]
