"""Reading through the tags and escapes of TAC's documents without moving any offset."""

import re
from html import unescape as _unescape_html
from html.entities import html5

from onomast.records import Document

FILLER = "\u2060"
"""WORD JOINER. It pads an escape's character to the escape's length, and ends no word."""

_BLOCKS = frozenset(
    {"blockquote", "body", "br", "dateline", "div", "doc", "h1", "h2", "h3", "h4", "h5", "h6", "headline"}
    | {"hr", "li", "p", "post", "poster", "quote", "td", "text", "th", "title", "tr", "turn", "speaker"}
    | {"author"}
)
_ESCAPE = r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});"
# No part of a match runs past the next "<", so a text full of unclosed tags is still read in linear time.
_MARKUP = re.compile(
    r"<(?:(?P<data>(?i:docid|docno|doctype|datetime|date_time|postdate|endtime|script|style))"
    r"(?:\s[^<>]*+)?>[^<]*+(?=</(?i:(?P=data))\s*>)"
    r"""|/?(?P<tag>[A-Za-z][\w:.-]*+)(?P<attributes>\s(?:"[^"<]*+"|[^<>])*+)?/?>"""
    r"|!\[CDATA\[|[!?][^<>]*+>)"
    rf"|{_ESCAPE}"
)
_PROSE_ATTRIBUTE = re.compile(
    r"""\s(?:author|orig_author|previouspost)\s*=\s*(?:"([^"]*)"|'([^']*)')""", re.I
)
_ESCAPES = re.compile(_ESCAPE)


def readable(document: Document) -> str:
    """The document's prose, as long as its text and with every word at its own offset."""
    return _MARKUP.sub(_blank, document.text) if document.markup else document.text


def unescape(text: str) -> str:
    """Replace complete escapes only, so that "AT&T" and "R&reg" stay as they are."""
    return _ESCAPES.sub(lambda match: _character(match[0]), text) if "&" in text else text


def _character(escape: str) -> str:
    if escape[1] == "#":
        return _unescape_html(escape) or " "
    return html5.get(escape[1:], escape)


def _padded(match: re.Match[str]) -> str:
    character = _character(match[0])
    return character.ljust(len(match[0]), " " if character.isspace() else FILLER)


def _blank(match: re.Match[str]) -> str:
    whole = match[0]
    if whole[0] == "&":
        return _padded(match)
    tag = match["tag"]
    blank = ("\n" if tag is None or tag.lower() in _BLOCKS else " ").ljust(len(whole))
    if not match["attributes"]:
        return blank
    parts, done = [], 0
    for attribute in _PROSE_ATTRIBUTE.finditer(whole):
        start, end = attribute.span(1 if attribute[1] is not None else 2)
        # The closing quote becomes a line break, so that an author does not run into the post's first word.
        parts += [blank[done:start], _ESCAPES.sub(_padded, whole[start:end]), "\n"]
        done = end + 1
    return "".join(parts) + blank[done:]
