"""Making Wikipedia's prose look like other text: short names, job titles, slips, headlines and lower case."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from onomast.kb.types import UNTYPED, FineType
from onomast.languages.language import Language
from onomast.linking.candidates.generation import NIL
from onomast.records import Document, Item, Query
from onomast.training.articles import Mention
from onomast.training.examples import Example
from onomast.training.namesakes import Namesakes

_SENTENCE = re.compile(r"[^\n]{30,}?(?:[a-z)]{2}[.!?](?= [A-Z])|\n)")
_WORD_BEFORE = re.compile(r"(?<=\s)(\w+) $")
_MOST_REPEATS = 2
_MOST_QUERIES = 70
_SENTENCES = 3
_POSTS, _POST_REACH, _POST_FAME, _POST_WORD = 4, 50, 0.03, 0.3
"""A post is a few words around one name. It seldom names the obscure, as its readers would not know them."""

# How often each change is made.
_SURNAME, _FAMOUS_SURNAME = 0.15, 0.6
_GIVEN_NAME, _FAMOUS_GIVEN_NAME = 0.03, 0.15
_OTHER_FORM = 0.03
"""By an initial, or with the surname first."""
_ROLE = 0.05
_NAMESAKE = 0.1
"""Of obscure people, the share that give way to an unknown one who has a known name."""
_ONE_NAME = 0.08
"""Of obscure people, the share that go by one name which is famous as another thing's, as "Florence" is."""
_OPENING = {FineType.ORG: 0.35, FineType.LOC: 0.45}
"""By type, the share that go by the opening of their title, as a club does by its town."""
_AFTER_WHOLE, _UNKNOWN_COMPANY = 0.35, 0.25
"""The share of organisations that go by a part of a name that was given whole, and of those the unknown."""
_BESIDE_COMPANY = 0.04
"""Of places, the share whose text also has a company that is named after them."""
_NAMED_AFTER = 0.02
"""Of places, people and things, the share that give way to an unknown company of their name."""
_OBSCURE = 0.5
"""Of the least known entities, the share that are not asked for. Other text names the famous more often."""
_SUFFIX, _SHORTENED = 0.2, 0.15
"""Of organisations, the shares that gain an ending such as "Corp", and that lose one such as "University"."""
_ABBREVIATED = 0.4
_QUALIFIER = 0.03
"""As in "Slate Magazine"."""
_REGION_APART = 0.6
"""Of links such as "Paris, Texas", the share where only the town is asked for."""
_ARTICLE, _POSSESSIVE, _MODIFIER = 0.1, 0.3, 0.3
"""Of names that have one beside them, the share whose query takes it in."""
_SLIP = 0.015
_SHOUT = 0.01
_LOWER_CASE = 0.3
"""Of lone sentences."""
_COMMON_NOUN = 0.15
"""Of links in lower case, the share that become queries."""


def _slip(name: str, random: Random) -> str:
    at = random.randrange(1, len(name) - 1)
    letter, here, after = random.choice("aeioulnrst"), name[at], name[at + 1]
    return (
        name[:at]
        + random.choice([after + here, after, letter + after, here + letter + after])
        + name[at + 2 :]
    )


def _respanned(text: str, mention: Mention, language: Language, random: Random) -> Mention:
    """People who mark names disagree on where they end."""
    start, end, draw = mention.start, mention.end, random.random()
    before = _WORD_BEFORE.search(text, max(start - 20, 0), start)
    is_modified = before is not None and before[1].istitle() and language.has_title_case
    if mention.type == FineType.GPE and ", " in mention.name and draw < _REGION_APART:
        end = start + mention.name.index(", ")
    elif before and draw < (_ARTICLE if before[1] in language.articles else _MODIFIER * is_modified):
        start = before.start()
    elif draw < _POSSESSIVE and language.without_possessive(text[start : end + 2]) == mention.name:
        end += 2
    else:
        return mention
    is_unchanged = text[mention.start : mention.end] == mention.name
    return replace(mention, name=text[start:end], start=start, end=end) if is_unchanged else mention


