"""From wikitext to running text with its links marked.

Regular expressions do this some fifty times faster than a full parser, and every one of them runs
in time linear in the page.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain

from msgspec import Struct

from onomast.kb.building.dump import Site
from onomast.kb.building.templates import Templates, without_templates
from onomast.kb.titles import normal_title, qualifier_of, short_description, unescaped
from onomast.languages.english import ENGLISH
from onomast.languages.folding import without_parentheses, words_of
from onomast.languages.known import language_of
from onomast.languages.language import Language
from onomast.text.tokens import LINK_END, LINK_START

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_OPAQUE = re.compile(
    r"<(/?)(ref|math|nowiki|pre|gallery|timeline|source|syntaxhighlight|score|imagemap)\b[^<>]*>",
    re.IGNORECASE,
)
_PICTURE_FILE = r"[^\[\]|\n]{1,250}\.(?i:jpe?g|png|svg|gif|tiff?|webp|og[gv]|webm) *[|\]]"
_EXTERNAL = re.compile(r"https?://[^\s\[\]<>|]*")
_TAG = re.compile(r"</?[a-zA-Z][^<>\n]*>")
_ATTRIBUTE = re.compile(
    r'[ |!](?:style|class|align|valign|width|bgcolor|colspan|rowspan|scope) ?= ?(?:"[^"\n]*"|\w+)'
)
_EMPHASIS = re.compile(r"''+")
_BOLD = re.compile(r"'''+([^\n]*?)'''+")
_INTERWIKI = re.compile(
    r"(?:[a-z]{2,3}(?:-[a-z]+)*|simple|wikt|wiktionary|commons|meta|wiki[a-z]+|[bmnqsvw]):"
)
_LISTED = re.compile(rf"^[*#:][^\n{LINK_START}]*{LINK_START}", re.MULTILINE)
_RUNNING_TEXT = re.compile(r"^[^*#:;=|\s][^\n]*", re.MULTILINE)
_target = lru_cache(200_000)(normal_title)
_EMPTY_LINK = LINK_START + LINK_END
_LEAD_CHARACTERS = 900
_LONGEST_LISTING, _LONGEST_INTRODUCTION = 8000, 300


@dataclass(frozen=True)
class _Patterns:
    """Those that depend on the wiki."""

    link: re.Pattern[str]
    picture: re.Pattern[str]
    """A picture's opening and its options, up to its caption."""
    prelude: re.Pattern[str]


@cache
def _patterns(picture_namespaces: tuple[str, ...], link_trail: str) -> _Patterns:
    # A dump does not list a namespace's aliases, so the file's extension tells those.
    named = "|".join(map(re.escape, picture_namespaces))
    opening = rf"\[\[ *+(?:(?i:{named}) *:|[^\[\]|:\n]{{1,30}}+:(?={_PICTURE_FILE}))"
    return _Patterns(
        re.compile(rf"\[\[([^\[\]|{{}}<>\n]*)(?:\|([^\[\]]*))?\]\]({link_trail})"),
        re.compile(rf"{opening}(?:[^\[\]|\n\x01]*\|)*"),
        re.compile(rf"(?:\s*+(?:{opening}[^\n]*\]\] *|(?:[|!:]|\{{\|)[^\n]*+)\n)++"),
    )


class Article(Struct, frozen=True):
    text: str
    """Each anchor stands between LINK_START and LINK_END. Those of templates come last, a line each."""
    targets: list[str]
    anchors: list[str]
    categories: list[str]
    bold: list[str]
    """Names in bold near the start: the subject's aliases."""
    templates: Sequence[str] = ()
    description: str = ""
    infobox: str = ""
    lead: str = ""
    """The start of `text`, up to the first heading."""

    @property
    def labels(self) -> list[str]:
        """The few words that say what the subject is."""
        if not (self.description or self.infobox):
            return self.categories
        return [*self.categories, *filter(None, [self.description, self.infobox.replace("infobox", "")])]

    def listed_targets(self) -> list[str]:
        """The first link of each list line, which is what a disambiguation page points to."""
        listed, seen, position = [], 0, 0
        for line in _LISTED.finditer(self.text):
            seen, position = seen + self.text.count(LINK_START, position, line.end()), line.end()
            listed.append(self.targets[seen - 1])
        return listed or self.targets


def is_disambiguation(
    title: str, wikitext: str, article: Article, language: Language = ENGLISH, marked: bool | None = None
) -> bool:
    """Whether the page lists what a name may mean. `marked` is what page_props says, if it knows the page."""
    if marked or language.habits.is_set_index(article.templates):
        return True
    return marked is None and (
        "__DISAMBIG__" in article.text
        or language.habits.says_disambiguation(qualifier_of(title), article.templates, article.text[:200])
        or (language.is_learnt and len(wikitext) < _LONGEST_LISTING and _lists_namesakes(title, article))
    )


