"""Which correction concerns a mention: the most specific of those for its name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256

from onomast.corrections.names import WORD, NameFinder, Span, covers, name_key, spelling
from onomast.corrections.rows import Correction, Place
from onomast.records import Document

NEAR = 200
"""Characters on each side of a name within which a word is close to it."""
_SLIP = 1
"""A start may be off by this much, as when it was counted from 1."""
_WORDS_AROUND = (5, 10, 20, 40)
_LONGEST_SIDE = 400
"""Characters of a mention's surroundings that are read on each side."""

_Numbered = tuple[int, Correction]
_ByWord = dict[str, dict[tuple[str, str | None, str], _Numbered]]
"""By each `near` word, or "" for none: the latest row for each spelling, field and `only`."""


def specificity(row: Correction) -> tuple[bool, bool, bool]:
    return row.start is not None, row.place is not None, bool(row.near)


def as_doc_hash(digest: bytes) -> str:
    """From the SHA-256 of a text. The letter keeps a spreadsheet from taking it for a number."""
    return "h" + digest.hex()[:16]


class Matcher:
    """An index of rows. Of two that fit a mention equally well, the later one wins."""

    def __init__(self, rows: Iterable[Correction]) -> None:
        self.keys: dict[Place, set[str]] = defaultdict(set)
        self.missable: dict[Place, set[str]] = defaultdict(set)
        """The keys of the names that are added where the detector missed them."""
        self.anchored: dict[Place, list[_Numbered]] = defaultdict(list)
        self.named: dict[tuple[str, Place, int | None], _ByWord] = defaultdict(lambda: defaultdict(dict))
        self._hashed = False
        for order, row in enumerate(rows):
            key = name_key(row.name)
            self.keys[row.place].add(key)
            self._hashed |= row.doc_hash is not None
            if row.is_anchored:
                self.anchored[row.place].append((order, row))
                continue
            if not row.only:
                self.missable[row.place].add(key)
            for word in row.near or ("",):
                self.named[key, row.place, row.start][word][spelling(row.name), row.field, row.only] = (
                    order,
                    row,
                )
        self.names_in = NameFinder(self.keys.get(None, ())).find
        """Where the names of the rows for all documents stand in a text."""

    def places(self, document: Document, doc_key: int | None) -> list[Place]:
        """Those that hold the document and have a row."""
        places: list[Place] = [None, (document.id, None), *([] if doc_key is None else [doc_key])]
        if self._hashed:
            digest = as_doc_hash(sha256(document.text.encode(errors="surrogatepass")).digest())
            places += [(None, digest), (document.id, digest)]
        return [place for place in places if place in self.keys]


