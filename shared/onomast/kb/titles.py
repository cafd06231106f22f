"""Wikipedia titles: their normal form and their parts."""

import html
import re
import unicodedata
from urllib.parse import quote, unquote

_SPACES = re.compile(r"[\s_]+")
_QUALIFIER = re.compile(r"\(([^()]+)\)$")


def normal_title(title: str) -> str:
    """The title that MediaWiki would store for a link's target."""
    if "&" in title:
        title = html.unescape(title)
    if "%" in title:
        title = unquote(title)
    if not title.isascii():
        title = unicodedata.normalize("NFC", title).replace("\u200e", "").replace("\u200f", "")
    title = _SPACES.sub(" ", title.partition("#")[0]).lstrip(" :").rstrip()
    return stored_title(title)


def stored_title(title: str) -> str:
    """Upper-case the first letter, unless that would make it two ("ß")."""
    first = title[:1].upper()
    return first + title[1:] if len(first) == 1 else title


def split_title(title: str) -> tuple[str, list[str]]:
    """The name and its title hints: "Mercury (planet)" and "Atlanta, Georgia" each have one."""
    hints = []
    if qualifier := _QUALIFIER.search(title):
        title = title[: qualifier.start()].rstrip() or title
        hints = qualifier[1].split(", ")
    name, *places = title.split(", ")
    return name, places + hints


def page_url(prefix: str, title: str) -> str:
    return prefix + quote(title.replace(" ", "_"), safe="/:,()!*;@$")
