"""Labelled articles, rewritten as the text that people have: news, headlines, posts, lists and tables."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import compress, pairwise
from random import Random

import numpy as np

from onomast.kb.base import KnowledgeBase
from onomast.kb.types import ORGANISATION, PERSON, FineType
from onomast.linking.candidates.generation import NIL
from onomast.training.names import Kind, Piece, Sentence
from onomast.training.titles import PLAIN, TitleNames

_WORD = re.compile(r"[^\W\d_]{2,}")
_PLAIN_WORDS = re.compile(r"(?<= )(?=([^\W\d_]{3,}(?: [^\W\d_]{3,})?)[ .,])")
_BEFORE_WORD = re.compile(r"(?<= )([^\W\d_]{3,}) (?=(\w+))")
_VOWELS = re.compile(r"(?<=.)[aeiou]")

# How often each change is made, to a name or to a sentence.
_DATE, _ROLE, _SUFFIX, _SURNAME, _NEIGHBOUR = 0.012, 0.08, 0.2, 0.15, 0.035
_PARTICLE, _DESCRIBED, _COMMON_SURNAME, _TERMS = 0.02, 0.025, 0.1, 0.1
_OPENS, _OPENER, _ALONE = 0.1, 0.04, 0.28
_EMPHATIC, _EMPHASIS = 0.15, 0.3
"""The share of the articles whose writer stresses words by capitals, and of their sentences that do."""
_COMMAND, _NEW_WORD, _NO_SUFFIX, _EMPLOYER = 0.05, 0.3, 0.15, 0.2
_OPENS_NEWS = 0.3
_TITLE = 0.2
"""Of an article's names, the share that give way to some title."""
_IN_QUOTES = {FineType.WORK: 0.5, PLAIN: 0.85}
_CASUAL, _CLAUSE, _STRESSED, _SPOKEN, _FIGURES = 0.2, 0.7, 0.15, 0.015, 0.7
_HEADLINE, _SHOUTING, _LOWER_CASE = 0.25, 0.07, 0.1
"""Of the sentences that stand alone."""


