"""The mentions of a held-out article: its links, and the later names that repeat them."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from onomast.arrays import Counts, Keys, Mask
from onomast.kb.base import KnowledgeBase
from onomast.kb.layout import TrainingArticle
from onomast.kb.titles import bare_title, is_name, qualifier_of
from onomast.kb.types import PERSON, UNTYPED
from onomast.languages.folding import words_of
from onomast.linking.candidates.generation import NIL
from onomast.linking.mentions.analysis import Analysis
from onomast.linking.mentions.rules import recognise

_RARELY_LINKED = 0.2
_FAMOUS_SHARE = 4e-5
"""The share of all links at which fame is 1."""
_ARTICLES_AT_ONCE = 100


@dataclass(frozen=True)
class Mention:
    name: str
    start: int
    end: int
    entity: int
    person: bool
    linked: bool
    fame: float = 0.0
    """From 0 to 1, by the entity's links."""
    type: int = UNTYPED
    """A `FineType`."""
    qualifier: str = ""
    """What the entity's title has in brackets."""


def _is_oblique(anchor: str, title: str) -> bool:
    """Whether a link goes to a topic about the anchor, as "Sweden" does to "Sweden at the Olympics"."""
    said, meant = words_of(anchor), words_of(bare_title(title))
    return len(meant) > len(said) + 1 or any(word.isdigit() for word in {*meant} - {*said})


def _links(kb: KnowledgeBase, article: TrainingArticle) -> Iterator[tuple[Mention, str]]:
    targets = np.array([entity for _, _, entity in article.links], np.int64)
    anchors = [article.text[start:end] for start, end, _ in article.links]
    keys, titles = kb.name_keys(anchors), kb.titles(targets)
    senses = kb.senses(keys, 12).rows
    meant, links = senses.data["entity"] == targets[senses.owners], senses.data["links"]
    usual = senses.where(meant & (links > 3)).lengths > 0
    # A link to a page without text, whose title mostly means something else, does not say what was meant.
    outweighed = senses.where(links > kb.links(targets)[senses.owners]).lengths > 0
    vague = outweighed & (kb.terms("leads", targets)[1] == 0) & (keys == kb.name_keys(titles))
    columns = zip(article.links, anchors, titles, kb.types(targets) == PERSON, usual, vague, strict=True)
    for (start, end, entity), anchor, title, person, is_usual, is_vague in columns:
        is_plain = anchor == anchor.strip() and anchor[:1].isalpha() and len(anchor) < 100 and is_name(anchor)
        if is_plain and not is_vague and (person or is_usual or not _is_oblique(anchor, title)):
            yield Mention(anchor, start, end, entity, bool(person), True), bare_title(title)


def _short_forms(name: str, person: bool) -> list[str]:
    words = name.split()
    return [name, words[-1], words[0]] if person and len(words) > 1 else [name]


def _mentions(
    kb: KnowledgeBase, article: TrainingArticle, names: Sequence[tuple[int, int, bool]]
) -> list[Mention]:
    anchors = list(_links(kb, article))
    subject = np.array([article.entity])
    meanings: dict[str, tuple[int, bool]] = {}
    for mention, title in anchors:
        for name in (mention.name, title):
            meanings |= dict.fromkeys(_short_forms(name, mention.person), (mention.entity, mention.person))
    person = bool(kb.types(subject)[0] == PERSON)
    meanings |= dict.fromkeys(
        _short_forms(bare_title(kb.titles(subject)[0]), person), (article.entity, person)
    )
    mentions, ends = [mention for mention, _ in anchors], [end for _, end, _ in article.links]
    for start, end, unknown in names:
        after = bisect_right(ends, start)
        if after < len(ends) and article.links[after][0] < end:
            continue
        if meaning := meanings.get(article.text[start:end]):
            mentions.append(Mention(article.text[start:end], start, end, *meaning, False))
        elif unknown:
            mentions.append(Mention(article.text[start:end], start, end, NIL, False, False))
    entities = np.array([mention.entity for mention in mentions], np.int64)
    fames = np.minimum(np.log1p(kb.links(entities)) / np.log(max(_FAMOUS_SHARE * kb.total_links, 3)), 1)
    columns = zip(
        mentions, fames.tolist(), kb.fine_types(entities).tolist(), kb.titles(entities), strict=True
    )
    famed = [
        replace(mention, fame=fame, type=kind, qualifier=qualifier_of(title))
        for mention, fame, kind, title in columns
    ]
    return sorted(famed, key=lambda mention: mention.start)


def _seldom_a_name(kb: KnowledgeBase, keys: Keys, words: Counts) -> Mask:
    """A single word that Wikipedia leaves unlinked here and nearly everywhere, such as a first name."""
    senses, traits = kb.senses(keys, 1), kb.words(keys)
    linked_to_first = np.bincount(senses.rows.owners, senses.rows.data["links"], len(keys))
    seldom: Mask = (words == 1) & (linked_to_first < _RARELY_LINKED * senses.occurrences) & (senses.links < 8)
    # A rare name that nobody linked here may well be its only bearer's.
    seldom &= (traits.given_name > 0.5) | (traits.capitalised < 0.8) | (senses.count > 3)
    return seldom


def mentions_of(kb: KnowledgeBase, articles: Sequence[TrainingArticle]) -> Iterator[list[Mention]]:
    """The labels may draw on the whole KB. Only features must not."""
    for done in range(0, len(articles), _ARTICLES_AT_ONCE):
        some = articles[done : done + _ARTICLES_AT_ONCE]
        text = Analysis.of(kb, [article.text for article in some])
        found = recognise(kb, text)
        first, last = found.first[found.proper], found.last[found.proper]
        unknown = _seldom_a_name(kb, kb.name_keys(text.spans(first, last)), last - first)
        bounds = np.searchsorted(first, text.bounds)
        for index, article in enumerate(some):
            part, origin = slice(bounds[index], bounds[index + 1]), text.origins[index]
            columns = (
                text.tokens.start[first[part]] - origin,
                text.tokens.end[last[part] - 1] - origin,
                unknown[part],
            )
            yield _mentions(kb, article, list(zip(*(column.tolist() for column in columns), strict=True)))
