"""Fitting the typer: to the titles of entities whose pages tell their type, and to the contexts of links."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from onomast.arrays import EntityIds, Indexes, Mask
from onomast.kb.base import KnowledgeBase
from onomast.kb.layout import COUNT_BITS, TrainingArticle
from onomast.kb.titles import bare_title
from onomast.kb.types import UNTYPED, FineType
from onomast.linking.mentions.analysis import Analysis
from onomast.linking.mentions.linear import Cues, Linear, chances, fit_linear, log_prior
from onomast.linking.mentions.types import Typer, as_titles, context_cues, name_cues
from onomast.training.articles import Mention
from onomast.versions import MODEL_FORMAT

LEAST_TYPED = 2000
"""With fewer entities of a known type, no typer is trained."""
_MOST_TITLES, _TITLES_AT_ONCE, _ARTICLES_AT_ONCE = 400_000, 100_000, 300
_BY_SURNAME = 0.15
"""Of people, the share whose surname alone is an example too."""
_SURE_OF_TITLE = 0.6


def _bare_titles(kb: KnowledgeBase, entities: EntityIds) -> list[str]:
    return list(map(bare_title, kb.titles(entities)))


def _says(kb: KnowledgeBase, people: EntityIds, nouns: frozenset[str]) -> Mask:
    """Whether each one's lead or categories have one of the nouns."""
    wanted = kb.dump_terms(kb.name_keys(sorted(nouns)))
    terms = kb.terms("leads", people)[0].beside(kb.terms("labels", people)[0])
    return terms.where(np.isin(terms.data >> COUNT_BITS, wanted)).lengths > 0


def _fit_sex(kb: KnowledgeBase, people: EntityIds) -> Linear:
    male, female = (_says(kb, people, nouns) for nouns in (kb.language.male_nouns, kb.language.female_nouns))
    men, women = people[male & ~female], people[female & ~male]
    both = np.append(
        np.resize(men, len(men) * bool(len(women))), np.resize(women, len(men) * bool(len(women)))
    )
    return fit_linear(name_cues(kb, _bare_titles(kb, both))[1], np.repeat([0, 1], len(both) // 2), 2)


def _contexts(
    kb: KnowledgeBase, articles: Sequence[TrainingArticle], mentions: Sequence[Sequence[Mention]]
) -> tuple[Cues, EntityIds, Indexes]:
    """The cues, the entity and the article of each mention that is a name."""
    parts = []
    for done in range(0, len(articles), _ARTICLES_AT_ONCE):
        text = Analysis.of(kb, [article.text for article in articles[done : done + _ARTICLES_AT_ONCE]])
        rows = [
            (index, mention.start, mention.end, mention.entity)
            for index, some in enumerate(mentions[done : done + _ARTICLES_AT_ONCE])
            for mention in some
            if mention.entity >= 0 and not mention.name.islower()
        ]
        document, start, end, entity = np.array(rows, np.int64).reshape(-1, 4).T
        first = np.searchsorted(text.tokens.end, start + text.origins[document], "right")
        last = np.searchsorted(text.tokens.start, end + text.origins[document])
        parts.append((context_cues(text, document, first, last), entity, document + done))
    cues, entities, groups = map(np.concatenate, zip(*parts, strict=True))
    return cues, entities, groups


def fit_typers(
    kb: KnowledgeBase, articles: Sequence[TrainingArticle], mentions: Sequence[Sequence[Mention]]
) -> tuple[Typer, Typer, Typer] | None:
    """The typer, one that has not seen the even articles, and one that has not seen the odd ones."""
    told = kb.fine_types(np.arange(kb.pages))
    if np.count_nonzero(told != UNTYPED) < LEAST_TYPED:
        return None
    cues, meant, groups = _contexts(kb, articles, mentions)
    # A ranker would learn to trust the name's type too far, if its examples' own titles had taught it.
    unseen = np.ones(kb.pages, bool)
    unseen[meant] = False
    typed = np.flatnonzero((told != UNTYPED) & unseen)[:_MOST_TITLES]
    people = typed[told[typed] == FineType.PER]
    surnames = [
        name.rpartition(" ")[2] for name in _bare_titles(kb, people[: int(_BY_SURNAME * len(people))])
    ]
    labels = np.append(told[typed], np.full(len(surnames), FineType.PER, np.uint8))
    by_name = fit_linear(name_cues(kb, _bare_titles(kb, typed) + surnames)[0], labels, len(FineType))
    types, sexes = np.full(kb.pages, UNTYPED, np.uint8), np.zeros(kb.pages, np.int8)
    prior = log_prior(labels, len(FineType))
    typer = Typer(MODEL_FORMAT, prior, by_name, by_name, _fit_sex(kb, people), types, sexes)
    for start in range(0, kb.pages, _TITLES_AT_ONCE):
        some = np.arange(start, min(start + _TITLES_AT_ONCE, kb.pages))
        titles = _bare_titles(kb, some)
        log_odds, sexes[some] = typer.of_names(kb, titles)
        likely = chances(as_titles(log_odds, titles))
        types[some] = np.where(likely.max(axis=1) > _SURE_OF_TITLE, likely.argmax(axis=1), UNTYPED)

    def fitted(seen: Mask) -> Typer:
        seen = seen & (told[meant] != UNTYPED)
        return replace(typer, by_context=fit_linear(cues[seen], told[meant[seen]], len(FineType)))

    return fitted(groups >= 0), fitted(groups % 2 == 1), fitted(groups % 2 == 0)
