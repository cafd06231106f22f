"""What a text says of a name's bearer: a sex, an introduction and a type."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from onomast.clustering.profiles import FEMALE, INTRODUCED, MALE
from onomast.languages.folding import words_of
from onomast.languages.language import Language

TYPE_GROUPS = (("PER",), ("ORG",), ("GPE", "LOC"), ("WORK",), ("EVENT",))
"""Types that one entity is often given by turns count as one."""
WHOLE = 255
"""A share of 1, in a profile's types."""
TYPE_SHARES = {"UKN": b""} | {
    label: bytes([WHOLE * (label in each) for each in TYPE_GROUPS])
    for group in TYPE_GROUPS
    for label in group
}
"""The `Profile.types` of one mention."""

_BEFORE, _AFTER = 60, 20
"""In characters: how far from the name an introduction is looked for."""


class _Patterns(NamedTuple):
    """Those for the text before a name are matched on its reverse, which needs no search."""

    role: re.Pattern[str]
    noun_before: re.Pattern[str]
    apposition_before: re.Pattern[str]
    description_after: re.Pattern[str]


@cache
def _patterns(language: Language) -> _Patterns:
    def any_of(words: frozenset[str], step: int = 1) -> str:
        return "(?i:" + ("|".join(re.escape(word[::step]) for word in sorted(words)) or "(?!)") + r")\b"

    determiner = any_of(language.determiners, -1)
    word = r"[^\W\d][\w-]*"
    noun = rf"(?!{any_of(language.stopwords, -1)}){word}"
    return _Patterns(
        re.compile(r"(\.)?([^\W\d]+)"),
        # "the chemist NAME", "her young winger NAME". The lookahead spares most names the list of stop words.
        re.compile(rf"\s(?=(?:{word}\s){{1,3}}{determiner})(?:{noun}\s){{1,3}}{determiner}"),
        # "a fiddler from Selland, NAME"
        re.compile(rf"\s,(?:[\w-]+\s){{1,5}}{determiner}"),
        # "NAME, a chemist", "NAME, 43, who", "NAME is a"
        re.compile(
            rf"(?:,\s\d+)?(?:,\s{any_of(language.relatives)}"
            rf"|(?:,|\s{any_of(language.copulas)})\s{any_of(language.determiners)})"
        ),
    )


def traits_of(text: str, start: int, end: int, names: Sequence[str], language: Language) -> int:
    """The bits of `Profile.traits` for a mention. `names` are the mention's own, and then its chain's."""
    patterns = _patterns(language)
    before, after = text[max(start - _BEFORE, 0) : start][::-1], text[end : end + _AFTER]
    sex = _sex_in_name(names[0], language)
    if not sex and before[:1].isspace() and (found := patterns.role.match(before, 1)):
        word = found[2][::-1].lower()
        if word in language.roles and (not found[1] or word in language.abbreviations):
            sex = _sex_of([word], language)
    introduced = (
        patterns.description_after.match(after)
        or patterns.noun_before.match(before)
        or (after[:1] in ",." and patterns.apposition_before.match(before))
    )
    return (sex or _sex_in_name(names[1], language)) | (INTRODUCED if introduced else 0)


def sex_in_names(names: Iterable[str], language: Language) -> int:
    """The sex that the roles in some names agree on, or 0."""
    sexes = {_sex_in_name(name, language) for name in names} - {0}
    return sexes.pop() if len(sexes) == 1 else 0


@lru_cache(1 << 14)
def _sex_in_name(name: str, language: Language) -> int:
    """By the roles before the name proper, so that "King" in "Stephen King" says nothing."""
    dropped = name[: name.rfind(language.without_role(name))] if " " in name else ""
    return _sex_of(words_of(dropped), language) if dropped else 0


def _sex_of(roles: Sequence[str], language: Language) -> int:
    male, female = not language.male_roles.isdisjoint(roles), not language.female_roles.isdisjoint(roles)
    return 0 if male == female else MALE if male else FEMALE
