"""The text that a browser shows of an HTML file, with offsets into that file."""

import re
from collections import Counter
from collections.abc import Set
from dataclasses import dataclass, field
from html.parser import HTMLParser

from onomast.text.runs import JOINED, PARTED, SPACED, Run

HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_VOID = frozenset({
    "area", "base", "br", "col", "embed", "frame", "hr", "img", "input", "link", "meta", "param", "source",
    "track", "wbr",
})  # fmt: skip
# Any other element is a block, since that is what pages use elements of their own for.
_INLINE = frozenset({
    "a", "abbr", "acronym", "b", "bdi", "bdo", "big", "cite", "code", "data", "del", "dfn", "em", "font", "i",
    "img", "ins", "kbd", "link", "mark", "meta", "nobr", "q", "rb", "rp", "rt", "ruby", "s", "samp", "small",
    "span", "strike", "strong", "sub", "sup", "time", "tt", "u", "var", "wbr",
})  # fmt: skip
_SET_OFF = frozenset({"img", "sub", "sup"})
_UNSEEN = frozenset({
    "audio", "canvas", "datalist", "iframe", "math", "noembed", "noframes", "noscript", "object", "rp", "rt",
    "script", "select", "style", "svg", "template", "textarea", "video", "xml",
})  # fmt: skip
_CODE = frozenset({"code", "kbd", "samp"})
_STYLED_AWAY = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|mso-hide\s*:\s*all", re.I)
_CELL = frozenset({"td", "th"})
# The open elements that a start tag closes, though their end tags are left out.
_IMPLIED = {
    "a": {"a"}, "li": {"li"}, "dd": {"dd", "dt"}, "dt": {"dd", "dt"}, "td": _CELL, "th": _CELL,
    "tr": {"tr", *_CELL}, "option": {"option"}, "body": {"head"},
}  # fmt: skip
_LEFT_OPEN = frozenset({
    *HEADINGS, *_IMPLIED, *_INLINE, "article", "blockquote", "center", "div", "dl", "ol", "p", "pre",
    "section", "table", "tbody", "thead", "ul",
}) - _CODE - _UNSEEN  # fmt: skip
"""Elements whose start tags count though nothing closes them. Others would hide all that follows."""
WHOLE_PAGE = re.compile(r"<(?:!doctype\s+html|html|head|body)[\s>]", re.I)
_OPENING = re.compile(r"<(?P<name>[A-Za-z][\w:.-]*+)(?P<rest>[^<>]*+)(?P<end>>?)")
_END_TAG = re.compile(r"</([A-Za-z][\w:.-]*+)\s*+>")
_ATTRIBUTE = re.compile(r"(?:\s++[a-z-]++){0,2}\s++[\w:-]++\s*+=")
_FLAGS = re.compile(r"(?:\s[a-z\s-]*+)?/?")
_DEEPEST = 512
"""As in browsers, deeper elements become siblings."""


@dataclass(slots=True, eq=False)
class Element:
    tag: str
    parent: "Element | None"
    attributes: dict[str, str | None] = field(default_factory=dict)
    hidden: bool = False
    linked: bool = False
    preformatted: bool = False


@dataclass(slots=True)
class Page:
    elements: list[Element]
    """In the order in which they open, so each comes after its parent. The first is the root."""
    runs: list[Run] = field(default_factory=list)
    owners: list[Element] = field(default_factory=list)
    """The innermost element of each run."""
    blocks: list[int] = field(default_factory=list)
    """The index of the first run of each paragraph, heading, cell or other block."""


def parse(text: str) -> Page:
    reader = _Reader()
    # With no line ends a column is an offset, and with no escapes a run is as long as it is written.
    # The reader is never closed: a browser too drops a tag or a comment that is still open at the end.
    text = text.replace("\n", " ").replace("&", "_")
    if not WHOLE_PAGE.search(text):
        closed = closed_tags(text)
        text = _OPENING.sub(lambda tag: tag[0] if is_tag(tag[0], closed) else f"_{tag[0][1:]}", text)
        last = text.rfind("-->") + 1
        text = text[:last] + text[last:].replace("<!--", "_!--")  # A comment that never ends is none.
    reader.feed(text)
    return reader.page


def closed_tags(text: str) -> set[str]:
    return {tag.lower() for tag in _END_TAG.findall(text)}


