"""A collection as a file: all that it shows now, or what has changed since a cursor."""

from collections.abc import Iterator
from typing import Any, BinaryIO

from sqlalchemy import Connection

from onomast.errors import InputError, quoted
from onomast.formats.answers import columns_of, kept_columns, records_of
from onomast.formats.outputs.tabular import TABLE_FORMATS, write_table
from onomast.records import FieldKind, Reading
from onomast_workers.store.collections import versions
from onomast_workers.store.collections.records import get_collection
from onomast_workers.store.collections.versions import Version
from onomast_workers.store.documents import bare_items, items_of

_OURS: dict[str, FieldKind] = {"doc_key": "integer", "job": "text", "change": "text"}


class CollectionExport:
    """Make it in a snapshot, and write it in the same one, so that its `cursor` is exact."""

    def __init__(
        self,
        connection: Connection,
        name: str,
        format: str,
        since: int | None = None,
        *,
        context: int = 0,
        only_own: bool = False,
    ) -> None:
        collection = get_collection(connection, name)
        if format not in TABLE_FORMATS:
            raise InputError(f"A collection cannot be written as {format}. Use .jsonl, .csv or .parquet.")
        if since is not None and since > collection.edition:
            raise InputError(
                f"Collection {quoted(name)} has only reached the cursor {collection.edition}. "
                "If it was deleted or restored from a backup, empty your copy and start again from 0."
            )
        self.cursor = collection.edition
        self._connection, self._scope, self._format = connection, collection.scope, format
        self._since, self._only_own = since, only_own
        # Every kept field is text, since no narrower type is sure to hold the values of every day to come.
        self._reading = Reading(in_parts=True, context=context)
        self._kept = kept_columns(collection.kept, taken=_OURS)
        ours = {name: kind for name, kind in _OURS.items() if name != "change" or since is not None}
        self._columns: dict[str, FieldKind] = {
            **columns_of(self._reading),
            **ours,
            **dict.fromkeys(self._kept.values(), "text"),
        }

    def write(self, stream: BinaryIO) -> None:
        write_table(self.rows(), self._columns, stream, self._format)

    def rows(self) -> Iterator[dict[str, Any]]:
        # In JSON Lines a row has its own document's fields, so that a new field changes no earlier row.
        empty = {} if self._format == "jsonl" else dict.fromkeys(self._columns)
        for page in versions.in_pages(self._connection, self._scope, self._since):
            records = dict(self._records(page))
            for version in page:
                ours: dict[str, Any] = {"doc_key": version.key, "job": version.job_id}
                if self._since is not None:
                    yield empty | {
                        "doc_id": version.doc_id or None,
                        "doc_key": version.key,
                        "change": "remove",
                    }
                    ours["change"] = "add"
                for record in records.get((version.holder, version.document), ()):
                    yield empty | record | ours

    def _records(
        self, page: list[Version]
    ) -> Iterator[tuple[tuple[int | None, int | None], list[dict[str, Any]]]]:
        for job, numbers in versions.holders_of(self._connection, page):
            answers = versions.as_shown(self._connection, job, numbers)
            items = {
                number: item for number, (item, _) in bare_items(self._connection, job.key, numbers).items()
            }
            if self._reading.context:
                items = items_of(self._connection, job.key, numbers)
            for number, item in items.items():
                document = item.document
                kept = {
                    self._kept[field]: value
                    for field, value in document.fields.items()
                    if field in self._kept
                }
                shown = ((each, document) for each in answers[number] if each.own_id or not self._only_own)
                yield (
                    (job.key, number),
                    [each | kept for each in records_of(shown, self._reading, self._format)],
                )
