"""The text of a web page or a mail, which say their own encoding."""

import codecs
import re
from contextlib import suppress

import webencodings

_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_DECLARATION = re.compile(
    rb"""<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=\s*["']?([\w.:-]+)""", re.I
)
_HEAD = 1 << 14


def page_label(content: bytes) -> str | None:
    """A label that can be read as ASCII cannot be right if it says UTF-16."""
    declared = _DECLARATION.search(content, 0, _HEAD)
    return declared[1].decode() if declared and b"16" not in declared[1] else None


def decoded(content: bytes, label: str | None, encoding: str) -> str | None:
    """By its byte-order mark, or as UTF-8, or by its label as browsers read that, or else in `encoding`.

    UTF-8 goes before the label, since programs that save a page as UTF-8 leave its old label in it.
    """
    names = [name for mark, name in _MARKS.items() if content.startswith(mark)]
    names += ["utf-8"] * (not content.isascii())
    if label:
        known = webencodings.lookup(label)
        names += [known.codec_info.name, label] if known else [label]
    for name in (*names, encoding):
        with suppress(LookupError, ValueError):
            return content.decode(name)
    return None
