"""Character references such as &amp;, replaced with or without moving any offset."""

import re
from html import unescape as _unescape_html
from html.entities import html5

FILLER = "\u2060"
"""WORD JOINER. It stands where markup takes room in the file and none on the screen, and ends no word."""

ESCAPE = r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});"
_ESCAPES = re.compile(ESCAPE)
_OLD_NAMES = sorted((name for name in html5 if not name.endswith(";")), key=len, reverse=True)
_OLD_ESCAPE = re.compile(rf"&(?:#[0-9]{{1,7}}|#[xX][0-9a-fA-F]{{1,6}}|{'|'.join(_OLD_NAMES)})")
"""Browsers take a number or one of the oldest names without its semicolon, as in "&nbspAshby"."""
_AS_BROWSERS_READ = re.compile(f"{ESCAPE}|{_OLD_ESCAPE.pattern}")


def unescape(text: str) -> str:
    """Replace complete escapes only, so that "AT&T" and "R&reg" stay as they are."""
    return _ESCAPES.sub(lambda match: _character(match[0]), text) if "&" in text else text


def unescape_in_place(text: str, *, as_browsers_do: bool = False) -> str:
    """Each escape's character is padded to the escape's length."""
    return (_AS_BROWSERS_READ if as_browsers_do else _ESCAPES).sub(_padded, text) if "&" in text else text


def _character(escape: str) -> str:
    if escape[1] == "#":
        return _unescape_html(escape) or " "
    return html5.get(escape[1:], escape)


def _padded(match: re.Match[str]) -> str:
    character = _character(match[0])
    if character == match[0] and match.re is _AS_BROWSERS_READ and (old := _OLD_ESCAPE.match(character)):
        return _padded(old) + character[old.end() :]
    return character.ljust(len(match[0]), " " if character.isspace() else FILLER)
