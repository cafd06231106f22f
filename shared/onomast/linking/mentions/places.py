"""Two ways in which a text says which place it means: a region after a comma, and a dateline."""

import re

import numpy as np

from onomast.arrays import Indexes, Mask, pick
from onomast.kb.base import KnowledgeBase
from onomast.linking.mentions.analysis import Analysis
from onomast.linking.mentions.chains import Spans
from onomast.linking.mentions.coreference import is_within
from onomast.linking.mentions.detection import Detected
from onomast.text.tokens import ALL_CAPITALS, CAPITAL, COMMA, LINE, SPACE, STOP

_SHORT_REGION = re.compile(r"(?:[^\W\d]\.){2}|[^\W\d]{2,5}\.|[A-Z]{2}\b")
_MORE_NAMES = re.compile(
    r"(?:,(?: [A-Z][\w.]*){1,3}){0,8},? (?P<word>[a-z]+)(?: [A-Z]\w*){1,3}(?P<region>, [A-Z])?"
)
_MOST_NAMESAKES = 80
_AFTER_DATELINE = re.compile(r"(?:, [^\n,()]{2,20}){0,2} *(?:(\([^\n()]{2,30}\)) *[-–—:_]|[-–—]+ |—)")


def _abbreviated(kb: KnowledgeBase, names: list[str], regions: list[str]) -> list[str]:
    """For "Springfield" and "Ill.", the title "Springfield, Illinois". Else ""."""
    senses = kb.senses(kb.name_keys(names), _MOST_NAMESAKES).rows
    titles, found = kb.titles(senses.data["entity"]), [""] * len(names)
    shorts = ["".join(kb.folding.words_of(region)) for region in regions]
    for index, title in zip(senses.owners.tolist(), titles, strict=True):
        if ", " in title and not found[index]:
            region, short = "".join(kb.folding.words_of(title.rpartition(", ")[2])), shorts[index]
            found[index] = title if region[:1] == short[:1] and is_within(short, region) else ""
    return found


def _is_in_list(text: Analysis, end: int) -> bool:
    """Whether what ends there is one of several, as Georgia is in "Washington, Georgia and Ohio"."""
    more = _MORE_NAMES.match(text.text, end)
    return more is not None and more["word"] in text.language.conjunctions and not more["region"]


def qualified_names(kb: KnowledgeBase, text: Analysis, found: Detected, spans: Spans) -> dict[int, str]:
    """By span: the name with the region after it, as in "Paris, Texas", where the dictionary has that."""
    after = np.where(spans.last > spans.first, spans.last, -1)
    after[after >= len(text.tokens)] = -1
    wanted = np.flatnonzero(
        (pick(text.tokens.gap, after) == COMMA | SPACE) & (pick(text.tokens.shape, after) & CAPITAL > 0)
    )
    if not len(wanted):
        return {}
    after = after[wanted]
    onward = np.searchsorted(found.first, after)
    onward[onward == len(found.first)] = -1
    regions = text.spans(
        after, np.where(pick(found.first, onward, -1) == after, pick(found.last, onward), after + 1)
    )
    names = [spans.names[span] for span in wanted.tolist()]
    forms = [f"{name}, {region}" for name, region in zip(names, regions, strict=True)]
    ends = text.tokens.start[after] + [len(region) for region in regions]
    in_list = [_is_in_list(text, end) for end in ends.tolist()]
    known = kb.may_know(kb.name_keys(forms)) & ~np.array(in_list)
    qualified = {int(wanted[index]): forms[index] for index in np.flatnonzero(known).tolist()}
    shorts = {
        index: short[0]
        for index, start in enumerate(text.tokens.start[after].tolist())
        if not (known[index] or in_list[index])
        and (short := _SHORT_REGION.match(text.text, start))
        and len(short[0]) >= len(regions[index])
    }
    if shorts:
        titles = _abbreviated(kb, [names[index] for index in shorts], list(shorts.values()))
        qualified |= {int(wanted[index]): title for index, title in zip(shorts, titles, strict=True) if title}
    return qualified


def datelines(text: Analysis, first: Indexes, last: Indexes) -> Mask:
    """The spans that open a line as "LIMA -" or "Lima, May 4 (Agency) -" do."""
    opens = pick(text.tokens.gap, np.where(last > first, first, -1)) & (STOP | LINE) > 0
    for span in np.flatnonzero(opens).tolist():
        rest = _AFTER_DATELINE.match(text.text, int(text.tokens.end[last[span] - 1]))
        opens[span] = rest is not None and bool(rest[1] or text.tokens.shape[first[span]] & ALL_CAPITALS)
    return opens
