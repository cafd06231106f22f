"""Copies of a real dump whose rare words, and so most titles and names, are spelled anew.

Common words stay, so that prose still reads as English to the build, and so that links to the best-known
entities pile up over all copies, as they do in a larger Wikipedia.
"""

import bz2
import random
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numba import njit
from numpy.typing import NDArray

COMMON_WORDS = 5_000
_IDS_IN_A_COPY = 100_000_000
_SYNTAX = (
    b"page title revision model text xml space preserve wikitext redirect mediawiki category file "
    b"image media template talk user help portal wikipedia special thumb ref nowiki math "
    b"gallery infobox defaultsort "
    b"disambiguation disambig disamb dab hndis geodis numberdis schooldis hospitaldis roaddis surname "
    b"given sia shipindex mountainindex cleanup"
)
_PAGE_HEAD = re.compile(rb"<title>([^<]*)</title>(\s*<ns>[^<]*</ns>\s*)<id>(\d+)</id>")


def cipher(seed: object) -> bytes:
    """A table for `bytes.translate`. Vowels stay vowels and case stays, so that words can still be said."""
    generator = random.Random(f"cipher {seed}")
    plain = coded = ""
    for letters in ("aeiou", "bcdfghklmnprstvw", "jqxyz"):
        cycle = "".join(generator.sample(letters, len(letters)))
        plain, coded = plain + cycle, coded + cycle[1:] + cycle[0]
    return bytes.maketrans((plain + plain.upper()).encode(), (coded + coded.upper()).encode())


def unpack(shard: Path, out: Path) -> None:
    with bz2.open(shard) as source, out.open("wb") as target:
        while chunk := source.read(1 << 22):
            target.write(chunk)


def common_words(dump: bytes) -> NDArray[np.uint64]:
    counts = Counter(re.findall(rb"[a-z]{3,}", dump.lower()))
    words = [word for word, _ in counts.most_common(COMMON_WORDS)] + _SYNTAX.split()
    return np.unique(np.array([_hash(np.frombuffer(w, np.uint8), 0, len(w)) for w in words], np.uint64))


def rewrite(dump: bytes, common: NDArray[np.uint64], copies: Iterable[int]) -> Iterable[bytes]:
    start = dump.index(b"<page>")
    pages = np.frombuffer(dump, np.uint8, offset=start)
    rare = _rare_letters(pages, common)
    letters = pages[rare].tobytes()
    titles = [head[0] for head in _PAGE_HEAD.findall(dump)]
    for copy in copies:
        rewritten = pages.copy()
        rewritten[rare] = np.frombuffer(letters.translate(cipher(copy)), np.uint8)
        yield dump[:start] + _renumbered(rewritten.tobytes(), titles, copy)


def _renumbered(pages: bytes, titles: list[bytes], copy: int) -> bytes:
    """New page ids. A title of common words only gets a hint, which makes it the original's namesake."""
    originals = iter(titles)
    hint = b" (%b)" % b"edition".translate(cipher(copy))

    def head(match: re.Match[bytes]) -> bytes:
        title = match[1] + hint if match[1] == next(originals) else match[1]
        return b"<title>%b</title>%b<id>%d</id>" % (title, match[2], int(match[3]) + copy * _IDS_IN_A_COPY)

    return _PAGE_HEAD.sub(head, pages)


@njit
def _hash(data: NDArray[np.uint8], start: int, end: int) -> np.uint64:
    """FNV-1a of a word in lower case."""
    value = np.uint64(0xCBF29CE484222325)
    for at in range(start, end):
        value = (value ^ np.uint64(data[at] | 0x20)) * np.uint64(0x100000001B3)
    return value


@njit
def _rare_letters(data: NDArray[np.uint8], common: NDArray[np.uint64]) -> NDArray[np.bool_]:
    rare = np.zeros(len(data), np.bool_)
    start = 0
    for at in range(len(data)):
        if ord("a") <= data[at] | 0x20 <= ord("z"):
            continue
        before = data[start - 1]
        # After &, #, % or a digit, letters may belong to an escape.
        escape = (
            before == ord("&") or before == ord("#") or before == ord("%") or ord("0") <= before <= ord("9")
        )
        if at - start > 2 and not escape:
            word = _hash(data, start, at)
            if common[min(np.searchsorted(common, word), len(common) - 1)] != word:
                rare[start:at] = True
        start = at + 1
    return rare
