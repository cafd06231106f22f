"""Reading through the markup of TAC's documents, HTML, Markdown and subtitles without moving any offset."""

import re

from onomast.records import Document, Syntax
from onomast.text.escapes import ESCAPE, FILLER, unescape, unescape_in_place

__all__ = ["FILLER", "readable", "unescape", "without_fillers"]

_BREAK = "\n\n"
"""One line end alone may be a hard wrap inside a name."""
_BLOCKS = frozenset(
    {"blockquote", "body", "br", "dateline", "div", "doc", "h1", "h2", "h3", "h4", "h5", "h6", "headline"}
    | {"hr", "li", "p", "post", "poster", "quote", "td", "text", "th", "title", "tr", "turn", "speaker"}
    | {"author"}
)
# No part of a match runs past the next "<", so a text full of unclosed tags is still read in linear time.
_MARKUP = re.compile(
    r"<(?:(?P<data>(?i:docid|docno|doctype|datetime|date_time|postdate|endtime|script|style))"
    r"(?:\s[^<>]*+)?>[^<]*+(?=</(?i:(?P=data))\s*>)"
    r"|/[Aa]>(?=\s*+<[Aa]\s)"
    r"""|/?(?P<tag>[A-Za-z][\w:.-]*+)(?P<attributes>\s(?:"[^"<]*+"|[^<>])*+)?/?>"""
    r"|!\[CDATA\[|[!?][^<>]*+>)"
    rf"|{ESCAPE}"
)
_PROSE_ATTRIBUTE = re.compile(
    r"""\s(?:author|orig_author|previouspost)\s*=\s*(?:"([^"]*)"|'([^']*)')""", re.I
)
_BEFORE_PUNCTUATION = re.compile(rf" {FILLER}++(?=[.;:!?)\]”])")
"""What stands for the end tag in `<b>Kel</b>.`"""


def readable(document: Document) -> str:
    """The document's prose, as long as its text and with every word at its own offset."""
    text, syntax = document.text, document.syntax
    if syntax is None:
        return _MARKUP.sub(_blank, text) if document.markup else text
    if not document.parts:
        return _shown(text, syntax)
    # A tag that one field leaves open must not hide the next field.
    return _BREAK.join(_shown(text[part.start : part.end], syntax) for part in document.parts)


def without_fillers(prose: str) -> str:
    """A piece of `readable` text for a person to read. Its offsets no longer hold."""
    return _BEFORE_PUNCTUATION.sub("", prose).replace(FILLER, "")


def _shown(text: str, syntax: Syntax) -> str:
    # Most corpora have neither HTML nor Markdown, and need not load their parsers.
    from onomast.text.runs import lay_out

    if syntax == "markdown":
        from onomast.text.markdown import markdown_runs

        return lay_out(text, markdown_runs(text))

    if syntax == "subtitles":
        from onomast.text.subtitles import subtitle_runs

        return lay_out(text, subtitle_runs(text))

    from onomast.text.articles import article_runs
    from onomast.text.html import parse

    page = parse(text)
    return lay_out(text, article_runs(text, page) if syntax == "article" else page.runs)


def _blank(match: re.Match[str]) -> str:
    whole = match[0]
    if whole[0] == "&":
        return unescape_in_place(whole)
    tag = match["tag"]
    blank = (_BREAK if tag is None or tag.lower() in _BLOCKS else " ").ljust(len(whole))
    if not match["attributes"]:
        return blank
    parts, done = [], 0
    for attribute in _PROSE_ATTRIBUTE.finditer(whole):
        start, end = attribute.span(1 if attribute[1] is not None else 2)
        # A break follows, so that an author does not run into the post's first word.
        parts += [blank[done:start], unescape_in_place(whole[start:end]), _BREAK]
        done = end + len(_BREAK)
    return "".join(parts) + blank[done:]
