"""The trained detector: its file, and choosing the spans that do not overlap."""

import numpy as np
from msgspec import Struct

from onomast.arrays import Indexes, Mask, Matrix, Scores
from onomast.kb.base import KnowledgeBase
from onomast.kernels import kernel
from onomast.linking.mentions.analysis import Analysis
from onomast.linking.mentions.detection import Found
from onomast.linking.mentions.learned.features import Reading
from onomast.linking.mentions.learned.titles import TRAITS, TitleWords
from onomast.text.tokens import CAPITAL
from onomast.trees.boosted import Boosted

LEAST_CHANCE = 0.25
_OWN_CHANCE = 0.75
"""The least that one of the user's own names gets, where it has a capital that its place does not explain."""
_HOPELESS = 0.01


@kernel
def _choose(first: Indexes, last: Indexes, gain: Scores, chosen: Mask) -> None:
    """Mark the spans that do not overlap and have the greatest total gain. They are ordered by `first`."""
    best = np.zeros(len(first) + 1)  # From each span on.
    onward = np.searchsorted(first, last)
    for span in range(len(first) - 1, -1, -1):
        best[span] = max(best[span + 1], gain[span] + best[onward[span]])
    span = 0
    while span < len(first):
        chosen[span] = best[span] > best[span + 1]
        span = onward[span] if chosen[span] else span + 1


class LearnedDetector(Struct, frozen=True):
    format: int
    trained_on: str
    trees: Boosted
    titles: TitleWords

    def is_sound(self) -> bool:
        return self.trees.is_sound() and self.titles.traits.shape == (len(self.titles.words) + 1, len(TRAITS))

    def __call__(self, kb: KnowledgeBase, text: Analysis) -> Found:
        reading = Reading(kb, text, self.titles)
        chances = np.concatenate([self.scores(reading.names, values) for values in reading.values()])
        first, last = reading.spans.first, reading.spans.last
        telling = (last - first > 1) | ~text.opening[first] | (text.words.capitalised[first] > 0.5)
        is_own = kb.is_own_name(reading.spans.keys) & (text.tokens.shape[first] & CAPITAL > 0) & telling
        chances = np.maximum(chances, _OWN_CHANCE * is_own)
        likely = np.flatnonzero(chances > LEAST_CHANCE)
        first, last, chances = first[likely], last[likely], chances[likely]
        chosen = np.zeros(len(first), bool)
        # Whole numbers add up exactly, so that a choice cannot depend on the batch's other documents.
        gain = np.round((chances - LEAST_CHANCE) * np.sqrt(last - first) * 1e6) + 1
        _choose(first, last, gain, chosen)
        return Found(
            first[chosen], last[chosen], np.ones(chosen.sum(), bool), chances[chosen].astype(np.float32)
        )

    def scores(self, names: tuple[str, ...], values: Matrix) -> Scores:
        if names != self.trees.features:
            values = values[:, [names.index(name) for name in self.trees.features]]
        return self.trees.predict(values, _HOPELESS)
