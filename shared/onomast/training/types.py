"""Fitting the typer: to the titles of entities whose pages tell their type, and to the words around names."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, product
from random import Random
from string import capwords
from typing import Any, NamedTuple, cast

import numpy as np
from msgspec.structs import replace

from onomast.arrays import EntityIds, Indexes, Mask, pick
from onomast.kb.base import KnowledgeBase, TermTable
from onomast.kb.layout import COUNT_BITS, TrainingArticle
from onomast.kb.titles import bare_title
from onomast.kb.types import UNTYPED, FineType, TypeCodes, type_code
from onomast.languages.language import Language
from onomast.linking.mentions.analysis import Analysis
from onomast.linking.mentions.linear import Cues, Linear, chances, fit_linear, log_prior
from onomast.linking.mentions.types import (
    ByType,
    Leanings,
    Typer,
    as_titles,
    context_cues,
    entity_types,
    name_cues,
    noun_uses,
)
from onomast.training.names import Kind, Span
from onomast.versions import MODEL_FORMAT

LEAST_TYPED = 2000
"""With fewer entities of a known type, no typer is trained."""
_MOST_TITLES, _TITLES_AT_ONCE, _ARTICLES_AT_ONCE = 400_000, 100_000, 300
_BY_ONE_NAME, _WITH_SUFFIX, _RECASED = 0.3, 0.02, 0.05
"""The shares of titles that are also given as one name of a person, as a company's, and in another case."""
_SURE_OF_TITLE, _SURE_OF_NAME = 0.52, 0.9
_LEAST_USES, _LONGEST_ACRONYM = 10, 5
_TITLE_WEIGHT = 0.65
_WEIGHTS: dict[TermTable, float] = {"leads": 0.45, "contexts": 0.15, "labels": 0.45}
_UNTOLD_ODDS = np.array([0.4, 0.2, 0.3, 0.2, -10, 0, -1.4, 0.2], np.float32)
"""By `FineType`. These and the weights are near a logistic regression's on well-linked entities."""
_PHRASE_USES = 40
_LEAD_IN = 60
_TEAM = len(FineType)
"""In the place of a `FineType`, for one kind of organisation."""

LabelledArticle = tuple[TrainingArticle, Sequence[Span]]


class _TypedText(NamedTuple):
    text: str
    spans: list[tuple[int, int, int]]
    """The start, the end and the `FineType` of each name."""


def _bare_titles(kb: KnowledgeBase, entities: EntityIds) -> list[str]:
    return list(map(bare_title, kb.titles(entities)))


def _says(kb: KnowledgeBase, entities: EntityIds, nouns: frozenset[str]) -> Mask:
    """Whether each one's lead or categories have one of the nouns."""
    return noun_uses(kb, "leads", entities, nouns) + noun_uses(kb, "labels", entities, nouns) > 0


