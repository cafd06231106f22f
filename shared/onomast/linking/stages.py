"""A ranker's first three stages, which need no model. Training and linking both run these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from onomast.kb.base import KnowledgeBase
from onomast.linking import features
from onomast.linking.candidates import generation as candidates
from onomast.linking.candidates.generation import Candidates
from onomast.linking.features import Features
from onomast.linking.mentions import expansion
from onomast.linking.mentions.expansion import Expanded
from onomast.linking.rankers.base import Ranker
from onomast.records import Item


@dataclass(frozen=True)
class Stages:
    kb: KnowledgeBase
    ranker: Ranker
    has_reference: bool
    """Whether answers must be in the reference KB."""

    def expand(self, items: Sequence[Item]) -> Expanded:
        return expansion.expand(
            self.kb, items, context=self.ranker.context, coreference=self.ranker.coreference
        )

    def generate(self, expanded: Expanded, suggestions: Mapping[str, str]) -> Candidates:
        variants = self.ranker.lookup(self.kb, expanded.mentions, suggestions)
        restricted = self.ranker.reference_only and self.has_reference
        return candidates.generate(self.kb, expanded, variants, self.ranker.limits, reference_only=restricted)

    def extract(self, found: Candidates) -> Features:
        return features.extract(features.table_of(self.kb, found), self.ranker.features)
