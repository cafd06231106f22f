"""The type of each answer."""

import numpy as np

from onomast.arrays import Indexes
from onomast.kb.titles import bare_title
from onomast.kb.types import FINE_LABELS, ORGANISATION, PERSON, PLACE, UNTYPED, FineType, TypeCodes
from onomast.linking.answers.confidence import name_chances
from onomast.linking.features.table import ByMention, Table
from onomast.linking.mentions import cues
from onomast.linking.mentions.expansion import Mentions
from onomast.linking.mentions.linear import chances
from onomast.linking.mentions.pooling import pooled_types
from onomast.linking.mentions.types import ByType, as_titles
from onomast.records import EntityType

_GUESSES = 3 * np.eye(len(FineType)) - 20 * (np.arange(len(FineType)) == UNTYPED)
"""By an entity's guessed type: the log-odds of each."""
_NAME_BESIDE_GUESS = 0.3
"""The weight that the name keeps. Without it, the rarest type would come second as readily as any."""
_LEAST_CHANCE = 0.3
"""That a span is a name and has the guessed type."""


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


def _chain_contexts(mentions: Mentions) -> ByType:
    """By mention: what its own contexts say, with those of the short forms that it heads."""
    is_short_form = mentions.is_context & mentions.is_firmly_tied & (mentions.head >= 0)
    heads = np.where(is_short_form, mentions.head, np.arange(len(mentions)))
    return pooled_types(mentions.context_types, heads)[0]


def _learnt(t: Table, mentions: Indexes, winner: Indexes) -> TypeCodes:
    """By the context, and by the entity's guessed type or else the name. OTHER in much doubt."""
    source, guess = t.mention[winner], t.rows.fine_type[winner]
    by_name = t.mentions.name_types[source]
    if len(linked := np.flatnonzero((guess == UNTYPED) & ~t.is_nil[winner])):
        by_name[linked] = as_titles(
            by_name[linked], list(map(bare_title, t.kb.titles(t.entity[winner[linked]])))
        )
    guessed = guess != UNTYPED
    by_name[guessed] = _GUESSES[guess[guessed]] + _NAME_BESIDE_GUESS * by_name[guessed]
    log_odds = by_name + _chain_contexts(t.mentions)[source]
    likely, of_query = chances(log_odds), t.text.mention_of
    is_name = np.bincount(of_query, name_chances(t))[mentions] / np.bincount(of_query)[mentions]
    return np.where(likely.max(axis=1) * is_name > _LEAST_CHANCE, likely.argmax(axis=1), FineType.OTHER)


def answer_types(t: Table, mentions: Indexes, winner: Indexes) -> list[EntityType]:
    """What the entity's page says, or else a guess."""
    told = t.kb.fine_types(t.entity[winner])
    if t.mentions.name_types.any():
        guessed = _learnt(t, mentions, winner)
    else:
        guessed = np.where(t.is_nil[winner], _by_rules(t)[mentions], t.kb.types(t.entity[winner]))
    return [FINE_LABELS[code] for code in np.where(told == UNTYPED, guessed, told).tolist()]
