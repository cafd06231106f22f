"""Taking out of a text what its author did not mean as prose, without moving any offset."""

import re
from collections.abc import Callable
from itertools import compress, pairwise
from string import ascii_lowercase, digits
from typing import cast
from unicodedata import normalize

import numpy as np

from onomast.kb.base import KnowledgeBase
from onomast.text.markup import FILLER, unescape

_WIDEST_WRAP = 100
"""Characters. A longer line was ended by its author."""
_FULL_LINE = 0.72
"""With the next word, a wrapped line would be at least this long, beside the longer of its neighbours."""
_BREAK = "|"
"""No name goes on over it."""

_LAYOUT = str.maketrans({"\t": _BREAK, "\u200b": FILLER, "\u2028": "\n", "\u2029": _BREAK, "\f": "\n"})
_LIGATURES = str.maketrans({chr(code): normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)})
_ESCAPE = re.compile(r"&#?\w{1,31};")
_GARBLED = re.compile("(?:â[€\x80]|‚Ä|ä[óÊì])[^\0-\x7f]")
"""A dash, a quote or a symbol whose UTF-8 someone read as Windows or Mac text, before it came to us."""
_QUOTING = re.compile(r"\n(?: {0,3}>)+")
_CODE = re.compile(r"```.{0,20000}?```|`[^`'\n]{1,200}`", re.DOTALL)
_SUSPECT = re.compile(r"[@#_=\\/{.0-9](?:(?<![.0-9])|(?<=\.)[a-z]{2}|(?<=[0-9])[A-Za-z]{1,12}\d)")
"""A word without one of these needs no closer look. A pattern that opens with one set is searched fastest."""
_WORD_END = re.compile(r"[\s|]|[;,](?=[A-Z][a-z]+ )|$")
_NOT_PROSE = re.compile(
    r"\w://|\bwww\.|\w@[\w-]+\.\w|\.[a-z]{2,4}/|[^\W_]_+[^\W_]|\w=\S|\\\w|^\W?~?/\w+/|\w\(\)|[{}]"
    r"|\w\.[a-z]\w*\(|\w\.(?:jpe?g|png|gif|pdf|html?|php|js|css|txt|exe|docx?)\b"
    r"|[A-Za-z0-9+/]{40}|(?:\d[A-Za-z]{1,12}){3}"
)
_ADDRESS_START = re.compile(r"(?:https?|ftp)://|www\.")
_REPOST = re.compile(r"\bRT\b")
"""In a text with handles or hashtags, it means "repost"."""
_TAG = re.compile(r"(?<![\w&])[#@]\w*[^\W\d]\w*")
_CUT_WORD = re.compile(r"([-‐\u00ad]) *\n *(?=([^\W\d_]+))")
_LAST_WORD = re.compile(r"[^\W\d_]+$")
_IN_LOWER_CASE = re.compile(r"(?:^| )[^\W\d_A-Z]")
_LONGEST_WORD = 2000
_SHAPES = bytes.maketrans(f"{ascii_lowercase}{digits}".encode(), b"a" * 26 + b"0" * 10)
_MENDS: tuple[tuple[bytes, re.Pattern[str], Callable[[re.Match[str]], str]], ...] = (
    (b"aaa0", re.compile(r"([A-Z][a-z]{3,})\d{1,3}\b"), lambda word: word[1].ljust(len(word[0]))),
    (b" a a a", re.compile(r"[A-Z](?: [a-z]){3,}\b"), lambda word: word[0].replace(" ", FILLER)),
    (b"", re.compile(r" l([cdlnrstvz][a-z]{2,})"), lambda word: f" I{word[1]}"),
)
"""Names as a scanned page spoils them: "Kenya12" with its footnote, "B e r l i n" and "lndia".

Each comes after a shape that the text must have, which is much quicker to seek.
"""


def plain(written: str) -> str:
    """A name on one line, without padding."""
    return " ".join(
        (written if written.isascii() else written.replace(FILLER, "").translate(_LIGATURES)).split()
    )


def unwrapped(kb: KnowledgeBase, text: str) -> str:
    """With escapes read, and without the quoting marks, line ends and hyphens that only wrap a paragraph."""
    if "&" in text:
        text = _ESCAPE.sub(_padded, text)
    if not text.isascii():
        text = _GARBLED.sub(_BREAK.ljust(3), text)
    if "\r" in text:
        text = text.replace("\r\n", " \n").replace("\r", "\n")
    if any(chr(code) in text for code in _LAYOUT):
        text = text.translate(_LAYOUT)
    if "\n" not in text:
        return text
    if ">" in text:
        text = _QUOTING.sub(lambda match: "\n".ljust(len(match[0])), text)
    return _whole_words(kb, _whole_paragraphs(text), text)


