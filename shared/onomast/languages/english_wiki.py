"""The templates and phrases of the English Wikipedias."""

import re
from collections.abc import Collection
from functools import partial
from types import MappingProxyType

from onomast.languages.wiki_habits import Arguments, WikiHabits, link

_DISAMBIGUATION = re.compile(
    r"dab|dmbox|disamb|disambig(?:uation)?(?:[ -](?:cleanup|plants))?|mathdab|mil-unit-dis"
    r"|(?:geo|hn|hospital|number|road|school)dis(?:-cleanup)?|letter-numbercombdisambig"
    # These mark a title in italics, a redirect, a link and a talk page.
    r"|(?!italic |r |redirect |incomplete |ambiguous |wikiproject ).+ disambiguation(?: cleanup)?"
)
_SET_INDEX = re.compile(
    r"given name|surname|nickname|sia|set index(?: article)?|(?:animal|fungus|plant) common name"
    r"|(?:chemistry|enzyme|lake|locomotive|media|molecular formula|mountain|river|road|ship|sport|storm)"
    r" ?index"
)
_REFERS = re.compile(r"\b(?:may|can) (?:also )?refer to ?:")
_SHIP_PREFIXES = (
    "CSS", "HMAS", "HMCS", "HMIS", "HMNZS", "HMS", "HMT", "HNLMS", "HNoMS", "HSwMS", "INS", "MS", "MV", "RFA",
    "RMS", "SMS", "SS", "USAT", "USCGC", "USNS", "USS",
)  # fmt: skip
_WITHOUT_PREFIX = ("2", "3")
"""The styles of a ship's template that show only its name."""


def _ship(prefix: str | None, arguments: Arguments) -> str:
    """`{{USS|Ness|CV-6}}`, or with no `prefix` `{{ship|USS|Ness|CV-6}}`."""
    given = [arguments.get(str(place), "") for place in range(1, 5)]
    prefix, name, hull, style = [prefix, *given[:3]] if prefix else given
    full = f"{prefix} {name}".strip() if name else ""
    return link(f"{full} ({hull})" if hull else full, name if style in _WITHOUT_PREFIX else full)


class EnglishWikiHabits(WikiHabits):
    link_trail = "[a-z]*"
    renderers = MappingProxyType(
        {
            **WikiHabits.renderers,
            **{prefix.lower(): partial(_ship, prefix) for prefix in _SHIP_PREFIXES},
            "ship": partial(_ship, None),
        }
    )

    def is_infobox(self, template: str) -> bool:
        return "infobox" in template or template.endswith(("taxobox", "speciesbox", "chembox", "drugbox"))

    def is_set_index(self, templates: Collection[str]) -> bool:
        return any(map(_SET_INDEX.fullmatch, templates))

    def says_disambiguation(self, qualifier: str, templates: Collection[str], opening: str) -> bool:
        return (
            qualifier == "disambiguation"
            or ("refer to" in opening and _REFERS.search(opening) is not None)
            or any(map(_DISAMBIGUATION.fullmatch, templates))
        )
