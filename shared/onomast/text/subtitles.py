"""The words of WebVTT and SubRip subtitles, without their times and styles, with offsets into the file."""

import re
from collections.abc import Iterator

from onomast.text.runs import JOINED, PARTED, SPACED, Run

_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n|\Z)")
_TIMES = re.compile(r"\s*[\d:.,]+\s*-->\s*\d")
_MARKUP = re.compile(
    r"<v(?:\.[^\s<>]*+)?\s++(?P<speaker>[^<>]*+)>|</?(?:[a-z]|[BIU]>|FONT|\d)[^<>]*+>|\{\\[^{}]*+\}|\Z"
)
_WORD_TIME = re.compile(r"<\d[\d:.]+>")
_NOT_A_CUE = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)\b")


def subtitle_runs(text: str) -> Iterator[Run]:
    """A sentence, and so a name, may go on in the next cue. A speaker's name is read too."""
    rolling = ""
    for line in _spoken_lines(text):
        # Automatic captions roll: a line comes once with the times of its words, and then twice more.
        if line[0].strip() == rolling:
            continue
        rolling = _MARKUP.sub("", line[0]).strip() if _WORD_TIME.search(line[0]) else ""
        done, gap = line.start(), SPACED
        for tag in _MARKUP.finditer(text, *line.span()):
            yield Run(done, tag.start(), gap)
            done, gap = tag.end(), JOINED
            if tag["speaker"]:
                yield Run(*tag.span("speaker"), PARTED)
                gap = PARTED


def _spoken_lines(text: str) -> Iterator[re.Match[str]]:
    """The line above a cue's times is its number or its label, unless it ends the cue before."""
    above: re.Match[str] | None = None
    in_cue = is_label = is_comment = False
    for line in _LINE.finditer(text):
        has_times = _TIMES.match(line[0]) is not None
        if above and not (has_times and (is_label or above[0].strip().isdecimal())):
            yield above
        above, is_label = None, not in_cue
        if has_times or not line[0].strip():
            in_cue, is_comment = has_times, False
        elif not (is_comment := is_comment or (not in_cue and _NOT_A_CUE.match(line[0]) is not None)):
            above = line
    if above:
        yield above