class DocumentRows:
    """A matcher's rows, for the mentions of one document."""

    def __init__(
        self,
        matcher: Matcher,
        places: list[Place],
        document: Document,
        text: str,
        mentions: Sequence[tuple[str, Span]],
    ) -> None:
        """`text` is the readable one, and `mentions` are the names that have an answer."""
        self._matcher, self._places, self._document, self._text = matcher, places, document, text
        self._anchored: dict[tuple[str, Span], list[_Numbered]] = defaultdict(list)
        if anchored := [each for place in places for each in matcher.anchored.get(place, ())]:
            spans = defaultdict(set)
            for name, span in mentions:
                spans[name_key(name)].add(span)
            for order, row in anchored:
                if its := _anchored_span(row, document, text, spans[name_key(row.name)]):
                    self._anchored[name_key(row.name), its].append((order, row))

    def occurrences(self) -> set[Span]:
        """Where the names stand that rows may add."""
        missable = self._matcher.missable
        spans = set(self._matcher.names_in(self._text)) if None in missable else set()
        if keys := [key for place in self._places if place is not None for key in missable.get(place, ())]:
            spans.update(NameFinder(keys).find(self._text))
        return spans

    def best(self, name: str, span: Span, *, found: bool = True, doubtful: bool = False) -> Correction | None:
        """Where the linker has `found` no name, a word in lower case needs a row that is written so."""
        key = name_key(name)
        if not any(key in self._matcher.keys[place] for place in self._places):
            return None
        written, fitting = spelling(name), []
        for distance, (order, row) in self._named(key, span):
            given = spelling(row.name)
            alike = covers(given, written) and (found or not written.islower())
            allowed = doubtful if row.only == "doubtful" else found or not row.only
            if allowed and (given == written or alike or row.start is not None):
                # A choice on the dashboard overrules an earlier one, however either spelt the name.
                fitting.append(
                    ((specificity(row), -distance, given == written or bool(row.only), order), row)
                )
        return max(fitting, key=lambda pair: pair[0])[1] if fitting else None

    def _named(self, key: str, span: Span) -> Iterator[tuple[int, _Numbered]]:
        """With the distance to each row's nearest word."""
        yield from ((0, each) for each in self._anchored.get((key, span), ()))
        field, offset = in_field(self._document, span[0])
        for place in self._places:
            for start in (None, *(range(offset - _SLIP, offset + _SLIP + 1) if place is not None else ())):
                if (by_word := self._matcher.named.get((key, place, start))) is None:
                    continue
                words = [("", 0)] if by_word.keys() == {""} else [("", 0), *_words_near(self._text, span)]
                for word, distance in words:
                    rows = by_word.get(word, {}).values()
                    yield from (
                        (distance, each) for each in rows if not field or each[1].field in (None, field)
                    )


def in_field(document: Document, start: int) -> tuple[str | None, int]:
    """An offset as exports give it: counted in one of the document's text fields, if it has several."""
    part = next((part for part in document.parts if part.start <= start < part.end), None)
    return (part.field, start - part.start) if part else (None, start)


def _words_near(text: str, span: Span) -> Iterator[tuple[str, int]]:
    """With the characters between each and the span."""
    start, end = span
    # The margin keeps a word at the window's edge whole.
    for word in WORD.finditer(text, max(start - 2 * NEAR, 0), end + 2 * NEAR):
        if 0 <= (distance := max(start - word.end(), word.start() - end)) <= NEAR:
            yield name_key(word[0]), distance


def surroundings(document: Document, text: str, span: Span, others: Iterable[Span]) -> tuple[str, str]:
    """The words before and after a mention: a few, or enough to tell it from the name's other mentions."""
    before, after = _sides(document, text, span)
    rivals = [_sides(document, text, other) for other in others if other != span]
    for size in _WORDS_AROUND:
        # What one side lacks, as at the start of a text, the other makes up for.
        first = max(len(before) - max(size, 2 * size - len(after)), 0)
        words = before[first:], after[: max(size, 2 * size - len(before))]
        if not any(_fits(*words, *rival) for rival in rivals):
            break
    return " ".join(words[0]), " ".join(words[1])


def _sides(document: Document, text: str, span: Span) -> tuple[list[str], list[str]]:
    """All the words on each side that are within reach and in the same text field."""
    start, end = span
    first, last = next(((p.start, p.end) for p in document.parts if p.start <= start < p.end), (0, len(text)))
    before = WORD.findall(text, max(start - _LONGEST_SIDE, first), start)
    after = WORD.findall(text, end, min(end + _LONGEST_SIDE, last))
    return list(map(name_key, before)), list(map(name_key, after))


def _fits(before: list[str], after: list[str], its_before: list[str], its_after: list[str]) -> bool:
    return its_before[len(its_before) - len(before) :] == before and its_after[: len(after)] == after


def _anchored_span(row: Correction, document: Document, text: str, spans: Iterable[Span]) -> Span | None:
    """The mention that has the row's words around it. Between several, only the row's start can decide."""
    before, after = row.before.split(), row.after.split()
    fitting = [span for span in spans if _fits(before, after, *_sides(document, text, span))]
    if len(fitting) > 1:
        fitting = [span for span in fitting if in_field(document, span[0]) == (row.field, row.start)]
    return min(fitting, default=None)
