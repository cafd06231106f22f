"""What kind of thing a page is about, by signs that hold in any language."""

import re
from collections.abc import Sequence
from itertools import pairwise

from msgspec import Struct

from onomast.records import EntityType

_OPENING_CHARACTERS = 300
_BRACKET = re.compile(r"\((?:[^()]|\([^()]*+\))*+\)")
_YEAR = re.compile(r"(?<![\d.,])(?:1\d|20)\d\d(?!\d)|(?<=\.)(?:1\d|20)\d\d(?!\d)")
_DAY = re.compile(r"(?<![\d.,])[0-3]?\d(?!\d)")
_ARGUMENT_VALUE = re.compile(r"=([^=|{}\n]{1,60}+)(?=\s*+[|}])")
_TEMPLATE_CHARACTERS = 4000
_LIFE_YEARS = range(18, 111)


class PageFacts(Struct, frozen=True):
    """What a page says of its subject. Any part may be empty."""

    name: str
    """The title without its qualifier."""
    qualifier: str = ""
    """What stands in brackets after the title."""
    lead: str = ""
    categories: Sequence[str] = ()
    description: str = ""
    infobox: str = ""
    """The template's name."""
    surname_apart: bool = False
    """See `gives_surname_apart`."""


class Subjects:
    """None is "unknown", and UKN is "none of the types"."""

    def type_of(self, page: PageFacts) -> EntityType | None:
        return "PER" if page.surname_apart or _has_life_dates(page) else None

    def stored_type(self, qualifier: str, categories: Sequence[str]) -> EntityType | None:
        """From the little that an older KB has kept of a page."""
        return None


def gives_surname_apart(name: str, wikitext: str) -> bool:
    """The page of Ann Quill is sorted as "Quill, Ann", or gives a template her two names in turn."""
    words = name.split()
    if not 2 <= len(words) <= 4 or any(word[0].islower() or word[0].isdigit() for word in words):
        return False
    sort_key = f"{words[-1]}, {' '.join(words[:-1])}"
    if f":{sort_key}}}}}" in wikitext or f"|{sort_key}]]" in wikitext:
        return True
    values = [value.strip() for value in _ARGUMENT_VALUE.findall(wikitext, 0, _TEMPLATE_CHARACTERS)]
    return any(f"{given} {surname}" == name for given, surname in pairwise(values))


def _has_life_dates(page: PageFacts) -> bool:
    """A bracket after the name holds two years a lifetime apart, or the day of a birth."""
    bracket = _BRACKET.search(page.lead, 0, _OPENING_CHARACTERS)
    words = page.name.split()
    if not bracket or bracket.start() > len(page.name) + 40 or not words or words[-1][0].islower():
        return False
    years = [int(year) for year in _YEAR.findall(bracket[0])]
    if len(years) == 1:
        return len(words) > 1 and _DAY.search(bracket[0]) is not None
    return len(years) > 1 and years[-1] - years[0] in _LIFE_YEARS
