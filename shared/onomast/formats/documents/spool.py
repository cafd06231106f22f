"""A private scratch database that joins queries to their documents, so that neither need fit in memory."""

import re
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from pathlib import Path

import msgspec
from msgspec.structs import replace

from onomast.errors import quoted
from onomast.formats.documents.fields import Placed
from onomast.formats.faults import Fault, id_problem, printable
from onomast.records import Document, Item, Query, Rejection

_SCHEMA = """
PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -8000; PRAGMA page_size = 16384;
CREATE TABLE queries (seq INTEGER PRIMARY KEY, id, name, doc, start, end, line, fault);
CREATE TABLE documents (id TEXT PRIMARY KEY, file, hash, place, has_spans, fault);
CREATE TABLE texts (document INTEGER PRIMARY KEY, bare, text, id_kind);
CREATE TABLE items (position INTEGER PRIMARY KEY, document, id, queries, syntax);
CREATE TABLE rejections (position, rejection);
BEGIN;
"""
_WITHIN_A_FILE = re.compile(r"(?:, (?:line|record|row) [0-9]+)+$")
_encode = msgspec.msgpack.Encoder().encode
_decode_queries = msgspec.msgpack.Decoder(list[tuple[str, str, int, int, int]] | None).decode
_decode_document = msgspec.msgpack.Decoder(Document).decode
_decode_rejection = msgspec.msgpack.Decoder(Rejection).decode

QueryRow = tuple[int, str, str, int | None, int | None, int, str | None]
"""Its number in the order read, id, name, start, end, line, and what is wrong with it."""


class Held(msgspec.Struct, frozen=True):
    key: int
    place: str
    has_spans: bool
    fault: str | None
    hash: bytes


