"""The third stage: a column of numbers for each feature that a ranker names."""

import numpy as np

from onomast.kb.base import KnowledgeBase
from onomast.linking.candidates.generation import Candidates
from onomast.linking.features.context import CONTEXT, DOCUMENT, LEAD_NEAR
from onomast.linking.features.dictionary import ENTITY, ENTRY, EXPANSION, MENTION
from onomast.linking.features.generative import GENERATIVE
from onomast.linking.features.phrases import HINTS, TITLE_IN_DOCUMENT
from onomast.linking.features.relatedness import RELATEDNESS
from onomast.linking.features.shared_names import SHARED_NAMES
from onomast.linking.features.spelling import LETTERS, SPELLING
from onomast.linking.features.table import Table
from onomast.linking.features.topics import TOPIC
from onomast.linking.features.types import TYPE_FIT
from onomast.linking.features.walk import WALK
from onomast.linking.topics import Topics
from onomast.trees.columns import Columns

VERSION = 1
"""Raise it when a feature's meaning changes. Adding a feature needs no new version."""

MCNAMEE = SPELLING | DOCUMENT | TITLE_IN_DOCUMENT | SHARED_NAMES
CATALOGUE = (
    ENTRY
    | ENTITY
    | MENTION
    | EXPANSION
    | GENERATIVE
    | MCNAMEE
    | LETTERS
    | CONTEXT
    | LEAD_NEAR
    | TOPIC
    | HINTS
    | TYPE_FIT
    | WALK
    | RELATEDNESS
)
"""It keeps every feature that a released model reads, though no ranker may list it now."""


class Features(Columns, frozen=True):
    """Its instances are the candidates."""

    candidates: Candidates


def table_of(kb: KnowledgeBase, candidates: Candidates, topics: Topics | None = None) -> Table:
    return Table(kb, candidates, CATALOGUE, topics)


def extract(
    kb: KnowledgeBase, candidates: Candidates, topics: Topics | None, names: tuple[str, ...]
) -> Features:
    table = table_of(kb, candidates, topics)
    by_name = np.empty((len(names), len(table)), np.float32)
    for place, name in enumerate(names):
        by_name[place] = table[name]
    return Features(names, by_name, candidates)
