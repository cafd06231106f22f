"""All the names of one row of a list, and how well a name in a text fits them."""

import re
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache

from onomast.languages.folding import without_parentheses, words_of
from onomast.names import people
from onomast.names.organisations import organisation_name
from onomast.names.people import person_name
from onomast.names.spelling import in_latin_letters, respellings

_WORD = re.compile(r"\w+")
_INITIAL = re.compile(r"\b\w\.")
_TURNED = re.compile(r"(\S+) \(([^()]+)\)")


class Fit(IntEnum):
    """A higher one is closer."""

    NONE = 0
    SHORT = 1
    """A surname, an acronym, or the first words of an organisation's name: "Goldman"."""
    VARIANT = 2
    """With a nickname, initials, another spelling, another order or another legal form."""
    BARE = 3
    """Without the legal form or "Group": "Target" for Target Corporation."""
    FULL = 4
    CODE = 5
    """An alias in capitals, such as a ticker."""


def _is_forename(words: str) -> bool:
    return all(len(word) == 1 or people.is_given_name(word) for word in words_of(words))


class Entry:
    """A row is read as a person's, as an organisation's, or as both where its type is not known."""

    def __init__(self, name: str, aliases: Sequence[str], *, person: bool, organisation: bool) -> None:
        self.codes = [alias for alias in aliases if alias.isupper() and " " not in alias]
        self.names = [name, *(alias for alias in aliases if alias not in self.codes)]
        self.names += [spelt for each in self.names for spelt in in_latin_letters(each)]
        # An index files Eli Lilly under "Lilly (Eli)".
        if name.endswith(")") and (turned := _TURNED.fullmatch(name)) and _is_forename(turned[2]):
            self.names.append(f"{turned[2]} {turned[1]}")
        self.people = list(filter(None, map(person_name, self.names))) if person else []
        self.organisations = list(map(organisation_name, self.names)) if organisation else []

    @property
    def full_names(self) -> list[str]:
        """As they are listed, and a person's in the usual order, with and without middle names."""
        usual = [form for each in self.people for form in each.usual_forms]
        return list(dict.fromkeys([*self.names, *usual]))

    @property
    def turned_names(self) -> list[str]:
        """A person's in the other order, where the list does not show which word is the surname."""
        return [turned.in_order for each in self.people if (turned := each.turned())]

    @property
    def bare_names(self) -> list[str]:
        return [each.bare for each in self.organisations if each.bare not in self.names]

    @property
    def short_names(self) -> list[str]:
        if self.people:
            return [each.in_order.rpartition(" ")[2] for each in self.people]
        return [short for each in self.organisations for short in each.short_names()]

    @property
    def acronyms(self) -> list[str]:
        return [] if self.people else [x for each in self.organisations for x in sorted(each.acronyms)]

    def is_abbreviated_as(self, code: str) -> bool:
        """By the capitals of a name, in their order: GSK for GlaxoSmithKline."""
        pattern = re.compile(".*".join(map(re.escape, code)))
        return any(pattern.search(_INITIAL.sub("", name)) for name in self.names if not name.isupper())

    def is_trade_after(self, short: str) -> bool:
        return any(each.is_trade_after(organisation_name(short)) for each in self.organisations)

    @property
    def filed_under(self) -> set[str]:
        """The keys by which `sought_under` finds the row from a `Fit.VARIANT`."""
        return {each.key for each in self.organisations}.union(*map(people.filed_under, self.people))

    def ends_with(self, word: str) -> bool:
        names = map(without_parentheses, self.names + self.bare_names)
        return any(words_of(name)[-1:] == words_of(word) for name in names)

    def has_capitals_as(self, name: str) -> bool:
        """ "Public storage" is not Public Storage."""
        listed = " ".join(self.names + self.codes)
        words = _WORD.findall(name)
        lower = [word for word in words if word.islower() and (len(word) > 3 or word == words[-1])]
        return {*lower} <= {*_WORD.findall(listed.lower() if listed.isupper() else listed)}

    def fit(self, name: str) -> Fit:
        """Of a name that is none of the row's forms to the letter."""
        fits = [Fit.NONE]
        if self.people and (person := person_name(name)):
            fits += [Fit.VARIANT for known in self.people if people.fits(person, known)]
        written = organisation_name(name)
        for known in filter(written.fits, self.organisations):
            if written.words != known.words or written.has_other_legal_form(known):
                fits.append(Fit.VARIANT)
            else:
                fits.append(Fit.FULL if written.legal_form or len(written.words) > 1 else Fit.BARE)
        return max(fits)


@lru_cache(1 << 16)
def sought_under(name: str) -> tuple[str, ...]:
    person = person_name(name) if " " in name else None
    return organisation_name(name).key, *(people.sought_under(person) if person else ())


@lru_cache(1 << 16)
def other_forms(name: str, is_person: bool) -> tuple[str, ...]:
    """What to look up in Wikipedia's dictionary, if that lacks the name."""
    forms = respellings(name)
    if " " in name:
        if (organisation := organisation_name(name)).legal_form:
            # "Tsinghua Holdings Corp" is not Tsinghua.
            words, least = organisation.written + organisation.group, len(organisation.written)
            forms += [
                " ".join(words[:size]) for size in range(min(max(least, 2), len(words)), len(words) + 1)
            ]
        elif is_person and (person := person_name(name)):
            first, turned = person.given[0], person if person.is_in_order else person.turned()
            forms += [turned.in_order] if turned else []
            forms += [
                f"{full} {person.surname}" for full in people.nicknames(first) if len(full) > len(first)
            ]
    return tuple(forms)
