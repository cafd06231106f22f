"""A job's input, read once and checked: its documents with their located queries, and what was rejected."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from functools import partial
from hashlib import sha256
from operator import attrgetter
from pathlib import Path
from typing import Self

from msgspec import Struct

from onomast.errors import InputError, quoted
from onomast.formats.documents.fields import Choices, Placed, Seen, Selector
from onomast.formats.documents.prose import UnreadProse
from onomast.formats.documents.readers import Cut, cut_documents, parsed, size_of
from onomast.formats.entries import Checker, Entry, entries_of, query_place
from onomast.formats.faults import Fault, by_code, document_fault, id_problem, printable, undecoded_at
from onomast.formats.outputs.kinds import wider
from onomast.formats.packing import PackedDocument, PackedItem, PackedQueries, encode, unpacked
from onomast.formats.parallel import Helpers
from onomast.formats.queries import QueryFields, QueryPiece, parsed_queries, query_pieces
from onomast.formats.spool import Held, Spool
from onomast.records import FieldKind, Item, LeftOut, Omission, Query, Reading, Rejection

_UNREAD_FILES_SHOWN = 20

_Found = PackedDocument | Fault


class Report(Struct):
    documents: int = 0
    queries: int = 0
    """Those that the export owes a line, rejected or not. Names yet to be found do not count."""
    characters: int = 0
    rejected: int = 0
    repaired: int = 0
    raw: bool = False
    """Some document's names are to be found."""


