"""The type of each answer."""

import numpy as np

from onomast.arrays import Indexes
from onomast.kb.titles import bare_title
from onomast.kb.types import FINE_LABELS, ORGANISATION, PERSON, PLACE, UNTYPED
from onomast.linking.features.table import ByMention, Table
from onomast.linking.mentions import cues
from onomast.linking.mentions.types import as_titles
from onomast.records import EntityType


def _by_rules(t: Table) -> ByMention:
    """For a KB that is too small to learn types from."""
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


def answer_types(t: Table, mentions: Indexes, winner: Indexes) -> list[EntityType]:
    """What the entity's page says, or else its title, or else the name that the mention follows."""
    told, is_learnt = t.rows.fine_type[winner], t.mentions.name_types.any()
    if is_learnt:
        log_odds = (t.mentions.name_types + t.mentions.context_types)[t.mention[winner]]
        if len(linked := np.flatnonzero((told == UNTYPED) & ~t.is_nil[winner])):
            titles = list(map(bare_title, t.kb.titles(t.entity[winner[linked]])))
            log_odds[linked] = as_titles(log_odds[linked], titles)
        guessed = log_odds.argmax(axis=1)
    else:
        guessed = np.where(t.is_nil[winner], _by_rules(t)[mentions], t.kb.types(t.entity[winner]))
    return [FINE_LABELS[code] for code in np.where(told == UNTYPED, guessed, told).tolist()]
