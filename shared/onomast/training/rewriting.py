"""Making Wikipedia's prose look like other text: short names, job titles, slips, headlines and lower case."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from random import Random

from onomast.records import Document, Item, Query
from onomast.training.articles import Mention
from onomast.training.examples import Example

_ROLES = (
    "President",
    "Senator",
    "Mr.",
    "Dr.",
    "Governor",
    "Professor",
    "Coach",
    "Prime Minister",
    "Captain",
    "Judge",
)
_SENTENCE = re.compile(r"[^\n]{30,}?(?:[a-z)]{2}[.!?](?= [A-Z])|\n)")
_MOST_REPEATS = 2
_MOST_QUERIES = 40
_SENTENCES = 4
_SURNAME, _GIVEN_NAME, _ROLE, _SLIP, _SHOUT, _COMMON_NOUN, _LOWER_CASE = (
    0.14,
    0.06,
    0.05,
    0.015,
    0.01,
    0.15,
    0.3,
)
"""How often each change is made, a common noun is asked for, and a lone sentence is put in lower case."""


def _slip(name: str, random: Random) -> str:
    at = random.randrange(1, len(name) - 1)
    letter = random.choice("aeioulnrst")
    return (
        name[:at]
        + random.choice(
            [name[at + 1] + name[at], name[at + 1], letter + name[at + 1], name[at] + letter + name[at + 1]]
        )
        + name[at + 2 :]
    )


def _rewritten(name: str, mention: Mention, random: Random) -> tuple[str, str]:
    """Words to put before the name, and the name."""
    words, before = name.split(), ""
    if mention.person and mention.linked and len(words) > 1:
        draw = random.random()
        name = words[-1] if draw < _SURNAME else words[0] if draw < _SURNAME + _GIVEN_NAME else name
    if mention.person and random.random() < _ROLE:
        role = f"{random.choice(_ROLES)} "
        before, name = (role, name) if random.random() < 0.5 else ("", role + name)
    draw = random.random()
    if draw < _SLIP and len(name) > 6:
        name = _slip(name, random)
    return before, (name.upper() if draw > 1 - _SHOUT else name).strip()


def _example(
    text: str, start: int, end: int, mentions: Sequence[Mention], group: int, random: Random, lower: bool
) -> Example:
    pieces: list[str] = []
    asked: list[tuple[Query, int]] = []
    repeats: Counter[tuple[str, int]] = Counter()
    length, done = 0, start
    for mention in mentions:
        if mention.start < done or mention.end > end:
            continue
        written = text[mention.start : mention.end]
        before, name = _rewritten(written, mention, random)
        before = text[done : mention.start] + before
        if lower:
            before, name = before.lower(), name.lower()
        repeats[name, mention.entity] += 1
        wanted = not written.islower() or random.random() < _COMMON_NOUN
        length += len(before)
        if wanted and repeats[name, mention.entity] <= _MOST_REPEATS:
            asked.append(
                (Query(str(len(asked)), name, "article", length, length + len(name)), mention.entity)
            )
        pieces += [before, name]
        length, done = length + len(name), mention.end
    pieces.append(text[done:end].lower() if lower else text[done:end])
    asked = random.sample(asked, min(len(asked), _MOST_QUERIES))
    item = Item(Document("article", "".join(pieces)), tuple(query for query, _ in asked))
    return Example(item, [entity for _, entity in asked], group)


def examples_of(text: str, mentions: Sequence[Mention], group: int) -> Iterator[Example]:
    """The whole article, and a few of its sentences as documents of their own."""
    random = Random(group)
    sentences = [match.span() for match in _SENTENCE.finditer(text)]
    linked = [(a, b) for a, b in sentences if any(m.linked and a <= m.start < b for m in mentions)]
    yield _example(text, 0, len(text), mentions, group, random, False)
    for start, end in random.sample(linked, min(len(linked), _SENTENCES)):
        lower = random.random() < _LOWER_CASE
        sure = [m for m in mentions if m.linked or m.entity >= 0] if lower else mentions
        yield _example(text, start, end, sure, group, random, lower)
