"""A private scratch database that joins queries to their documents, so that neither need fit in memory."""

import re
import sqlite3
import tempfile
from array import array
from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import chain
from pathlib import Path

import msgspec
from msgspec.structs import replace

from onomast.errors import quoted
from onomast.formats.documents.fields import Placed
from onomast.formats.faults import Fault, id_problem, printable
from onomast.records import Document, IdKind, Item, Query, Rejection

_RUNS = "CREATE TABLE runs (seq INTEGER PRIMARY KEY, doc, queries)"
_SCHEMA = f"""
PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -8000; PRAGMA page_size = 16384;
{_RUNS};
CREATE TABLE documents (id TEXT PRIMARY KEY, file, place, has_spans, fault, hash, id_kind, content);
CREATE INDEX by_file ON documents (file);
CREATE TABLE items (position INTEGER PRIMARY KEY, document, queries, syntax);
CREATE TABLE rejections (position, rejection);
BEGIN;
"""
_HELD = "place, has_spans, fault, hash, id_kind, content, documents.rowid"
_LONGEST_RUN = 1_000
"""A run is one document's queries that were read one after another. A row for each would cost far more."""
_WITHIN_A_FILE = re.compile(r"(?:, (?:line|record|row) [0-9]+)+$")
_encode = msgspec.msgpack.Encoder().encode
_decode_queries = msgspec.msgpack.Decoder(tuple[Query, ...] | None).decode
_decode_document = msgspec.msgpack.Decoder(Document).decode
_decode_rejection = msgspec.msgpack.Decoder(Rejection).decode

QueryRow = tuple[int, str, str, int | None, int | None, int, str | None]
"""Its number in the order read, id, name, start, end, line, and what is wrong with it."""
_decode_run = msgspec.msgpack.Decoder(list[QueryRow]).decode


class Held(msgspec.Struct, frozen=True):
    place: str
    has_spans: bool
    fault: str | None
    hash: bytes
    id_kind: IdKind
    content: bytes
    key: int

    def document(self) -> Document:
        return replace(_decode_document(self.content), id_kind=self.id_kind)


