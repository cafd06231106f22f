"""From a ranker's decision to answers."""

from collections.abc import Sequence
from itertools import compress, pairwise
from typing import Any, cast

import numpy as np

from onomast.arrays import Indexes, Rows, numbered, pick
from onomast.linking.answers.confidence import confidences_of, is_borne_out, name_chances
from onomast.linking.answers.signatures import firmly_chained, nil_mentions
from onomast.linking.answers.types import answer_types
from onomast.linking.features.table import ByMention, Table
from onomast.linking.rankers.base import Decision
from onomast.records import Answer, Candidate, Settings


def _listed(
    t: Table, decision: Decision, sources: Indexes, settings: Settings
) -> list[tuple[Candidate, ...]]:
    """The best entities of each source mention."""
    sources, slots_of_sources = numbered(sources)
    rows = Rows(t.rows.ptr, np.arange(len(t))).take(sources)
    rows = rows.where(~t.is_nil[rows.data])
    # One sort, by mention, then by score, and among the unscored by prior.
    merit = decision.scores[rows.data] + t.rows.prior[rows.data] * 1e-6
    order = np.argsort(2 * rows.owners - merit, kind="stable")
    rows = Rows(rows.ptr, rows.data[order]).take(np.arange(len(rows)), settings.candidates)
    entities, slots = numbered(t.entity[rows.data])
    titles = t.kb.titles(entities)
    by_entity: tuple[Sequence[Any], ...] = (
        titles,
        t.kb.kb_ids(entities),
        t.kb.links_of(entities, settings.ids, titles),
        t.kb.page_ids(entities),
    )
    scores = np.round(decision.scores[rows.data].astype(float), 4).tolist()
    places = slots.tolist()
    title, kb_id, link, page_id = (map(column.__getitem__, places) for column in by_entity)
    flat = tuple(map(Candidate, title, kb_id, scores, link, page_id))
    listed = [flat[start:end] for start, end in pairwise(rows.ptr.tolist())]
    return list(map(listed.__getitem__, slots_of_sources.tolist()))


def _chains(t: Table) -> ByMention:
    """A number that a name's repeats and its firmly tied short forms share: part of the long name's key."""
    mentions = t.mentions
    keys = np.where(
        firmly_chained(t) & (mentions.head >= 0), pick(mentions.keys, mentions.head), mentions.keys
    )
    return cast(ByMention, keys >> np.uint64(33))


def answers_of(t: Table, decision: Decision, settings: Settings) -> list[Answer]:
    asked, slots = numbered(t.text.mention_of)
    winner = decision.winner[asked]
    chosen, entity_slots = numbered(t.entity[winner])
    described = t.kb.describe(chosen, settings.ids)
    entities = [described[slot] if chosen[slot] >= 0 else None for slot in entity_slots.tolist()]
    types = answer_types(t, asked, winner)
    titles = {
        query: entity and entity.title
        for query, slot in enumerate(slots.tolist())
        if (entity := entities[slot]) is None or entity.link is None
    }
    nils = nil_mentions(t, titles, dict(zip(asked.tolist(), types, strict=True)), settings.clusterer)
    columns = (entities, types, _listed(t, decision, t.mention[winner], settings), _chains(t)[asked].tolist())
    by_mention = list(zip(*columns, strict=True))
    confidences = confidences_of(t, decision, settings).tolist()

    answers = []
    for index, (query, slot) in enumerate(zip(t.text.queries, slots.tolist(), strict=True)):
        entity, type, candidates, chain = by_mention[slot]
        common = (
            query.id,
            query.doc_id,
            query.name,
            query.start,
            query.end,
            query.position,
            confidences[index],
        )
        if entity and entity.link:
            answer = Answer(
                *common,
                link=entity.link,
                title=entity.title,
                page_id=entity.page_id,
                url=entity.url,
                kb_id=entity.own_id or entity.reference_id,
                type=type,
                candidates=candidates,
                wikidata_id=entity.wikidata_id,
                description=entity.description,
                chain=chain,
                own_id=entity.own_id,
            )
        else:
            answer = Answer(*common, type=type, candidates=candidates, nil=nils[index], chain=chain)
        answers.append(answer)
    return [*compress(answers, map(is_borne_out, answers, name_chances(t).tolist())), *t.text.failed]
