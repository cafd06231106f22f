"""Putting a PDF's words into reading order, by their places on its pages.

A PDF's own order is kept, unless it runs across columns. Distances are in points, and upwards is positive.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from operator import attrgetter
from statistics import median
from typing import NamedTuple

_GUTTER, _WIDE_GUTTER = 0.7, 3.0
"""In heights of a line: a gap that may part two columns, and one that must."""
_MOST_COLUMNS = 50
_MARGIN = 0.12
"""The share of a page's height, at its top and at its foot, where running headers stand."""
_FEWEST_WORDS = 4
"""In a line of prose that wraps. A table's cell or a label has fewer."""
_SENTENCE_END = re.compile(r"[.!?:։۔।。][\"'”’»)\]\d\[]*$")
_BULLET = re.compile(r".|[\W\d]{2,4}|\(?\w{1,3}[.)]")
_NUMBERS = re.compile(r"\d+")


class Line(NamedTuple):
    """A word, or words that stand side by side in one column."""

    text: str
    left: float
    right: float
    bottom: float
    top: float
    is_cell: bool = False
    """It is short, and other columns stand beside it."""

    @property
    def height(self) -> float:
        return self.top - self.bottom

    @property
    def runs_on(self) -> bool:
        """Its sentence plainly goes on, wherever the next line stands."""
        is_prose = self.text.count(" ") + 1 >= _FEWEST_WORDS or self.text.endswith("-")
        return is_prose and not _SENTENCE_END.search(self.text[-12:])

    def is_sized_as(self, other: "Line") -> bool:
        return abs(self.height - other.height) <= 0.15 * self.height

    def is_raised(self, base: "Line") -> bool:
        return base.bottom + 0.2 * base.height < self.bottom < base.top


class Page(NamedTuple):
    rows: list[list[Line]]
    """The words of each line, as the PDF has them."""
    bottom: float
    top: float


_Paragraph = list[Line]


def running_text(pages: list[Page]) -> list[str]:
    """The paragraphs, joined across pages. What would interrupt one comes last: footnotes and headers."""
    by_page = [_paragraphs(_in_reading_order(page.rows)) for page in pages]
    margins = [[_as_margin(each, page) for each in its] for its, page in zip(by_page, pages, strict=True)]
    repeats = Counter(margin for its in margins for margin in set(its))
    usual = median([line.height for its in by_page for each in its for line in each] or [0])
    body: list[_Paragraph] = []
    notes: list[_Paragraph] = []
    headers: dict[str, _Paragraph] = {}
    for paragraphs, its_margins in zip(by_page, margins, strict=True):
        kept = []
        for paragraph, margin in zip(paragraphs, its_margins, strict=True):
            if margin is None or (margin and repeats[margin] == 1):
                kept.append(paragraph)
            elif margin:
                headers.setdefault(margin, paragraph)
        if kept and (end := _interrupted(body, kept[0][0], usual)):
            notes += body[end:]
            del body[end:]
            body[-1] += kept.pop(0)
        body += kept
    return ["\n".join(line.text for line in each) for each in (*body, *notes, *headers.values())]


def _level_rows(rows: list[list[Line]]) -> Iterator[list[Line]]:
    """Where columns are out of step, one row may run on into a lower line further left."""
    for words in rows:
        cuts = [
            at
            for at, (before, word) in enumerate(pairwise(words), 1)
            if word.right < before.left and word.top < before.top - 0.3 * before.height
        ]
        yield from (words[start:end] for start, end in pairwise([0, *cuts, len(words)]))


def _split_at_gutters(rows: list[list[Line]]) -> Iterator[list[Line]]:
    """Justified text has wide gaps too, but what follows those does not line up with a neighbouring row."""
    gaps = [
        {
            at: word.left
            for at, (before, word) in enumerate(pairwise(words), 1)
            if word.left - before.right > _GUTTER * before.height
        }
        for words in rows
    ]
    for number, words in enumerate(rows):
        near = [at for at in range(max(number - 2, 0), min(number + 3, len(rows))) if at != number]
        edges = {round(left) for at in near for left in (rows[at][0].left, *gaps[at].values())}
        cuts = [
            at
            for at, left in gaps[number].items()
            if left - words[at - 1].right > _WIDE_GUTTER * words[at].height or round(left) in edges
        ]
        # A list's bullet or number belongs to its text.
        cuts = [at for at in cuts if at > 1 or not _BULLET.fullmatch(words[0].text)]
        yield [_joined(words[start:end], bool(cuts)) for start, end in pairwise([0, *cuts, len(words)])]


