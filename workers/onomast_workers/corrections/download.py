"""The corrections of a job or a collection, as rows of a file that means the same in another job."""

from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec.structs import replace
from sqlalchemy import Connection

from onomast.clustering import nil_id
from onomast.corrections.matching import as_doc_hash, in_field
from onomast.corrections.rows import LABEL, Correction, nil_number
from onomast.records import Document
from onomast_workers.corrections.listing import entries_in
from onomast_workers.store import corrections
from onomast_workers.store.answers import nil_ids
from onomast_workers.store.answers.rows import shown_in
from onomast_workers.store.collections import versions
from onomast_workers.store.documents import bare_items, copies_of, doc_keys, documents_keyed
from onomast_workers.store.records import job_by_key
from onomast_workers.store.scopes import jobs_in_view, read_scope


def portable_rows(connection: Connection, scope: int) -> list[Correction]:
    """Another job clusters its NILs anew, so each cluster that a correction names is listed with its members.

    Outside a collection its id means nothing to that job, and it gets a label instead.
    """
    rows = corrections.rows_of(entries_in(connection, scope))
    owner = job_by_key(connection, scope).scope if scope > 0 else scope
    merged = nil_ids.merged_by(connection, owner, rows)
    named = {merged.get(number, number) for row in rows if row.id for number in row.nil_numbers}
    links = {number: nil_id(number) for number in named}
    if owner > 0:
        links = {number: f"{LABEL}{job_by_key(connection, scope).id[:8]}-{number}" for number in named}
        numbered = ((row, nil_number(row.link) or 0) for row in rows if not row.merge)
        rows = [
            replace(row, link=links.get(merged.get(number, number), row.link)) for row, number in numbered
        ]
    jobs = [scope] if scope > 0 else list(jobs_in_view(connection, scope))
    numbers = {*named, *(gone for gone, kept in merged.items() if kept in named)}
    rows += _members(
        connection,
        _shown(connection, scope, nil_ids.documents_numbered(connection, jobs, numbers)),
        links,
        scope,
    )
    keyed = documents_keyed(connection, jobs, {row.doc_key for row in rows if row.doc_key is not None})
    reuses_ids = owner < 0 and read_scope(connection, owner).known_ids == "add"
    places = dict(_places(connection, _shown(connection, scope, keyed), jobs, reuses_ids))
    # A job's download has no use for the corrections of documents that the job lacks.
    kept = (row for row in rows if row.doc_key is None or row.doc_key in places or scope < 0)
    return [replace(row, doc_key=None, **places.get(row.doc_key, {})) for row in kept]


def _shown(connection: Connection, scope: int, places: set[tuple[int, int]]) -> dict[int, list[int]]:
    return versions.by_job(versions.current_among(connection, scope, places) if scope < 0 else places)


def _members(
    connection: Connection, documents: dict[int, list[int]], links: dict[int, str], scope: int
) -> Iterator[Correction]:
    for key, numbers in documents.items():
        job, keys = job_by_key(connection, key), doc_keys(connection, key, numbers)
        answers = (versions.as_shown if scope < 0 else shown_in)(connection, job, numbers)
        for number, (item, _) in sorted(bare_items(connection, key, numbers).items()):
            for answer in answers[number]:
                if (link := links.get(nil_number(answer.nil_cluster or "") or 0)) and not answer.error:
                    field, start = in_field(item.document, answer.start or 0)
                    name = " ".join(answer.name.split())
                    yield Correction(name, link, start=start, field=field, only="NIL", doc_key=keys[number])


def _places(
    connection: Connection, documents: dict[int, list[int]], jobs: Iterable[int], reuses_ids: bool
) -> Iterator[tuple[int | None, dict[str, str | None]]]:
    """By each document's key, the columns by which another job can tell it."""
    for key, numbers in documents.items():
        keys, items = doc_keys(connection, key, numbers), bare_items(connection, key, numbers)
        copies: Counter[bytes] = copies_of(connection, list(jobs), (text for _, text in items.values()))
        for number, (item, text) in items.items():
            yield keys[number], _place(item.document, text, copies[text] > 1, reuses_ids)


def _place(document: Document, text: bytes, has_copies: bool, reuses_ids: bool) -> dict[str, str | None]:
    """A row's number is no id, so it serves only to tell copies of one text apart."""
    is_row = document.id_kind == "row"
    doc_hash = as_doc_hash(text) if is_row or reuses_ids else None
    return {"doc_id": document.id if has_copies or not is_row else None, "doc_hash": doc_hash}
