"""What kind of thing an English page is about, by the nouns that describe it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from onomast.languages.english_nouns import COLLECTIVES, NAME_HEADS, NAME_OPENINGS, NOUNS, VAGUE_NOUNS
from onomast.languages.subjects import PageFacts, Subjects
from onomast.records import EntityType

_OPENING_CHARACTERS = 600
_PERSON_CATEGORY = re.compile(r"Living people|\d+s? (?:BC )?(?:births|deaths)")
_BIRTH = re.compile(r"\([^()]{0,120}?\b(?:born|died)\b")
_TWO_YEARS = re.compile(r"\d{4}\s?[-–—]\s?(?:\w+\s\w+ ?,?\s)?\d{4} ?\)")
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_VERB = re.compile(r" (is|was|are|were|represents|represented|took place) ")
_PREDICATE = re.compile(r"(?:\w+ly |now |also |both )?(?:(an?|the) |(?=one of |[A-Z][\w ]{0,30}['’]s ))")
_PHRASE = re.compile(r"[^.;:]{0,160}+(?:(?:(?<=[A-Z])\.|\.(?=\d))[^.;:]{0,80}+){0,3}")
_COMMON_NOUN = re.compile(r"(?:In [^,.]{1,40}, an?|An?) [a-z]")
_PHRASE_ENDS = frozenset(
    """about across after against along among appearing approximately as at based before between built by
    consisting created designed developed directed during established for found founded from given
    headquartered held in into known located made native near of off on operated over owned published
    released responsible serving since situated spoken that through to under used when where which who whose
    with within written""".split()  # noqa: SIM905
)
_AFTER_NOUN = re.compile(r"best|first|now|set|sung|\w+(?:ed|ing|ly)")
_JOINERS = (",", "and", "or")
_IT, _FIRM = re.compile(r"\. Its? |, it "), re.compile(r"\bcompany\b|[Hh]eadquarter|[Ff]ounded in")
_HE_OR_SHE = re.compile(r"\b(?:[Hh](?:e|is|im|er)|[Ss]he|who)\b")
_OVERRIDING: dict[EntityType | None, tuple[EntityType, ...]] = {
    **dict.fromkeys(("WORK", "LOC", "EVENT"), ("PER", "ORG")),
    "UKN": ("PER", "ORG", "LOC"),
    "ORG": ("PER", "GPE"),
    "GPE": ("PER",),
}
"""By the type of the first of several joined nouns: the types of a later one that count for more."""
_NAME_WORDS = frozenset(
    [
        *(f"{noun.split()[-1]}{stop}" for noun in NAME_HEADS for stop in ("", ".")),
        *(x.split()[0] for x in NAME_OPENINGS),
    ]
)
"""A quick test: a name with none of these says nothing."""
_BY_VERB: dict[str, EntityType] = {
    "held": "EVENT", "fought": "EVENT", "contested": "EVENT", "located": "LOC", "situated": "LOC",
    "born": "PER",
}  # fmt: skip

_Head = tuple[str, EntityType | None]
"""A noun in the singular, and its type."""
_NO_HEAD: _Head = ("", None)


@lru_cache(50_000)
def _singular(word: str) -> str:
    if word.endswith("ies"):
        return word[:-1] if word[:-1] in NOUNS else f"{word[:-3]}y"
    return word[:-2] if word.endswith(("ches", "sses", "shes")) else word.removesuffix("s")


@lru_cache(200_000)
def _noun(before: str, word: str) -> _Head:
    single = _singular(word)
    for noun in (f"{before} {word}", f"{before} {single}", word, single):
        if noun in NOUNS:
            return noun, NOUNS[noun]
    return single, "PER" if single.endswith(("ologist", "onomer")) else None


def _head(phrase: str) -> _Head:
    """The noun that heads a phrase: "film" in "2004 drama film directed by a painter"."""
    words = phrase.lower().replace(",", " , ").replace("/", " ").split()
    heads, before, word = [], "", ""
    for place, following in enumerate(words):
        if following in _PHRASE_ENDS:
            if following == "of" and word in COLLECTIVES:
                rest = words[place + 1 :]
                return ("sea", "LOC") if rest[:1] == ["water"] else _head(" ".join(rest))
            break
        if following in _JOINERS:
            heads.append(_noun(before, word))
        elif _follows_a_noun(following) and _noun(before, word)[1]:
            break
        before, word = word, following
    first, *others = [head for head in (*heads, _noun(before, word)) if head[1]] or [(_singular(word), None)]
    # In "film and television actor", and in "university and market town", the first noun is no head.
    overriding = _OVERRIDING.get(first[1], ())
    return next((head for head in others if head[1] in overriding), first) if others else first


@lru_cache(50_000)
def _follows_a_noun(word: str) -> bool:
    return word not in NOUNS and _AFTER_NOUN.fullmatch(word) is not None


@lru_cache(100_000)
def _label_type(label: str) -> EntityType | None:
    """Of a short description, an infobox's name or a title's qualifier."""
    noun, kind = _head(label)
    return None if noun in VAGUE_NOUNS else kind


def _by_qualifier(qualifier: str) -> EntityType | None:
    """In "Labour Party (United Kingdom)" it says where the thing is, and not what."""
    return _label_type(qualifier) if qualifier.rpartition(" ")[2].islower() else None


@lru_cache(100_000)
def _category_type(category: str) -> EntityType | None:
    """Only a plural lists things of a kind: "Rivers of Orvany", but not "Kel River"."""
    noun, kind = _head(category.partition("(")[0])
    plural = noun == "people" or not re.search(rf"\b{re.escape(noun)}\b", category.lower())
    return kind if plural and noun not in VAGUE_NOUNS else None


def _by_categories(categories: Sequence[str]) -> EntityType | None:
    if not categories:
        return None
    if any(map(_PERSON_CATEGORY.fullmatch, categories)):
        return "PER"
    votes = Counter(filter(None, map(_category_type, categories)))
    for best, count in votes.most_common(1):
        # The page "Pitcher" is in a category of players too. A person's has the years of a life.
        if 2 * count > votes.total() and 4 * count >= len(categories) and (best != "PER" or count > 1):
            return best
    return None


def _by_name(name: str) -> EntityType | None:
    """By the noun in "Kel River", "University of Orvany" or "Battle of Saltby"."""
    words = name.partition(",")[0].split()
    if len(words) < 2 or _NAME_WORDS.isdisjoint(map(str.lower, words)):
        return None
    first, second = words[0].lower(), words[1].lower()
    if opening := NAME_OPENINGS.get(f"{first} {second}") or (words[0].isupper() and NAME_OPENINGS.get(first)):
        return opening
    end = words.index("of") if "of" in words[1:] else len(words)
    before, head = words[end - 2].lower(), words[end - 1]
    pair = NAME_HEADS.get(f"{before} {head.lower()}")
    # "Political party" names no one party.
    is_proper = len(words) > 2 if pair else first[0].isdigit() or "national" in words[1:]
    if not (is_proper or head[0].isupper()) or not _PHRASE_ENDS.isdisjoint(words[:end]):
        return None
    if head == "League" and first[0].isdigit():
        return "EVENT"  # One season of it.
    kind = pair or NAME_HEADS.get(head.lower().rstrip("."))
    return kind or (NAME_OPENINGS.get(first) if len(words) <= 3 else None)


def _is_concept(name: str, lead: str) -> bool:
    """The lead writes the title as a common noun."""
    lower = name[:1].lower() + name[1:]
    if _COMMON_NOUN.match(lead):
        return True
    if not lower.islower() or lower not in lead:
        return False
    return f" a {lower} " in lead or f"he {lower} " in lead or lead.count(f" {lower} ") > 1


def _statements(name: str, lead: str) -> Iterator[tuple[str, str, str]]:
    """The subject, the verb and the rest of the first sentences that speak of the page's own subject."""
    is_first = True
    for verb in _VERB.finditer(lead):
        subject = lead[: verb.start()]
        if subject.rfind("(") > subject.rfind(")"):
            continue
        if not is_first:
            subject = subject.rpartition(". ")[2]
            if subject not in ("It", "He", "She") and name not in subject[-len(name) - 10 :]:
                continue
        is_first = False
        yield subject, verb[1], lead[verb.end() :]


