"""A private scratch database that joins queries to their documents, so that neither need fit in memory."""

import re
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from itertools import starmap
from pathlib import Path

import msgspec

from onomast.errors import quoted
from onomast.formats.faults import Fault, printable
from onomast.formats.packing import PackedDocument, PackedItem, PackedQueries, decode_run, encode, id_hash
from onomast.records import Rejection

_RUNS = "CREATE TABLE runs (seq INTEGER PRIMARY KEY, doc, number, queries)"
_SCHEMA = f"""
PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -8000; PRAGMA page_size = 16384;
{_RUNS};
CREATE TABLE documents (id TEXT PRIMARY KEY, file, place, hash, bare, text_hash, has_spans, fault, text);
CREATE TABLE items (position INTEGER PRIMARY KEY, document, queries, characters, bare);
CREATE TABLE rejections (position, rejection);
BEGIN;
"""
_HELD = "documents.rowid, place, has_spans, fault, hash, bare, text"
_WITHIN_A_FILE = re.compile(r"(?:, (?:line|record|row) [0-9]+)+$")
_decode_rejection = msgspec.msgpack.Decoder(Rejection).decode

Run = tuple[int, int, bytes]
"""Queries of one document that were read one after another: the first's number in the order read, from 0,
how many they are, and their rows."""
ItemRow = tuple[int, int, int, int, bytes]
"""Its position, its document's key, how many queries and characters it has, and `PackedItem.bare`."""


class Held(msgspec.Struct, gc=False):
    key: int
    place: str
    has_spans: bool
    fault: str | None
    hash: bytes
    bare: bytes
    text: bytes


class Spool:
    def __init__(self, scratch: Path | None) -> None:
        with tempfile.TemporaryDirectory(prefix="corpus-", dir=scratch) as folder:
            # The file is unlinked once it is open, so not even SIGKILL leaves the user's text behind.
            self._db = sqlite3.connect(Path(folder, "spool"), isolation_level=None, check_same_thread=False)
            self._db.executescript(_SCHEMA)
        self._id_hashes = bytearray()
        self._queries = 0

    def close(self) -> None:
        self._db.close()

    def add_queries(self, packed: PackedQueries) -> None:
        runs = []
        for run in packed.runs:
            runs.append((self._queries, *run))
            self._queries += run[1]
        self._db.executemany("INSERT INTO runs VALUES (?, ?, ?, ?)", runs)
        self._id_hashes += packed.id_hashes
        self.reject(*packed.rejections)

    def index_queries(self) -> None:
        self._db.execute("CREATE INDEX by_document ON runs (doc)")

    def drop_repeated_ids(self) -> Iterator[tuple[str, str, int, str, int]]:
        """Keep the first query of each id. Yield each later one's id, document and line, then the first's."""
        if not (suspects := _repeated(self._id_hashes)):
            return
        firsts: dict[str, tuple[str, int]] = {}
        self._db.execute("ALTER TABLE runs RENAME TO all_runs")
        self._db.execute(_RUNS)
        for first, doc_id, packed in self._db.execute("SELECT seq, doc, queries FROM all_runs"):
            runs: dict[int, list[object]] = {}
            for seq, row in enumerate(decode_run(packed), first):
                if (id := row[0]) in firsts:
                    yield id, doc_id, row[4], *firsts[id]
                    first = seq + 1
                    continue
                runs.setdefault(first, []).append(row)
                if id_hash(id) in suspects:
                    firsts[id] = doc_id, row[4]
            kept = [(seq, doc_id, len(rows), encode(rows)) for seq, rows in runs.items()]
            self._db.executemany("INSERT INTO runs VALUES (?, ?, ?, ?)", kept)

    def is_named(self, doc_id: str) -> bool:
        query = "SELECT 1 FROM runs WHERE doc = ? LIMIT 1"
        return self._db.execute(query, (printable(doc_id),)).fetchone() is not None

    def add_document(self, packed: PackedDocument) -> None:
        """A second copy is dropped. A second text under the same id spoils both: neither can be trusted."""
        *columns, text, spans = msgspec.structs.astuple(packed)
        row = (*columns, spans is not None, text)
        if self._db.execute("INSERT OR IGNORE INTO documents VALUES (?,?,?,?,?,?,?,NULL,?)", row).rowcount:
            if spans:
                self.add_queries(spans)
        elif (held := self.held(packed.id)) and held.hash != packed.hash and not held.fault:
            first, second = sorted([held.place, packed.place])
            reason = f"another document at {first} also has the id {quoted(packed.id)}. Give each its own id."
            self.spoil(Fault(second, "repeated-id", reason, packed.id))

    def spoil(self, fault: Fault) -> None:
        """Mark the document with the fault's id as unusable."""
        where = printable(fault.place)
        self._db.execute(
            "INSERT INTO documents VALUES (?1, ?2, ?3, x'', x'', x'', 0, ?4, x'') "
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
        self._db.execute("CREATE INDEX by_file ON documents (file)")
        rows = self._db.execute(f"SELECT id, {_HELD} FROM documents ORDER BY file, rowid")
        return ((row[0], Held(*row[1:])) for row in rows)

    def runs(self, doc_id: str) -> list[Run]:
        """In the order read."""
        query = "SELECT seq, number, queries FROM runs WHERE doc = ? ORDER BY seq"
        return self._db.execute(query, (doc_id,)).fetchall()

    def add_items(self, rows: Iterable[ItemRow]) -> None:
        self._db.executemany("INSERT INTO items VALUES (?, ?, ?, ?, ?)", rows)

    def items(self) -> Iterator[PackedItem]:
        rows = self._db.execute(
            "SELECT id, queries, characters, items.bare, text_hash, text "
            "FROM items CROSS JOIN documents ON documents.rowid = document ORDER BY position"
        )
        return starmap(PackedItem, rows)

    def reject(self, *rejections: Rejection) -> None:
        for each in rejections:
            position = each.query.position if each.query else -1
            self._db.execute("INSERT INTO rejections VALUES (?, ?)", (position, encode(each)))

    def rejections(self) -> Iterator[Rejection]:
        rows = self._db.execute("SELECT rejection FROM rejections ORDER BY position, rowid")
        return (_decode_rejection(packed) for (packed,) in rows)


def _repeated(hashes: bytearray) -> set[bytes]:
    if not hashes:
        return set()
    import numpy as np

    ordered = np.sort(np.frombuffer(hashes, np.int64))
    return {each.tobytes() for each in ordered[1:][ordered[1:] == ordered[:-1]]}