def _fit_sex(kb: KnowledgeBase, leanings: Leanings, people: EntityIds) -> Linear:
    male, female = (_says(kb, people, nouns) for nouns in (kb.language.male_nouns, kb.language.female_nouns))
    # Of those whose page does not say, five in six are men.
    men, women = people[~female], people[female & ~male]
    both = np.append(
        np.resize(men, len(men) * bool(len(women))), np.resize(women, len(men) * bool(len(women)))
    )
    return fit_linear(
        name_cues(kb, leanings, _bare_titles(kb, both))[1], np.repeat([0, 1], len(both) // 2), 2
    )


def _bags(kb: KnowledgeBase, table: TermTable, entities: EntityIds) -> Any:
    """A sparse matrix, with a 1 for each of each entity's terms."""
    from scipy.sparse import csr_array

    terms = kb.terms(table, entities)[0]
    ones, columns = np.ones(len(terms.data), np.float32), (terms.data >> COUNT_BITS).astype(np.int32)
    return csr_array((ones, columns, terms.ptr), (len(entities), len(kb.idf)))


def _uses_by_type(kb: KnowledgeBase, table: TermTable, typed: EntityIds) -> tuple[ByType, ByType]:
    """By term: how many entities of each type have it, smoothed. And each type's share of all those."""
    counts = _bags(kb, table, typed).T @ np.eye(len(FineType), dtype=np.float32)[kb.fine_types(typed)]
    prior = (counts.sum(axis=0) + 1) / (counts.sum() + len(FineType))
    return counts + _LEAST_USES * prior, prior


def _leanings(kb: KnowledgeBase, typed: EntityIds) -> Leanings:
    uses, prior = _uses_by_type(kb, "leads", typed)
    odds = uses / np.sqrt(prior)
    strength = np.digitize(odds.max(axis=1) / odds.sum(axis=1), (0.35, 0.5, 0.7, 0.85))
    codes = 1 + odds.argmax(axis=1) + len(FineType) * strength
    return cast(Leanings, (codes * (uses.sum(axis=1) >= 2 * _LEAST_USES)).astype(np.uint8))


def _as_in_text(titles: Sequence[tuple[str, int]], language: Language) -> Iterator[tuple[str, int]]:
    """Each title with its `FineType`, and for some of them another form that a text may give it."""
    random = Random(0)
    for title, kind in titles:
        words, draw = title.split(), random.random()
        yield (capwords(title) if kind == FineType.OTHER and language.has_title_case else title), kind
        if kind == FineType.PER and draw < _BY_ONE_NAME and words:
            title = words[-1] if draw < _BY_ONE_NAME * 0.6 else words[0]
            yield title, kind
        elif draw > 1 - _WITH_SUFFIX and language.sample_suffixes:
            yield f"{title} {random.choice(language.sample_suffixes)}", FineType.ORG
        if random.random() < _RECASED and len(title) > _LONGEST_ACRONYM:
            yield random.choice([str.upper, str.upper, str.lower])(title), kind


def _fit_names(kb: KnowledgeBase, held_out: KnowledgeBase, unseen: EntityIds, concepts: Mask) -> Typer:
    """A typer that knows nothing of contexts yet."""
    told = kb.fine_types(unseen)
    typed, nouns = unseen[told != UNTYPED][:_MOST_TITLES], unseen[concepts[unseen]][: _MOST_TITLES // 4]
    titles = list(zip(_bare_titles(kb, typed), kb.fine_types(typed).tolist(), strict=True))
    leanings = _leanings(kb, typed)
    sex = _fit_sex(kb, leanings, typed[kb.fine_types(typed) == FineType.PER])
    types, sexes, teams = (
        np.full(kb.pages, UNTYPED, np.uint8),
        np.zeros(kb.pages, np.int8),
        np.zeros(kb.pages, bool),
    )

    def fitted(examples: Iterable[tuple[str, int]]) -> Typer:
        names, kinds = zip(*examples, strict=True)
        labels = np.array(kinds, np.uint8)
        prior, by_name = (
            log_prior(labels, len(FineType)),
            fit_linear(name_cues(kb, leanings, names)[0], labels, len(FineType)),
        )
        return Typer(MODEL_FORMAT, prior, by_name, by_name, sex, types, sexes, leanings, teams)

    # A title shows by its case that "Boston Scientific" is no common noun. A text may not.
    typer = fitted(titles)
    by_term = {table: weight * _term_evidence(held_out, table, typed) for table, weight in _WEIGHTS.items()}
    for start in range(0, kb.pages, _TITLES_AT_ONCE):
        some = np.arange(start, min(start + _TITLES_AT_ONCE, kb.pages))
        bare = _bare_titles(kb, some)
        log_odds, sexes[some] = typer.of_names(kb, bare)
        log_odds = _TITLE_WEIGHT * as_titles(log_odds, bare) + _UNTOLD_ODDS
        for table, evidence in by_term.items():
            bags = _bags(held_out, table, np.where(held_out.fine_types(some) == UNTYPED, some, -1))
            # An entity's terms are alike, so n of them count as the root of n.
            log_odds += (bags @ evidence) / np.sqrt(bags.sum(axis=1) + 1)[:, None]
        types[some] = np.where(concepts[some], FineType.OTHER, _clear(log_odds, _SURE_OF_TITLE))
        bodies = some[entity_types(kb, typer, some)[0] == FineType.ORG]
        teams[bodies] = _says(kb, bodies, kb.language.teams)
    return fitted(
        _as_in_text([*titles, *((x, FineType.OTHER) for x in _bare_titles(kb, nouns))], kb.language)
    )


def _term_evidence(kb: KnowledgeBase, table: TermTable, typed: EntityIds) -> ByType:
    """By term: what it adds to each type's log-odds, by naive Bayes."""
    uses, shares = _uses_by_type(kb, table, typed)
    return cast(ByType, np.log(uses / uses.sum(axis=1, keepdims=True) / shares))


def _clear(log_odds: ByType, least: float) -> TypeCodes:
    likely = chances(log_odds)
    return np.where(likely.max(axis=1) > least, likely.argmax(axis=1), UNTYPED)


def _typed_texts(
    kb: KnowledgeBase, typer: Typer, articles: Iterable[LabelledArticle]
) -> Iterator[_TypedText]:
    """A name has its entity's type, or else the one that its own words make clear."""
    for article, labels in articles:
        spans = [span for span in labels if span.kind == Kind.NAME]
        names = [article.text[span.start : span.end] for span in spans]
        entities = np.array([max(span.entity, -1) for span in spans], np.int64)
        by_words = np.where(
            [" " in name for name in names], _clear(typer.of_names(kb, names)[0], _SURE_OF_NAME), UNTYPED
        )
        types = entity_types(kb, typer, entities)[0]
        kinds = np.where(
            pick(typer.entity_teams, entities), _TEAM, np.where(types == UNTYPED, by_words, types)
        )
        # An article opens with its subject, and other text does not. So its end is put before it.
        lead_in = article.text[-_LEAD_IN:]
        typed = zip(spans, kinds.tolist(), strict=True)
        yield _TypedText(
            lead_in + article.text,
            [(len(lead_in) + s.start, len(lead_in) + s.end, kind) for s, kind in typed if kind != UNTYPED],
        )


def _phrases(language: Language) -> _TypedText:
    """The language's sample phrases, each many times and among others."""
    phrases = [(phrase, type_code(kind)) for kind, some in language.sample_phrases.items() for phrase in some]
    phrases += [(phrase, _TEAM) for phrase in language.sample_matches]
    for description, occupation in product(language.sample_descriptions, sorted(language.occupations)):
        phrases.append(("{}" + description.format(occupation), FineType.PER))
    random, text, spans = Random(0), "", []
    for phrase, kind in random.sample(phrases * _PHRASE_USES, len(phrases) * _PHRASE_USES):
        first, *rest = phrase.split("{}")
        text += random.choice([". ", ", and ", " that "]) + first
        for words in rest:
            spans.append((len(text), len(text) + len("Xx"), kind))
            text += f"Xx{words}"
    return _TypedText(text, spans)


def _contexts(
    kb: KnowledgeBase, typer: Typer, texts: Sequence[_TypedText]
) -> tuple[Cues, TypeCodes, Indexes]:
    """The cues, the type and the text of each span."""
    parts = []
    for done in range(0, len(texts), _ARTICLES_AT_ONCE):
        some = texts[done : done + _ARTICLES_AT_ONCE]
        text = Analysis.of(kb, [each.text for each in some])
        rows = [(index, *span) for index, each in enumerate(some) for span in each.spans]
        document, start, end, kind = np.array(rows, np.int64).reshape(-1, 4).T
        first, last = text.tokens_of(document, start, end)
        parts.append((context_cues(text, typer.leanings, document, first, last), kind, document + done))
    cues, kinds, groups = map(np.concatenate, zip(*parts, strict=True))
    return cues, kinds, groups


def fit_typers(
    kb: KnowledgeBase,
    held_out: KnowledgeBase,
    articles: Sequence[LabelledArticle],
    further: Iterable[LabelledArticle],
    concepts: Mask,
) -> tuple[Typer, Typer, Typer] | None:
    """The typer, one that has not seen the even `articles`, and one that has not seen the odd ones."""
    # A ranker would learn to trust the name's type too far, if its examples' own titles had taught it.
    unseen = np.setdiff1d(np.arange(kb.pages), [span.entity for _, some in articles for span in some])
    if np.count_nonzero(kb.fine_types(unseen) != UNTYPED) < LEAST_TYPED:
        return None
    typer = _fit_names(kb, held_out, unseen, concepts)
    texts = [*_typed_texts(kb, typer, chain(articles, further)), _phrases(kb.language)]
    cues, kinds, groups = _contexts(kb, typer, texts)
    is_team, kinds = kinds == _TEAM, np.where(kinds == _TEAM, FineType.ORG, kinds)

    def fitted(seen: Mask) -> Typer:
        seen = seen | (groups >= len(articles))
        bodies = seen & (kinds == FineType.ORG)
        sport = fit_linear(cues[bodies], is_team[bodies], 2)
        return replace(typer, by_context=fit_linear(cues[seen], kinds[seen], len(FineType)), sport=sport)

    return fitted(groups >= 0), fitted(groups % 2 == 1), fitted(groups % 2 == 0)
