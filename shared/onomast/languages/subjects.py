"""What kind of thing a page is about, by signs that hold in any language."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from onomast.records import EntityType

_OPENING_CHARACTERS = 300
_BRACKET = re.compile(r"\((?:[^()]|\([^()]*+\))*+\)")
_YEAR = re.compile(r"(?<![\d.,])(?:1\d|20)\d\d(?!\d)|(?<=\.)(?:1\d|20)\d\d(?!\d)")
_DAY = re.compile(r"(?<![\d.,])[0-3]?\d(?!\d)")
_LIFE_YEARS = range(18, 111)


@dataclass(frozen=True, slots=True)
class PageFacts:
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
    surname_first: bool = False
    """The page is sorted as "Quill, Ann" or gives its title in two such parts."""


class Subjects:
    """None is "unknown", and UKN is "none of the types"."""

    def types(self, page: PageFacts) -> tuple[EntityType | None, EntityType | None]:
        """The page's type among PER, ORG, GPE and UKN, and its type among all."""
        if page.surname_first or _has_life_dates(page):
            return "PER", "PER"
        # Given names are learnt against the pages that show no sign of a person.
        return "UKN" if page.lead else None, None

    def stored_type(self, qualifier: str, categories: Sequence[str]) -> EntityType | None:
        """From the little that an older KB has kept of a page."""
        return None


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
