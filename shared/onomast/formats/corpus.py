"""A job's input, read once and checked: its documents with their located queries, and what was rejected."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from onomast.errors import InputError, quoted
from onomast.formats.documents.fields import Choices, Placed, Selector
from onomast.formats.documents.readers import Read, read_documents
from onomast.formats.documents.spool import Held, QueryRow, Spool
from onomast.formats.faults import (
    Code,
    Fault,
    by_code,
    document_fault,
    id_problem,
    place,
    printable,
    undecoded_at,
)
from onomast.formats.limits import MOST_QUERIES_IN_A_DOCUMENT
from onomast.formats.outputs.kinds import kind_of, wider
from onomast.formats.parallel import Step, spread
from onomast.formats.queries import read_queries
from onomast.records import Document, FieldKind, Item, LeftOut, Omission, Query, Reading, Rejection
from onomast.text.spans import Located, locate_queries, needs_search

_UNREAD_FILES_SHOWN = 20
_encode = msgspec.msgpack.Encoder().encode


class Report(Struct):
    documents: int = 0
    queries: int = 0
    """Those that the export owes a line, rejected or not. Names yet to be found do not count."""
    characters: int = 0
    rejected: int = 0
    repaired: int = 0
    raw: bool = False
    """Some document's names are to be found."""


class _Entry(Struct):
    """A document's id, with all that the spool has under it."""

    doc_id: str
    held: Held | None
    rows: list[QueryRow]
    base: int
    """Added to a query's number, it gives the query's position."""
    located: Located | None = None
    """None if the document cannot be used."""

    def size(self) -> int:
        return len(self.held.content) if self.held else 0


