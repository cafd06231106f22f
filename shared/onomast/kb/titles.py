"""Wikipedia titles: their normal form and their parts."""

import html
import html.entities
import re
import unicodedata
from urllib.parse import quote, unquote

_REFERENCE = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,30});")
_QUALIFIER = re.compile(r"\(([^()]+)\)$")
_CONTROL = re.compile(r"[\x00-\x08]")
_DESCRIPTION_CHARACTERS = 250


def unescaped(text: str) -> str:
    """Decode character references as MediaWiki does: "&reg;" is one, and "Barnes&noble" holds none."""
    return _REFERENCE.sub(_character, text) if "&" in text else text


def _character(reference: re.Match[str]) -> str:
    written = reference[0]
    return html.unescape(written) if written[1] == "#" else html.entities.html5.get(written[1:], written)


def normal_title(title: str, capital: bool = True) -> str:
    """The title that MediaWiki would store for a link's target. Some wikis give titles no `capital`."""
    if "%" in title:
        title = _CONTROL.sub("", unquote(title))
    title = unescaped(title)
    if not title.isascii():
        title = unicodedata.normalize("NFC", title.replace("\u200e", "").replace("\u200f", ""))
    return stored_title(" ".join(title.partition("#")[0].replace("_", " ").split()).lstrip(" :"), capital)


def stored_title(title: str, capital: bool = True) -> str:
    """Upper-case the first letter, unless that would make it two ("ß")."""
    first = title[:1].upper()
    return first + title[1:] if capital and len(first) == 1 and first != title[0] else title


def split_title(title: str) -> tuple[str, list[str]]:
    """The name and its title hints: "Mercury (planet)" and "Atlanta, Georgia" each have one."""
    hints: list[str] = []
    if title.endswith(")") and (qualifier := _QUALIFIER.search(title)):
        title = title[: qualifier.start()].rstrip() or title
        hints = qualifier[1].split(", ")
    name, *places = title.split(", ")
    return name, places + hints


def is_name(anchor: str) -> bool:
    """Keys ignore signs, so "US$" as a name would make the dollar a common sense of "US"."""
    return not anchor.endswith(("$", "£", "¥", "€"))


def bare_title(title: str) -> str:
    return split_title(title)[0] if "(" in title or "," in title else title


def qualifier_of(title: str) -> str:
    """What stands in brackets at the title's end."""
    qualifier = _QUALIFIER.search(title) if title.endswith(")") else None
    return qualifier[1] if qualifier else ""


def short_description(text: str) -> str:
    """On one line and of bounded length. Editors write "none" where a title needs no description."""
    words = " ".join(text[:_DESCRIPTION_CHARACTERS].split())
    if not words.isprintable():
        words = "".join(char for char in words if unicodedata.category(char) != "Cc")
    return "" if words.lower() == "none" else words


def page_url(prefix: str, title: str) -> str:
    return prefix + quote(title.replace(" ", "_"), safe="/:,()!*;@$")
