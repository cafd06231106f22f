"""Inflected names: learning endings from a wiki's links, and undoing them.

Editors write `[[Київ|Києва]]`. So the links say which endings stand for which, and no grammar is needed.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from rapidfuzz.distance import Prefix

from onomast.languages.analysis import Ending
from onomast.languages.folding import without_parentheses, words_of

WordPair = tuple[str, str]
"""A folded word of an anchor, and the word in its place in the title."""

_SHORTEST_STEM, _LONGEST_ENDING = 2, 5
_MOST_ENDINGS, _LEAST_USES, _LEAST_SHARE = 400, 2, 0.005
_MOST_WORDS, _MOST_FORMS = 5, 16
_UNCHANGED_SHARE = 0.4
"""The weight of leaving a word as it is, beside the shares of the endings that fit it."""


def _folded_words(name: str) -> list[str]:
    return ["".join(words_of(word)) for word in name.split()]


def _endings(written: str, base: str) -> tuple[str, str] | None:
    """None unless the two are forms of one word."""
    stem = Prefix.similarity(written, base)
    longest = max(len(written), len(base)) - stem
    fits = stem >= min(_SHORTEST_STEM, len(base)) and longest <= min(_LONGEST_ENDING, stem + 1)
    return (written[stem:], base[stem:]) if fits else None


def word_pairs(anchor: str, title: str) -> list[WordPair]:
    """Empty unless the anchor is the title, word for word, in some form."""
    written, base = _folded_words(anchor), _folded_words(without_parentheses(title))
    pairs = list(zip(written, base, strict=True)) if len(written) == len(base) else []
    if not all(a == b or _endings(a, b) for a, b in pairs):
        return []
    return [pair for pair in pairs if pair[0] and not any(map(str.isdigit, "".join(pair)))]


def learn_endings(pairs: Iterable[WordPair]) -> tuple[Ending, ...]:
    """Each pair counts once, so that one much-linked word makes no rule."""
    distinct = set(pairs)
    uses = Counter(
        found for written, base in distinct if written != base and (found := _endings(written, base))
    )
    words = Counter(written[cut:] for written, _ in distinct for cut in _cuts(written))
    ranked = sorted(uses.items(), key=lambda item: (-item[1], item[0]))
    endings = (
        Ending(written, base, round(count / max(words[written], count), 4))
        for (written, base), count in ranked[:_MOST_ENDINGS]
        if count >= _LEAST_USES
    )
    return tuple(ending for ending in endings if ending.share >= _LEAST_SHARE)


def _cuts(word: str) -> range:
    return range(max(_SHORTEST_STEM, len(word) - _LONGEST_ENDING), len(word) + 1)


class Inflector:
    def __init__(self, endings: Iterable[Ending]) -> None:
        self._by_written: dict[str, list[Ending]] = defaultdict(list)
        for ending in endings:
            self._by_written[ending.written].append(ending)

    def base_forms(self, name: str) -> list[str]:
        """The likeliest titles of which the name may be a form, folded."""
        words = _folded_words(name) if self._by_written else []
        if not 0 < len(words) <= _MOST_WORDS:
            return []
        forms = [(1.0, "")]
        for word in words:
            options = [(_UNCHANGED_SHARE, word), *self._bases(word)]
            longer = [(weight * share, f"{form} {base}") for weight, form in forms for share, base in options]
            forms = sorted(longer, reverse=True)[: _MOST_FORMS + 1]
        unchanged = " ".join(words)
        return [form[1:] for _, form in forms if form[1:] != unchanged][:_MOST_FORMS]

    def _bases(self, word: str) -> Iterator[tuple[float, str]]:
        for cut in () if word[-1:].isdigit() else _cuts(word):
            for ending in self._by_written.get(word[cut:], ()):
                yield ending.share, word[:cut] + ending.base