class Corpus:
    """Make one with `read` or `of`, and close it, or use it in a `with`."""

    def __init__(self, spool: Spool, queries: Path | None, docs: Path | None, selector: Selector) -> None:
        self._spool = spool
        self._query_file = queries
        self._docs = docs
        self._selector = selector
        self._hash = sha256()
        self._missing = False
        self._seen_id: str | None = None
        self._kinds: dict[str, FieldKind] = dict.fromkeys(selector.choices.keep, "empty")
        self._in_parts = False
        self._foreign = 0
        self._left_out: dict[Omission, LeftOut] = {}
        self.report = Report()

    @classmethod
    def read(
        cls,
        queries: Path | None,
        docs: Path,
        *,
        encoding: str = "utf-8",
        scratch: Path | None = None,
        choices: Choices | None = None,
        workers: int = 1,
        may_be_empty: bool = False,
    ) -> Self:
        """With several `workers`, processes are started once parsing has proved dear."""
        selector = Selector(choices or Choices())
        documents = partial(read_documents, docs, encoding, selector, workers=workers)
        with cls._filling(scratch, queries, docs, selector, may_be_empty) as corpus:
            if queries is None:
                corpus._take_documents(corpus._counting_omissions(documents()), workers)
            else:
                found = corpus._counting_omissions(documents(is_wanted=corpus._spool.is_named))
                corpus._join(read_queries(queries, encoding, workers), found, workers)
        return corpus

    @classmethod
    def of(
        cls,
        items: Iterable[Item],
        *,
        scratch: Path | None = None,
        choices: Choices | None = None,
        may_be_empty: bool = False,
    ) -> Self:
        """The same checks for records that came from no file. Their order sets the positions."""
        found = (_as_placed(item, number) for number, item in enumerate(items, 1))
        return cls.of_placed(
            found, Selector(choices or Choices()), scratch=scratch, may_be_empty=may_be_empty
        )

    @classmethod
    def of_placed(
        cls,
        found: Iterable[Placed | Fault],
        selector: Selector,
        *,
        scratch: Path | None = None,
        may_be_empty: bool = False,
    ) -> Self:
        """For documents that the selector makes of records."""
        with cls._filling(scratch, None, None, selector, may_be_empty) as corpus:
            corpus._take_documents(found)
        return corpus

    @classmethod
    @contextmanager
    def _filling(
        cls,
        scratch: Path | None,
        queries: Path | None,
        docs: Path | None,
        selector: Selector,
        may_be_empty: bool,
    ) -> Iterator[Self]:
        try:
            with ExitStack() as on_failure:
                corpus = cls(Spool(scratch), queries, docs, selector)
                on_failure.callback(corpus.close)
                yield corpus
                corpus._conclude(may_be_empty)
                on_failure.pop_all()
        except (sqlite3.OperationalError, OSError) as error:
            raise InputError(
                f"Cannot keep a working copy of the corpus in {scratch or 'the temporary folder'} ({error}). "
                "Make room there, or point TMPDIR at a larger disk."
            ) from None

    @property
    def digest(self) -> str:
        """Of the queries and the documents that they name, whichever files and formats held them."""
        return self._hash.hexdigest()

    @property
    def reading(self) -> Reading:
        choices, left_out = self._selector.choices, dict(self._left_out)
        outputs = left_out.pop("outputs", None)
        return Reading(
            kept=self._kinds,
            in_parts=self._in_parts,
            context=choices.context,
            unread_fields=self._selector.unread_fields(),
            foreign_documents=self._foreign,
            skipped_outputs=outputs.number if outputs else 0,
            left_out=tuple(left_out.values()),
        )

    def items(self) -> Iterator[Item]:
        return self._spool.items()

    def rejections(self) -> Iterator[Rejection]:
        return self._spool.rejections()

    def close(self) -> None:
        self._spool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _counting_omissions(self, documents: Iterable[Read]) -> Iterator[Placed | Fault]:
        """With a query file, what is left out matters only if a query names it, and then that is rejected."""
        for found in documents:
            if not isinstance(found, LeftOut):
                yield found
            elif not self._query_file or found.kind == "outputs":
                self._leave_out(found)

    def _leave_out(self, more: LeftOut) -> None:
        kind, number, first = self._left_out.get(more.kind) or (more.kind, 0, printable(more.first))
        self._left_out[kind] = LeftOut(kind, number + more.number, first)

    def _join(
        self, queries: Iterable[tuple[int, Query | Fault]], documents: Iterable[Placed | Fault], workers: int
    ) -> None:
        spool = self._spool
        spool.add_queries(queries)
        self._index_queries()
        unread: list[Fault] = []
        last_used = ""
        for found in documents:
            if isinstance(found, Placed):
                self._seen_id = self._seen_id or found.document.id
                if spool.is_named(found.document.id):
                    spool.add_document(found, with_spans=False)
                    last_used = found.place
            elif found.id and not id_problem("document", found.id) and spool.is_named(found.id):
                spool.spoil(found)
            elif last_used.startswith((f"{found.place}, ", f"{found.place}/")):
                # A whole file is at fault. Its checksum comes last, and covers the documents already taken.
                spool.reject(Rejection(found.coded()))
            elif len(unread) < _UNREAD_FILES_SHOWN:
                unread.append(found)
        self._settle(spool.by_first_query(), workers)
        # What could not be read matters only if it may hide a document that some query names.
        for fault in unread if self._missing else ():
            spool.reject(Rejection(fault.coded()))

    def _take_documents(self, documents: Iterable[Placed | Fault], workers: int = 1) -> None:
        spool = self._spool
        for found in documents:
            if isinstance(found, Placed):
                spool.add_document(found, with_spans=True)
            elif found.code == "expansion":
                raise InputError(str(found))
            elif found.id and not id_problem("document", found.id):
                spool.spoil(found)
            else:
                spool.reject(Rejection(found.coded()))
        self._index_queries()
        self._settle(spool.by_file(), workers)

    def _index_queries(self) -> None:
        for id, doc_id, line, first_doc_id, first_line in self._spool.drop_repeated_ids():
            reason = (
                f"the query id {quoted(id)} is already used at {self._place(first_doc_id, first_line)}, "
                "and only that query is linked. Give each its own id."
            )
            self._spool.reject(Rejection(self._coded(doc_id, line, "repeated-id", reason), doc_id or None))
        self._spool.index_queries()

    def _coded(self, doc_id: str, line: int, code: Code, reason: str) -> str:
        return Fault(self._place(doc_id, line), code, reason).coded()

    def _place(self, doc_id: str, line: int) -> str:
        if self._query_file:
            return printable(place(str(self._query_file), line) if line else str(self._query_file))
        return self._spool.place(doc_id) or quoted(doc_id)

    def _settle(self, documents: Iterable[tuple[str, Held | None]], workers: int) -> None:
        """Locate each document's queries and keep it as an item, or reject them."""
        entries = (self._entry(position, *each) for position, each in enumerate(documents))
        for entry in spread(entries, workers, _Entry.size):
            doc_id, held = entry.doc_id, entry.held
            self._hash.update(_encode((doc_id, held and not held.fault and held.hash)))
            if held and entry.located:
                self._keep(entry, held, entry.located)
                continue
            if held and held.fault and not entry.rows:
                self._spool.reject(Rejection(held.fault, doc_id))
            for row in self._spool.queries(doc_id):
                self._reject(row, doc_id, entry.base, self._unusable(doc_id, held, row))

    def _entry(self, position: int, doc_id: str, held: Held | None) -> _Entry | Step[_Entry]:
        raw = not self._query_file and held is not None and not held.has_spans
        rows = [] if raw else list(islice(self._spool.queries(doc_id), MOST_QUERIES_IN_A_DOCUMENT + 1))
        # Queries from a file keep its order. Others follow their document.
        base = -1 if self._query_file or not rows else (position << 32) - rows[0][0]
        entry = _Entry(doc_id, held, rows, base)
        if not held or held.fault or len(rows) > MOST_QUERIES_IN_A_DOCUMENT:
            return entry
        queries = tuple(
            Query(id, name, doc_id, start, end, base + seq)
            for seq, id, name, start, end, _, fault in rows
            if not fault
        )
        item = Item(held.document(), None if raw else queries, position)
        if needs_search(item):
            return Step(
                partial(locate_queries, item),
                lambda found: replace(entry, located=found),
                len(item.document.text),
            )
        entry.located = locate_queries(item)
        return entry

    def _keep(self, entry: _Entry, held: Held, located: Located) -> None:
        doc_id, rows, base = entry.doc_id, entry.rows, entry.base
        document, raw = located.item.document, located.item.queries is None
        for row in rows:
            if fault := row[6]:
                self._reject(row, doc_id, base, fault)
        by_position = {base + row[0]: row for row in rows} if located.rejected else {}
        for rejection in located.rejected:
            assert rejection.query is not None
            row = by_position[rejection.query.position]
            self._reject(row, doc_id, base, self._coded(doc_id, row[5], "name", rejection.reason))
        if raw or located.item.queries:
            self._hash.update(self._spool.add_item(located.item, held.key))
            self.report.documents += 1
            self.report.queries += len(located.item.queries or ())
            self.report.characters += len(document.text)
            self.report.repaired += located.repaired
            self.report.raw |= raw
            self._note(document)
            if raw and document.syntax == "article":
                self._leave_out(LeftOut("furniture", 1, held.place))

    def _note(self, document: Document) -> None:
        for field, value in document.fields.items():
            if (kind := self._kinds.get(field, "empty")) != "text" or isinstance(value, list):
                self._kinds[field] = wider(kind, kind_of(value))
        self._in_parts |= bool(document.parts)
        if is_foreign := self._selector.choices.is_foreign:
            self._foreign += is_foreign(document)

    def _unusable(self, doc_id: str, held: Held | None, row: QueryRow) -> str:
        _, id, _, _, _, line, fault = row
        if fault:
            return fault
        start = f"query {id} names document {quoted(doc_id)}, which"
        if held is None:
            self._missing = True
            hint = f"Ids there look like {quoted(self._seen_id)}. " if self._seen_id else ""
            reason = f"{start} is not in {self._docs}. {hint}Check the id and --docs."
            return self._coded(doc_id, line, "no-document", reason)
        if held.fault:
            return f"{self._place(doc_id, line)}: {start} cannot be used. {held.fault}"
        reason = f"{start} has more than the limit of {MOST_QUERIES_IN_A_DOCUMENT:,} queries. Split it."
        return self._coded(doc_id, line, "too-large", reason)

    def _reject(self, row: QueryRow, doc_id: str, base: int, reason: str) -> None:
        seq, id, name, start, end, _, _ = row
        query = Query(id, name, doc_id, start, end, base + seq)
        self._hash.update(_encode(query))
        self._spool.reject(Rejection(reason, doc_id or None, query))
        self.report.queries += 1

    def _conclude(self, may_be_empty: bool) -> None:
        self.report.rejected = sum(1 for _ in self.rejections())
        self._hash.update(_encode(self.report.rejected))
        if self.report.documents:
            self._selector.check()
            return
        if self.report.rejected:
            reasons = by_code(rejection.reason for rejection in self.rejections())
            raise InputError("\n".join(["Nothing can be linked.", *reasons]))
        if may_be_empty:
            self.report.raw = not self._query_file
            return
        if self._query_file:
            raise InputError(
                f"{self._query_file}: the file holds no queries. Check that it is the query file."
            )
        raise InputError(f"{self._docs or 'The input'} holds no document with anything to link.")


def _as_placed(item: Item, number: int) -> Placed | Fault:
    document, where = item.document, f"document {number}"
    if fault := document_fault(document, where):
        return fault
    if undecoded_at(document.text) is not None:
        return Fault(
            where, "encoding", "its text holds a NUL or half of a surrogate pair. Take that out.", document.id
        )
    if item.queries is None:
        return Placed(document, "", where)
    return Placed(document, "", where, tuple(_as_span(query, document.id, where) for query in item.queries))


def _as_span(query: Query, doc_id: str, where: str) -> Query | Fault:
    if problem := id_problem("query", query.id):
        return Fault(where, "id", problem)
    if query.doc_id != doc_id:
        return Fault(
            where,
            "no-document",
            f"query {query.id} names document {quoted(query.doc_id)}. Send it with that.",
            query.id,
        )
    if undecoded_at(query.name) is not None:
        return Fault(
            where,
            "encoding",
            f"the name of query {query.id} holds a NUL or half a surrogate pair. Take that out.",
            query.id,
        )
    if any(offset is not None and not 0 <= offset < 10**12 for offset in (query.start, query.end)):
        return Fault(
            where, "field", f"query {query.id} has an impossible offset. Count characters from 0.", query.id
        )
    return replace(query, position=0)
