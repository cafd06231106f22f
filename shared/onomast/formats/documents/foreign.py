"""Telling a document that is plainly not in the KB's language."""

import re
from collections.abc import Set
from functools import lru_cache
from heapq import nlargest
from itertools import repeat

from onomast.languages.folding import FOLDINGS
from onomast.records import Document
from onomast.text.markup import FILLER, readable

_CHARACTERS_A_SAMPLE = 600
_FEWEST_WORDS = 12
_GREATEST_SHARE = 0.08
"""Of a text's words in lower case, stop words are a third or more in its own language."""
_FIGURE, _MOST_FIGURES = re.compile(r" \d"), 0.15
"""A table of figures has no stop words in any language."""
_PUNCTUATION = ".,;:!?\"'“”‘’«»()[]…"
# Chinese, Japanese, Thai, Lao, Burmese and Khmer put no spaces between words. Two characters count as one.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]{2}")
_MARKUP_READ = 10_000
"""Characters."""
_PARAGRAPH = re.compile(r"<[pP][\s>](?:[^<]++|<(?!/?[pP][\s>]))*+")


class ForeignTest:
    """True of running prose with almost none of the language's stop words at its start, middle and end."""

    def __init__(self, stopwords: Set[str], folding: int) -> None:
        """`folding` is the version of the KB's."""
        self._stopwords = stopwords
        self._telling = {word for word in stopwords if len(word) > 2}
        self._short = {word for word in stopwords if len(word) == 2}
        self._folding = folding

    def __call__(self, document: Document) -> bool:
        # A page's scripts would pass for English. Other text may clear itself with its tags still in it.
        if document.syntax is None and not self._is_foreign(document.text):
            return False
        return not (document.markup or document.syntax) or self._is_foreign(_prose(document))

    def _is_foreign(self, text: str) -> bool:
        step = max(_CHARACTERS_A_SAMPLE, (len(text) - _CHARACTERS_A_SAMPLE) // 2)
        opening = text[:_CHARACTERS_A_SAMPLE]
        written = opening.split()
        is_all = len(opening) == len(text) and not _UNSPACED.search(text)
        # Most documents clear themselves by their opening, with no word folded.
        if self._evidence(written) > (1 if is_all else 2) * _GREATEST_SHARE * len(written):
            return False
        if len(_FIGURE.findall(opening)) > _MOST_FIGURES * len(written):
            return False
        words: list[str] = []
        evidence = 0
        for start in range(0, min(len(text), 3 * step), step):
            sample = text[start : start + _CHARACTERS_A_SAMPLE]
            words += filter(
                None, map(_folded, _UNSPACED.sub(r" \g<0> ", sample).split(), repeat(self._folding))
            )
            evidence = self._evidence(words)
            if evidence > 2 * _GREATEST_SHARE * max(len(words), _FEWEST_WORDS):
                return False
        return (
            bool(self._stopwords) and len(words) >= _FEWEST_WORDS and evidence <= _GREATEST_SHARE * len(words)
        )

    def _evidence(self, words: list[str]) -> int:
        """Languages share their shortest words, such as "a" and "in", so those count once or not at all."""
        return sum(map(self._telling.__contains__, words)) + len(self._short.intersection(words))


@lru_cache(1 << 16)
def _folded(written: str, folding: int) -> str:
    """Names, numbers, addresses and shouted headlines show no language, and give ""."""
    word = written.strip(_PUNCTUATION)
    if not word[:1].isalpha() or word[0].isupper() or any(mark in word for mark in "/@_="):
        return ""
    return next(iter(FOLDINGS[folding].words_of(word)), "")


def _prose(document: Document) -> str:
    """Enough to judge by. To parse a whole web page here would double the cost of reading it."""
    if len(document.text) <= _MARKUP_READ:
        return _shown(document)
    if document.syntax in ("html", "article"):
        longest = nlargest(
            3, _PARAGRAPH.findall(document.text), key=lambda each: each.count(" ") - 2 * each.count("=")
        )
        excerpt = Document("", "".join(longest)[:_MARKUP_READ], syntax="html")
    else:
        excerpt = Document("", document.text[:_MARKUP_READ], document.markup, document.syntax)
    text = _shown(excerpt)
    return text if len(text) >= _CHARACTERS_A_SAMPLE // 2 else _shown(document)


def _shown(document: Document) -> str:
    return " ".join(readable(document).replace(FILLER, "").split())
