"""Telling people, organisations and places apart, from a page's categories or its first sentence."""

import re
from collections.abc import Sequence
from typing import get_args

from onomast.records import EntityType

TYPES: tuple[EntityType, ...] = get_args(EntityType)
PERSON, ORGANISATION, PLACE, OTHER = range(4)
UNTYPED = 4
"""Nothing is known of the page. Exported, like OTHER, as UKN."""

_PLACES = (
    "borough capital city cities commune country countries county counties district hamlet municipality "
    "municipalities neighborhood neighbourhood parish places province region republic settlement state "
    "suburb territory town township village"
)
_ORGANISATIONS = (
    "agency agencies airline association band bank broadcaster club college company companies conglomerate "
    "corporation federation firm foundation franchise group institute institution league manufacturer museum "
    "network newspaper organisation organization party parties publisher retailer school society team union "
    "university universities"
)
_PEOPLE = (
    "actor actress architect artist athlete author businessman coach composer cricketer economist footballer "
    "historian journalist lawyer mathematician musician novelist painter philosopher physicist player poet "
    "politician scientist singer songwriter writer"
)
_TYPE_OF_NOUN = {
    noun: kind for kind, nouns in [(PLACE, _PLACES), (ORGANISATION, _ORGANISATIONS), (PERSON, _PEOPLE)]
    for noun in nouns.split()
}  # fmt: skip
_PERSON_CATEGORY = re.compile(r"Living people|\d+s? (?:BC )?(?:births|deaths)")
_LIFE_DATES = re.compile(r"\([^()]{0,120}?(?:\bborn\b|\b\d{4} ?[-–—] ?(?:\w+ \w+ ?,? )?\d{4} ?\))")
_DEFINITION = re.compile(r"\b(?:is|was|are|were) (?:an?|the) ([^.,;()]{1,120})")
_PHRASE_END = re.compile(
    r" (?:in|of|on|from|for|by|at|with|to|that|which|who|and"
    r"|based|located|founded|established|headquartered)\b"
)


def _type_of_phrase(phrase: str) -> int:
    words = _PHRASE_END.split(phrase, maxsplit=1)[0].lower().split()
    head = words[-1].strip("\x01\x02") if words else ""
    return _TYPE_OF_NOUN.get(head, _TYPE_OF_NOUN.get(head.removesuffix("s"), OTHER))


def page_type(lead: str, categories: Sequence[str]) -> int:
    if any(map(_PERSON_CATEGORY.fullmatch, categories)):
        return PERSON
    votes = [kind for kind in map(_type_of_phrase, categories) if kind != OTHER]
    definition = _DEFINITION.search(lead, 0, 400)
    kind = _type_of_phrase(definition[1]) if definition else UNTYPED
    if kind < OTHER:
        return kind
    if definition and _LIFE_DATES.search(lead, 0, definition.start()):
        return PERSON
    if 3 * len(votes) > len(categories):
        return max(sorted(set(votes)), key=votes.count)
    return OTHER if categories else kind