class Spool:
    def __init__(self, scratch: Path | None) -> None:
        with tempfile.TemporaryDirectory(prefix="corpus-", dir=scratch) as folder:
            # The file is unlinked once it is open, so not even SIGKILL leaves the user's text behind.
            self._db = sqlite3.connect(Path(folder, "spool"), isolation_level=None, check_same_thread=False)
            self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def add_queries(self, records: Iterable[tuple[int, Query | Fault]], doc_id: str = "") -> None:
        """A fault that has an id is kept as a query, since the export owes it a line."""
        self._db.executemany(
            "INSERT INTO queries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", self._rows(records, doc_id)
        )

    def _rows(
        self, records: Iterable[tuple[int, Query | Fault]], doc_id: str
    ) -> Iterator[tuple[object, ...]]:
        for line, record in records:
            if isinstance(record, Query):
                yield record.id, record.name, record.doc_id, record.start, record.end, line, None
            elif record.id and not id_problem("query", record.id):
                yield record.id, "", doc_id, None, None, line, record.coded()
            else:
                self.reject(Rejection(record.coded(), doc_id or None))

    def index_queries(self) -> None:
        self._db.execute("CREATE INDEX by_document ON queries (doc)")

    def drop_repeated_ids(self) -> Iterator[tuple[str, str, int, str, int]]:
        """Keep the first query of each id. Yield each later one's id, document and line, then the first's."""
        self._db.execute(
            """CREATE TABLE repeats AS
            SELECT later.seq, later.id, later.doc, later.line,
                first.doc AS first_doc, first.line AS first_line
            FROM (SELECT id, min(seq) AS seq FROM queries GROUP BY id HAVING count(*) > 1) AS repeated
            JOIN queries AS first ON first.seq = repeated.seq
            JOIN queries AS later ON later.id = repeated.id AND later.seq > repeated.seq"""
        )
        self._db.execute("DELETE FROM queries WHERE seq IN (SELECT seq FROM repeats)")
        yield from self._db.execute("SELECT id, doc, line, first_doc, first_line FROM repeats ORDER BY seq")

    def is_named(self, doc_id: str) -> bool:
        return (
            self._db.execute("SELECT 1 FROM queries WHERE doc = ? LIMIT 1", (doc_id,)).fetchone() is not None
        )

    def add_document(self, placed: Placed, with_spans: bool) -> None:
        """A second copy is dropped. A second text under the same id spoils both: neither can be trusted."""
        document, spans = placed.document, placed.spans if with_spans else None
        data = document.text.encode()
        bare = _encode(replace(document, id="", text="", id_kind="given"))
        content = blake2b(bare, digest_size=16)
        content.update(data)
        if spans is not None:
            content.update(_encode([span for span in spans if isinstance(span, Query)]))
        where = printable(placed.place)
        added = self._db.execute(
            "INSERT OR IGNORE INTO documents VALUES (?, ?, ?, ?, ?, NULL)",
            (document.id, printable(placed.file), content.digest(), where, spans is not None),
        )
        if added.rowcount:
            self._db.execute(
                "INSERT INTO texts VALUES (?, ?, ?, ?)", (added.lastrowid, bare, data, document.id_kind)
            )
            if spans:
                self.add_queries(((0, span) for span in spans), document.id)
        elif (held := self.held(document.id)) and held.hash != content.digest() and not held.fault:
            first, second = sorted([held.place, where])
            reason = (
                f"another document at {first} also has the id {quoted(document.id)}. Give each its own id."
            )
            self.spoil(Fault(second, "repeated-id", reason, document.id))

    def spoil(self, fault: Fault) -> None:
        """Mark the document with the fault's id as unusable."""
        where = printable(fault.place)
        self._db.execute(
            "INSERT INTO documents VALUES (?1, ?2, x'', ?3, 0, ?4) ON CONFLICT DO UPDATE SET fault = ?4",
            (fault.id, _WITHIN_A_FILE.sub("", where), where, fault.coded()),
        )

    def held(self, doc_id: str) -> Held | None:
        row = self._db.execute(
            "SELECT rowid, place, has_spans, fault, hash FROM documents WHERE id = ?", (doc_id,)
        ).fetchone()
        return Held(*row) if row else None

    def document(self, key: int, doc_id: str) -> Document:
        bare, data, id_kind = self._db.execute(
            "SELECT bare, text, id_kind FROM texts WHERE document = ?", (key,)
        ).fetchone()
        return replace(_decode_document(bare), id=doc_id, text=data.decode(), id_kind=id_kind)

    def ids_by_first_query(self) -> Iterator[str]:
        return (id for (id,) in self._db.execute("SELECT doc FROM queries GROUP BY doc ORDER BY min(seq)"))

    def ids_by_file(self) -> Iterator[str]:
        return (id for (id,) in self._db.execute("SELECT id FROM documents ORDER BY file, rowid"))

    def queries(self, doc_id: str) -> sqlite3.Cursor:
        """A document's QueryRows, in the order read."""
        return self._db.execute(
            "SELECT seq, id, name, start, end, line, fault FROM queries WHERE doc = ? ORDER BY seq", (doc_id,)
        )

    def add_item(self, item: Item, key: int) -> bytes:
        """Returns the queries as they were stored, to be hashed."""
        packed = _encode(item.queries and [(q.id, q.name, q.start, q.end, q.position) for q in item.queries])
        self._db.execute(
            "INSERT INTO items VALUES (?, ?, ?, ?, ?)",
            (item.position, key, item.document.id, packed, item.document.syntax),
        )
        return packed

    def items(self) -> Iterator[Item]:
        for position, id, packed, syntax, bare, data, id_kind in self._db.execute(
            "SELECT position, id, queries, syntax, bare, "
            "text, id_kind FROM items CROSS JOIN texts USING (document) ORDER BY position"
        ):
            rows = _decode_queries(packed)
            queries = None if rows is None else tuple(Query(r[0], r[1], id, r[2], r[3], r[4]) for r in rows)
            document = replace(
                _decode_document(bare), id=id, text=data.decode(), syntax=syntax, id_kind=id_kind
            )
            yield Item(document, queries, position)

    def reject(self, rejection: Rejection) -> None:
        position = rejection.query.position if rejection.query else -1
        self._db.execute("INSERT INTO rejections VALUES (?, ?)", (position, _encode(rejection)))

    def rejections(self) -> Iterator[Rejection]:
        rows = self._db.execute("SELECT rejection FROM rejections ORDER BY position, rowid")
        return (_decode_rejection(packed) for (packed,) in rows)