def _rewritten(mention: Mention, language: Language, random: Random) -> tuple[str, str]:
    """Words to put before the name, and the name."""
    name, words, before, draw = mention.name, mention.name.split(), "", random.random()
    if mention.person and mention.linked and len(words) > 1:
        by_surname = _SURNAME + _FAMOUS_SURNAME * mention.fame**2
        by_either = by_surname + _GIVEN_NAME + _FAMOUS_GIVEN_NAME * mention.fame**2
        name = words[-1] if draw < by_surname else words[0] if draw < by_either else name
        if draw > 1 - _OTHER_FORM and len(words) == 2:
            name = random.choice([f"{words[0][0]}. {words[1]}", f"{words[1]} {words[0]}"])
    elif mention.type == FineType.ORG and words[-1].lower().rstrip(".") in language.organisations:
        short = [short.title() for short, long in language.short_suffixes.items() if long == words[-1]]
        if 1 < len(words) < 4 and draw < _SHORTENED:
            name = " ".join(words[:-1]).rstrip(",")
        elif short and draw > 1 - _ABBREVIATED:
            name = " ".join(words[:-1] + short)
    elif mention.type == FineType.ORG and language.sample_suffixes and draw < _SUFFIX:
        name = f"{name} {random.choice(language.sample_suffixes)}"
    elif mention.qualifier.isalpha() and mention.qualifier not in name and draw > 1 - _QUALIFIER:
        name = f"{name} {mention.qualifier.title()}"
    if mention.person and language.sample_roles and random.random() < _ROLE:
        role = f"{random.choice(language.sample_roles)} "
        before, name = (role, name) if random.random() < 0.5 else ("", role + name)
    draw = random.random()
    if draw < _SLIP and len(name) > 6:
        name = _slip(name, random)
    return before, (name.upper() if draw > 1 - _SHOUT else name).strip()


def _example(
    text: str,
    start: int,
    end: int,
    mentions: Sequence[Mention],
    group: int,
    language: Language,
    random: Random,
    lower: bool,
) -> Example:
    longs = dict.fromkeys(m.long for m in mentions if m.long and start <= m.start < end)
    opening = "".join([f"{random.choice(language.sample_openings).format(long)} " for long in longs])
    pieces = [opening.lower() if lower else opening]
    asked: list[tuple[Query, int]] = []
    repeats: Counter[tuple[str, int]] = Counter()
    length, done = len(pieces[0]), start
    for linked in mentions:
        mention = _respanned(text, linked, language, random) if start <= linked.start < end else linked
        if mention.start < done or mention.end > end:
            continue
        before, name = _rewritten(mention, language, random)
        before = text[done : mention.start] + before
        if lower:
            before, name = before.lower(), name.lower()
        repeats[name, mention.entity] += 1
        wanted = not mention.name.islower() or random.random() < _COMMON_NOUN
        wanted &= mention.entity == NIL or random.random() > _OBSCURE * (1 - mention.fame)
        length += len(before)
        if wanted and repeats[name, mention.entity] <= _MOST_REPEATS:
            query = Query(str(len(asked)), name, "article", length, length + len(name))
            asked.append((query, mention.entity))
        pieces += [before, name]
        length, done = length + len(name), mention.end
    pieces.append(text[done:end].lower() if lower else text[done:end])
    asked = random.sample(asked, min(len(asked), _MOST_QUERIES))
    item = Item(Document("article", "".join(pieces)), tuple(query for query, _ in asked))
    return Example(item, [entity for _, entity in asked], group)


def _company(name: str, language: Language, random: Random) -> str:
    """An unknown one that is named after something."""
    noun = random.choice(sorted(language.organisations - language.suffixes)).title()
    return f"{name} {random.choice([noun, f'{noun} {random.choice(language.sample_suffixes)}'])}"