def is_tag(written: str, closed: Set[str]) -> bool:
    """Text with a few tags seldom escapes its own "<", as in "x<y", "<Ann Quill>" or "the <title> tag"."""
    if not (tag := _OPENING.match(written)):
        return True
    name, rest = tag["name"].lower(), tag["rest"]
    if _ATTRIBUTE.match(rest) and (tag["end"] or '="' in rest or "='" in rest):
        return True
    is_element = name in closed or name in _VOID or name in _LEFT_OPEN or ":" in name.rstrip(":")
    return is_element and bool(tag["end"]) and _FLAGS.fullmatch(rest) is not None


def is_inline(tag: str) -> bool:
    """Word writes its smart tags, such as <st1:place>, around parts of names."""
    return tag in _INLINE or (":" in tag and tag != "o:p")


class _Reader(HTMLParser):
    # Their content is text, even if it looks like tags.
    CDATA_CONTENT_ELEMENTS = ("script", "style", "textarea", "title", "iframe")  # type: ignore[misc]

    def __init__(self) -> None:
        super().__init__()
        self._open = [Element("", None)]
        self._open_tags: Counter[str] = Counter()
        self._gap = PARTED
        self._new_block = True
        self._after_link: Element | None = None
        """The link that holds the last words."""
        self.page = Page(self._open[:])

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        closed = _IMPLIED.get(tag, ())
        while (top := self._open[-1].tag) in closed or (top == "p" and not is_inline(tag) and tag != "br"):
            self._close()
        if len(self._open) > _DEEPEST:
            self._close()
        parent, attributes = self._open[-1], dict(attrs)
        element = Element(
            tag,
            parent,
            attributes,
            hidden=parent.hidden or _is_hidden(tag, attributes),
            linked=parent.linked or (tag == "a" and "href" in attributes),
            preformatted=parent.preformatted or tag == "pre",
        )
        self._pass(element)
        if (
            tag == "a"
            and (link := self._after_link)
            and link.attributes.get("href") != attributes.get("href")
        ):
            self._gap = PARTED
        if tag not in _VOID:
            self.page.elements.append(element)
            self._open.append(element)
            self._open_tags[tag] += 1

    def handle_endtag(self, tag: str) -> None:
        if tag in ("p", "br") and not self._open_tags[tag]:
            self._gap = PARTED
        # Browsers put what follows </body> into the body.
        while self._open_tags[tag] and tag not in ("body", "html") and self._close().tag != tag:
            pass

    def handle_data(self, data: str) -> None:
        owner = self._open[-1]
        if owner.hidden:
            return
        if data.isspace() and not owner.preformatted:
            self._gap = max(self._gap, SPACED)
            return
        if self._new_block:
            self.page.blocks.append(len(self.page.runs))
        start = self.getpos()[1]
        self.page.runs.append(Run(start, start + len(data), self._gap, owner.preformatted))
        self.page.owners.append(owner)
        self._gap, self._new_block = JOINED, False
        if not owner.linked and data.replace("_nbsp;", "").strip():
            self._after_link = None

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        """To a browser `<![…>` is a comment. HTMLParser raises on any kind that it does not know."""
        return self.rawdata.find(">", i) + 1 or -1

    def _close(self) -> Element:
        element = self._open.pop()
        self._open_tags[element.tag] -= 1
        self._pass(element)
        if element.tag == "a" and element.linked:
            self._after_link = element
        return element

    def _pass(self, element: Element) -> None:
        """Note what one of its tags puts between the words around it."""
        tag = element.tag
        if element.hidden:
            self._gap = PARTED if tag in _CODE else self._gap
        elif not is_inline(tag):
            self._gap = PARTED
            self._new_block |= tag != "br"
        elif tag in _SET_OFF:
            self._gap = max(self._gap, SPACED)


def _is_hidden(tag: str, attributes: dict[str, str | None]) -> bool:
    if tag in _UNSEEN or tag in _CODE:
        return True
    # Scripts show a tab on a click, and a page or a part that React has streamed once it has loaded.
    is_shown_later = attributes.get("role") == "tabpanel" or (attributes.get("id") or "").startswith("S:")
    return not (tag in ("html", "body") or is_shown_later) and (
        attributes.get("hidden", "until-found") != "until-found"
        or _STYLED_AWAY.search(attributes.get("style") or "") is not None
    )