def _definition(name: str, lead: str) -> _Head:
    """The first noun that the lead calls its subject, as "river" in "The Kel is a river of Orvany"."""
    vague = _NO_HEAD
    for subject, verb, rest in _statements(name, lead):
        if verb == "took place":
            return "event", "EVENT"
        if verb.startswith("represent"):
            head = _head(_BRACKETS.sub("", subject).replace(" program", " team"))
            head = head if head[1] == "ORG" else _NO_HEAD
        elif (predicate := _PREDICATE.match(rest)) or verb in ("are", "were"):
            phrase = _PHRASE.match(rest, predicate.end() if predicate else 0)
            head = _head(_BRACKETS.sub("", phrase[0]) if phrase else "")
        else:
            head = ("", _BY_VERB.get(rest.partition(" ")[0]))
        if subject.rpartition(". ")[2].startswith(("Her ", "His ")):
            continue
        if head[1] == "PER" and (verb in ("are", "were") or subject.startswith("The ")):
            return "", "UKN"  # An office or a people: no one person.
        if head[1] and head[0] not in VAGUE_NOUNS:
            return head
        vague = vague if vague[1] else head
    return vague


def _by_lead(page: PageFacts, lead: str) -> EntityType | None:
    noun, kind = _definition(page.name, lead)
    verb = _VERB.search(lead)
    before = lead[: verb.start() if verb else 150]
    if "(" in before and not before.startswith("The "):
        is_vague = kind is None or noun in VAGUE_NOUNS
        if (_BIRTH.search(before) and noun not in ("horse", "racehorse")) or (
            is_vague and _TWO_YEARS.search(before) and not _by_name(page.name)
        ):
            return "PER"
    # A firm can be a "producer" or a "manager" too, and a program an "editor".
    if kind == "PER" and _IT.search(lead) and not _HE_OR_SHE.search(lead):
        return "ORG" if _FIRM.search(lead) else _by_name(page.name)
    if kind and noun not in VAGUE_NOUNS:
        # A league is often called a competition, and a warship a carrier. Anything may be "located".
        is_misleading = noun in ("competition", "carrier") or (noun, kind) == ("", "LOC")
        return (is_misleading and _by_name(page.name)) or kind
    if stated := _by_name(page.name) or _by_categories(page.categories):
        return stated
    if " " not in page.name or not page.name.rpartition(" ")[2][:1].isupper():
        return None
    # "The Orvany Senate" is a senate, but "Ann Church" no church.
    named = _label_type(page.name) if f"he {page.name}" in before and " of " not in page.name else None
    return kind or (named if named != "PER" else None)


class EnglishSubjects(Subjects):
    def type_of(self, page: PageFacts) -> EntityType | None:
        if page.name.startswith(("List of ", "Lists of ")):
            return "UKN"
        if not (page.lead or page.categories or page.description or page.infobox):
            return (_by_qualifier(page.qualifier) if page.qualifier else None) or _by_name(page.name)
        if any(map(_PERSON_CATEGORY.fullmatch, page.categories)):
            return "PER"
        lead = page.lead[:_OPENING_CHARACTERS].replace("\x01", "").replace("\x02", "")
        # The description of "River" is "Natural flowing stream", and names no one place.
        if _is_concept(page.name, lead) and not _by_qualifier(page.qualifier):
            return "UKN"
        return (
            _label_type(page.description.partition("(")[0].rstrip(". "))
            or _label_type(page.infobox.replace("infobox", ""))
            or _by_qualifier(page.qualifier)
            or _by_lead(page, lead)
        )

    def stored_type(self, qualifier: str, categories: Sequence[str]) -> EntityType | None:
        return _by_qualifier(qualifier) or _by_categories(categories)