def _other_name(
    mention: Mention, uses: int, namesakes: Namesakes, language: Language, random: Random
) -> tuple[str, int, str] | None:
    """A name that the mention's entity is to go by throughout, the entity then meant, and `Mention.long`."""
    draw, obscurity = random.random(), 1 - mention.fame
    is_one_word = " " not in mention.name
    is_brand = is_one_word and mention.name == mention.title and mention.type in (FineType.ORG, UNTYPED)
    is_thing = is_one_word and mention.type not in (FineType.ORG, UNTYPED)
    if mention.person:
        if uses == 1 and namesakes.obscure and draw < _NAMESAKE * obscurity:
            return random.choice(namesakes.obscure), NIL, ""
        if namesakes.of_things and draw > 1 - _ONE_NAME * obscurity:
            return random.choice(namesakes.of_things), NIL, ""
    elif mention.shorts and draw < _OPENING.get(FineType(mention.type), 0):
        return random.choice(mention.shorts), mention.entity, ""
    elif not language.sample_suffixes:
        return None
    elif mention.type == FineType.ORG and mention.openings and draw > 1 - _AFTER_WHOLE:
        if namesakes.of_things and random.random() < _UNKNOWN_COMPANY:
            name = random.choice(namesakes.of_things)
            return name, NIL, _company(name, language, random)
        suffix = random.choice(["", f" {random.choice(language.sample_suffixes)}"])
        return random.choice(mention.openings[:2]), mention.entity, mention.title + suffix
    elif is_brand and draw > 1 - _AFTER_WHOLE:
        return mention.name, mention.entity, f"{mention.name} {random.choice(language.sample_suffixes)}"
    elif is_thing and uses == 1 and draw > 1 - _NAMED_AFTER:
        return f"{mention.name.title()} {random.choice(language.sample_suffixes)}", NIL, ""
    elif is_thing and mention.type == FineType.GPE and draw < _BESIDE_COMPANY:
        return mention.name, mention.entity, _company(mention.name, language, random)
    return None


def _renamed(
    mentions: Sequence[Mention], namesakes: Namesakes, language: Language, random: Random
) -> list[Mention]:
    uses, linked = (
        Counter(m.entity for m in mentions),
        {m.entity: m for m in mentions if m.linked and m.entity >= 0},
    )
    new = {entity: _other_name(m, uses[entity], namesakes, language, random) for entity, m in linked.items()}
    return [
        replace(m, name=other[0], entity=other[1], long=other[2], type=UNTYPED)
        if (other := new.get(m.entity))
        else m
        for m in mentions
    ]


def examples_of(
    text: str,
    mentions: Sequence[Mention],
    namesakes: Namesakes,
    group: int,
    language: Language,
    random: Random,
) -> Iterator[Example]:
    """The whole article, and a few of its sentences and phrases as documents of their own."""
    mentions = _renamed(mentions, namesakes, language, random)
    sentences = [match.span() for match in _SENTENCE.finditer(text)]
    linked = [(a, b) for a, b in sentences if any(m.linked and a <= m.start < b for m in mentions)]
    yield _example(text, 0, len(text), mentions, group, language, random, False)
    for start, end in random.sample(linked, min(len(linked), _SENTENCES)):
        lower = random.random() < _LOWER_CASE
        sure = [m for m in mentions if m.linked or m.entity >= 0] if lower else mentions
        yield _example(text, start, end, sure, group, language, random, lower)
    names = [m for m in mentions if (m.linked or m.entity == NIL) and not m.name.islower()]
    fames = [_POST_FAME + m.fame**2 if m.linked else _POST_WORD for m in names]
    for mention in random.choices(names, fames, k=_POSTS) if names else ():
        start = text.rfind(" ", 0, max(mention.start - random.randint(0, _POST_REACH), 0)) + 1
        end = text.find(" ", mention.end + random.randint(0, _POST_REACH)) % (len(text) + 1)
        yield _example(text, start, end, [mention], group, language, random, random.random() < _LOWER_CASE)
