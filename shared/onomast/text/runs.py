"""Laying the visible runs of a marked-up text out at their own offsets."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from onomast.text.escapes import FILLER, unescape_in_place

JOINED, SPACED, PARTED = range(3)
"""What a reader sees between two runs: nothing, a space, or a boundary that no name crosses."""

_PARAGRAPH_SEPARATOR = "\u2029"
_WHITE_SPACE = re.compile(r"\s{2,}|[^\S ]")
_INSIDE_NAMES = frozenset("-‐‑'’,")


class Run(NamedTuple):
    start: int
    end: int
    gap: int
    """Between the run before it and this one."""
    preformatted: bool = False


def lay_out(text: str, runs: Iterable[Run]) -> str:
    """A string as long as the text, with nothing but the runs. They are in order and do not overlap."""
    pieces: list[str] = []
    done, gap, last = 0, PARTED, " "
    for run in runs:
        written = unescape_in_place(text[run.start : run.end], as_browsers_do=True)
        gap = max(gap, run.gap, SPACED * written[:1].isspace())
        if not (words := written.strip()):
            continue
        start = run.start + len(written) - len(written.lstrip())
        if not run.preformatted:
            words = _WHITE_SPACE.sub(_one_space, words)
        pieces.append(_bridged(last, gap, start - done, words))
        done, gap, last = start + len(words), SPACED * written[-1].isspace(), words.rstrip(FILLER)[-1:]
    pieces.append(" " * (len(text) - done))
    return "".join(pieces)


def _one_space(match: re.Match[str]) -> str:
    return " ".ljust(len(match[0]), FILLER)


def _bridged(last: str, gap: int, width: int, words: str) -> str:
    """`width` characters to stand for the markup after the character `last`, and then the words."""
    if not width:
        return words
    first = words[0]
    if gap == JOINED and last.isalnum():
        if last.islower() and first.isupper():
            gap = PARTED  # Two inline elements that a style sheet keeps apart.
        elif first in _INSIDE_NAMES:
            # FILLER after a word counts as part of it, and a space would part "Jean</b>-Paul".
            return first + FILLER * width + words[1:]
        elif not (first.isalpha() or first == "&"):
            gap = SPACED
    if gap == PARTED:
        return ("\n\n".ljust(width) if width > 1 else _PARAGRAPH_SEPARATOR) + words
    return (" " if gap == SPACED else "").ljust(width, FILLER) + words
