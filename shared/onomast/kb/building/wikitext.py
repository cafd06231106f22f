"""From wikitext to running text with its links marked.

Regular expressions do this some fifty times faster than a full parser, and every one of them runs
in time linear in the page.
"""

import html
import re
from dataclasses import dataclass

from onomast.kb.building.dump import Site
from onomast.kb.titles import normal_title
from onomast.text.tokens import LINK_END, LINK_START

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_OPAQUE = re.compile(
    r"<(/?)(ref|math|nowiki|pre|gallery|timeline|source|syntaxhighlight|score|imagemap)\b[^<>]*>",
    re.IGNORECASE,
)
_BRACES = re.compile(r"\{\{|\}\}")
_LINK = re.compile(r"\[\[([^\[\]|{}<>\n]*)(?:\|([^\[\]]*))?\]\]([a-z]*)")
_PICTURE = re.compile(r"\[\[ *(?:[Ff]ile|[Ii]mage) *:(?:[^\[\]|\n\x01]*\|)*")
_EXTERNAL = re.compile(r"\[?https?://[^\s\[\]<>|]*")
_TAG = re.compile(r"</?[a-zA-Z][^<>\n]*>")
_ATTRIBUTE = re.compile(
    r'\b(?:style|class|align|valign|width|bgcolor|colspan|rowspan|scope) ?= ?(?:"[^"\n]*"|\w+)'
)
_EMPHASIS = re.compile(r"''+")
_BOLD = re.compile(r"'''+([^'\[\]\n][^\[\]\n]{1,80}?)'''")
_INTERWIKI = re.compile(
    r"(?:[a-z]{2,3}(?:-[a-z]+)*|simple|wikt|wiktionary|commons|meta|wiki[a-z]+|[bmnqsvw]):"
)
_DISAMBIGUATION = re.compile(
    r"\{\{\s*(?:(?:human name |place name )?disambiguation(?: cleanup)?|disambig|disamb|dab|hndis|geodis|numberdis"
    r"|schooldis|hospitaldis|roaddis|surname|given name|sia|shipindex|mountainindex)\s*[|}]|__DISAMBIG__",
    re.IGNORECASE,
)
_REFERS = re.compile(r"\b(?:may|can) (?:also )?refer to ?:")
_LISTED = re.compile(rf"^[*#:][^\n{LINK_START}]*{LINK_START}", re.MULTILINE)
_LEAD_CHARACTERS = 900


@dataclass(frozen=True, slots=True)
class Article:
    text: str
    """Each anchor stands between LINK_START and LINK_END. Those of templates come last, a line each."""
    targets: list[str]
    anchors: list[str]
    categories: list[str]
    bold: list[str]
    """Names in bold near the start: the subject's aliases."""

    @property
    def lead(self) -> str:
        return ("\n" + self.text[:_LEAD_CHARACTERS]).partition("\n==")[0][1:]

    def listed_targets(self) -> list[str]:
        """The first link of each list line, which is what a disambiguation page points to."""
        listed, seen, position = [], 0, 0
        for line in _LISTED.finditer(self.text):
            seen, position = seen + self.text.count(LINK_START, position, line.end()), line.end()
            listed.append(self.targets[seen - 1])
        return listed or self.targets


def is_disambiguation(title: str, wikitext: str, article: Article) -> bool:
    return bool(
        title.endswith("(disambiguation)")
        or _REFERS.search(article.text, 0, 200)
        or (("{{" in wikitext or "__" in wikitext) and _DISAMBIGUATION.search(_COMMENT.sub("", wikitext)))
    )


def _without_opaque(text: str) -> str:
    """Drop footnotes, formulas and the like. One that is never closed hides nothing."""
    kept, position, opened = [], 0, None
    for tag in _OPAQUE.finditer(text):
        if opened and tag[1] and tag[2].lower() == opened[2].lower():
            kept.append(text[position : opened.start()])
            position, opened = tag.end(), None
        elif not tag[1] and not tag[0].endswith("/>") and (not opened or tag[2].lower() == opened[2].lower()):
            opened = tag
    return "".join([*kept, text[position:]])


def _templates_last(text: str) -> str:
    """Drop templates, and list their links at the end. Braces that match nothing hide nothing."""
    spans: list[tuple[int, int]] = []
    opened: list[int] = []
    for braces in _BRACES.finditer(text):
        if braces[0] == "{{":
            opened.append(braces.start())
        elif opened:
            start = opened.pop()
            while spans and spans[-1][0] > start:
                spans.pop()
            spans.append((start, braces.end()))
    kept, links, position = [], [], 0
    for start, end in spans:
        kept.append(text[position:start])
        links += [link[0] for link in _LINK.finditer(text, start, end)]
        position = end
    return "\n| ".join(["".join([*kept, text[position:]]), *links])


def _plain(text: str) -> str:
    if "<" in text:
        text = _TAG.sub(_marks_only, text)
    if "''" in text:
        text = _EMPHASIS.sub("", text)
    # html.unescape drops references to control characters, so no link mark can come of it.
    return html.unescape(text) if "&" in text else text


def parse(wikitext: str, site: Site) -> Article:
    text = wikitext
    if "<" in text:
        text = _without_opaque(_COMMENT.sub("", text))
    if "{{" in text:
        text = _templates_last(text)
    bold = [_plain(name) for name in _BOLD.findall(text.lstrip()[:400])]
    targets: list[str] = []
    anchors: list[str] = []
    categories: list[str] = []

    def mark(link: re.Match[str]) -> str:
        written, label, trail = link.groups()
        target = normal_title(written)
        if ":" in target:
            namespace = site.namespace(target)
            if namespace == 14 and not written.startswith(":"):
                categories.append(normal_title(target.partition(":")[2]))
                return trail
            if namespace or _INTERWIKI.match(written.lstrip(": ")):
                return trail if namespace == 6 else (label or "") + trail
        anchor = _plain((label or written.lstrip(":").replace("_", " ")) + trail)
        if not target:
            return anchor
        targets.append(target)
        anchors.append(anchor)
        return LINK_START + LINK_END

    if "[[" in text:
        # Anchors are put back last, so that no later cleaning can cut one in half.
        text = _PICTURE.sub("\n| ", _LINK.sub(mark, _EXTERNAL.sub("", text))).replace("]]", "\n")
    if "{|" in text:
        text = _ATTRIBUTE.sub(_marks_only, text)
    pieces = _plain(text).lstrip().split(LINK_END)
    text = "".join([f"{piece}{anchor}{LINK_END}" for piece, anchor in zip(pieces, anchors, strict=False)])
    return Article(text + pieces[-1], targets, anchors, categories, bold)


def _marks_only(match: re.Match[str]) -> str:
    return " " + (LINK_START + LINK_END) * match[0].count(LINK_START)
