"""The third stage: a column of numbers for each feature that a ranker names."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from onomast.arrays import Matrix
from onomast.kb.base import KnowledgeBase
from onomast.linking.candidates.generation import Candidates
from onomast.linking.features.context import CONTEXT, DOCUMENT, LEAD_NEAR
from onomast.linking.features.dictionary import ENTITY, ENTRY, EXPANSION, MENTION
from onomast.linking.features.generative import GENERATIVE
from onomast.linking.features.phrases import HINTS, TITLE_IN_DOCUMENT
from onomast.linking.features.relatedness import RELATEDNESS
from onomast.linking.features.shared_names import SHARED_NAMES
from onomast.linking.features.spelling import LETTERS, SPELLING
from onomast.linking.features.table import Column, Table
from onomast.linking.features.topics import TOPIC
from onomast.linking.features.types import TYPE_FIT
from onomast.linking.features.walk import WALK
from onomast.linking.topics import Topics

VERSION = 1
"""Raise it when a feature's meaning changes. Adding a feature needs no new version."""

_ROWS_AT_ONCE = 2048
"""So many fit the processor's cache while they are turned from columns into rows."""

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


class Features(Struct, frozen=True):
    candidates: Candidates
    names: tuple[str, ...]
    values: Matrix
    """A row for each candidate, and a column for each name."""

    def __getitem__(self, name: str) -> Column:
        return self.values[:, self.names.index(name)]

    def columns(self, names: Sequence[str]) -> list[int]:
        place = {name: index for index, name in enumerate(self.names)}
        return [place[name] for name in names]


def table_of(kb: KnowledgeBase, candidates: Candidates, topics: Topics | None = None) -> Table:
    return Table(kb, candidates, CATALOGUE, topics)


def _columns(table: Table, names: tuple[str, ...]) -> list[Column]:
    return [table[name] for name in names]


def extract(
    kb: KnowledgeBase, candidates: Candidates, topics: Topics | None, names: tuple[str, ...]
) -> Features:
    # The table, with all that its features share, is freed before their matrix is made.
    columns = _columns(table_of(kb, candidates, topics), names)
    values = np.empty((len(candidates.entity), len(names)), np.float32)
    for start in range(0, len(values), _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        values[some] = np.array([column[some] for column in columns], np.float32).T
    return Features(candidates, names, values)
