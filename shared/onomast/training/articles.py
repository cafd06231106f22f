"""The mentions of a held-out article: its links, and the later names that repeat them."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from onomast.arrays import EntityIds, Keys, Mask, pick
from onomast.kb.base import KnowledgeBase
from onomast.kb.layout import TrainingArticle
from onomast.kb.titles import bare_title, is_name, qualifier_of
from onomast.kb.types import ORGANISATION, PERSON, UNTYPED, FineType, TypeCodes
from onomast.languages.folding import words_of
from onomast.linking.candidates.generation import DEEPEST_SENSE, NIL
from onomast.linking.mentions.types import Typer, entity_types, noun_uses
from onomast.training.names import Span

_RARELY_LINKED, _USUAL_SHARE = 0.2, 0.15
_WORD = re.compile(r" ([a-z]+)")
_FAMOUS_SHARE = 4e-5
"""The share of all links at which fame is 1."""

ShortNames = Mapping[int, Sequence[str]]
"""By entity."""


@dataclass(frozen=True)
class Mention:
    name: str
    start: int
    end: int
    entity: int
    linked: bool
    person: bool = False
    fame: float = 0.0
    """From 0 to 1, by the entity's links."""
    type: int = UNTYPED
    """A `FineType`."""
    title: str = ""
    qualifier: str = ""
    """The entity's title without its brackets, and what it has in them."""
    shorts: Sequence[str] = ()
    """The ends of the entity's title that the dictionary has for it."""
    openings: Sequence[str] = ()
    """Those that can stand for it after its whole name."""
    long: str = ""
    """A longer name that the text is to give elsewhere."""
    sex: int = 0
    is_town: bool = False


def _is_oblique(anchor: str, title: str) -> bool:
    """Whether a link goes to a topic about the anchor, as "Sweden" does to "Sweden at the Olympics"."""
    said, meant = words_of(anchor), words_of(bare_title(title))
    return len(meant) > len(said) + 1 or any(word.isdigit() for word in {*meant} - {*said})


def _links(kb: KnowledgeBase, article: TrainingArticle) -> Iterator[Mention]:
    targets = np.array([entity for _, _, entity in article.links], np.int64)
    anchors = [article.text[start:end] for start, end, _ in article.links]
    keys, titles = kb.name_keys(anchors), kb.titles(targets)
    senses = kb.senses(keys, 12).rows
    meant, links = senses.data["entity"] == targets[senses.owners], senses.data["links"]
    usual = senses.where(meant & (links > 3)).lengths > 0
    # A link to a page without text, whose title mostly means something else, does not say what was meant.
    outweighed = senses.where(links > kb.links(targets)[senses.owners]).lengths > 0
    vague = outweighed & (kb.terms("leads", targets)[1] == 0) & (keys == kb.name_keys(titles))
    agents = np.isin(kb.types(targets), (PERSON, ORGANISATION))
    columns = zip(article.links, anchors, titles, agents, usual, vague, strict=True)
    for (start, end, entity), anchor, title, is_agent, is_usual, is_vague in columns:
        is_plain = anchor == anchor.strip() and anchor[:1].isalpha() and len(anchor) < 100 and is_name(anchor)
        if is_plain and not is_vague and (is_agent or is_usual or not _is_oblique(anchor, title)):
            yield Mention(anchor, start, end, entity, True)


def _shortened(
    kb: KnowledgeBase, entities: EntityIds, titles: Sequence[str]
) -> tuple[ShortNames, ShortNames]:
    """The ends of each title that are names for its entity, as "Leeds" and "United" are for the club.

    Then the opening that may stand for it once a text has given the whole.
    """
    forms = [
        (entity, " ".join(part))
        for entity, words in dict(
            zip(entities.tolist(), (bare_title(x).split() for x in titles), strict=True)
        ).items()
        for part in (words[:2], words[:1], words[-1:])
        if len(part) < len(words) and part[0][0].isupper()
    ]
    keys, meant = kb.name_keys([form for _, form in forms]), np.array([x for x, _ in forms], np.int64)
    senses, classes = kb.senses(keys, DEEPEST_SENSE).rows, kb.language.word_classes(keys)
    is_known = senses.where(senses.data["entity"] == meant[senses.owners]).lengths > 0
    usual = kb.titles(pick(senses.data["entity"], np.where(senses.lengths, senses.ptr[:-1], -1), -1))
    known, openings = defaultdict(list), defaultdict(list)
    for (entity, form), title, listed, is_slight in zip(forms, usual, is_known, classes > 0, strict=True):
        # It must be a name by itself, as "British" in "British Army" is not.
        if (form in bare_title(title) if title else " " not in form) and not is_slight:
            if listed:
                known[entity].append(form)
            if form.lower() not in kb.language.official_adjectives:
                openings[entity].append(form)
    return known, openings


