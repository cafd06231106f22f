"""From a ranker's decision to answers, under the job's ids."""

from collections import defaultdict

import numpy as np

from onomast import clustering as nil
from onomast.arrays import Array, Rows
from onomast.kb.base import STOP_TERM, Entity, KnowledgeBase
from onomast.kb.types import ORGANISATION, PERSON, PLACE, TYPES
from onomast.languages import forms
from onomast.linking.features.table import Table
from onomast.linking.mentions import cues
from onomast.linking.mentions.coreference import LAST_FIRM, Relation
from onomast.linking.rankers.base import Decision
from onomast.records import LEAST_CONFIDENCE, Answer, Candidate, NilMention, Settings

LISTED_CANDIDATES = 10


def word_rarity(kb: KnowledgeBase, keys: Array) -> Array:
    terms = kb.words(keys).term
    return np.where(terms >= 0, kb.idf[np.maximum(terms, 0)], np.where(terms == STOP_TERM, 0, kb.rarest_idf))


def _listed(t: Table, decision: Decision, sources: Array) -> list[tuple[Candidate, ...]]:
    """The best entities of each source mention."""
    rows = Rows(t.rows.ptr, np.arange(len(t))).take(sources)
    rows = rows.where(~t.is_nil[rows.data])
    order = np.lexsort((-t.rows.prior[rows.data], -decision.scores[rows.data], rows.owners))
    rows = Rows(rows.ptr, rows.data[order]).take(np.arange(len(rows)), LISTED_CANDIDATES)
    entities, slots = np.unique(t.entity[rows.data], return_inverse=True)
    titles, ids = t.kb.titles(entities), t.kb.kb_ids(entities)
    scores = np.round(decision.scores[rows.data].astype(float), 4).tolist()
    flat = [
        Candidate(titles[slot], ids[slot], score) for slot, score in zip(slots.tolist(), scores, strict=True)
    ]
    ptr = rows.ptr.tolist()
    return [tuple(flat[ptr[index] : ptr[index + 1]]) for index in range(len(rows))]


def _link(entity: Entity, settings: Settings) -> str | None:
    return entity.own_id or (
        entity.reference_id if settings.ids == "reference" else entity.title.replace(" ", "_")
    )


def _guessed_types(t: Table) -> Array:
    """For a name with no entity, since TAC 2014 wants a type on every line."""
    mentions, shapes = t.mentions, t.mentions.shapes
    head = np.where(mentions.head >= 0, mentions.head, np.arange(len(mentions)))
    human_cue = mentions.cues & (cues.AFTER_ROLE | cues.BEFORE_SPEECH) > 0
    one_name = (shapes.word_count == 1) & (np.maximum(shapes.given_name, shapes.surname) > 0.5)
    place = (mentions.cues & cues.AFTER_PLACE_WORD > 0) & ~shapes.has_head
    return np.select(
        [shapes.person[head] | ((human_cue | one_name) & ~shapes.has_head), place],
        [PERSON, PLACE],
        ORGANISATION,
    )


def _firmly_chained(t: Table) -> Array:
    """A looser tie, as of "Salford" to "Salford City Council", is wrong too often to make one cluster."""
    relation = t.mentions.relation
    opens_the_longer_name = t.mentions.enclosed & (relation == Relation.GIVEN_NAME)
    firm: Array = (relation > Relation.SAME) & (relation <= LAST_FIRM) & ~opens_the_longer_name
    return firm


def _confidences(t: Table, decision: Decision, settings: Settings, asked: Array) -> Array:
    """An answer outside the reference KB is NIL, which is also right if another such entity is meant."""
    confidence, winner = decision.confidence[asked].astype(float), decision.winner[asked]
    if settings.ids == "reference":
        inside = t.kb.in_reference(t.entity)
        source = t.mention[winner]
        rest = np.maximum(t.total(decision.scores)[source] - decision.scores[winner], 0) + _UNSEEN
        rest_inside = t.total(decision.scores * inside)[source] + _UNSEEN * _UNSEEN_INSIDE
        confidence += np.where(inside[winner], 0, (1 - confidence) * np.clip(1 - rest_inside / rest, 0, 1))
    confidences: Array = np.clip(np.round(confidence, 4), LEAST_CONFIDENCE, 1)
    return confidences


_UNSEEN, _UNSEEN_INSIDE = 0.2, 0.7
"""The weight of entities that are no candidates, and the share of those that a reference KB holds."""


def answers_of(t: Table, decision: Decision, settings: Settings) -> list[Answer]:
    mentions, text = t.mentions, t.text
    asked = np.flatnonzero(mentions.query >= 0)
    asked = asked[np.argsort(mentions.query[asked])]
    chosen, slots = np.unique(t.entity[decision.winner[asked]], return_inverse=True)
    entities = [
        e if number >= 0 else None for number, e in zip(chosen.tolist(), t.kb.describe(chosen), strict=True)
    ]
    links = [entity and _link(entity, settings) for entity in entities]
    listed = _listed(t, decision, t.mention[decision.winner[asked]])
    types, chained = _guessed_types(t)[asked].tolist(), _firmly_chained(t)[asked].tolist()

    unlinked: dict[int, dict[int, nil.NilInput]] = defaultdict(dict)
    columns = zip(
        asked.tolist(), mentions.document[asked].tolist(), slots.tolist(), text.queries, strict=True
    )
    for index, (mention, document, slot, query) in enumerate(columns):
        if links[slot] is None:
            entity, name = entities[slot], mentions.names[mention]
            unlinked[document][index] = nil.NilInput(
                name if settings.clusterer == "context" else forms.plain(query.name),
                forms.core(mentions.expansions[mention] if chained[index] else name),
                query.start or 0,
                query.end or 0,
                entity.title if entity else None,
                types[index] == PERSON,
            )
    documents = [(text.texts[document], list(some.values())) for document, some in unlinked.items()]
    described = nil.describe(settings.clusterer, documents, lambda keys: word_rarity(t.kb, keys))
    nils: dict[int, NilMention] = {}
    for some, found in zip(unlinked.values(), described, strict=True):
        nils.update(zip(some, found, strict=True))

    answers = []
    confidences = _confidences(t, decision, settings, asked).tolist()
    for index, (query, slot) in enumerate(zip(text.queries, slots.tolist(), strict=True)):
        entity, link = entities[slot], links[slot]
        common = (
            query.id,
            query.doc_id,
            query.name,
            query.start,
            query.end,
            query.position,
            confidences[index],
        )
        kind = entity.type if entity and entity.type != "UKN" else TYPES[types[index]]
        if entity and link:
            kb_id = entity.own_id or entity.reference_id
            answers.append(
                Answer(
                    *common, link, entity.title, entity.page_id, entity.url, kb_id, entity.type, listed[index]
                )
            )
        else:
            answers.append(Answer(*common, type=kind, candidates=listed[index], nil=nils[index]))
    return answers + text.failed
