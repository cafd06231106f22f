"""The text that Markdown shows, without its code and addresses, with offsets into the file."""

import re
from collections.abc import Iterator
from typing import Any

import pyromark

from onomast.text import html
from onomast.text.runs import JOINED, PARTED, SPACED, Run

_OPTIONS = (
    pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_FOOTNOTES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_TASKLISTS
    | pyromark.Options.ENABLE_HEADING_ATTRIBUTES
    | pyromark.Options.ENABLE_GFM
    | pyromark.Options.ENABLE_WIKILINKS
)
_LONE_CR = re.compile("\r(?!\n)")
_INLINE = frozenset({"Emphasis", "Strong", "Strikethrough", "Link"})
_UNSEEN = frozenset({"CodeBlock", "Image", "Address"})
_UNSEEN_TAGS = frozenset({"code", "kbd", "script", "style"})
_FRONT_MATTER = re.compile(
    r"\s*+(---|\+\+\+)[ \t]*\n(?=(?:#.*\n|\n)*+(?:[\w.-]+[ \t]*[:=]|\[))((?s:.*?)\n)(?:\1|\.\.\.)[ \t]*$",
    re.M,
)
_SETTING = re.compile(r"^[ \t-]*+(?:(?P<key>[\w.-]++)[ \t]*+(?:=|:(?=\s))[ \t]*+)?(?P<value>.*)", re.M)


def markdown_runs(text: str) -> Iterator[Run]:
    """Front matter stands at the very start. Anywhere else, `---` is a rule."""
    text = _LONE_CR.sub("\n", text)  # The parser ends no line at one.
    if front := _FRONT_MATTER.match(text.replace("\r", " ")):
        yield from _front_matter_runs(text, *front.span(2))
        text = "\n" * front.end() + text[front.end() :]
    yield from _body_runs(text)


def _front_matter_runs(text: str, start: int, end: int) -> Iterator[Run]:
    """Its title, and each value of several words. One word is a setting, such as a layout."""
    for line in _SETTING.finditer(text, start, end):
        if line["key"] == "title" or " " in line["value"].strip():
            is_wrapped = text[line.start() : line.start("value")].isspace()
            yield Run(*line.span("value"), SPACED if is_wrapped else PARTED)


def _body_runs(text: str) -> Iterator[Run]:
    gap, done, after_link, in_unseen_tag = PARTED, 0, False, False
    open_kinds: list[str] = []
    unseen = 0
    offsets, closed = _Offsets(text), html.closed_tags(text)
    for event, span in pyromark.events_with_range(offsets.text, options=_OPTIONS):
        kind, detail = _unpacked(event)
        if kind == "InlineHtml" and not html.is_tag(detail, closed):
            kind = "Text"
        if kind == "Start":
            name, about = _unpacked(detail)
            if name == "Link" and about["link_type"] in ("Autolink", "Email"):
                name = "Address"
            open_kinds.append(name)
            unseen += name in _UNSEEN
            if name not in _INLINE or (name == "Link" and after_link):
                gap = PARTED
            if name == "HtmlBlock":
                start, end = offsets.of(span)
                for run in html.parse(text[start:end]).runs if start >= done else ():
                    yield run._replace(start=start + run.start, end=start + run.end)
                done = max(done, end)
        elif kind == "End":
            name = open_kinds.pop()
            unseen -= name in _UNSEEN
            after_link |= name == "Link"
            if name not in _INLINE:
                gap, in_unseen_tag = PARTED, False
        elif kind == "Text" and not (unseen or in_unseen_tag):
            start, end = offsets.of(span)
            if done <= start < end:
                yield Run(start, end, gap)
                gap, done, after_link = JOINED, end, after_link and detail.isspace()
        elif kind == "InlineHtml":
            tag = "".join(detail.strip("</>").lower().split()[:1])
            if tag in _UNSEEN_TAGS:
                in_unseen_tag = not detail.startswith("</")
            if tag in _UNSEEN_TAGS or not html.is_inline(tag) or (tag == "a" and after_link):
                gap = PARTED
            after_link |= detail.lower() == "</a>"
        else:
            gap = max(gap, SPACED if kind == "SoftBreak" else PARTED)


def _unpacked(tagged: Any) -> tuple[str, Any]:
    return (tagged, None) if isinstance(tagged, str) else next(iter(tagged.items()))


class _Offsets:
    """From the parser's UTF-8 offsets to characters. Each costs its distance from the last."""

    def __init__(self, text: str) -> None:
        self._bytes = text.encode(errors="replace")
        self.text = self._bytes.decode()
        self._byte = self._character = 0

    def of(self, span: Any) -> tuple[int, int]:
        return self._at(span["start"]), self._at(span["end"])

    def _at(self, byte: int) -> int:
        low, high = sorted((byte, self._byte))
        distance = len(self._bytes[low:high].decode())
        self._character += distance if byte > self._byte else -distance
        self._byte = byte
        return self._character
