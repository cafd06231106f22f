"""Short examples for the rankers, of what other text says outright and Wikipedia seldom does."""

from collections.abc import Iterator, Sequence
from itertools import chain
from random import Random

from onomast.kb.types import FINE_LABELS, FineType
from onomast.languages.language import Language
from onomast.linking.candidates.generation import NIL
from onomast.linking.mentions.types import FEMALE, MALE
from onomast.records import Document, Item, Query
from onomast.training.articles import Mention
from onomast.training.examples import Example
from onomast.training.namesakes import Namesakes

_KNOWN = 0.5
"""The fame from which a name needs no context."""
_MOST_WORDS, _PLACES_FOR_A_TEAM, _UNRELATED = 14, 2, 3
_RARE_WEIGHT = 2
"""Else the trees would seldom split on a feature that only a few hundred examples have. With more,
they answer NIL too readily in short texts."""

Phrase = tuple[str, str, str, int]
"""The words before a name, the name, the words after it, and its entity."""


class Phrases:
    """Each method puts one of an article's names into one kind of phrase, by seeded draws."""

    def __init__(
        self, text: str, mentions: Sequence[Mention], namesakes: Namesakes, language: Language, random: Random
    ) -> None:
        self._text, self._namesakes, self._language, self._random = text, namesakes, language, random
        self._links = [mention for mention in mentions if mention.linked and mention.entity >= 0]
        self._people = [mention for mention in self._links if mention.person and " " in mention.name]
        self._towns = [mention for mention in self._links if mention.is_town]

    def examples(self, group: int) -> Iterator[Example]:
        shares = {
            self._dateline: 0.5,
            self._region: 0.2,
            self._possessive: 0.1,
            self._title: 0.7,
            self._occupation: 0.3,
            self._typed: 1,
            self._described: 0.7,
            self._out_of_context: 1,
            self._match: 0.4,
        }
        for phrases, share in shares.items():
            for before, name, after, entity in phrases() if self._random.random() < share else ():
                query = Query("0", name, "article", len(before), len(before) + len(name))
                item = Item(Document("article", before + name + after), (query,))
                yield Example(item, [entity], group, 1 if share == 1 else _RARE_WEIGHT)

    def _after(self, mention: Mention) -> str:
        words = self._text[mention.end : mention.end + 10 * _MOST_WORDS].split(" ")
        return " ".join(words[: self._random.randint(2, _MOST_WORDS)])

    def _one(self, mentions: Sequence[Mention]) -> list[Mention]:
        """One of them, if there are any. The famous are likelier."""
        return self._random.choices(mentions, [0.1 + m.fame**2 for m in mentions]) if mentions else []

    def _dateline(self) -> Iterator[Phrase]:
        """Its name is a town's, though that may mostly mean a state or a bird."""
        random, others = self._random, self._namesakes.overshadowed
        towns = [(town.name.partition(",")[0], town.entity) for town in self._one(self._towns)]
        for name, entity in towns + random.sample(others, min(len(others), len(towns))):
            story = random.choice([" - ", " (Reuters) - "]) + self._after(random.choice(self._links))
            yield "", name.upper(), story, entity

    def _region(self) -> Iterator[Phrase]:
        for town in self._one(self._towns) if self._namesakes.places else ():
            title, entity = self._random.choice(self._namesakes.places)
            name, comma, region = title.partition(",")
            yield "", name, comma + region + self._after(town), entity

    def _possessive(self) -> Iterator[Phrase]:
        for mention in self._one(self._links) if self._namesakes.possessives else ():
            title, entity = self._random.choice(self._namesakes.possessives)
            yield "", title, self._after(mention), entity

    def _title(self) -> Iterator[Phrase]:
        """ "Mrs" tells a woman from the men of her surname."""
        for sex, titles in zip((MALE, FEMALE), self._language.sample_titles, strict=False):
            for person in self._one([person for person in self._people if person.sex == sex]):
                name, title = person.name.split()[-1], f"{self._random.choice(titles)} "
                before, name = self._random.choice([(title, name), ("", title + name)])
                yield before, name, self._after(person), person.entity

    def _occupation(self) -> Iterator[Phrase]:
        """An odd occupation makes a famous name another person's only if no other word fits either."""
        random, language = self._random, self._language
        if language.occupations and self._namesakes.famous:
            for person in random.sample(self._people, min(len(self._people), 3)):
                said = random.choice(language.sample_descriptions).format(
                    random.choice(sorted(language.occupations))
                )
                if person.fame > _KNOWN:
                    rest = ("", self._after(person), self._text[person.end :][: random.choice([300, 3000])])
                    yield "", person.name, said + random.choice(rest), person.entity
                else:
                    yield "", random.choice(self._namesakes.famous), said + self._after(person), NIL

    def _out_of_context(self) -> Iterator[Phrase]:
        """A famous name means its bearer though no word beside it says so, as is usual in a post."""
        for other in self._random.sample(self._links, min(len(self._links), _UNRELATED)):
            if alike := self._namesakes.known.get(other.type):
                known, words = self._random.choice(alike), self._text[: other.start][-100:].split(" ")
                yield (
                    " ".join(words[-self._random.randint(1, 6) :]),
                    known.name,
                    self._after(other),
                    known.entity,
                )

    def _match(self) -> Iterator[Phrase]:
        """The names of two places, in words that make them teams and in words that do not."""
        if not self._namesakes.teams:
            return
        teams = self._random.sample(self._random.choice(self._namesakes.teams), 2)
        for phrases, meant in (
            (self._language.sample_matches, [team.entity for team in teams]),
            *[(self._language.sample_phrases["GPE"], [team.place for team in teams])] * _PLACES_FOR_A_TEAM,
        ):
            words = self._random.choice(phrases).split("{}")
            parts = [words[0], *chain(*zip((team.name for team in teams), words[1:], strict=False))]
            for at in range(1, len(parts), 2):
                yield "".join(parts[:at]), parts[at], "".join(parts[at + 1 :]), meant[at // 2]

    def _described(self) -> Iterator[Phrase]:
        """A noun says what a town's name stands for: "the band Boston", or the unknown "the insurer Lima"."""
        kinds, known = self._language.kinds, self._namesakes.described
        nouns = [noun for noun, kind in kinds.items() if kind in ("PER", "ORG", "GPE")]
        for town in self._one(self._towns) if known else ():
            noun = self._random.choice(nouns)
            other = noun, town.name.partition(",")[0], town.entity if kinds[noun] == "GPE" else NIL
            for noun, name, entity in (other, self._random.choice(known)):
                yield self._language.with_article(f"{noun} "), name, self._after(town), entity

    def _typed(self) -> Iterator[Phrase]:
        """Words that tell a type, around a short name of that type or one that is famous as another.

        A phrase of mere punctuation tells none.
        """
        random = self._random
        named = [(FineType.PER, m.name.split()[-1], m.entity) for m in self._one(self._people)]
        bodies = [m for m in self._links if m.type == FineType.ORG and m.shorts]
        named += [(FineType.ORG, m.shorts[0], m.entity) for m in self._one(bodies)]
        if self._namesakes.of_things:
            named.append((FineType.PER, random.choice(self._namesakes.of_things), NIL))
        named += [(FineType.GPE, town.name.partition(",")[0], town.entity) for town in self._one(self._towns)]
        for kind, name, entity in named:
            phrases = self._language.sample_phrases.get(FINE_LABELS[kind], ())
            if (phrase := random.choice(phrases or [""])).count(
                "{}"
            ) == 1 and phrase.lower() != phrase.upper():
                before, after = phrase.split("{}")
                yield before, name, after, entity
