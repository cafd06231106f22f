"""Coreference chains over a batch: each span's head, the longest name that it stands for."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, repeat

import numpy as np

from onomast.arrays import Array, Indexes, Mask, pick
from onomast.linking.mentions.analysis import Analysis
from onomast.linking.mentions.coreference import LAST_FIRM, Antecedents, Name, Relation
from onomast.linking.mentions.shapes import Shapes
from onomast.text.tokens import BRACKET

_LONGEST_CHAIN = 4
_TICKER = re.compile(r"\.? \((?:[A-Z]{3,8}|Nasdaq): ?([A-Z]{1,5})\)")
_IS_CERTAIN = np.isin(list(Relation), (Relation.DEFINED, Relation.NO_SUFFIX, Relation.ENDING))
"""By `Relation`: whether a name keeps it though it is famous."""


@dataclass(frozen=True)
class Spans:
    names: list[str]
    document: Indexes
    first: Indexes
    last: Indexes

    def __add__(self, other: "Spans") -> "Spans":
        columns = (np.append(getattr(self, f), getattr(other, f)) for f in ("document", "first", "last"))
        return Spans(self.names + other.names, *columns)

    def take(self, spans: Indexes) -> "Spans":
        names = [self.names[span] for span in spans.tolist()]
        return Spans(names, self.document[spans], self.first[spans], self.last[spans])


def find_heads(
    text: Analysis,
    spans: Spans,
    recognised: int,
    cores: Sequence[str],
    shapes: Shapes,
    sexes: Array,
    proper: Mask,
    in_dateline: Mask,
    same: Indexes,
) -> tuple[Indexes, Array]:
    """Each span's head or -1, and its `Relation` to it.

    Heads are among the first `recognised` spans. `same` is each name's first span in its document.
    """
    names = list(map(Name.of, cores, shapes.person.tolist(), repeat(text.language), sexes.tolist()))
    documents = spans.document.tolist()
    antecedents: dict[int, Antecedents] = defaultdict(partial(Antecedents, text.language))
    for span in np.flatnonzero(proper[:recognised]).tolist():
        antecedents[documents[span]].add(span, names[span])
    first, last = spans.first[:recognised], spans.last[:recognised]
    bracketed = (text.tokens.gap[first[1:]] & BRACKET > 0) & (first[1:] == last[:-1])
    for span in np.flatnonzero(bracketed & (proper & ~in_dateline)[:recognised][:-1]).tolist():
        if sum(map(str.isupper, spans.names[span + 1])) > 1 and len(names[span + 1].words) == 1:
            antecedents[documents[span]].define(names[span + 1], span)
    before_bracket = pick(text.tokens.gap, np.where(last < len(text.tokens), last, -1)) & BRACKET > 0
    for span in np.flatnonzero(before_bracket & proper[:recognised]).tolist():
        if ticker := _TICKER.match(text.text, text.tokens.end[last[span] - 1]):
            antecedents[documents[span]].define_ticker(ticker[1], span)

    head, relation = np.full(len(names), -1), np.zeros(len(names), np.uint8)
    wanted = np.flatnonzero(proper)
    places = np.searchsorted(first, spans.first[wanted], "right") - 1
    found = [
        antecedents[documents[s]].find(names[s], p)
        for s, p in zip(wanted.tolist(), places.tolist(), strict=True)
    ]
    head[wanted], relation[wanted] = np.fromiter(chain.from_iterable(found), np.int64).reshape(-1, 2).T
    relation[shapes.famous & (relation > Relation.NONE) & ~_IS_CERTAIN[relation]] = Relation.FAMOUS
    firm = (relation > Relation.NONE) & (relation <= LAST_FIRM)
    for _ in range(_LONGEST_CHAIN):
        onward = firm & pick(firm, head, False)
        head[onward] = head[head[onward]]
    leads = np.zeros(len(names), bool)
    leads[same[head[:recognised][firm[:recognised]]]] = True
    is_head = leads[same] & ~firm
    head[is_head], relation[is_head] = same[is_head], Relation.SAME
    return head, relation
