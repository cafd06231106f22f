"""What the linker asks of a language. Every list may be empty, and every rule may do nothing."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from types import MappingProxyType

import numpy as np

from onomast.arrays import Flags, KeyIndex, Keys, pick
from onomast.languages.analysis import TextAnalysis
from onomast.languages.endings import Inflector
from onomast.languages.folding import name_keys, words_of
from onomast.languages.subjects import Subjects
from onomast.languages.wiki_habits import WikiHabits
from onomast.records import EntityType

# The bits of `Language.word_classes`.
STOPWORD, ROLE, PARTICLE, ABBREVIATION, HEAD, DATE, THE, OF, POSSESSIVE, LOCATIVE, SPEECH, FOR, BODY, AND = (
    1 << bit for bit in range(14)
)
SUFFIX, DETERMINER, COPULA, OCCUPATION, INTERJECTION, SHORT_DATE, DEGREE, KIND = (
    1 << bit for bit in range(14, 22)
)

_MOST_PARTS = 6


class Language:
    """Words are in their folded form."""

    stopwords = frozenset[str]()
    roles = frozenset[str]()
    """Titles and jobs that stand before a person's name."""
    particles = frozenset[str]()
    """Words in lower case inside a person's name, such as "van"."""
    abbreviations = frozenset[str]()
    """A full stop after one of these ends no sentence."""
    company_suffixes = frozenset[str]()
    person_suffixes = frozenset[str]()
    organisations = frozenset[str]()
    """Nouns in the names of organisations, such as "university"."""
    places = frozenset[str]()
    """Nouns in the names of places, such as "river"."""
    calendar = frozenset[str]()
    short_calendar = frozenset[str]()
    """Words that belong to a date or a time where a number stands beside them, such as "Jan" and "PM"."""
    interjections = frozenset[str]()
    """Cries, greetings and the abbreviations of chat and mail."""
    degrees = frozenset[str]()
    """Letters after a person's name that are no part of it."""
    locatives = frozenset[str]()
    """Prepositions of place."""
    verbs_of_speech = frozenset[str]()
    articles = frozenset[str]()
    determiners = frozenset[str]()
    relatives = frozenset[str]()
    copulas = frozenset[str]()
    """These three say who is meant: "Quill, *a* chemist", "Quill, *who* left", "Quill *is* a chemist"."""
    genitives = frozenset[str]()
    """As in "Bank *of* England"."""
    purposives = frozenset[str]()
    """As in "Institute *for* Fiscal Studies"."""
    conjunctions = frozenset[str]()
    possessives = frozenset[str]()
    """What follows the apostrophe."""
    legal_forms = frozenset[str]()
    """The suffixes that a company's acronym leaves out."""
    connectors = frozenset[str]()
    """The small words inside a long name, which its acronym leaves out."""
    official_adjectives = frozenset[str]()
    """They mark the name of an institution."""
    male_roles = frozenset[str]()
    female_roles = frozenset[str]()
    male_nouns = frozenset[str]()
    female_nouns = frozenset[str]()
    """Nouns in a lead that tell its subject's sex. Training learns given names from them."""
    occupations = frozenset[str]()
    """What a text may say that a person is, as in "Ann Quill, our dentist"."""
    kinds: Mapping[str, EntityType] = MappingProxyType({})
    """Nouns that say what the name after them is, as in "the airline Kestrel"."""
    teams = frozenset[str]()
    """Nouns for an organisation that plays a sport."""
    settlements = frozenset[str]()
    """Nouns for the kind of place that a dateline names."""
    numerals: Mapping[str, str] = MappingProxyType({})
    """Words that number a name or give its generation, each with its standard form."""
    short_suffixes: Mapping[str, str] = MappingProxyType({})
    """Abbreviated endings of companies' names, each with its long form."""
    sample_roles: tuple[str, ...] = ()
    """Titles as they are written, which training puts before names."""
    sample_suffixes: tuple[str, ...] = ()
    """Endings of companies' names as they are written, which training adds to names."""
    sample_greetings: tuple[str, ...] = ()
    """Words that address someone, which training puts before names."""
    sample_titles: tuple[tuple[str, ...], ...] = ()
    """Those that stand before a man's surname, and then those before a woman's."""
    sample_descriptions: tuple[str, ...] = ()
    """What follows a name to give an occupation, with {} in its place."""
    sample_openings: tuple[str, ...] = ("{}.",)
    """Sentences that bring in an organisation, with {} in its place."""
    sample_matches: tuple[str, ...] = ()
    """Words around one team or two, each with {} in its place."""
    sample_particles: tuple[str, ...] = ()
    """What training puts between a given name and a surname."""
    sample_phrases: Mapping[EntityType, tuple[str, ...]] = MappingProxyType({})
    """Words around a name of each type, with {} in its place, from which training learns types."""

    generations: tuple[str, ...] = ()
    """As they are written after a surname in a title."""

    has_title_case = False
    """Whether every main word of a name has a capital. Most languages give one to the first alone."""
    is_learnt = True
    """A build takes the stop words, the endings and the alphabet from the dump."""
    habits_class: type[WikiHabits] = WikiHabits
    subjects = Subjects()
    """How a page's type is told."""

    def __init__(self, code: str, analysis: TextAnalysis | None = None) -> None:
        self.code = code
        self.habits = self.habits_class(code)
        self._inflector = Inflector(analysis.endings if analysis else ())
        if analysis:
            self.stopwords = frozenset(analysis.stop_words)
        self.heads = self.organisations | self.places
        self.suffixes = self.company_suffixes | self.person_suffixes

    def word_classes(self, keys: Keys) -> Flags:
        index, classes = self._classes
        return pick(classes, index.find(keys))

    @cached_property
    def _classes(self) -> tuple[KeyIndex, Flags]:
        groups = {
            STOPWORD: self.stopwords,
            ROLE: self.roles,
            PARTICLE: self.particles,
            ABBREVIATION: self.abbreviations,
            HEAD: self.heads,
            DATE: self.calendar,
            THE: self.articles,
            OF: self.genitives,
            POSSESSIVE: self.possessives,
            LOCATIVE: self.locatives,
            SPEECH: self.verbs_of_speech,
            FOR: self.purposives,
            BODY: self.organisations,
            AND: self.conjunctions,
            SUFFIX: self.suffixes,
            DETERMINER: self.determiners,
            COPULA: self.copulas,
            OCCUPATION: self.occupations,
            INTERJECTION: self.interjections,
            SHORT_DATE: self.short_calendar,
            DEGREE: self.degrees,
            KIND: frozenset(self.kinds),
        }
        words = sorted(set().union(*groups.values()))
        keys = name_keys(words)
        classes = [sum(bit for bit, group in groups.items() if word in group) for word in words]
        order = np.argsort(keys)
        return KeyIndex.of(keys[order]), np.array(classes, np.int32)[order]

    def without_possessive(self, name: str) -> str:
        return name

    def without_article(self, name: str) -> str:
        return name

    def with_article(self, name: str) -> str:
        return name

    def without_role(self, name: str) -> str:
        """For "U.S. President Biden", that is "Biden"."""
        return name

    def reordered(self, name: str) -> list[str]:
        """Such as "Defence Ministry" for "Ministry of Defence"."""
        return []

    def inflections(self, name: str) -> list[str]:
        """The name in its other numbers or cases."""
        return self._inflector.base_forms(name)

    @lru_cache(1 << 16)  # noqa: B019 (a process has few languages)
    def core(self, name: str) -> str:
        """The name without an article, a role or a possessive."""
        name = self.without_possessive(name) or name
        return self.without_role(self.without_article(name)) if " " in name else name

    def tidied(self, name: str) -> list[str]:
        """With or without an article, and without a possessive, a suffix ("Inc.") or middle initials."""
        bare = self.without_possessive(name)
        shorter = self.without_article(bare)
        forms = [shorter if shorter != bare else self.with_article(bare)]
        if bare != name:
            forms.append(bare)
        if " " in bare:
            words = bare.split(" ")
            if self._is_suffix(words[-1]):
                forms.append(" ".join(words[:-1]).rstrip(","))
                if long := self.short_suffixes.get(words[-1].rstrip(".").lower()):
                    forms += [whole := " ".join([*words[:-1], long]), self.with_article(whole)]
                kept = len(words) - 1
                while kept > 1 and (
                    self._is_suffix(words[kept - 1]) or self._is_conjunction(words[kept - 1])
                ):
                    kept -= 1
                if kept < len(words) - 1:
                    forms.append(" ".join(words[:kept]).rstrip(","))
            elif len(words) > 2 and all(len(word.rstrip(".")) == 1 for word in words[1:-1]):
                forms.append(f"{words[0]} {words[-1]}")
        return forms

    def _is_suffix(self, word: str) -> bool:
        return "".join(words_of(word)) in self.suffixes

    def _is_conjunction(self, word: str) -> bool:
        return "".join(words_of(word)) in self.conjunctions

    def inverted(self, name: str) -> list[str]:
        """Such as "Charles Darwin" for "Darwin, Charles"."""
        surname, _, given = name.partition(",")
        words = given.split()
        fits = surname and "," not in given and 0 < len(words) <= 3 and not self._is_suffix(words[-1])
        return [" ".join([*words, surname.strip()])] if fits else []

    def first_and_last(self, name: str) -> list[str]:
        """A person's name without its middle names."""
        words = name.split(" ")
        return [f"{words[0]} {words[-1]}"] if 2 < len(words) < _MOST_PARTS else []

    def parts(self, name: str) -> list[str]:
        """The name less its first or last words."""
        words = name.split(" ")
        if len(words) > _MOST_PARTS:
            return []
        cuts = range(1, min(len(words), 3))
        parts = (" ".join(part) for cut in cuts for part in (words[cut:], words[:-cut]))
        return [part for part in parts if not self._is_suffix(part)]