def _joined(words: list[Line], has_neighbours: bool) -> Line:
    """The middle height is the line's, whatever the size of an initial or of a note's number."""
    usual = sorted(words, key=attrgetter("height"))[len(words) // 2]
    is_cell = has_neighbours and len(words) < _FEWEST_WORDS
    text = " ".join(word.text for word in words)
    return Line(text, words[0].left, words[-1].right, usual.bottom, usual.top, is_cell)


class _Column:
    def __init__(self, line: Line) -> None:
        self.lines, self.left, self.right = [line], line.left, line.right

    def add(self, line: Line) -> None:
        self.lines.append(line)
        self.left, self.right = min(self.left, line.left), max(self.right, line.right)

    @property
    def is_prose(self) -> bool:
        return (
            len(self.lines) > 1 and 2 * sum(line.runs_on for line in self.lines[:-1]) >= len(self.lines) - 1
        )


def _in_reading_order(rows: list[list[Line]]) -> list[Line]:
    """Columns of prose are read downwards, and a table's rows across."""
    ordered: list[Line] = []
    for lines, columns in _bands(_split_at_gutters(list(_level_rows(rows)))):
        if len(columns) > 1 and any(column.is_prose for column in columns):
            lines = [line for column in sorted(columns, key=attrgetter("left")) for line in column.lines]
        ordered += lines
    return ordered


def _bands(rows: Iterator[list[Line]]) -> Iterator[tuple[list[Line], list[_Column]]]:
    """Each run of rows that fill the same columns: its lines row by row, and those columns."""
    lines: list[Line] = []
    columns: list[_Column] = []
    for row in rows:
        under = [
            [each for each in columns if each.left < line.right and line.left < each.right] for line in row
        ]
        taken = [column for some in under for column in some]
        if lines and not (
            row[0].bottom < lines[-1].top
            and all(len(some) <= 1 for some in under)
            and len(set(taken)) == len(taken)
            and (taken or row[0].top > lines[-1].bottom + 0.2 * lines[-1].height)
            and len(columns) <= _MOST_COLUMNS
        ):
            yield lines, columns
            lines, columns, under = [], [], [[] for _ in row]
        for line, some in zip(row, under, strict=True):
            if some:
                some[0].add(line)
            else:
                columns.append(_Column(line))
        lines += row
    yield lines, columns


def _paragraphs(lines: list[Line]) -> list[_Paragraph]:
    """Lines of one size, with less than a line's room between them, or at the top of the next column."""
    paragraphs = [[line] for line in lines[:1]]
    for above, line in pairwise(lines):
        is_below = line.top < above.top - 0.2 * above.height
        follows = above.bottom - line.top < 0.9 * above.height if is_below else above.runs_on
        # A cell wraps onto a short line that has nothing beside it.
        wraps = (
            not line.is_cell and line.text.count(" ") < _FEWEST_WORDS - 1 and abs(line.left - above.left) < 1
        )
        is_apart = (above.is_cell and not wraps) or (line.is_cell and not is_below)
        if follows and above.is_sized_as(line) and not is_apart:
            paragraphs[-1].append(line)
        else:
            paragraphs.append([line])
    return paragraphs


def _as_margin(paragraph: _Paragraph, page: Page) -> str | None:
    """The words of a paragraph in the page's top or bottom margin, without its numbers."""
    margin = _MARGIN * (page.top - page.bottom)
    if any(line.top > page.bottom + margin and line.bottom < page.top - margin for line in paragraph):
        return None
    return " ".join(_NUMBERS.sub("", " ".join(line.text for line in paragraph)).strip(" -–").split())


def _interrupted(body: list[_Paragraph], following: Line, usual: float) -> int:
    """How many paragraphs there are up to the one that the next page's first line continues, or 0.

    Only footnotes may follow that one, in smaller type than the `usual`.
    """
    for end in range(len(body), max(len(body) - 10, 0), -1):
        last = body[end - 1][-1]
        if last.is_sized_as(following):
            return end if last.runs_on else 0
        if last.height > 0.9 * usual:
            break
    return 0
