"""Feeding a job to its collection: which of the collection's documents each of the job's documents is.

| With             | It is the document with                                                    |
|------------------|----------------------------------------------------------------------------|
| An id            | That id                                                                    |
| A path           | That path, or else the same text, if its old path is not in the job        |
| Neither (FILE:N) | The same text, and the same values in the kept fields that both have       |
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Column, Connection, bindparam, select, update

from onomast.errors import InputError, quoted
from onomast.records import Document
from onomast_workers.store.collections import versions
from onomast_workers.store.collections.records import Collection, KnownIds, get_collection
from onomast_workers.store.documents import bare_items, doc_keys, document_with_id
from onomast_workers.store.records import Feed, Job, change_job
from onomast_workers.store.schema import collection_documents as held
from onomast_workers.store.schema import documents, rejections
from onomast_workers.store.scopes import change_scope
from onomast_workers.store.sql import bulk_insert, in_parts, short_hash, storable, where_in

_COLUMNS = ("scope", "key", "doc_id", "id_kind", "text", "fields", "fed")
_REPLACE = '(scope, "key") DO UPDATE SET ' + ", ".join(f"{each} = excluded.{each}" for each in _COLUMNS[2:])


class FeedOptions(Struct, frozen=True):
    known_ids: KnownIds | None = None
    sync: bool = False
    confirmed: bool = False
    """That `sync` may remove more than half."""
    accept_kb: bool = False
    """Though it lacks own entities that the collection was linked with."""


class Question(InputError):
    """The feed changes nothing until the user has answered."""


class LargeRemoval(Question):
    pass


class _Identity(NamedTuple):
    key: int
    doc_id: str
    id_kind: str | None
    text: bytes
    fields: dict[str, int]
    is_held: bool = False
    """It has a current version."""

    def has_fields_of(self, other: "_Identity") -> bool:
        return all(other.fields.get(name, value) == value for name, value in self.fields.items())


def hashed_fields(document: Document) -> dict[str, int]:
    return {name: short_hash(repr(value)) for name, value in document.fields.items()}


def feed(
    connection: Connection, job: Job, options: FeedOptions, now_articles: dict[str, str]
) -> dict[int, int]:
    """Give each of the job's documents its key, with the collection and the job locked. They become the
    current versions when the job is published. Returns the earlier key of each that has another now."""
    collection = get_collection(connection, job.collection or "")
    collection.known_ids, collection.feeds = options.known_ids or collection.known_ids, collection.feeds + 1
    recogniser, rekeyed = _Recogniser(connection, job, collection), dict[int, int]()
    for numbers in in_parts(range(job.documents_stored)):
        before, after = doc_keys(connection, job.key, numbers), recogniser.keys(numbers)
        if new := [{"its": n, "doc_key": key} for n, key in after.items() if key != before[n]]:
            connection.execute(update(documents).filter_by(job=job.key, number=bindparam("its")), new)
        rekeyed |= {n: key for n, key in before.items() if key is not None and key != after[n]}
    counts = recogniser.counts
    if collection.known_ids is None and 2 * counts["other text"] >= counts["known id"] > 0:
        raise Question(
            f"Of the {counts['known id']:,} ids that collection {quoted(collection.name)} knows in this job, "
            f"{counts['other text']:,} come with another text. If those documents were edited, give "
            "--known-ids replace. If the feed uses its ids again for other documents, give --known-ids add. "
            "The collection remembers your answer."
        )
    stale = versions.versions_of(connection, job.scope, rekeyed.values())
    stale_versions = [
        stale[key] for n, key in rekeyed.items() if (stale[key].holder, stale[key].document) == (job.key, n)
    ]
    versions.withdraw(connection, job.scope, stale_versions, collection.feeds)
    removed = _to_be_removed(connection, job, collection, options.confirmed) if options.sync else 0
    fed = Feed(
        collection.feeds,
        options.sync,
        counts["new"],
        counts["unchanged"],
        counts["replaced"],
        removed,
        now_articles,
    )
    if job.feed.number and not job.done:
        # The same command again, which carries on with the job.
        fed = replace(job.feed, number=fed.number, sync=fed.sync, removed=removed)
    change_job(connection, job.key, feed=msgspec.to_builtins(fed), published=job.published and 0)
    remembered = {name: getattr(collection, name) for name in ("known_ids", "feeds", "last_key")}
    change_scope(
        connection, job.scope, kept=list(dict.fromkeys([*collection.kept, *job.reading.kept])), **remembered
    )
    return rekeyed


def _to_be_removed(connection: Connection, job: Job, collection: Collection, confirmed: bool) -> int:
    """A document that could not be read is still in the source."""
    unread = connection.scalars(select(rejections.c.doc_id).filter_by(job=job.key)).all()
    for part in in_parts([each for each in unread if each]):
        theirs = update(held).filter_by(scope=job.scope).where(held.c.doc_id.in_(part))
        connection.execute(theirs.values(fed=collection.feeds))
    removed = sum(each.is_shown for each in versions.lacking(connection, job.scope, collection.feeds))
    if 2 * removed > collection.documents and not confirmed:
        raise LargeRemoval(
            f"--sync would remove {removed:,} of the {collection.documents:,} documents of collection "
            f"{quoted(collection.name)}, since this job lacks them."
        )
    return removed


class _Recogniser:
    """It goes through a job's documents in order, and gives no key twice."""

    def __init__(self, connection: Connection, job: Job, collection: Collection) -> None:
        self._connection, self._job, self._collection = connection, job, collection
        self._taken: set[int] = set()
        self._by_text: dict[bytes, list[_Identity]] = {}
        """Documents that were there before this feed, the oldest last. Only texts that have some are kept."""
        self.counts: Counter[str] = Counter()

    def keys(self, numbers: Sequence[int]) -> dict[int, int]:
        collection = self._collection
        page = {
            number: _Identity(
                0, storable(item.document.id), item.document.id_kind, text, hashed_fields(item.document)
            )
            for number, (item, text) in sorted(bare_items(self._connection, self._job.key, numbers).items())
        }
        for each in self._known(held.c.text, {each.text for each in page.values()} - self._by_text.keys()):
            self._by_text.setdefault(each.text, []).append(each)
        by_id = defaultdict(list)
        if collection.known_ids != "add":
            for each in self._known(
                held.c.doc_id, (each.doc_id for each in page.values() if each.id_kind != "row")
            ):
                by_id[each.doc_id].append(each)
        keys, rows = {}, []
        for number, new in page.items():
            if old := self._same(new, by_id[new.doc_id]):
                self._taken.add(old.key)
            else:
                collection.last_key += 1
            same = old and old.text == new.text and old.has_fields_of(new)
            self.counts["new" if not old or not old.is_held else "unchanged" if same else "replaced"] += 1
            keys[number] = key = old.key if old else collection.last_key
            fields = msgspec.msgpack.encode(old.fields | new.fields if old and same else new.fields)
            rows.append((collection.scope, key, new.doc_id, new.id_kind, new.text, fields, collection.feeds))
        bulk_insert(self._connection, held, rows, columns=_COLUMNS, on_conflict=_REPLACE)
        return keys

    def _known(self, column: Column[Any], values: Iterable[object]) -> list[_Identity]:
        """The latest first."""
        query = select(*(held.c[name] for name in _COLUMNS[1:-1]), held.c.holder)
        query = query.where(held.c.scope == self._job.scope, held.c.fed < self._collection.feeds)
        rows = sorted(where_in(self._connection, query, column, values), reverse=True)
        return [
            _Identity._make((*row[:4], msgspec.msgpack.decode(row.fields), row.holder is not None))
            for row in rows
        ]

    def _same(self, new: _Identity, namesakes: list[_Identity]) -> _Identity | None:
        copies = self._by_text.get(new.text, [])
        while copies and copies[-1].key in self._taken:
            copies.pop()
        alike = (each for each in reversed(copies) if each.key not in self._taken)
        if new.id_kind == "row":
            return next(
                (each for each in alike if each.id_kind in ("row", None) and each.has_fields_of(new)), None
            )
        namesakes = [each for each in namesakes if each.id_kind != "row" and each.key not in self._taken]
        if self._collection.known_ids == "add":
            namesakes = [each for each in copies if each.doc_id == new.doc_id and each.key not in self._taken]
        if old := max(namesakes, key=lambda each: (each.text == new.text, each.is_held), default=None):
            if old.is_held:
                self.counts.update({"known id": 1, "other text": old.text != new.text})
            return old
        moved = (
            each
            for each in alike
            if each.id_kind in ("path", None)
            and document_with_id(self._connection, self._job.key, each.doc_id) is None
        )
        return next(moved, None) if new.id_kind == "path" else None