def _places(kb: KnowledgeBase, keys: Keys) -> EntityIds:
    """The place that each name is often a link to, as "French" is to France. Else -1."""
    senses, places = kb.senses(keys, 4), np.full(len(keys), -1)
    entries, owners = senses.rows.data[::-1], senses.rows.owners[::-1]
    is_usual = entries["links"] > np.maximum(_USUAL_SHARE * senses.links[owners], 5)
    is_usual &= kb.fine_types(entries["entity"]) == FineType.GPE
    places[owners[is_usual]] = entries["entity"][is_usual]
    return places


def _seldom_a_name(kb: KnowledgeBase, keys: Keys, one_word: Mask) -> Mask:
    """A single word that Wikipedia leaves unlinked here and nearly everywhere, such as a first name."""
    senses, traits = kb.senses(keys, 1), kb.words(keys)
    linked_to_first = np.bincount(senses.rows.owners, senses.rows.data["links"], len(keys))
    seldom: Mask = one_word & (linked_to_first < _RARELY_LINKED * senses.occurrences) & (senses.links < 8)
    # A rare name that nobody linked here may well be its only bearer's.
    seldom &= (traits.given_name > 0.5) | (traits.capitalised < 0.8) | (senses.count > 3)
    return seldom


def _unlinked(kb: KnowledgeBase, article: TrainingArticle, spans: Sequence[Span]) -> Iterator[Mention]:
    ends = [end for _, end, _ in article.links]
    names = [article.text[span.start : span.end] for span in spans]
    keys = kb.name_keys(names)
    unknown = _seldom_a_name(kb, keys, np.array([name.isalpha() for name in names], bool)).tolist()
    meant = np.array([max(span.entity, NIL) for span in spans], np.int64)
    places = np.where(kb.fine_types(meant) == FineType.GPE, meant, _places(kb, keys)).tolist()
    for span, name, is_unknown, place in zip(spans, names, unknown, places, strict=True):
        after, noun = bisect_right(ends, span.start), _WORD.match(article.text, span.end)
        # Editors link "French" where it is the language, and seldom in "a French firm".
        is_adjective = place >= 0 and noun and noun[1] not in kb.language.stopwords
        entity = place if is_adjective else span.entity
        if (entity >= 0 or is_unknown) and (after == len(ends) or article.links[after][0] >= span.end):
            yield Mention(name, span.start, span.end, max(entity, NIL), False)


def are_towns(kb: KnowledgeBase, entities: EntityIds, kinds: TypeCodes) -> Mask:
    """`kinds` has each one's `FineType`."""
    towns: Mask = (kinds == FineType.GPE) & (noun_uses(kb, "leads", entities, kb.language.settlements) > 1)
    return towns


def mentions_of(
    kb: KnowledgeBase, typer: Typer | None, article: TrainingArticle, spans: Sequence[Span]
) -> list[Mention]:
    """The labels may draw on the whole KB. Only features must not."""
    found = sorted([*_links(kb, article), *_unlinked(kb, article, spans)], key=lambda mention: mention.start)
    entities = np.array([mention.entity for mention in found], np.int64)
    fames = np.minimum(np.log1p(kb.links(entities)) / np.log(max(_FAMOUS_SHARE * kb.total_links, 3)), 1)
    titles, (kinds, sexes) = kb.titles(entities), entity_types(kb, typer, entities)
    people = kinds == PERSON if typer else kb.types(entities) == PERSON
    towns = are_towns(kb, entities, kinds)
    shorts, openings = _shortened(kb, entities, titles)
    return [
        replace(
            mention,
            person=bool(people[at]),
            fame=float(fames[at]),
            type=int(kinds[at]),
            title=bare_title(titles[at]),
            qualifier=qualifier_of(titles[at]),
            shorts=shorts.get(mention.entity, ()),
            openings=openings.get(mention.entity, ()),
            sex=int(sexes[at]),
            is_town=bool(towns[at]),
        )
        for at, mention in enumerate(found)
    ]
