"""The trained detector: its file, and choosing the spans that do not overlap."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from msgspec import Struct

from onomast.arrays import Indexes, Mask, Scores
from onomast.errors import InputError, quoted
from onomast.kb.base import KnowledgeBase
from onomast.kernels import kernel
from onomast.linking.mentions.analysis import Analysis
from onomast.linking.mentions.detection import Detected
from onomast.linking.mentions.learned.features import SpanFeatures
from onomast.linking.mentions.learned.spans import Spans
from onomast.linking.mentions.learned.titles import TitleWords
from onomast.linking.mentions.shapes import owning_possessive
from onomast.text.tokens import APOSTROPHE
from onomast.trees.boosted import Boosted

LEAST_CHANCE = 0.2
"""That a span is a name, with just those ends."""
_UNIT = 1_000_000
"""Chances are added as whole numbers of this part, so that no sum depends on a batch's other documents."""
_HOPELESS = 0.04
TOKENS_AT_ONCE = 100_000


@kernel
def _choose(onward: Indexes, gain: Scores, chosen: Mask) -> None:
    """Mark the spans that do not overlap and have the greatest total gain.

    They are ordered by their starts, and `onward` has for each the first that starts after its end.
    """
    best = np.zeros(len(gain) + 1)  # From each span on.
    for span in range(len(gain) - 1, -1, -1):
        best[span] = max(best[span + 1], gain[span] + best[onward[span]])
    span = 0
    while span < len(gain):
        chosen[span] = best[span] > best[span + 1]
        span = onward[span] if chosen[span] else span + 1


def _with_own_possessive(kb: KnowledgeBase, text: Analysis, spans: Spans) -> Indexes:
    """The spans that are better known with their possessive ending. The span before each lacks it."""
    first, last, links = spans.first, spans.last, spans.senses.links
    longer = (first[1:] == first[:-1]) & (last[1:] == last[:-1] + 1) & (links[1:] > links[:-1])
    whole = 1 + np.flatnonzero(longer & (text.tokens.gap[last[1:] - 1] == APOSTROPHE))
    names = text.spans(first[whole], last[whole])
    titled = owning_possessive(kb, names)
    return np.compress([name in titled for name in names], whole)


class LearnedDetector(Struct, frozen=True):
    format: int
    trained_on: str
    trees: Boosted
    titles: TitleWords

    def is_sound(self) -> bool:
        return self.trees.is_sound() and self.titles.is_sound()

    def _likely(self, kb: KnowledgeBase, text: Analysis) -> tuple[Indexes, Indexes, Scores]:
        """The first token, the last and the chance of each span that may be a name."""
        features = SpanFeatures(kb, text, self.titles)
        if unknown := sorted(set(self.trees.features) - set(features.names)):
            raise InputError(
                f"The detector needs the feature {quoted(unknown[0])}, which is not here. Train it again."
            )
        parts = [self.trees.scores(x, np.arange(x.by_name.shape[1]), _HOPELESS) for x in features.parts()]
        chances = np.concatenate(parts)
        first, last = features.spans.first, features.spans.last
        whole = _with_own_possessive(kb, text, features.spans)
        chances[whole] = np.maximum(chances[whole], chances[whole - 1])
        likely = chances > LEAST_CHANCE
        return first[likely], last[likely], chances[likely]

    def _in_parts(self, kb: KnowledgeBase, text: Analysis) -> Iterator[tuple[Indexes, Indexes, Scores]]:
        """A span's features draw on its own passage and the two beside it, so parts change nothing."""
        cuts = np.searchsorted(text.passages, np.arange(0, len(text.tokens), TOKENS_AT_ONCE)).tolist()
        passages = len(text.passages) - 1
        for start, stop in pairwise([*cuts, passages]):
            before = max(start - 1, 0)
            first, last, chances = self._likely(kb, text.part(before, min(stop + 1, passages)))
            first, last = first + text.passages[before], last + text.passages[before]
            own = (first >= text.passages[start]) & (first < text.passages[stop])
            yield first[own], last[own], chances[own]

    def __call__(self, kb: KnowledgeBase, text: Analysis) -> Detected:
        if len(text.tokens) <= TOKENS_AT_ONCE:
            first, last, chances = self._likely(kb, text)
        else:
            first, last, chances = map(np.concatenate, zip(*self._in_parts(kb, text), strict=True))
        chosen = np.zeros(len(first), bool)
        gain = np.round((chances - LEAST_CHANCE) * (last - first) ** 0.8 * _UNIT) + 1
        _choose(np.searchsorted(first, last), gain, chosen)
        return Detected(
            first[chosen], last[chosen], np.ones(chosen.sum(), bool), chances[chosen].astype(np.float32)
        )
