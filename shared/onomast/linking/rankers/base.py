"""What a ranker is: the names that it looks up, its features, its decision rule and how it is fitted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from onomast.arrays import Indexes
from onomast.linking.candidates.generation import Limits
from onomast.linking.candidates.variants import Lookup
from onomast.linking.features import CATALOGUE, Features
from onomast.linking.features.table import ByMention, Column, Table
from onomast.linking.mentions.expansion import Expansion
from onomast.linking.model import Model
from onomast.linking.rankers.fitting import Batch, Fit, Fitter

PAPER_LIMITS = Limits(query=100, context=10, other_form=100, guesses=False)


@dataclass(frozen=True)
class Decision:
    scores: Column
    """By row, from 0 to 1."""
    winner: Indexes
    """By mention: the row of its answer, which is another mention's if it follows its chain."""
    confidence: ByMention
    reasons: dict[int, str] = field(default_factory=dict)
    """For mentions that a rule decided, and not the scores."""
    evidence: Callable[[int], dict[str, float]] = lambda row: {}
    """A row's further features, for explanations."""

    @classmethod
    def by_scores(cls, table: Table, scores: Column) -> "Decision":
        winner = table.best(scores)
        return cls(scores, winner, scores[winner])


Rule = Callable[[Table, Features, Model | None], Decision]


@dataclass(frozen=True)
class Ranker:
    name: str
    lookup: Lookup
    features: tuple[str, ...]
    decide: Rule
    fit: Callable[[Fitter], Fit] | None = None
    """None if it needs no training."""
    forests: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The forests of its model, with the features that a new one is given."""
    own_features: frozenset[str] = frozenset()
    """Those that its decision rule computes, beside the catalogue's."""
    constants: tuple[str, ...] = ()
    limits: Limits = PAPER_LIMITS
    expansion: Expansion = Expansion()  # noqa: RUF009 (it is frozen)
    reference_only: bool = False
    sieve: str = ""
    """The one forest that sees every candidate, if its decision rule makes the others' features itself."""

    def extracted(self, model: Model | None) -> tuple[str, ...]:
        """The features that the third stage makes for every candidate."""
        if model is None:
            return self.features
        names = model.trees[self.sieve].features if self.sieve else model.features
        return tuple(name for name in CATALOGUE if name in names)

    def fitted(
        self, batches: Sequence[Batch], workers: int, seed: int = 0, earlier: Model | None = None
    ) -> Fit:
        """With an `earlier` model of boosted trees, the new trees are added to those."""
        assert self.fit is not None
        boosted = earlier.boosted if earlier else {}
        features = self.forests | {name: trees.features for name, trees in boosted.items()}
        return self.fit(Fitter(features, batches, workers, seed, boosted))