class Writer:
    """Each method makes one kind of change, by seeded draws."""

    def __init__(self, kb: KnowledgeBase, articles: Sequence[list[Sentence]], seed: int) -> None:
        self._random, self._language = Random(seed), kb.language
        sentences = [sentence for article in articles for sentence in article]
        names = [piece for sentence in sentences for piece in sentence if piece.linked]
        entities = np.array([max(piece.entity, NIL) for piece in names], np.int64)
        self._types = dict(zip(entities.tolist(), kb.types(entities).tolist(), strict=True))
        self._names = [
            name
            for name, links in zip(names, kb.links(entities).tolist(), strict=True)
            if links > 4e-6 * kb.total_links
        ] or names
        self._titles = TitleNames(kb, self._random)
        self._famous = [self._short(name) for name in self._names if name.text.count(" ") < 2]
        self._dates = sorted(word.title() for word in self._language.calendar if len(word) > 4)
        self._kinds = sorted(self._language.kinds)
        words = Counter(
            word
            for sentence in sentences
            for piece in sentence
            if not piece.kind
            for word in _WORD.findall(piece.text)
        )
        self._plain = [
            word
            for word, count in words.items()
            if word.islower() and count > 2 and word not in self._language.stopwords
        ]
        is_surname = kb.words(kb.name_keys(self._plain)).surname > 0.4
        self._common_surnames = [word.title() for word in compress(self._plain, is_surname)]

    def documents(self, article: list[Sentence]) -> Iterator[list[Piece]]:
        """The article, and some of its sentences as documents of their own or as its headline."""
        draw = self._random.random
        emphasis = _EMPHASIS * (draw() < _EMPHATIC)
        sentences = [
            self._varied(sentence, emphasis) for sentence in self._with_terms(self._renamed(article))
        ]
        named = [sentence for sentence in sentences if any(piece.kind == Kind.NAME for piece in sentence)]
        if not named:
            return
        opening = (
            [*self._headline(self._random.choice(named[:5])), Piece("\n\n")] if draw() < _HEADLINE else []
        )
        closing = self._random.choices([self._list(named), self._figures(named), []], [1, 1, 8])[0]
        yield [*opening, *(piece for sentence in sentences for piece in sentence), *closing]
        for sentence in (each for each in named if draw() < _ALONE):
            style = draw()
            if style < _HEADLINE:
                yield self._headline(sentence)
            elif style < _HEADLINE + _LOWER_CASE:
                yield [piece._replace(text=piece.text.lower()) for piece in sentence]
            elif style < _HEADLINE + _LOWER_CASE + _CASUAL:
                yield self._casual(
                    [self._emphasised(piece) for piece in sentence[: self._random.randint(2, 6)]]
                )
            else:
                clause = self._clause(sentence) if draw() < _CLAUSE else sentence
                yield [self._emphasised(piece) if draw() < _STRESSED else piece for piece in clause]
        for sentence in (each for each in named if draw() < _SPOKEN):
            yield [*self._exclamation(self._random.choice(sentences)), *sentence]
        if draw() < _FIGURES:
            yield [*self._headline(self._random.choice(named)), *self._figures(named)]

    def _renamed(self, article: list[Sentence]) -> list[Sentence]:
        """With titles in the place of some names, at their every use."""
        draw, new = self._random.random, dict[str, list[Piece]]()
        for name in dict.fromkeys(p.text for sentence in article for p in sentence if p.kind == Kind.NAME):
            if self._titles and " " in name and draw() < _TITLE:
                title, kind = self._titles.draw()
                quote = [Piece('"')] * (draw() < _IN_QUOTES.get(kind, 0))
                new[name] = [*quote, title, *quote]
        for person in dict.fromkeys(
            p for s in article for p in s if p.linked and self._types.get(p.entity) == PERSON
        ):
            if self._common_surnames and " " in person.text and draw() < _COMMON_SURNAME:
                surname, words = self._random.choice(self._common_surnames), person.text.split()
                new[person.text] = [person._replace(text=f"{words[0]} {surname}")]
                new[words[-1]] = [person._replace(text=surname)]
        return [
            [part for piece in sentence for part in (piece.kind and new.get(piece.text)) or [piece]]
            for sentence in article
        ]

    def _with_terms(self, article: list[Sentence]) -> list[Sentence]:
        """A contract gives capitals to a few common nouns at their every use: "the Issuer"."""
        if self._random.random() > _TERMS * self._language.has_title_case:
            return article
        words = [
            word
            for sentence in article
            for piece in sentence
            if not piece.kind
            for word in piece.text.split()
        ]
        nouns = Counter(
            noun for the, noun in pairwise(words) if the in self._language.articles and noun.isalpha()
        )
        if not (terms := "|".join(noun for noun, _ in nouns.most_common(6) if noun.islower())):
            return article
        title = partial(re.compile(rf"\b(?:{terms})\b").sub, lambda term: term[0].title())
        return [
            [piece if piece.kind else Piece(title(piece.text)) for piece in sentence] for sentence in article
        ]

    def _short(self, name: Piece) -> Piece:
        """A person by surname alone."""
        surname = name.text.split()[-1]
        is_person = self._types.get(name.entity) == PERSON and surname.istitle() and surname.isalpha()
        return name._replace(text=surname) if is_person else name

    def _casual(self, sentence: Sentence) -> Sentence:
        """After a label, a greeting or a cry, in capitals."""
        if not self._plain:
            return sentence
        choice = self._random.choice
        words = " ".join(choice(self._plain) for _ in range(choice([1, 1, 2])))
        words = choice([words.capitalize(), words.title(), words.upper()])
        return [Piece(words + choice([": ", ", ", "! ", ". ", " - "])), *sentence]

    def _clause(self, sentence: Sentence) -> Sentence:
        """A few words around one name, the longer ones more often. Most of such a text is capitals."""
        random = self._random
        lengths = [len(piece.text) * (piece.kind == Kind.NAME) for piece in sentence]
        at = random.choices(range(len(sentence)), lengths)[0]
        before, after = (
            sentence[side].text if 0 <= side < len(sentence) and not sentence[side].kind else ""
            for side in (at - 1, at + 1)
        )
        before = " ".join(before.split(" ")[-random.randint(2, 5) :]).lstrip(" ,.")
        after = " ".join(after.split(" ")[: random.randint(1, 4)]).rstrip(" ,.\n")
        return [Piece(before[:1].upper() + before[1:]), sentence[at], Piece(f"{after}.")]

    def _exclamation(self, sentence: Sentence) -> Sentence:
        """A few plain words in quotes, as direct speech has them."""
        random = self._random
        words = [word for piece in sentence if not piece.kind for word in _WORD.findall(piece.text)]
        start = random.randint(0, len(words))
        said = " ".join(words[start : start + random.randint(1, 3)]).capitalize()
        return [Piece(f'"{said}{random.choice(",,.!?")}" ')] if said else []

    def _varied(self, sentence: Sentence, emphasis: float) -> Sentence:
        draw, choice = self._random.random, self._random.choice
        places = [
            at
            for at, piece in enumerate(sentence)
            if piece.kind == Kind.NAME
            and at + 1 < len(sentence)
            and sentence[at + 1].text[:2].strip().isalpha()
        ]
        if places and draw() < _OPENS + _OPENER:
            sentence = sentence[choice(places) :]
            if draw() < _OPENER / (_OPENS + _OPENER) and self._plain:
                openers = choice([self._language.sample_greetings, self._plain]) or self._plain
                sentence = [Piece(f"{choice(openers).capitalize()} "), *sentence]
        elif draw() < _COMMAND * self._language.has_title_case:
            sentence = self._command(sentence)
        varied = []
        for piece in sentence:
            varied += self._name(piece) if piece.kind == Kind.NAME else [piece]
        if draw() < emphasis:
            at = self._random.randrange(len(varied))
            varied[at] = self._emphasised(varied[at])
        return self._casual(varied) if draw() < emphasis / 2 else varied

    def _command(self, sentence: Sentence) -> Sentence:
        """From some plain word on, as an order opens with its verb. That may be one that the dump lacks."""
        words = [
            (at, word)
            for at, piece in enumerate(sentence)
            if not piece.kind
            for word in _BEFORE_WORD.finditer(piece.text)
            if word[1].islower()
            and word[1] not in self._language.stopwords
            and word[2] in self._language.stopwords
        ]
        if not words or not self._plain:
            return sentence
        at, word = self._random.choice(words)
        prefix = self._random.choice(self._plain)[:2] * (self._random.random() < _NEW_WORD)
        rest = prefix + sentence[at].text[word.start() :]
        return [Piece(rest[0].upper() + rest[1:]), *sentence[at + 1 :]]

    def _name(self, name: Piece) -> list[Piece]:
        draw, choice, language = self._random.random, self._random.choice, self._language
        kind = self._types.get(name.entity)
        if kind == PERSON:
            name = self._short(name) if draw() < _SURNAME else name
            if draw() < _PARTICLE and language.sample_particles:
                given, surname = name.text.split()[0], choice(self._names).text.split()[-1]
                name = Piece(f"{given} {choice(language.sample_particles)} {surname.title()}", Kind.NAME)
            if draw() < _ROLE and language.sample_roles:
                role = choice(
                    [
                        choice(choice([language.sample_roles, *language.sample_titles])),
                        choice(sorted(choice([language.roles, language.occupations]))).title(),
                    ]
                )
                employer = [choice(self._famous), Piece(" ")] if self._famous and draw() < _EMPLOYER else []
                return [*employer, Piece(f"{role} "), name]
        elif kind == ORGANISATION and language.sample_suffixes and draw() < _SUFFIX:
            is_invented = draw() < 0.5 and self._plain
            if is_invented:
                invented = [
                    choice(self._plain).title(),
                    choice(self._names).text.split()[0],
                    choice(self._plain).title(),
                ]
                name = Piece(" ".join(self._random.sample(invented, choice([1, 2, 2, 3]))), Kind.NAME)
            if is_invented and " " in name.text and draw() < _NO_SUFFIX:
                return [name]
            suffix = choice(language.sample_suffixes)
            # A company's name often opens a sentence, where its capital says nothing.
            stop = [Piece(". ")] * (draw() < _OPENS_NEWS)
            comma = "," if suffix.endswith(".") and draw() < 0.3 else ""
            return [*stop, name._replace(text=f"{name.text}{comma} {suffix}")]
        if self._kinds and draw() < _DESCRIBED:
            return [Piece(f"{choice(self._kinds)} "), choice([name, self._titles.one_word() or name])]
        if self._dates and draw() < _DATE:
            date = choice(self._dates)
            return choice([[Piece(f"{date} "), name], [name, Piece(f" {date}")]])
        if draw() < _NEIGHBOUR and name.linked and self._famous:
            return [choice(self._famous), Piece(choice("   -")), choice([name, choice(self._famous)])]
        return [name]

    def _emphasised(self, piece: Piece) -> Piece:
        """Outside an encyclopaedia, capitals also stress a word."""
        stopwords = self._language.stopwords
        phrases = () if piece.kind else _PLAIN_WORDS.finditer(piece.text)
        found = [each for each in phrases if each[1].islower() and stopwords.isdisjoint(each[1].split())]
        if not found:
            return piece
        words = self._random.choices(found, [1 + 5 * each[1].count(" ") for each in found])[0]
        stressed = self._random.choice([str.upper, *[str.title] * 2 * self._language.has_title_case])(
            words[1]
        )
        return Piece(piece.text[: words.start()] + stressed + piece.text[words.end(1) :])

    def _headline(self, sentence: Sentence) -> Sentence:
        random, stopwords = self._random, self._language.stopwords
        start = random.choice([0, *(at for at, piece in enumerate(sentence) if piece.kind == Kind.NAME)])
        is_terse, keeps_small, shouts = (
            random.random() < 0.6,
            random.random() < 0.5,
            random.random() < _SHOUTING / _HEADLINE,
        )
        left, headline = random.randint(4, 12), []
        for piece in sentence[start:]:
            if left <= 0:
                break
            text = piece.text
            if not piece.kind:
                words = [
                    word for word in text.split(" ") if not (is_terse and word in stopwords and len(word) > 2)
                ]
                words = words[: left + 1]
                kept = {w for w in words if keeps_small and w in stopwords and len(w) < 4}
                capitals = (w if w in kept else w[:1].upper() + w[1:] for w in words)
                text = " ".join(capitals if self._language.has_title_case else words)
            left -= len(text.split())
            headline.append(piece._replace(text=text.upper() if shouts else text))
        headline[-1] = headline[-1]._replace(text=headline[-1].text.rstrip(" .,\n"))
        return headline

    def _list(self, sentences: Sequence[Sentence]) -> list[Piece]:
        names = [piece for sentence in sentences for piece in sentence if piece.kind == Kind.NAME]
        return [piece for name in names[:6] for piece in (Piece(self._random.choice("\n\n\t")), name)]

    def _figures(self, sentences: Sequence[Sentence]) -> list[Piece]:
        """Rows of figures and units, under clipped labels or now and then under names."""
        random = self._random
        names = [piece for sentence in sentences for piece in sentence if piece.kind == Kind.NAME]

        def clipped() -> str:
            word = random.choice(self._plain or ["-"])
            bare = _VOWELS.sub("", word)
            return random.choice([word, bare[:3], bare[:2] + bare[-2:], word[: random.randint(3, 4)]])

        labels = [Piece(clipped().title()) for _ in range(4)] if random.random() < 0.85 else names
        unit, rows = random.choice([clipped(), clipped().title(), ""]), []
        if random.random() < 0.5:
            shouted = [clipped(), str(random.randint(1, 99)), unit, random.choice([clipped(), unit])]
            rows.append(Piece(f" {' '.join(shouted).upper()}\n"))
        for label in random.choices(labels, k=random.randint(2, 7)):
            figures = [f"{random.randint(1, 999)} {unit}" for _ in range(2)]
            words = [clipped() for _ in range(random.choice([0, 0, 1, 2]))]
            rows += [
                Piece(random.choice(["\n", "\n", " ", " "])),
                label,
                Piece(" ".join(["", *words, *figures])),
            ]
        return rows
