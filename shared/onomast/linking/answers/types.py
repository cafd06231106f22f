"""The type of a name that has no entity."""

import numpy as np

from onomast.kb.types import ORGANISATION, PERSON, PLACE
from onomast.linking.features.table import ByMention, Table
from onomast.linking.mentions import cues


def guessed_types(t: Table) -> ByMention:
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
