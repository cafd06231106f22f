"""A spooled document with its queries, and the checks that make an item or rejections of it."""

from collections.abc import Callable, Iterator
from hashlib import sha256
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from onomast.errors import quoted
from onomast.formats.faults import Fault, place, printable
from onomast.formats.limits import MOST_QUERIES_IN_A_DOCUMENT
from onomast.formats.outputs.kinds import kind_of, wider
from onomast.formats.packing import bare, decode_run, encode, unpacked
from onomast.formats.spool import Held, ItemRow, Run
from onomast.records import Document, FieldKind, Item, Query, Rejection
from onomast.text.spans import locate_queries

_NUMBER, _ROWS = itemgetter(1), itemgetter(2)
"""Of a run."""


class Entry(Struct, gc=False):
    position: int
    doc_id: str
    held: Held | None
    runs: list[Run]
    base: int
    """Added to a query's number, it gives the query's position."""
    is_usable: bool

    def size(self) -> int:
        return sum(map(len, map(_ROWS, self.runs))) + (len(self.held.text) if self.held else 0)

    def queries(self) -> Iterator[tuple[Query, int, str | None]]:
        """Each with its line, and what is wrong with it."""
        for first, _, packed in self.runs:
            rows = enumerate(decode_run(packed), self.base + first)
            for position, (id, name, start, end, line, fault) in rows:
                yield Query(id, name, self.doc_id, start, end, position), line, fault


def entries_of(position: int, doc_id: str, held: Held | None, runs: list[Run], base: int) -> Iterator[Entry]:
    """One, unless the document cannot be used. Then it may have any number of queries to reject."""
    if held and not held.fault and sum(map(_NUMBER, runs)) <= MOST_QUERIES_IN_A_DOCUMENT:
        yield Entry(position, doc_id, held, runs, base, True)
        return
    for some in [[run] for run in runs] or [[]]:
        yield Entry(position, doc_id, held and replace(held, text=b""), some, base, False)


class Checked(Struct):
    """What became of some entries."""

    items: list[ItemRow] = []
    rejections: list[Rejection] = []
    identity: list[bytes] = []
    """What goes into the corpus's digest."""
    repaired: int = 0
    foreign: int = 0
    web_pages: list[str] = []
    """The places of those whose articles alone are searched for names."""
    kinds: dict[str, FieldKind] = {}
    raw: bool = False
    in_parts: bool = False
    lacks_documents: bool = False


class Checker(NamedTuple):
    query_file: Path | None
    docs: Path | None
    seen_id: str | None
    """That of some document under `docs`."""
    is_foreign: Callable[[Document], bool] | None

    def check(self, entries: list[Entry], _: None) -> tuple[Checked, None]:
        checked = Checked()
        for entry in entries:
            if entry.held and entry.is_usable:
                self._locate(entry, entry.held, checked)
                continue
            if entry.held and entry.held.fault and not entry.runs:
                checked.rejections.append(Rejection(entry.held.fault, entry.doc_id))
                checked.identity.append(encode(entry.doc_id))
            for query, line, fault in entry.queries():
                checked.lacks_documents |= not fault and not entry.held
                _reject(entry, query, fault or self._unusable(entry, query.id, line), checked)
        return checked, None

    def _locate(self, entry: Entry, held: Held, checked: Checked) -> None:
        raw, queries, lines = not self.query_file and not held.has_spans, [], {}
        checked.identity.append(held.hash)
        for query, line, fault in entry.queries():
            if fault:
                _reject(entry, query, fault, checked)
            else:
                queries.append(query)
                lines[query.position] = line
        document = unpacked(held.bare, held.text).document
        located = locate_queries(Item(document, None if raw else tuple(queries), entry.position))
        for each in located.rejected:
            assert each.query is not None
            where = self._place(entry, lines[each.query.position])
            _reject(entry, each.query, Fault(where, "name", each.reason).coded(), checked)
        if raw or located.item.queries:
            self._keep(located.item, held, checked)
            checked.repaired += located.repaired

    def _keep(self, item: Item, held: Held, checked: Checked) -> None:
        document = item.document
        checked.items.append(
            (item.position, held.key, len(item.queries or ()), len(document.text), bare(item))
        )
        checked.identity.append(sha256(encode(item.queries)).digest())
        checked.raw |= item.queries is None
        checked.in_parts |= bool(document.parts)
        checked.foreign += bool(self.is_foreign and self.is_foreign(document))
        if item.queries is None and document.syntax == "article":
            checked.web_pages.append(held.place)
        for field, value in document.fields.items():
            if (kind := checked.kinds.get(field, "empty")) != "text" or isinstance(value, list):
                checked.kinds[field] = wider(kind, kind_of(value))

    def _unusable(self, entry: Entry, query_id: str, line: int) -> str:
        where, start = (
            self._place(entry, line),
            f"query {query_id} names document {quoted(entry.doc_id)}, which",
        )
        if entry.held is None:
            hint = f"Ids there look like {quoted(self.seen_id)}. " if self.seen_id else ""
            reason = f"{start} is not in {self.docs}. {hint}Check the id and --docs."
            return Fault(where, "no-document", reason).coded()
        if entry.held.fault:
            return f"{where}: {start} cannot be used. {entry.held.fault}"
        reason = f"{start} has more than the limit of {MOST_QUERIES_IN_A_DOCUMENT:,} queries. Split it."
        return Fault(where, "too-large", reason).coded()

    def _place(self, entry: Entry, line: int) -> str:
        if self.query_file:
            return query_place(self.query_file, line)
        return entry.held.place if entry.held else quoted(entry.doc_id)


def query_place(query_file: Path, line: int) -> str:
    return printable(place(str(query_file), line) if line else str(query_file))


def _reject(entry: Entry, query: Query, reason: str, checked: Checked) -> None:
    checked.rejections.append(Rejection(reason, entry.doc_id or None, query))
    checked.identity.append(encode((query, entry.held and not entry.held.fault)))
