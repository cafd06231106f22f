"""What a mention detector is, and what it finds."""

from collections.abc import Callable

from msgspec import Struct

from onomast.arrays import Indexes, Mask, Scores
from onomast.kb.base import KnowledgeBase
from onomast.linking.mentions.analysis import Analysis


class Detected(Struct, frozen=True):
    """Spans of tokens, in order, that do not overlap."""

    first: Indexes
    last: Indexes
    """Exclusive."""
    proper: Mask
    """A name, and not a concept such as "cognitive psychology"."""
    chance: Scores
    """That a reader would want the span linked. 0 for one that serves as context only."""


Detector = Callable[[KnowledgeBase, Analysis], Detected]