def _lists_namesakes(title: str, article: Article) -> bool:
    """One line that ends in a colon, and then a list of links, most of them to titles that hold the name."""
    lines = _RUNNING_TEXT.findall(article.text)
    if not lines or not lines[0].rstrip().endswith(":") or sum(map(len, lines)) > _LONGEST_INTRODUCTION:
        return False
    name = " ".join(words_of(without_parentheses(title)))
    listed = article.listed_targets() if _LISTED.search(article.text) and not name.isdigit() else []
    namesakes = sum(f" {name} " in f" {' '.join(words_of(target))} " for target in listed)
    return namesakes >= 2 and 2 * namesakes >= len(listed)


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


def _plain(text: str) -> str:
    if "<" in text:
        text = _TAG.sub(_marks_only, text)
    if "''" in text:
        text = _EMPHASIS.sub("", text)
    # References to control characters are dropped, so no link mark can come of this.
    return unescaped(text)


def _prose_first(text: str, patterns: _Patterns) -> str:
    """Move the pictures, tables and hatnotes that open a page to its end, so that its lead is about it."""
    prelude = patterns.prelude.match(text)
    return f"{text[prelude.end() :]}\n{prelude[0]}" if prelude else text


def _bold_names(text: str) -> list[str]:
    names = (_plain(name).strip() for name in _BOLD.findall(text.lstrip()[:400]) if "[" not in name)
    return [name for name in names if 2 <= len(name) <= 80]


def parse(wikitext: str, site: Site, title: str = "") -> Article:
    habits, capital = language_of(site.language).habits, site.capital_titles
    patterns = _patterns(site.picture_namespaces, habits.link_trail)
    text, templates = _visible(wikitext) if "<" in wikitext else wikitext, Templates()
    if "{{" in text:
        text = without_templates(text.replace("{{PAGENAME}}", title), habits, templates)
    text = _prose_first(text, patterns)
    if hidden := [template for template in templates.hidden if "[[" in template]:
        text = "\n| ".join([text, *(link[0] for each in hidden for link in patterns.link.finditer(each))])
    if "://" in text:
        text = _EXTERNAL.sub("", text.replace("[http", "http"))
    bold = _bold_names(text) if "'''" in text else []
    targets: list[str] = []
    anchors: list[str] = []
    categories: list[str] = []

    def mark(written: str, label: str | None, trail: str) -> str:
        target = _target(written, capital)
        if ":" in target:
            namespace = site.namespace(target) or (6 if patterns.picture.match(f"[[{written}]") else 0)
            if namespace == 14 and not written.startswith(":"):
                categories.extend(filter(None, [normal_title(target.partition(":")[2], capital)]))
                return trail
            if namespace or _INTERWIKI.match(written.lstrip(": ")):
                return trail if namespace == 6 else (label or "") + trail
        anchor = (label or written.lstrip(":").replace("_", " ")) + trail
        if "<" in anchor or "''" in anchor or "&" in anchor:
            anchor = _plain(anchor)
        if not target or not anchor.strip():
            return anchor
        targets.append(target)
        anchors.append(anchor)
        return _EMPTY_LINK

    if "[[" in text:
        # Anchors are put back last, so that no later cleaning can cut one in half.
        parts = patterns.link.split(text)
        marked = map(mark, parts[1::4], parts[2::4], parts[3::4])
        text = "".join([*chain.from_iterable(zip(parts[::4], marked, strict=False)), parts[-1]])
        if "[[" in text:
            text = patterns.picture.sub("\n| ", text)
        text = text.replace("]]", "\n")
    if "{|" in text:
        text = _ATTRIBUTE.sub(lambda match: match[0][0] + _marks_only(match), text)
    text = _plain(text).lstrip()
    if anchors:
        pieces = text.split(LINK_END)
        text = LINK_END.join(map(str.__add__, pieces, [*anchors, ""]))
    return Article(
        text,
        targets,
        anchors,
        categories,
        bold,
        templates.names,
        templates.description and short_description(_plain(patterns.link.sub(_label, templates.description))),
        next(filter(habits.is_infobox, templates.names), ""),
        ("\n" + text[:_LEAD_CHARACTERS]).partition("\n==")[0][1:],
    )


def _label(link: re.Match[str]) -> str:
    return (link[2] or link[1]) + link[3]


def _marks_only(match: re.Match[str]) -> str:
    return " " + _EMPTY_LINK * match[0].count(LINK_START)
