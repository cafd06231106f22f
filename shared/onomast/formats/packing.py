"""Documents and queries as bytes, which the process that leads the reading passes on without opening."""

from collections.abc import Iterable
from hashlib import blake2b, sha256
from itertools import groupby
from operator import itemgetter
from typing import Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from onomast.formats.documents.fields import Placed
from onomast.formats.faults import Fault, id_problem, printable
from onomast.formats.queries import QueryFields
from onomast.records import Item, Rejection

QueryRow = tuple[str, str, int | None, int | None, int, str | None]
"""Its id, name, start, end and line, and what is wrong with it."""

encode = msgspec.msgpack.Encoder().encode
decode_run = msgspec.msgpack.Decoder(list[QueryRow]).decode
_decode_item = msgspec.msgpack.Decoder(Item).decode


class PackedItem(Struct, gc=False):
    doc_id: str
    queries: int
    characters: int
    bare: bytes
    """The item in msgpack, less its text."""
    text_hash: bytes
    text: bytes

    @classmethod
    def of(cls, item: Item) -> Self:
        document, text = item.document, item.document.text.encode()
        return cls(
            document.id, len(item.queries or ()), len(document.text), bare(item), sha256(text).digest(), text
        )


def bare(item: Item) -> bytes:
    return encode(replace(item, document=replace(item.document, text="")))


def unpacked(bare: bytes, text: bytes = b"") -> Item:
    item = _decode_item(bare)
    return replace(item, document=replace(item.document, text=text.decode())) if text else item


class PackedQueries(Struct):
    runs: list[tuple[str, int, bytes]]
    """A document's id, and the number and the rows of its queries that stood one after another."""
    id_hashes: bytes
    rejections: list[Rejection]

    @classmethod
    def of(cls, records: Iterable[tuple[int, QueryFields | Fault]], doc_id: str = "") -> Self:
        """A fault that has an id is kept as a query, since the export owes it a line."""
        rows: list[tuple[str, QueryRow]] = []
        rejections = []
        for line, each in records:
            if not isinstance(each, Fault):
                id, name, its_doc_id, start, end = each
                rows.append((its_doc_id, (id, name, start, end, line, None)))
            elif each.id and not id_problem("query", each.id):
                rows.append((doc_id, (each.id, "", None, None, line, each.coded())))
            else:
                rejections.append(Rejection(each.coded(), doc_id or None))
        runs = ((id, [row for _, row in run]) for id, run in groupby(rows, itemgetter(0)))
        hashes = b"".join([id_hash(row[0]) for _, row in rows])
        return cls([(id, len(run), encode(run)) for id, run in runs], hashes, rejections)


def id_hash(id: str) -> bytes:
    """Python's own hash differs from one process to another."""
    return blake2b(id.encode(), digest_size=8).digest()


class PackedDocument(Struct, gc=False):
    id: str
    file: str
    place: str
    hash: bytes
    """Of all that can change an answer, whichever file and format held it."""
    bare: bytes
    text_hash: bytes
    text: bytes
    spans: PackedQueries | None

    @classmethod
    def of(cls, placed: Placed, *, with_spans: bool) -> Self:
        document, spans = placed.document, placed.spans if with_spans else None
        text_hash = sha256(text := document.text.encode()).digest()
        given = spans and [span for span in spans if not isinstance(span, Fault)]
        hash = sha256(encode((replace(document, text="", id_kind="given"), text_hash, given))).digest()
        queries = None if spans is None else PackedQueries.of(((0, span) for span in spans), document.id)
        where = printable(placed.file), printable(placed.place)
        return cls(document.id, *where, hash, bare(Item(document)), text_hash, text, queries)