class Corpus:
    """Make one with `read` or `of`, and close it, or use it in a `with`."""

    def __init__(self, spool: Spool, queries: Path | None, docs: Path | None, selector: Selector) -> None:
        self._spool = spool
        self._query_file = queries
        self._docs = docs
        self._selector = selector
        self._hash = sha256()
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
        """With several `workers`, processes are started once the work has proved dear."""
        selector = Selector(choices or Choices())
        with (
            cls._filling(scratch, queries, docs, selector, may_be_empty) as corpus,
            Helpers(workers) as helpers,
        ):
            if queries is None:
                corpus._take_documents(corpus._documents(docs, encoding, helpers), helpers)
            else:
                pieces = query_pieces(queries, encoding)
                for packed in helpers.spread(_packed_queries, pieces, attrgetter("size"), 0):
                    corpus._spool.add_queries(packed)
                corpus._join(corpus._documents(docs, encoding, helpers), helpers)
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
            packed = (PackedDocument.of(x, with_spans=True) if isinstance(x, Placed) else x for x in found)
            corpus._take_documents(packed, Helpers(1))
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
        return (unpacked(each.bare, each.text) for each in self._spool.items())

    def packed_items(self) -> Iterator[PackedItem]:
        return self._spool.items()

    def rejections(self) -> Iterator[Rejection]:
        return self._spool.rejections()

    def close(self) -> None:
        self._spool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _documents(self, docs: Path, encoding: str, helpers: Helpers) -> Iterator[_Found]:
        """With a query file, what is left out matters only if a query names it, and then that is rejected."""
        selector, is_raw = self._selector, not self._query_file
        cuts = cut_documents(docs, encoding, selector.choices, bool if is_raw else self._spool.is_named)
        work = partial(_packed_documents, selector.choices, is_raw)
        for found, seen, unread in helpers.spread(work, cuts, size_of, Seen()):
            selector.seen = seen
            selector.unread.extend(unread)
            for each in found:
                if not isinstance(each, LeftOut):
                    yield each
                elif is_raw or each.kind == "outputs":
                    self._leave_out(each)

    def _leave_out(self, more: LeftOut) -> None:
        kind, number, first = self._left_out.get(more.kind) or (more.kind, 0, printable(more.first))
        self._left_out[kind] = LeftOut(kind, number + more.number, first)

    def _join(self, documents: Iterable[_Found], helpers: Helpers) -> None:
        spool = self._spool
        self._index_queries()
        unread: list[Fault] = []
        seen_id, last_used = None, ""
        for found in documents:
            if isinstance(found, PackedDocument):
                seen_id = seen_id or found.id
                if spool.is_named(found.id):
                    spool.add_document(found)
                    last_used = found.place
            elif found.id and not id_problem("document", found.id) and spool.is_named(found.id):
                spool.spoil(found)
            elif last_used.startswith(tuple(printable(found.place + mark) for mark in (", ", "/"))):
                # A whole file is at fault. Its checksum comes last, and covers the documents already taken.
                spool.reject(Rejection(found.coded()))
            elif len(unread) < _UNREAD_FILES_SHOWN:
                unread.append(found)
        # What could not be read matters only if it may hide a document that some query names.
        if self._settle(spool.by_first_query(), helpers, seen_id):
            spool.reject(*(Rejection(fault.coded()) for fault in unread))

    def _take_documents(self, documents: Iterable[_Found], helpers: Helpers) -> None:
        spool = self._spool
        for found in documents:
            if isinstance(found, PackedDocument):
                spool.add_document(found)
            elif found.code == "expansion":
                raise InputError(str(found))
            elif found.id and not id_problem("document", found.id):
                spool.spoil(found)
            else:
                spool.reject(Rejection(found.coded()))
        self._index_queries()
        self._settle(spool.by_file(), helpers)

    def _index_queries(self) -> None:
        for id, doc_id, line, first_doc_id, first_line in self._spool.drop_repeated_ids():
            reason = (
                f"the query id {quoted(id)} is already used at {self._place(first_doc_id, first_line)}, "
                "and only that query is linked. Give each its own id."
            )
            fault = Fault(self._place(doc_id, line), "repeated-id", reason)
            self._spool.reject(Rejection(fault.coded(), doc_id or None))
        self._spool.index_queries()

    def _place(self, doc_id: str, line: int) -> str:
        if self._query_file:
            return query_place(self._query_file, line)
        return self._spool.place(doc_id) or quoted(doc_id)

    def _settle(
        self, documents: Iterable[tuple[str, Held | None]], helpers: Helpers, seen_id: str | None = None
    ) -> bool:
        """Keep each document as an item, or reject its queries. Returns whether some query lacks its own."""
        checker = Checker(self._query_file, self._docs, seen_id, self._selector.choices.is_foreign)
        report, lacks_documents = self.report, False
        for checked in helpers.spread(checker.check, self._entries(documents), Entry.size, None):
            self._spool.add_items(checked.items)
            self._spool.reject(*checked.rejections)
            self._hash.update(b"".join(checked.identity))
            report.documents += len(checked.items)
            report.queries += sum(row[2] for row in checked.items)
            report.queries += sum(each.query is not None for each in checked.rejections)
            report.characters += sum(row[3] for row in checked.items)
            report.repaired += checked.repaired
            report.raw |= checked.raw
            self._in_parts |= checked.in_parts
            self._foreign += checked.foreign
            lacks_documents |= checked.lacks_documents
            for field, kind in checked.kinds.items():
                self._kinds[field] = wider(self._kinds.get(field, "empty"), kind)
            if checked.web_pages:
                self._leave_out(LeftOut("furniture", len(checked.web_pages), checked.web_pages[0]))
        return lacks_documents

    def _entries(self, documents: Iterable[tuple[str, Held | None]]) -> Iterator[Entry]:
        for position, (doc_id, held) in enumerate(documents):
            runs = self._spool.runs(doc_id) if self._query_file or (held and held.has_spans) else []
            # Queries from a file keep its order. Others follow their document.
            base = 0 if self._query_file or not runs else (position << 32) - runs[0][0]
            yield from entries_of(position, doc_id, held, runs, base)

    def _conclude(self, may_be_empty: bool) -> None:
        self.report.rejected = sum(1 for _ in self.rejections())
        self._hash.update(encode(self.report.rejected))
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


def _packed_queries(pieces: list[QueryPiece], blanks: int) -> tuple[PackedQueries, int]:
    queries, blanks = parsed_queries(pieces, blanks)
    return PackedQueries.of(queries), blanks


def _packed_documents(
    choices: Choices, with_spans: bool, cuts: list[Cut], seen: Seen
) -> tuple[tuple[list[_Found | LeftOut], Seen, UnreadProse], Seen]:
    selector = Selector(choices, deepcopy(seen))
    found = [
        PackedDocument.of(each, with_spans=with_spans) if isinstance(each, Placed) else each
        for each in parsed(cuts, selector)
    ]
    return (found, selector.seen, selector.unread), selector.seen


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


def _as_span(query: Query, doc_id: str, where: str) -> QueryFields | Fault:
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
    return query.id, query.name, doc_id, query.start, query.end
