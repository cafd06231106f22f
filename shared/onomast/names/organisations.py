"""The names of companies, and of all else that is no person: with and without what texts leave out."""

import re
from functools import lru_cache
from typing import NamedTuple

from onomast.languages.folding import without_parentheses, words_of
from onomast.names.legal_forms import split_legal_form
from onomast.names.spelling import is_numeral, latin, sound

_WORD = re.compile(r"[^\s,]+")
_OF_A_GROUP = frozenset({"companies", "group", "holding", "holdings"})
SECTORS = frozenset(words_of("""
    airlines airways automotive communications electronics energy entertainment financial foods industries
    insurance laboratories motor motors networks partners petroleum pharmaceuticals resources sciences
    semiconductor semiconductors services software solutions stores supermarkets therapeutics
"""))  # fmt: skip
"""After a group's name, these often name one of its companies."""
_TRADES = SECTORS.union(words_of("""
    afc bancorp brands cf enterprises fc global international platforms systems technologies technology
    worldwide
"""))  # fmt: skip
_CONNECTORS = frozenset({"and", "at", "de", "for", "in", "of", "on", "the"})
_ALIKE = (
    {
        "co",
        "company",
        "andco",
        "andcompany",
        "corp",
        "corporation",
        "inc",
        "incorporated",
        "coinc",
        "andcoinc",
    },
    {"ltd", "limited"},
)
_LONG = range(4, 8)
"""Words."""
DISTINCT_BY_SOUND = 8
"""Letters. Shorter names that sound alike are as often two companies, like Dell and Del."""


class OrganisationName(NamedTuple):
    written: tuple[str, ...]
    """Its words without "The", a legal form, "Group" or anything in brackets."""
    words: tuple[str, ...]
    """The same, each `latin`."""
    legal_form: str
    group: tuple[str, ...]
    """Such words as "Holdings" at its end, as they were written."""

    @property
    def bare(self) -> str:
        return " ".join(self.written)

    @property
    def key(self) -> str:
        """Names that may be one have the same. Like a person's it has a space, which no folded name has."""
        return "".join([*map(sound, self.words), " "])

    @property
    def is_of_a_firm(self) -> bool:
        """It has a legal form, or ends in a word such as "Motors"."""
        return bool(self.legal_form) or (len(self.words) > 1 and self.words[-1] in _TRADES)

    def fits(self, other: "OrganisationName") -> bool:
        letters = "".join(self.words)
        is_transcribed = not (self.bare + other.bare).isascii()
        if letters == "".join(other.words):
            return True
        return self.key == other.key and (is_transcribed or len(letters) >= DISTINCT_BY_SOUND)

    def has_other_legal_form(self, other: "OrganisationName") -> bool:
        """Merck KGaA is not Merck & Co. Texts do mix up "Inc", "Corp" and "Co"."""
        forms = {self.legal_form, other.legal_form} - {""}
        return len(forms) > 1 and not any(forms <= alike for alike in _ALIKE)

    def short_names(self) -> list[str]:
        """Its first words, as "Goldman" for Goldman Sachs, or a long name less an inner word.

        Fund II keeps its number, and Bank of Italy its country.
        """
        written, words = self.written, self.words
        is_fixed = [is_numeral(word) or word in _CONNECTORS for word in words]
        lengths = range(0) if any(is_fixed[1:]) else range(1, min(len(words), 4))
        inner = range(1, len(words) - 1) if len(words) in _LONG else range(0)
        shorter = [written[:length] for length in lengths if len(words[length - 1]) > 2]
        return list(
            map(" ".join, shorter + [written[:at] + written[at + 1 :] for at in inner if not is_fixed[at]])
        )

    @property
    def acronyms(self) -> set[str]:
        """Of three letters or more, with and without a last word such as "Systems"."""
        words = [word for word in words_of(self.bare) if len(word) > 1 and word not in _CONNECTORS]
        forms = (words, words[:-1]) if words and words[-1] in _TRADES else (words,)
        initials = {"".join(word[0] for word in form).upper() for form in forms}
        return {each for each in initials if len(each) > 2 and each.isalpha()}

    def is_trade_after(self, short: "OrganisationName") -> bool:
        """Dell Technologies is Dell, whereas FedEx Freight is a part of FedEx."""
        start = len(short.words)
        return self.words[:start] == short.words and _TRADES.issuperset(self.words[start:])


@lru_cache(1 << 16)
def organisation_name(name: str) -> OrganisationName:
    name = without_parentheses(name).replace("United States ", "U.S. ")
    written = [word for word in _WORD.findall(name) if latin(word)]
    if len(written) > 1 and latin(written[0]) == "the":
        del written[0]
    words = [latin(word) for word in written]
    start, stop = split_legal_form(words)
    legal_form = "".join(words[:start] + words[stop:])
    end = stop
    while stop - start > 1 and words[stop - 1] in _OF_A_GROUP:
        stop -= 1
    return OrganisationName(
        tuple(written[start:stop]), tuple(words[start:stop]), legal_form, tuple(written[stop:end])
    )
