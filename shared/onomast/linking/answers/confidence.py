"""How sure an answer is."""

from collections.abc import Collection

import numpy as np
from msgspec.structs import replace

from onomast.arrays import Scores
from onomast.linking.features.table import Table
from onomast.linking.mentions.cues import AFTER_KIND
from onomast.linking.rankers.base import Decision
from onomast.records import LEAST_CONFIDENCE, Answer, Settings

_UNSEEN, _UNSEEN_INSIDE = 0.2, 0.7
"""The weight of entities that are no candidates, and the share of those that a reference KB holds."""
_SURE_OF_SPAN, _LEAST_FOR_LINK = 0.55, 0.25


def name_chances(t: Table) -> Scores:
    """By query: the chance that it is a name. A noun that says what it is leaves no doubt."""
    return np.where(t.mentions.cues[t.text.mention_of] & AFTER_KIND, 1, t.text.chances)


def is_borne_out(answer: Answer, chance: float) -> bool:
    """A span with a low `chance` of being a name needs a likely link, or else a type, to count as one."""
    if chance > _SURE_OF_SPAN:
        return True
    return answer.confidence > _LEAST_FOR_LINK if answer.link else answer.type != "UKN"


def confidences_of(t: Table, decision: Decision, settings: Settings) -> Scores:
    """By query. An answer outside the reference KB is NIL, which is right for any other such entity too."""
    asked = t.text.mention_of
    confidence, winner = decision.confidence[asked].astype(float), decision.winner[asked]
    if settings.ids == "reference":
        inside = t.kb.in_reference(t.entity)
        source = t.mention[winner]
        rest = np.maximum(t.total(decision.scores)[source] - decision.scores[winner], 0) + _UNSEEN
        rest_inside = t.total(decision.scores * inside)[source] + _UNSEEN * _UNSEEN_INSIDE
        confidence += np.where(inside[winner], 0, (1 - confidence) * np.clip(1 - rest_inside / rest, 0, 1))
    confidences: Scores = np.clip(np.round(confidence * t.text.chances, 4), LEAST_CONFIDENCE, 1)
    return confidences


def confident(answers: list[Answer], raw: Collection[str], least: float) -> list[Answer]:
    """Under `least`, a name found in a `raw` document is left out, and a given one loses its link."""
    if not least:
        return answers
    kept = []
    for answer in answers:
        if answer.confidence >= least or (answer.link is None and answer.doc_id not in raw):
            kept.append(answer)
        elif answer.doc_id not in raw:
            unlinked = dict.fromkeys(
                ("link", "title", "page_id", "url", "kb_id", "wikidata_id", "description", "own_id")
            )
            doubt = max(round(1 - answer.confidence, 4), LEAST_CONFIDENCE)
            kept.append(replace(answer, confidence=doubt, **unlinked))
    return kept
