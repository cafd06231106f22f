"""Rule-based name coreference, after the orthomatcher of Bontcheva et al. (2002)."""

from bisect import bisect_left
from collections import defaultdict
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from onomast.languages.folding import words_of
from onomast.languages.language import Language

_LOOKED_AT = 6
"""Different longer names that are tried on each side of a mention."""


class Relation(IntEnum):
    """How a name stands to a longer one. Of several, the lowest wins."""

    NONE = 0
    SAME = 1
    """It is itself the longest name of a chain."""
    SURNAME = 2
    FEWER_NAMES = 3
    DEFINED = 4
    """An acronym that the document spells out beside it."""
    ACRONYM = 5
    NO_SUFFIX = 6
    GIVEN_NAME = 7
    REORDERED = 8
    ALL_BUT_ONE = 9
    OPENING = 10
    ENDING = 11
    FAMOUS = 12
    """A rule matches, but the name is well known by itself, as "Paris" is beside "Paris Hilton"."""
    INSIDE = 13
    """It is part of the longer name at this very place, and matches by no rule."""


LAST_FIRM = Relation.GIVEN_NAME
"""Up to this relation the two names nearly always mean one entity."""
_NO_ANTECEDENT = -1, Relation.NONE


class Name(NamedTuple):
    words: tuple[str, ...]
    """Folded."""
    person: bool
    acronym: str
    """Its letters, if it is written in capitals."""
    initials: frozenset[str]
    """The acronyms that could stand for it."""
    sex: int
    """1 and -1 are opposites, and 0 is not known."""
    size: tuple[int, int]
    """Its numbers of words and of letters."""

    @classmethod
    @lru_cache(1 << 14)
    def of(cls, core: str, person: bool, language: Language, sex: int = 0) -> "Name":
        words = words_of(core)
        if len(words) > 2 and words[-1] in language.person_suffixes:
            words.pop()
        elif len(words) > 2 and (letters := "".join(words[-2:])) in language.company_suffixes:
            words[-2:] = [letters]  # "L.P."
        is_acronym = core.isupper() and (len(words) == 1 or all(len(word) == 1 for word in words))
        acronym = "".join(words) if is_acronym else ""
        return cls(
            tuple(words), person, acronym, _initials(words, language), sex, (len(words), sum(map(len, words)))
        )


def _initials(words: list[str], language: Language) -> frozenset[str]:
    if len(words) < 2:
        return frozenset()
    content = [word for word in words if word not in language.stopwords]
    letters = "".join([word[0] for word in content])
    forms = (
        "".join([word[0] for word in words]),
        letters,
        "".join([word[0] for word in content if len(word) > 1]),  # "U.S. Postal Service"
        letters[:-1] if content and content[-1] in language.company_suffixes else "",
    )
    return frozenset([form for form in forms if len(form) > 1])


def is_within(short: tuple[str, ...] | str, long: tuple[str, ...] | str) -> bool:
    """Whether `long` has all of `short`, in order."""
    rest = iter(long)
    return all(item in rest for item in short)


def _people(short: tuple[str, ...], long: tuple[str, ...]) -> Relation:
    if short == long[-len(short) :]:
        return Relation.SURNAME
    if short == long[: len(short)]:
        return Relation.GIVEN_NAME
    # "J. Smith" and "John Smith" fit "John A. Smith". "John B. Smith" does not.
    rest = iter(long[:-1])
    fits = all(any(word == other or word == other[0] for other in rest) for word in short[:-1])
    return Relation.FEWER_NAMES if fits and short[-1] == long[-1] else Relation.NONE


def _organisations(short: tuple[str, ...], long: tuple[str, ...], language: Language) -> Relation:
    if short == long[: len(short)]:
        is_suffix = language.company_suffixes.issuperset(long[len(short) :])
        return Relation.NO_SUFFIX if is_suffix else Relation.OPENING
    of = next((at for at, word in enumerate(long) if word in language.genitives), None)
    if of is not None and short == (*long[of + 1 :], *long[:of]):
        return Relation.REORDERED
    if len(short) > 1 and len(long) == len(short) + 1 and is_within(short, long):
        return Relation.ALL_BUT_ONE
    return Relation.ENDING if short == long[-len(short) :] else Relation.NONE


def relation(short: Name, long: Name, language: Language) -> Relation:
    if short.acronym and short.acronym in long.initials and not long.acronym:
        return Relation.NONE if long.person and len(short.acronym) < 3 else Relation.ACRONYM
    if long.acronym or long.size <= short.size:
        return Relation.NONE
    if long.person:
        return Relation.NONE if short.sex * long.sex < 0 else _people(short.words, long.words)
    return _organisations(short.words, long.words, language)


class Antecedents:
    """A document's names, which shorter ones may refer to. Add them in order."""

    def __init__(self, language: Language) -> None:
        self._language = language
        self._places: dict[str, list[int]] = defaultdict(list)
        self._names: dict[int, Name] = {}
        self._defined: dict[str, int] = {}
        self._settled: dict[Name, tuple[int, Relation]] = {}
        """What `find` gives for a name wherever it stands."""

    def add(self, place: int, name: Name) -> None:
        self._names[place] = name
        if len(name.words) > 1 and not name.acronym:
            for handle in {name.words[0], name.words[-1], *name.initials}:
                places = self._places[handle]
                # Of a name said again and again with no rival between, the first and the latest will do.
                if len(places) > 1 and self._names[places[-1]] == self._names[places[-2]] == name:
                    places.pop()
                places.append(place)

    def define(self, acronym: Name, place: int) -> None:
        """The acronym stands in brackets after the name at `place`, as in "Mount Sinai (MtS)"."""
        letters, long = "".join(acronym.words), "".join(self._names[place].words)
        if letters != long and letters[:1] == long[:1] and is_within(letters, long):
            self._defined.setdefault(letters, place)

    def define_ticker(self, symbol: str, place: int) -> None:
        """The symbol follows its exchange in brackets, as in "Acme Tools (NYSE: ZAP)"."""
        self._defined.setdefault(symbol.lower(), place)

    def find(self, name: Name, place: int) -> tuple[int, Relation]:
        """The place of the longer name that fits best: one before it, or else after. -1 for none."""
        words = name.words
        if not words:
            return _NO_ANTECEDENT
        if len(words) == 1 and words[0] in self._defined:
            return self._defined[words[0]], Relation.DEFINED
        if settled := self._settled.get(name):
            return settled
        fits, sees_all = [], True
        for handle in {name.acronym or words[0], words[-1]}:
            if places := self._places.get(handle):
                at = bisect_left(places, place + 1)
                sees_all &= len(places) <= 2 * _LOOKED_AT
                for other in places[max(0, at - 2 * _LOOKED_AT) : at + 2 * _LOOKED_AT]:
                    long = self._names[other]
                    if long is not name and (found := relation(name, long, self._language)):
                        # A surname stays with its first bearer, though relatives are named later.
                        far = other if found == Relation.SURNAME else abs(other - place)
                        fits.append((found, -name.sex * long.sex, other > place, far, other))
        best = min(fits, default=None)
        head = (best[-1], best[0]) if best else _NO_ANTECEDENT
        if sees_all and len(fits) < 2:
            self._settled[name] = head
        return head
