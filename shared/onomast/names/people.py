"""People's names: their parts, and whether two may be one person's."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from nicknames import name_triplets

from onomast.languages.folding import words_of
from onomast.names.spelling import latin, outline, sound

_PARTICLES = frozenset(words_of("al bin da de del della den der des di dos du el ibn la le ten ter van von"))
_GENERATIONS = {"jr": "jr", "jnr": "jr", "sr": "sr", "snr": "sr", "ii": "ii", "iii": "iii", "iv": "iv"}
_HONOURS = frozenset(words_of("cpa dame dr esq md miss mr mrs ms phd prof rev sir"))
_IN_TITLES = frozenset({"and", "of", "the"})
_ASIDE = re.compile(r'\(([^()]*)\)|["“]([^"“”]*)["”]')
_WORD = re.compile(r"[^\s.,]+")
_ARABIC_ARTICLE = re.compile(r"\b[AaEe][Ll]-")
_MOST_WORDS = 6


class PersonName(NamedTuple):
    """Each word is `latin`, and an initial is one letter."""

    given: tuple[str, ...]
    """Every name before the last, without particles such as "van"."""
    surname: str
    generation: str
    nickname: str
    """As in "Zachary (Zach) Nunn"."""
    in_order: str
    """The words as they were written, with the given names first."""
    is_in_order: bool
    """A comma or capitals told which is the surname."""

    @property
    def first_names(self) -> list[str]:
        """Those that the person may go by. "C. Scott Franklin" is called Scott."""
        spelt_out = next((word for word in self.given if len(word) > 1), "")
        return list(filter(None, dict.fromkeys([self.given[0], spelt_out, self.nickname])))

    @property
    def usual_forms(self) -> list[str]:
        """In order, and with only the first name, or the nickname, before the surname."""
        firsts = [first.capitalize() for first in self.first_names if len(first) > 1]
        return [self.in_order, *(f"{first} {self.in_order.rpartition(' ')[2]}" for first in firsts)]

    def turned(self) -> "PersonName | None":
        """Read with the surname first, as in "Abe Shinzo". Not so "James Martin", who is no Martin James."""
        first, *others = self.given
        is_western = is_given_name(first) and (is_given_name(self.surname) or bool(others))
        if self.is_in_order or len(first) == 1 or is_western:
            return None
        first_word, _, rest = self.in_order.partition(" ")
        return PersonName((*others, self.surname), first, self.generation, "", f"{rest} {first_word}", True)


@cache
def _nickname_table() -> list[tuple[str, str]]:
    """The longer name of each pair first."""
    pairs = ((latin(name), latin(nickname)) for name, _, nickname in name_triplets())
    return [(one, other) if len(one) >= len(other) else (other, one) for one, other in pairs]


@cache
def given_names() -> frozenset[str]:
    """Those that are common in English."""
    return frozenset(name for pair in _nickname_table() for name in pair)


def is_given_name(word: str) -> bool:
    return word in given_names()


def _resembles(nickname: str, name: str) -> bool:
    shares_letters = any(nickname[at : at + 2] in name for at in range(len(nickname) - 1))
    return nickname[0] == name[0] or (shares_letters and len(nickname) < len(name))


@cache
def _nicknames() -> Mapping[str, tuple[str, ...]]:
    """The table is for genealogists. Today Bill is William and never Robert, and Daniela is not Daniel."""
    table, related = _nickname_table(), defaultdict(set)
    explained = {nickname for name, nickname in table if len(name) > 4 and _resembles(nickname, name)}
    for name, nickname in table:
        is_other_sex = f"{name}a" == nickname or f"{nickname}a" == name
        if (_resembles(nickname, name) or nickname not in explained) and not is_other_sex:
            related[name].add(nickname)
            related[nickname].add(name)
    return {name: tuple(sorted(others)) for name, others in related.items()}


def nicknames(word: str) -> tuple[str, ...]:
    """A given name's nicknames, and the names that it is a nickname for."""
    return _nicknames().get(word, ())


@lru_cache(1 << 16)
def person_name(name: str) -> PersonName | None:
    """From "Thomas R. Carper", "Carper, Thomas Richard" or "CARPER Tom". None if it is of no such form."""
    aside = _ASIDE.search(name)
    nickname = latin(aside[aside.lastindex or 0]) if aside else ""
    if aside:
        name = _ASIDE.sub(" ", name)
    parts, generation = [], ""
    for part in name.split(","):
        words = [word for word in _WORD.findall(part) if latin(word) and latin(word) not in _HONOURS]
        if words and latin(words[-1]) in _GENERATIONS:
            generation = _GENERATIONS[latin(words.pop())]
        if words:
            parts.append(words)
    if len(parts) == 1:
        parts = _parted_by_capitals(parts[0])
    words = [word for part in reversed(parts) for word in part]
    if len(parts) > 2 or not 1 < len(words) <= _MOST_WORDS:
        return None
    first, *middle, surname = (
        latin(_ARABIC_ARTICLE.sub("", word) if "-" in word else word) for word in words
    )
    given = (first, *(word for word in middle if word not in _PARTICLES))
    if len(surname) < 2 or not "".join(given).isalpha() or not surname.isalpha() or _IN_TITLES & {*given}:
        return None
    return PersonName(given, surname, generation, nickname, " ".join(words), len(parts) == 2)


def _parted_by_capitals(words: list[str]) -> list[list[str]]:
    """ "DJOKOVIC Novak" is "Djokovic, Novak". In "JB Priestley" the capitals are initials."""
    shouted = next((at for at, word in enumerate(words) if not word.isupper()), 0)
    return [words[:shouted], words[shouted:]] if shouted and len(words[shouted - 1]) > 2 else [words]


def _surnames(name: PersonName) -> list[str]:
    """Ángel Sánchez Martín is also Ángel Sánchez."""
    last = name.given[-1]
    has_two = len(name.given) > 1 and len(last) > 3 and not is_given_name(last)
    return [name.surname, last] if has_two else [name.surname]


def filed_under(name: PersonName) -> set[str]:
    """The keys under which to file a name, so that `sought_under` finds it by every name that fits it."""
    firsts = [form for first in name.first_names for form in (outline(first), f"{first[0]}.")]
    return {f"{first} {sound(surname)}" for first in firsts for surname in _surnames(name)}


def sought_under(name: PersonName) -> list[str]:
    keys = []
    for each in filter(None, (name, name.turned())):
        first, surname = each.given[0], sound(each.surname)
        firsts = [f"{first}."] if len(first) == 1 else map(outline, (first[0], first, *nicknames(first)))
        keys += [f"{form} {surname}" for form in firsts]
    return keys


def same_given_name(one: str, other: str) -> bool:
    """Or one is the other's initial, or its nickname."""
    if len(one) == 1 or len(other) == 1:
        return one[0] == other[0]
    if sound(one) == sound(other) or other in nicknames(one):
        return True
    return outline(one) == outline(other) and not (is_given_name(one) or is_given_name(other))


def _agree(some: Sequence[str], others: Sequence[str]) -> bool:
    """Either may leave out middle names."""
    fewer, more = sorted((some, others), key=len)
    rest = iter(more)
    return all(any(same_given_name(word, other) for other in rest) for word in fewer)


def fits(written: PersonName, known: PersonName) -> bool:
    """Whether a text may write the known person's name so. An added "Jr." marks another person."""
    if written.generation not in ("", known.generation):
        return False
    return any(
        sound(each.surname) in map(sound, _surnames(known))
        and any(same_given_name(each.given[0], first) for first in known.first_names)
        and _agree(each.given[1:], known.given[1:])
        for each in filter(None, (written, written.turned()))
    )
