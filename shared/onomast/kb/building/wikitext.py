"""From wikitext to running text with its links marked.

Regular expressions do this some fifty times faster than a full parser, and every one of them runs
in time linear in the page.
"""

import re
from dataclasses import dataclass

from onomast.kb.building.dump import Site
from onomast.kb.titles import normal_title, unescaped
from onomast.text.tokens import LINK_END, LINK_START

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_OPAQUE = re.compile(
    r"<(/?)(ref|math|nowiki|pre|gallery|timeline|source|syntaxhighlight|score|imagemap)\b[^<>]*>",
    re.IGNORECASE,
)
_BRACES = re.compile(r"\{\{|\}\}")
_LINK = re.compile(r"\[\[([^\[\]|{}<>\n]*)(?:\|([^\[\]]*))?\]\]([a-z]*)")
_PICTURE = re.compile(r"\[\[ *(?:[Ff]ile|[Ii]mage) *:(?:[^\[\]|\n\x01]*\|)*")
_EXTERNAL = re.compile(r"https?://[^\s\[\]<>|]*")
_TAG = re.compile(r"</?[a-zA-Z][^<>\n]*>")
_ATTRIBUTE = re.compile(
    r'[ |!](?:style|class|align|valign|width|bgcolor|colspan|rowspan|scope) ?= ?(?:"[^"\n]*"|\w+)'
)
_EMPHASIS = re.compile(r"''+")
_BOLD = re.compile(r"'''+([^\n]*?)'''+")
_PRELUDE = re.compile(r"(?:\s*+(?:\[\[ *(?:[Ff]ile|[Ii]mage) *:[^\n]*\]\] *|(?:[|!:]|\{\|)[^\n]*+)\n)++")
_INTERWIKI = re.compile(
    r"(?:[a-z]{2,3}(?:-[a-z]+)*|simple|wikt|wiktionary|commons|meta|wiki[a-z]+|[bmnqsvw]):"
)
_LISTING_TEMPLATES = (
    "dab|disamb|disambig|disambiguation|disambiguation cleanup|geodis|hndis|hospitaldis|numberdis|roaddis"
    "|schooldis|(?:airport|call sign|hospital|human name|number|place name|road|school) disambiguation"
    "|given name|mountain ?index|set index(?: article)?|ship ?index|sia|surname"
)
_DISAMBIGUATION = re.compile(
    rf"\{{\{{\s*+(?:template:)?(?:{_LISTING_TEMPLATES.replace(' ', '[ _]')})\s*[|}}]", re.IGNORECASE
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
        or "__DISAMBIG__" in article.text
        or (_DISAMBIGUATION.search(wikitext) and _DISAMBIGUATION.search(_visible(wikitext)))
    )


def _visible(text: str) -> str:
    """Drop comments, footnotes, formulas and the like. A tag that is never closed hides nothing."""
    text = _COMMENT.sub("", text)
    kept, position, opened = [], 0, None
    for tag in _OPAQUE.finditer(text):
        if opened and tag[1] and tag[2].lower() == opened[2].lower():
            kept.append(text[position : opened.start()])
            position, opened = tag.end(), None
        elif not tag[1] and not tag[0].endswith("/>") and (not opened or tag[2].lower() == opened[2].lower()):
            opened = tag
    return "".join([*kept, text[position:]])


def _without_templates(text: str) -> tuple[str, list[str]]:
    """The text outside templates, and the links inside. Braces that match nothing hide nothing."""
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
    return "".join([*kept, text[position:]]), links


def _plain(text: str) -> str:
    if "<" in text:
        text = _TAG.sub(_marks_only, text)
    if "''" in text:
        text = _EMPHASIS.sub("", text)
    # References to control characters are dropped, so no link mark can come of this.
    return unescaped(text)


def _prose_first(text: str) -> str:
    """Move the pictures, tables and hatnotes that open a page to its end, so that its lead is about it."""
    prelude = _PRELUDE.match(text)
    return f"{text[prelude.end() :]}\n{prelude[0]}" if prelude else text


def _bold_names(text: str) -> list[str]:
    names = (_plain(name).strip() for name in _BOLD.findall(text.lstrip()[:400]) if "[" not in name)
    return [name for name in names if 2 <= len(name) <= 80]


def parse(wikitext: str, site: Site) -> Article:
    text = _visible(wikitext) if "<" in wikitext else wikitext
    template_links: list[str] = []
    if "{{" in text:
        text, template_links = _without_templates(text)
    text = "\n| ".join([_prose_first(text), *template_links])
    if "://" in text:
        text = _EXTERNAL.sub("", text.replace("[http", "http"))
    bold = _bold_names(text)
    targets: list[str] = []
    anchors: list[str] = []
    categories: list[str] = []

    def mark(link: re.Match[str]) -> str:
        written, label, trail = link.groups()
        target = normal_title(written)
        if ":" in target:
            namespace = site.namespace(target)
            if namespace == 14 and not written.startswith(":"):
                categories.extend(filter(None, [normal_title(target.partition(":")[2])]))
                return trail
            if namespace or _INTERWIKI.match(written.lstrip(": ")):
                return trail if namespace == 6 else (label or "") + trail
        anchor = _plain((label or written.lstrip(":").replace("_", " ")) + trail)
        if not target or not anchor.strip():
            return anchor
        targets.append(target)
        anchors.append(anchor)
        return LINK_START + LINK_END

    if "[[" in text:
        # Anchors are put back last, so that no later cleaning can cut one in half.
        text = _PICTURE.sub("\n| ", _LINK.sub(mark, text)).replace("]]", "\n")
    if "{|" in text:
        text = _ATTRIBUTE.sub(lambda match: match[0][0] + _marks_only(match), text)
    pieces = _plain(text).lstrip().split(LINK_END)
    text = "".join([f"{piece}{anchor}{LINK_END}" for piece, anchor in zip(pieces, anchors, strict=False)])
    return Article(text + pieces[-1], targets, anchors, categories, bold)


def _marks_only(match: re.Match[str]) -> str:
    return " " + (LINK_START + LINK_END) * match[0].count(LINK_START)
