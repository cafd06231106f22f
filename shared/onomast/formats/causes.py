"""Many rejections for one cause, as one message."""

import re
from collections.abc import Iterable, Iterator

_LISTED = 10
"""The most rejections of one cause that are each given a line."""
_MOST_CAUSES = 100
_PARTICULARS = re.compile(r'"[^"]*"|\([^()]*\)|query \S+|[0-9][0-9,]*')
_TELLING_WORDS = 10


def by_cause(reasons: Iterable[str]) -> Iterator[str]:
    """A line for each of a few rejections, and for many one line with their count and the first of them."""
    examples: dict[str, list[str]] = {}
    counts: dict[str, int] = {}
    others = 0
    for reason in reasons:
        cause = _cause(reason)
        if cause not in counts and len(counts) == _MOST_CAUSES:
            others += 1
            continue
        counts[cause] = counts.get(cause, 0) + 1
        if counts[cause] <= _LISTED:
            examples.setdefault(cause, []).append(reason)
    for cause, count in counts.items():
        if count <= _LISTED:
            yield from examples[cause]
        else:
            yield f"{count:,} for one cause. The first is {examples[cause][0]}"
    if others:
        yield f"{others:,} for other causes."


def _cause(reason: str) -> str:
    """Every reason ends with its fix. Without its place, names and numbers, that end tells the cause."""
    return " ".join(_PARTICULARS.sub("", reason).rpartition(": ")[2].split()[-_TELLING_WORDS:])