class Spool:
    def __init__(self, scratch: Path | None) -> None:
        with tempfile.TemporaryDirectory(prefix="corpus-", dir=scratch) as folder:
            # The file is unlinked once it is open, so not even SIGKILL leaves the user's text behind.
            self._db = sqlite3.connect(Path(folder, "spool"), isolation_level=None, check_same_thread=False)
            self._db.executescript(_SCHEMA)
        self._id_hashes = array("q")

    def close(self) -> None:
        self._db.close()

    def add_queries(self, records: Iterable[tuple[int, Query | Fault]], doc_id: str = "") -> None:
        """A fault that has an id is kept as a query, since the export owes it a line."""
        self._db.executemany("INSERT INTO runs VALUES (?, ?, ?)", self._runs(records, doc_id))

    def _runs(
        self, records: Iterable[tuple[int, Query | Fault]], doc_id: str
    ) -> Iterator[tuple[int, str, bytes]]:
        hashes, run_doc = self._id_hashes, ""
        run: list[QueryRow] = []
        row: QueryRow
        for line, each in records:
            if isinstance(each, Query):
                doc, row = (
                    each.doc_id,
                    (len(hashes) + 1, each.id, each.name, each.start, each.end, line, None),
                )
            elif each.id and not id_problem("query", each.id):
                doc, row = doc_id, (len(hashes) + 1, each.id, "", None, None, line, each.coded())
            else:
                self.reject(Rejection(each.coded(), doc_id or None))
                continue
            if run and (doc != run_doc or len(run) == _LONGEST_RUN):
                yield run[0][0], run_doc, _encode(run)
                run = []
            run_doc = doc
            run.append(row)
            hashes.append(hash(row[1]))
        if run:
            yield run[0][0], run_doc, _encode(run)

    def index_queries(self) -> None:
        self._db.execute("CREATE INDEX by_document ON runs (doc)")

    def drop_repeated_ids(self) -> Iterator[tuple[str, str, int, str, int]]:
        """Keep the first query of each id. Yield each later one's id, document and line, then the first's."""
        if not (suspects := _repeated(self._id_hashes)):
            return
        firsts: dict[str, tuple[str, int]] = {}
        self._db.execute("ALTER TABLE runs RENAME TO all_runs")
        self._db.execute(_RUNS)
        for doc_id, packed in self._db.execute("SELECT doc, queries FROM all_runs"):
            kept = []
            for row in _decode_run(packed):
                if (id := row[1]) in firsts:
                    yield id, doc_id, row[5], *firsts[id]
                    continue
                kept.append(row)
                if hash(id) in suspects:
                    firsts[id] = doc_id, row[5]
            if kept:
                self._db.execute("INSERT INTO runs VALUES (?, ?, ?)", (kept[0][0], doc_id, _encode(kept)))

    def is_named(self, doc_id: str) -> bool:
        return self._db.execute("SELECT 1 FROM runs WHERE doc = ? LIMIT 1", (doc_id,)).fetchone() is not None

    def add_document(self, placed: Placed, with_spans: bool) -> None:
        """A second copy is dropped. A second text under the same id spoils both: neither can be trusted."""
        document, spans = placed.document, placed.spans if with_spans else None
        content = _encode(replace(document, id_kind="given"))
        digest = sha256(content)
        if spans is not None:
            digest.update(_encode([span for span in spans if isinstance(span, Query)]))
        where, hashed = printable(placed.place), digest.digest()
        added = self._db.execute(
            "INSERT OR IGNORE INTO documents VALUES (?, ?, ?, ?, NULL, ?, ?, ?)",
            (
                document.id,
                printable(placed.file),
                where,
                spans is not None,
                hashed,
                document.id_kind,
                content,
            ),
        )
        if added.rowcount:
            if spans:
                self.add_queries(((0, span) for span in spans), document.id)
        elif (held := self.held(document.id)) and held.hash != hashed and not held.fault:
            first, second = sorted([held.place, where])
            reason = (
                f"another document at {first} also has the id {quoted(document.id)}. Give each its own id."
            )
            self.spoil(Fault(second, "repeated-id", reason, document.id))

    def spoil(self, fault: Fault) -> None:
        """Mark the document with the fault's id as unusable."""
        where = printable(fault.place)
        self._db.execute(
            "INSERT INTO documents VALUES (?1, ?2, ?3, 0, ?4, x'', '', x'') "
            "ON CONFLICT DO UPDATE SET fault = ?4",
            (fault.id, _WITHIN_A_FILE.sub("", where), where, fault.coded()),
        )

    def held(self, doc_id: str) -> Held | None:
        row = self._db.execute(f"SELECT {_HELD} FROM documents WHERE id = ?", (doc_id,)).fetchone()
        return Held(*row) if row else None

    def place(self, doc_id: str) -> str | None:
        row = self._db.execute("SELECT place FROM documents WHERE id = ?", (doc_id,)).fetchone()
        return row[0] if row else None

    def by_first_query(self) -> Iterator[tuple[str, Held | None]]:
        ids = self._db.execute("SELECT doc FROM runs GROUP BY doc ORDER BY min(seq)")
        return ((id, self.held(id)) for (id,) in ids)

    def by_file(self) -> Iterator[tuple[str, Held | None]]:
        rows = self._db.execute(f"SELECT id, {_HELD} FROM documents ORDER BY file, rowid")
        return ((id, Held(*row)) for id, *row in rows)

    def queries(self, doc_id: str) -> Iterator[QueryRow]:
        """In the order read."""
        runs = self._db.execute("SELECT queries FROM runs WHERE doc = ? ORDER BY seq", (doc_id,))
        return chain.from_iterable(_decode_run(packed) for (packed,) in runs)

    def add_item(self, item: Item, key: int) -> bytes:
        """Returns the queries as they were stored, to be hashed."""
        packed = _encode(item.queries)
        self._db.execute(
            "INSERT INTO items VALUES (?, ?, ?, ?)", (item.position, key, packed, item.document.syntax)
        )
        return packed

    def items(self) -> Iterator[Item]:
        for position, queries, syntax, content, id_kind in self._db.execute(
            "SELECT position, queries, syntax, content, id_kind "
            "FROM items CROSS JOIN documents ON documents.rowid = document ORDER BY position"
        ):
            document = replace(_decode_document(content), syntax=syntax, id_kind=id_kind)
            yield Item(document, _decode_queries(queries), position)

    def reject(self, rejection: Rejection) -> None:
        position = rejection.query.position if rejection.query else -1
        self._db.execute("INSERT INTO rejections VALUES (?, ?)", (position, _encode(rejection)))

    def rejections(self) -> Iterator[Rejection]:
        rows = self._db.execute("SELECT rejection FROM rejections ORDER BY position, rowid")
        return (_decode_rejection(packed) for (packed,) in rows)


def _repeated(hashes: "array[int]") -> set[int]:
    if not hashes:
        return set()
    import numpy as np

    ordered = np.sort(hashes)
    return set(ordered[1:][ordered[1:] == ordered[:-1]].tolist())
