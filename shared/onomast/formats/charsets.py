"""The text of a web page, a mail or an XML file, which say their own encoding."""

import codecs
import re
from contextlib import suppress

import webencodings

_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_DECLARATION = re.compile(
    rb"""<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=\s*["']?([\w.:-]+)""", re.I
)
_HEAD = 1 << 14


def declared_encoding(content: bytes, label: str | None = None) -> str | None:
    """The codec for its byte-order mark, or else for the label or its own, as browsers read that."""
    if marked := next((name for mark, name in _MARKS.items() if content.startswith(mark)), None):
        return marked
    # A declaration that can be read as ASCII cannot be right if it says UTF-16.
    if not label and (own := _DECLARATION.search(content, 0, _HEAD)) and b"16" not in own[1]:
        label = own[1].decode()
    if (known := webencodings.lookup(label or "")) and known.name != "replacement":
        label = known.codec_info.name
    with suppress(LookupError, ValueError):
        "".encode(label or "")
        return label
    return None


def decoded(content: bytes, encoding: str, label: str | None = None) -> str | None:
    """In the encoding that it declares, or else in `encoding`.

    UTF-8 goes before both, since programs that save a page as UTF-8 leave its old label in it.
    """
    for name in (None if content.isascii() else "utf-8-sig", declared_encoding(content, label), encoding):
        with suppress(ValueError):
            if name:
                return content.decode(name)
    return None
