"""What a ranker is: the names that it looks up, its features and its decision rule."""

from collections.abc import Callable
from dataclasses import dataclass, field

from onomast.arrays import Array
from onomast.linking.candidates.generation import Limits
from onomast.linking.candidates.variants import Lookup
from onomast.linking.features import Features
from onomast.linking.features.table import Table
from onomast.linking.model import Model

PAPER_LIMITS = Limits(query=100, context=10, other_form=100, guesses=False)


@dataclass(frozen=True)
class Decision:
    scores: Array
    """By row, from 0 to 1."""
    winner: Array
    """By mention: the row of its answer, which is another mention's if it follows its chain."""
    confidence: Array
    """By mention."""
    reasons: dict[int, str] = field(default_factory=dict)
    """For mentions that a rule decided, and not the scores."""
    evidence: dict[str, Array] = field(default_factory=dict)
    """Further features by row, for explanations."""

    @classmethod
    def by_scores(cls, table: Table, scores: Array) -> "Decision":
        winner = table.best(scores)
        return cls(scores, winner, scores[winner])


Rule = Callable[[Table, Features, Model | None], Decision]


@dataclass(frozen=True)
class Ranker:
    name: str
    lookup: Lookup
    features: tuple[str, ...]
    decide: Rule
    forests: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The forests of its model, with their features. Empty if it needs no training."""
    constants: tuple[str, ...] = ()
    limits: Limits = PAPER_LIMITS
    context: bool = False
    """Whether the document's other names are looked up too."""
    coreference: bool = True
    reference_only: bool = False