def _padded(escape: re.Match[str]) -> str:
    character = unescape(escape[0])
    return character.ljust(len(escape[0]), " " if character.isspace() else FILLER)


def _whole_paragraphs(text: str) -> str:
    lines = text.split("\n")
    bare = ["", *(line.strip() for line in lines), ""]
    parts = []
    for number, (line, _) in enumerate(pairwise(lines), 1):
        parts += [line, " " if _is_wrapped(*bare[number - 1 : number + 2]) else "\n"]
    return "".join([*parts, lines[-1]])


def _is_wrapped(before: str, line: str, after: str) -> bool:
    if not line or not after:
        return False
    if after[0].islower():
        return len(line) > len(after) / 2 or bool(before)
    if len(line) > _WIDEST_WRAP or len(after) > _WIDEST_WRAP:
        return False
    room = max(len(after), len(before) if len(before) <= _WIDEST_WRAP else 0)
    is_full = len(line) + 1 + len(after.partition(" ")[0]) >= _FULL_LINE * room
    # The lines of a list or an address are full too, but they hold few words in lower case.
    return (
        is_full
        and sum(word.islower() for word in f"{before} {line} {after}".split()) > 3
        and bool(_IN_LOWER_CASE.search(line) or _IN_LOWER_CASE.search(before))
    )


def _whole_words(kb: KnowledgeBase, text: str, wrapped: str) -> str:
    """A cut word is one, unless its second half is common and the whole unknown, as in "Lima-based"."""
    cuts = [
        (cut, word[0])
        for cut in _CUT_WORD.finditer(wrapped)
        if (word := _LAST_WORD.search(wrapped[max(cut.start() - 40, 0) : cut.start()]))
    ]
    if not cuts:
        return text
    whole = kb.words(kb.name_keys([start + cut[2] for cut, start in cuts])).count
    half = kb.words(kb.name_keys([cut[2] for cut, _ in cuts])).count
    is_one_word = (whole > 0) | (half < 1e-6 * kb.total_words)
    parts, done = [], 0
    for (cut, start), joins in zip(cuts, is_one_word.tolist(), strict=True):
        joins &= cut[2].islower() or (start + cut[2]).isupper()
        parts += [text[done : cut.start()], ("" if joins else cut[1]).ljust(len(cut[0]), FILLER)]
        done = cut.end()
    return "".join([*parts, text[done:]])


def prose(kb: KnowledgeBase, text: str) -> str:
    """Without addresses, code, encoded data, and the hashtags and handles that spell no known name."""
    if "`" in text:
        text = _CODE.sub(lambda match: _BREAK.ljust(len(match[0])), text)
    parts, done, position = [], 0, 0
    while suspect := _SUSPECT.search(text, position):
        at = suspect.start()
        start = max(text.rfind(" ", position, at), text.rfind("\n", position, at), position - 1) + 1
        start = max(start, text.rfind(_BREAK, start, at) + 1)
        position = cast(re.Match[str], _WORD_END.search(text, at)).start()
        word = text[start : min(position, start + _LONGEST_WORD)]
        if _NOT_PROSE.search(word):
            start += address.start() if (address := _ADDRESS_START.search(word)) else 0
            parts += [text[done:start], _BREAK.ljust(position - start)]
            done = position
    text = _mended(kb, "".join([*parts, text[done:]]))
    return _without_tags(kb, text) if "#" in text or "@" in text else text


def _mended(kb: KnowledgeBase, text: str) -> str:
    """A word is mended only into a known name, and never from another."""
    shapes = text.encode("ascii", "replace").translate(_SHAPES)
    for shape, pattern, mend in _MENDS:
        if shape in shapes and (words := list(pattern.finditer(text))):
            old, new = kb.name_keys([word[0] for word in words]), kb.name_keys(list(map(mend, words)))
            is_mended = kb.may_know(new) & ((old == new) | ~kb.may_know(old))
            parts, done = [], 0
            for word in compress(words, is_mended):
                parts += [text[done : word.start()], mend(word)]
                done = word.end()
            text = "".join([*parts, text[done:]])
    return text


def _without_tags(kb: KnowledgeBase, text: str) -> str:
    text = _REPOST.sub(_BREAK * 2, text)
    tags = list(_TAG.finditer(text))
    senses = kb.senses(kb.name_keys([tag[0][1:] for tag in tags]), 1)
    top, owners = senses.rows.data, senses.rows.owners
    is_name = np.zeros(len(tags), bool)
    is_name[owners] = (top["links"] > 2 * top["lower"]) | kb.is_own(top["entity"])
    is_name &= senses.links >= 0.02 * senses.occurrences
    known = iter(is_name.tolist())
    return _TAG.sub(lambda tag: _BREAK + tag[0][1:] if next(known) else _BREAK.ljust(len(tag[0])), text)
