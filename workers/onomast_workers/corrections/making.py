"""Making a correction on a finished job, and undoing it."""

import secrets
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

import numpy as np
from msgspec.structs import replace
from sqlalchemy import Connection

from onomast.clustering import nil_id
from onomast.clustering.mentions import BY_NAME
from onomast.corrections.answering import LABEL_BLOCK
from onomast.corrections.entities import as_title, resolved, unknown_entity
from onomast.corrections.matching import Matcher, in_field
from onomast.corrections.rows import IGNORE, LABEL, NIL, Correction, correction_of, nil_number
from onomast.errors import InputError, quoted
from onomast.formats.tables.rows import FieldError, Row
from onomast.linking.pipeline import Pipeline
from onomast.records import Answer, Document
from onomast.text.markup import readable
from onomast_workers.corrections.revising import check_finished, revising
from onomast_workers.store import corrections, rewriting
from onomast_workers.store.corrections import Entry, Kind, Owner
from onomast_workers.store.database import Store
from onomast_workers.store.documents import load_item
from onomast_workers.store.records import Job
from onomast_workers.store.rewriting import Stored

Scope = Literal["mention", "document", "everywhere"]
PipelineOf = Callable[[Job], Pipeline]


class UnknownCorrection(InputError):
    pass


class Editor:
    """Each method makes one correction, which the job's collection gets too, and returns it."""

    def __init__(self, store: Store, job: Job, pipeline_of: PipelineOf) -> None:
        check_finished(job)
        self._store, self._job = store, job
        self._pipeline = partial(pipeline_of, job)

    def link(self, position: int, link: str, scope: Scope) -> Entry:
        """Say what the answer at that position should be."""
        answer, document = self._mention(position)
        if link not in (NIL, IGNORE) and link in (answer.title, *(each.title for each in answer.candidates)):
            link = as_title(link)
        return self._add_for_mention("link", answer, document, link, scope)

    def add_row(self, given: Row) -> Entry:
        """As a corrections file has it. It can name what the job did not find."""
        row = self._checked(given)
        if row.merge:
            return self.merge(row.name, row.link)
        with self._store.read() as connection:
            if row.doc_id and not rewriting.documents_with_ids(connection, self._job, [row.doc_id]):
                raise InputError(f"Job {self._job.id} has no document {quoted(row.doc_id)}.")
        return self._add("link", [row], self._summary(row))

    def merge(self, gone: str, kept: str) -> Entry:
        with self._store.snapshot() as connection:
            first, second = (self._cluster(connection, id) for id in (gone, kept))
        if first == second:
            raise InputError(f"{quoted(gone)} and {quoted(kept)} are one cluster already.")
        return self._add("merge", [Correction(first, second)], f"{first} is merged into {second}.")

    def move_out(self, position: int, scope: Scope) -> Entry:
        """Give a NIL mention a cluster of its own."""
        answer, document = self._mention(position)
        if answer.link is not None:
            raise InputError(f"{quoted(answer.name)} has a link, so it is in no NIL cluster.")
        return self._add_for_mention("move_out", answer, document, LABEL + secrets.token_hex(4), scope)

    def _mention(self, position: int) -> tuple[Answer, Document]:
        with self._store.read() as connection:
            found: Stored | None = rewriting.stored_at(connection, self._job, position)
        if found is None:
            raise UnknownCorrection(f"Job {self._job.id} has no answer at position {position}.")
        if found.answer.error or found.answer.start is None:
            raise InputError(f"{quoted(found.answer.name)} was not linked, so it cannot be corrected.")
        return found.answer, load_item(self._store, self._job, found.document).document

    def _add_for_mention(
        self, kind: Kind, answer: Answer, document: Document, link: str, scope: Scope
    ) -> Entry:
        assert answer.start is not None and answer.end is not None
        general = self._checked({"name": answer.name, "link": link})
        field, start = in_field(document, answer.start)
        exact = replace(general, doc_id=document.id, start=start, field=field)
        if exact.link == NIL:
            # To confirm a NIL does not take it out of a cluster that a correction put it in.
            block = answer.nil.block if answer.nil else ""
            label = block.removeprefix(BY_NAME) if block.startswith(LABEL_BLOCK) else None
            exact = replace(exact, link=answer.nil_cluster or label or NIL)
        row = {"mention": exact, "document": replace(general, doc_id=document.id)}.get(scope, general)
        with self._store.read() as connection:
            rivals = corrections.rows_of(corrections.entries_of(connection, self._job.key))
        span = (answer.start, answer.end)
        best = Matcher([*rivals, row]).best(document, readable(document), answer.name, span, found=True)
        # An earlier and more specific row must not keep the very mention that the user is looking at.
        return self._add(kind, [row] if best == row else [row, exact], self._summary(row))

    def _checked(self, given: Row) -> Correction:
        try:
            row = correction_of(given)
        except FieldError as error:
            raise InputError(_sentence(str(error))) from None
        if row.nil_numbers:
            with self._store.snapshot() as connection:
                return replace(row, link=self._cluster(connection, row.link))
        if not row.names_an_entity:
            return row
        if (lasting := resolved(self._pipeline(), (row,))[0]) is None:
            raise InputError(_sentence(unknown_entity(self._pipeline(), row.link)))
        return lasting

    def _cluster(self, connection: Connection, id: str) -> str:
        """The id that now stands for a cluster of the job or of its collection."""
        job, number = self._job, nil_number(id.strip().upper()) or 0
        number = corrections.held_by(connection, job.key).merged.get(number, number)
        last = rewriting.last_number(connection, job.collection) if job.collection else 0
        if not 1 <= number <= last and rewriting.cluster_of(connection, job, number) is None:
            raise InputError(f"Job {job.id} has no NIL cluster {quoted(id)}.")
        return nil_id(number)

    def _summary(self, row: Correction) -> str:
        if row.names_an_entity:
            kb = self._pipeline().kb
            [meaning] = kb.titles(np.array([*kb.entities_of_links([row.link], "wikipedia").values()]))
        elif row.link.startswith(LABEL):
            meaning = "a NIL cluster of its own"
        else:
            meaning = "not a name" if row.link == IGNORE else row.link
        everywhere = "anywhere" if row.link == IGNORE else "everywhere"
        where = f"in {row.doc_id}" if row.doc_id else "" if row.near else everywhere
        at = "" if row.start is None else f"at character {row.start:,}"
        near = f"near {' or '.join(row.near)}" if row.near else ""
        return " ".join(filter(None, (f"“{row.name}” is {meaning}", at, where, near))) + "."

    def _add(self, kind: Kind, rows: Sequence[Correction], summary: str) -> Entry:
        job, id = self._job, f"{kind}-{secrets.token_hex(6)}"
        entry = Entry(id, kind, tuple(rows), job.id, self._store.now(), summary)
        with revising(self._store, job, self._pipeline, add=[entry]) as (connection, changed):
            entry = replace(entry, mentions=len(changed), documents=len({number for number, _ in changed}))
            owners: list[int | str] = [job.key, job.collection] if job.collection else [job.key]
            for owner in owners:
                corrections.put(connection, owner, [entry])
        return entry


def undo(store: Store, of: Job | str, id: str, pipeline_of: PipelineOf) -> Entry:
    """Take back a correction of a job or a collection, from that collection and all its finished jobs.

    A job that is still running with it keeps it, until it is undone there too or submitted again.
    """
    owner: Owner = of if isinstance(of, str) else of.key
    collection = of if isinstance(of, str) else of.collection
    with store.snapshot() as connection:
        entry = corrections.entry_of(connection, owner, id)
        if entry is None or entry.kind == "file":
            raise UnknownCorrection(f"There is no correction {quoted(id)} to undo. It may be undone already.")
        holders = corrections.finished_holders(connection, collection, id) if collection else []
    if not isinstance(of, str):
        check_finished(of)
        # It goes last, so that an undo that is cut short can be asked for again.
        holders = [*(job for job in holders if job.key != of.key), of]
    for job in holders:
        with revising(store, job, partial(pipeline_of, job), drop={id}) as (connection, _):
            if collection and job is holders[-1]:
                corrections.remove(connection, collection, [id])
    if collection and not holders:
        with store.write() as connection:
            corrections.remove(connection, collection, [id])
    return entry


def _sentence(clause: str) -> str:
    return clause[0].upper() + clause[1:]
