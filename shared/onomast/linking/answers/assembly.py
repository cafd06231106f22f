"""From a ranker's decision to answers."""

from typing import cast

import numpy as np

from onomast.arrays import Indexes, Rows, pick
from onomast.kb.types import TYPES
from onomast.linking.answers.confidence import confidences_of
from onomast.linking.answers.signatures import firmly_chained, nil_mentions
from onomast.linking.answers.types import guessed_types
from onomast.linking.features.table import ByMention, Table
from onomast.linking.rankers.base import Decision
from onomast.records import Answer, Candidate, Settings

LISTED_CANDIDATES = 10


def _listed(t: Table, decision: Decision, sources: Indexes) -> list[tuple[Candidate, ...]]:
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


def _chains(t: Table) -> ByMention:
    """A number that a name's repeats and its firmly tied short forms share: part of the long name's key."""
    mentions = t.mentions
    keys = np.where(
        firmly_chained(t) & (mentions.head >= 0), pick(mentions.keys, mentions.head), mentions.keys
    )
    return cast(ByMention, keys >> np.uint64(33))


def answers_of(t: Table, decision: Decision, settings: Settings) -> list[Answer]:
    asked = np.flatnonzero(t.mentions.query >= 0)
    asked = asked[np.argsort(t.mentions.query[asked])]
    chosen, slots = np.unique(t.entity[decision.winner[asked]], return_inverse=True)
    described = zip(chosen.tolist(), t.kb.describe(chosen, settings.ids), strict=True)
    entities = [entity if number >= 0 else None for number, entity in described]
    links = [entity and entity.link for entity in entities]
    titles = [entity and entity.title for entity in entities]
    types = guessed_types(t)
    pairs = zip(asked.tolist(), slots.tolist(), strict=True)
    unlinked = {mention: titles[slot] for mention, slot in pairs if links[slot] is None}
    nils = nil_mentions(t, unlinked, types, settings.clusterer)

    answers = []
    for query, mention, slot, confidence, candidates, kind, chain in zip(
        t.text.queries,
        asked.tolist(),
        slots.tolist(),
        confidences_of(t, decision, settings, asked).tolist(),
        _listed(t, decision, t.mention[decision.winner[asked]]),
        types[asked].tolist(),
        _chains(t)[asked].tolist(),
        strict=True,
    ):
        entity, link = entities[slot], links[slot]
        common = (query.id, query.doc_id, query.name, query.start, query.end, query.position, confidence)
        if entity and link:
            answer = Answer(
                *common,
                link=link,
                title=entity.title,
                page_id=entity.page_id,
                url=entity.url,
                kb_id=entity.own_id or entity.reference_id,
                type=entity.type,
                wikidata_id=entity.wikidata_id,
                description=entity.description,
                candidates=candidates,
                chain=chain,
            )
        else:
            type = entity.type if entity and entity.type != "UKN" else TYPES[kind]
            answer = Answer(*common, type=type, candidates=candidates, nil=nils[mention], chain=chain)
        answers.append(answer)
    return answers + t.text.failed
