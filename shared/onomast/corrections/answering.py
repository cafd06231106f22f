"""Answers made again, as if the ranker had chosen the entities that corrections name."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from onomast import clustering
from onomast.clustering.mentions import BY_NAME
from onomast.corrections.rows import LABEL, nil_number
from onomast.kb.base import Entity
from onomast.linking.mentions.cleaning import plain
from onomast.linking.pipeline import Pipeline
from onomast.records import Answer, NilMention

LABEL_BLOCK = BY_NAME + LABEL
"""The mentions of a label have a block to themselves, which starts so."""

_NO_ENTITY = dict.fromkeys(
    ("link", "title", "page_id", "url", "kb_id", "wikidata_id", "description", "own_id")
)


class Change(NamedTuple):
    answer: Answer
    link: str
    full_name: str
    """The longest name of its chain that has the same correction. A NIL is clustered by it."""


class Answerer:
    def __init__(self, pipeline: Pipeline, links: set[str]) -> None:
        """A link whose entity this KB lacks, as one inherited from another KB may be, gives NIL."""
        self._kb, self._settings = pipeline.kb, pipeline.settings
        found = self._kb.entities_of_links(links, "wikipedia") if links else {}
        described = self._kb.describe(np.array(list(found.values()), np.int64), self._settings.ids)
        self._entities: dict[str, Entity] = dict(zip(found, described, strict=True))

    def answers(self, text: str, changes: Sequence[Change]) -> list[Answer]:
        """For some mentions of one readable text."""
        answers = [self._answer(change) for change in changes]
        unplaced = [
            index for index, each in enumerate(answers) if not (each.link or each.nil or each.nil_cluster)
        ]
        if unplaced:
            inputs = [self._nil_input(changes[index]) for index in unplaced]
            vocabulary = clustering.Vocabulary(self._kb)
            [signatures] = clustering.describe(self._settings.clusterer, [(text, inputs)], vocabulary)
            for index, signature in zip(unplaced, signatures, strict=True):
                answers[index] = replace(answers[index], nil=signature)
        return answers

    def _answer(self, change: Change) -> Answer:
        answer = replace(
            change.answer, confidence=1.0, corrected=True, nil=None, nil_cluster=None, **_NO_ENTITY
        )
        if entity := self._entities.get(change.link):
            if entity.link is None:
                return replace(answer, type=entity.type)
            return replace(
                answer,
                link=entity.link,
                title=entity.title,
                page_id=entity.page_id,
                url=entity.url,
                kb_id=entity.own_id or entity.reference_id,
                type=entity.type,
                wikidata_id=entity.wikidata_id,
                description=entity.description,
                own_id=entity.own_id,
            )
        if (number := nil_number(change.link)) is not None:
            return replace(answer, nil_cluster=clustering.nil_id(number))
        if change.link.startswith(LABEL):
            return replace(answer, nil=NilMention(BY_NAME + change.link, b""))
        # One that was NIL already stays in its cluster.
        return replace(answer, nil=change.answer.nil)

    def _nil_input(self, change: Change) -> clustering.NilInput:
        answer, entity = change.answer, self._entities.get(change.link)
        return clustering.NilInput(
            name=plain(answer.name),
            full_name=plain(change.full_name),
            start=answer.start or 0,
            end=answer.end or 0,
            title=entity.title if entity else None,
            type=(entity or answer).type,
        )
