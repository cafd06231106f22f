"""Making a correction and undoing it. Either changes the list, and then the documents concerned."""

import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace
from sqlalchemy import Connection

from onomast.clustering import nil_id
from onomast.corrections.entities import as_title, resolved, targeted, unknown_entity
from onomast.corrections.matching import in_field, surroundings
from onomast.corrections.names import name_key
from onomast.corrections.rows import DOUBTFUL, IGNORE, LABEL, NIL, Correction, correction_of, nil_number
from onomast.errors import InputError, quoted
from onomast.formats.tables.rows import FieldError, Row
from onomast.records import Answer, Candidate
from onomast.text.markup import readable
from onomast_workers.corrections.pipelines import Pipelines
from onomast_workers.corrections.rules import Rules, rules_of
from onomast_workers.corrections.targets import anchor_all
from onomast_workers.corrections.view import View, Worked
from onomast_workers.store import corrections
from onomast_workers.store.answers import nil_ids
from onomast_workers.store.answers.pages import answer_at
from onomast_workers.store.answers.rows import documents_naming
from onomast_workers.store.collections import versions
from onomast_workers.store.corrections import Entry, Kind
from onomast_workers.store.database import Store
from onomast_workers.store.documents import document_with_id, documents_keyed, items_of
from onomast_workers.store.records import Job
from onomast_workers.store.scopes import jobs_in_view, read_scope

Extent = Literal["mention", "document", "doubtful", "everywhere"]
"""Which mentions of a name a choice is for. The API calls it the scope."""

_TRIAL = "trial"


class UnknownCorrection(InputError):
    pass


class Reached(NamedTuple):
    """Some of the mentions that a choice would change, as they are shown now."""

    name: str
    link: str | None
    title: str | None
    state: Literal["doubtful", "confident", "left out"]
    carried: bool
    """They only refer back to a mention of the name, so "not a name" and moving out leave them alone."""
    elsewhere: bool
    """In a document that the collection has from another job."""


class Editor:
    """Each method makes one correction in the job's list, which is its collection's if it has one."""

    def __init__(self, store: Store, job: Job, pipelines: Pipelines, token: str | None = None) -> None:
        """A second correction with the same `token` is not made, and gives the first."""
        if job.state == "deleting" or not job.done:
            state = "is being deleted" if job.state == "deleting" else "has not finished"
            raise InputError(
                f"Job {job.id} {state}, so it cannot be corrected. See `onomast status {job.id}`."
            )
        self._store, self._job, self._pipelines = store, job, pipelines
        self._token = token or secrets.token_hex(4)
        anchor_all(store, job.scope, pipelines)

    def made_already(self) -> Entry | None:
        with self._store.read() as connection:
            ids = [
                id
                for id in corrections.ids_of(connection, self._job.scope)
                if id.split("-")[1:2] == [self._token]
            ]
            return corrections.entry_of(connection, self._job.scope, ids[0]) if ids else None

    def link(self, position: int, link: str, extent: Extent) -> Entry:
        """Say what the answer at that position should be."""
        with self._store.snapshot() as connection:
            answer = answer_at(connection, self._job, position).answer
        # What the page offered is that very entity, whatever has its title in the KB by now.
        choices: list[Answer | Candidate] = [*answer.candidates, answer]
        offered = {key: each for each in choices for key in (each.title, each.link)}
        chosen = None if link in (NIL, IGNORE) else offered.get(link)
        if chosen and link == chosen.title and link != chosen.kb_id:
            link = as_title(link)
        row = self._checked({"name": answer.name, "link": link}, chosen.page_id if chosen else None)
        return self._add_for_mention("link", position, row, extent)

    def move_out(self, position: int, extent: Extent) -> Entry:
        """Give a NIL mention a cluster of its own."""
        with self._store.snapshot() as connection:
            answer = answer_at(connection, self._job, position).answer
        if answer.link is not None:
            raise InputError(f"{quoted(answer.name)} has a link, so it is in no NIL cluster.")
        row = self._checked({"name": answer.name, "link": LABEL + secrets.token_hex(4)})
        return self._add_for_mention("move_out", position, row, extent)

    def add_row(self, given: Row) -> Entry:
        """As a corrections file has it. With a `doc_id` it can name what the job did not find."""
        if (row := self._checked(given)).merge:
            return self.merge(row.name, row.link)
        if not row.doc_id:
            return self._add("link", [replace(row, only="found")])
        with self._store.snapshot() as connection:
            if (found := document_with_id(connection, self._job.key, row.doc_id)) is None:
                raise InputError(f"Job {self._job.id} has no document {quoted(row.doc_id)}.")
            [worked] = self._view(connection, self._job).work_out([found])
            document = items_of(connection, self._job.key, [found])[found].document
        for answer in worked.before if row.start is not None else ():
            field, start = in_field(document, answer.start or 0)
            if (name_key(answer.name), start, row.field or field) == (name_key(row.name), row.start, field):
                return self._add_for_mention("link", answer.position, row, "mention")
        return self._add("link", [replace(row, doc_key=worked.key)])

    def merge(self, gone: str, kept: str) -> Entry:
        with self._store.snapshot() as connection:
            first, second = (self._cluster(connection, id) for id in (gone, kept))
        if first == second:
            raise InputError(f"{quoted(gone)} and {quoted(kept)} are one cluster already.")
        return self._add("merge", [Correction(first, second)])

    def reach(self, position: int, extent: Extent) -> Counter[Reached]:
        """The mentions that a choice for the answer at that position would decide."""
        job, found = self._job, Counter[Reached]()
        with self._store.snapshot() as connection:
            name = answer_at(connection, job, position).answer.name
            rows = self._rows_for(connection, position, self._checked({"name": name, "link": NIL}), extent)
            jobs = jobs_in_view(connection, job.scope)
            places = _concerned(connection, jobs, rows)
            current = versions.current_among(connection, job.scope, places) if job.collection else {}
            for key, numbers in versions.by_job(p for p in places if p[0] == job.key or p in current).items():
                for worked in self._view(connection, jobs[key], rows).work_out(numbers):
                    found.update(_reached(worked, elsewhere=key != job.key))
        return found

    def _view(self, connection: Connection, job: Job, trial: Sequence[Correction] = ()) -> View:
        pipeline = partial(self._pipelines.as_it_ran, job)
        rules = rules_of(connection, job, pipeline)
        return View(connection, job, Rules([*rules.rows, *trial], job.settings, pipeline) if trial else rules)

    def _add_for_mention(self, kind: Kind, position: int, row: Correction, extent: Extent) -> Entry:
        with self._store.snapshot() as connection:
            rows = self._rows_for(connection, position, row, extent)
        return self._add(kind, rows)

    def _rows_for(
        self, connection: Connection, position: int, row: Correction, extent: Extent
    ) -> list[Correction]:
        job = self._job
        listed, number = answer_at(connection, job, position)
        if listed.error or listed.start is None or listed.end is None or number is None:
            raise InputError(f"{quoted(listed.name)} was not linked, so it cannot be corrected.")
        document = items_of(connection, job.key, [number])[number].document
        [worked] = self._view(connection, job).work_out([number], decided=[number])
        answer = next(each for each in worked.before if each.position == position)
        alike = [
            a for a in (*worked.outcome.ranked, *worked.before) if name_key(a.name) == name_key(answer.name)
        ]
        others = [(each.start or 0, each.end or 0) for each in alike]
        before, after = surroundings(document, readable(document), (listed.start, listed.end), others)
        field, start = in_field(document, listed.start)
        general = replace(row, id=_TRIAL, only="found", doc_id=None, start=None, field=None)
        here = replace(general, doc_id=document.id, doc_key=worked.key)
        exact = replace(here, start=start, field=field, before=before, after=after)
        if exact.link == NIL:
            # To confirm a NIL does not take it out of a cluster that a correction put it in.
            label = answer.nil.block if answer.nil and answer.nil.block.startswith(LABEL) else None
            exact = replace(exact, link=answer.nil_cluster or label or NIL)
        by_extent = {"mention": exact, "document": here, "doubtful": replace(general, only="doubtful")}
        first = by_extent.get(extent, general)
        # An earlier and more specific row must not keep the very mention that the user is looking at.
        [tried] = self._view(connection, job, [first]).work_out([number])
        holds = any(use.row is first and use.query_id == answer.query_id for use in tried.outcome.uses)
        return [first] if holds or first is exact else [first, exact]

    def _checked(self, given: Row, page_id: int | None = None) -> Correction:
        try:
            row = correction_of(given)
        except FieldError as error:
            raise InputError(_sentence(str(error))) from None
        if row.nil_numbers:
            with self._store.snapshot() as connection:
                return replace(row, link=self._cluster(connection, row.link))
        if not row.names_an_entity:
            return row
        pipeline = self._pipelines.latest(self._job)
        if page_id is not None:
            [row] = targeted(pipeline.kb, [row], pipeline.kb.find_pages(np.array([page_id])).tolist())
            if row.target is None:
                raise InputError(f"The KB no longer has the article that {quoted(row.link)} was in this job.")
            return row
        if (found := resolved(pipeline, [row])[0]) is None:
            raise InputError(_sentence(unknown_entity(pipeline, row.link)))
        return found

    def _cluster(self, connection: Connection, id: str) -> str:
        """The id that now stands for a cluster of the job or of its collection."""
        job, number = self._job, nil_number(id.strip().upper()) or 0
        current = nil_ids.current_numbers(connection, job.scope, [number])[number]
        known = job.collection and 1 <= number <= read_scope(connection, job.scope).last_number
        if not known and not nil_ids.sizes_of(connection, job.key, [current]):
            raise InputError(f"Job {job.id} has no NIL cluster {quoted(id)}.")
        return nil_id(current)

    def _add(self, kind: Kind, rows: Sequence[Correction]) -> Entry:
        id, scope = f"{kind}-{self._token}-{secrets.token_hex(2)}", self._job.scope
        rows = tuple(replace(row, id=id) for row in rows)
        entry = Entry(id, kind, rows, self._job.id, self._store.now(), _summary(rows[0]))
        with _editing(self._store, scope, rows, self._pipelines) as connection:
            corrections.put(connection, scope, [entry])
        return entry


def undo(store: Store, scope: int, id: str, pipelines: Pipelines) -> Entry:
    """Take a correction out of the list of a job or a collection."""
    anchor_all(store, scope, pipelines)
    with store.read() as connection:
        entry = corrections.entry_of(connection, scope, id)
    if entry is None or entry.kind == "file":
        raise UnknownCorrection(f"There is no correction {quoted(id)} to undo. It may be undone already.")
    with _editing(store, scope, entry.rows, pipelines) as connection:
        corrections.remove(connection, scope, entry)
    return entry


@contextmanager
def _editing(
    store: Store, scope: int, rows: Sequence[Correction], pipelines: Pipelines
) -> Iterator[Connection]:
    """The body adds these rows to the scope's list, or takes them out. Its jobs then follow."""
    with store.write() as connection:
        read_scope(connection, scope, lock=True)
        jobs = jobs_in_view(connection, scope)

        def rules(job: Job) -> Rules:
            return rules_of(connection, job, partial(pipelines.as_it_ran, job))

        def merges() -> dict[int, dict[int, int]]:
            """By scope and by job."""
            if not any(row.nil_numbers for row in rows):
                return {}
            of_jobs = {
                key: nil_ids.merged_by(connection, scope, rules(job).naming_ids) for key, job in jobs.items()
            }
            return {scope: nil_ids.merged_by(connection, scope)} | of_jobs

        before = merges()
        decided = [row for row in rows if not row.merge]
        places = _concerned(connection, jobs, decided) | corrections.documents_using(
            connection, jobs, decided
        )
        yield connection
        after, numbers = merges(), versions.by_job(places)
        for key, job in jobs.items():
            moved = nil_ids.moved(before.get(key, {}), after.get(key, {}))
            shown = moved | {before[key].get(number, number) for number in moved}
            renumbered = [number for _, number in nil_ids.documents_numbered(connection, [key], shown)]
            if numbers[key] or renumbered:
                View(connection, job, rules(job)).update(numbers[key], renumbered)
        if scope < 0 and before:
            versions.note_merges(connection, scope, nil_ids.moved(before[scope], after[scope]))


def _concerned(
    connection: Connection, jobs: dict[int, Job], rows: Sequence[Correction]
) -> set[tuple[int, int]]:
    """The documents whose answers these rows may change: the key of each one's job, and its number."""
    keyed = documents_keyed(connection, jobs, {row.doc_key for row in rows if row.doc_key is not None})
    return keyed | documents_naming(connection, jobs, {row.name for row in rows if row.doc_key is None})


def _reached(worked: Worked, *, elsewhere: bool) -> Iterator[Reached]:
    shown: dict[str, Answer] = {answer.query_id: answer for answer in worked.before}
    for row, query_id, name, carried in worked.outcome.uses:
        if row.id != _TRIAL:
            continue
        name = " ".join(name.split())
        if (answer := shown.get(query_id)) is None:
            yield Reached(name, None, None, "left out", carried, elsewhere)
        else:
            state: Literal["doubtful", "confident"] = (
                "doubtful" if answer.confidence < DOUBTFUL else "confident"
            )
            yield Reached(name, answer.link, answer.title, state, carried, elsewhere)


def _summary(row: Correction) -> str:
    if row.merge:
        return f"{row.name} is merged into {row.link}."
    if row.target:
        meaning = row.target.entity.title
    elif row.link.startswith(LABEL):
        meaning = "a NIL cluster of its own"
    else:
        meaning = "not a name" if row.link == IGNORE else row.link
    everywhere = (
        "where it is in doubt"
        if row.only == "doubtful"
        else "anywhere"
        if row.link == IGNORE
        else "everywhere"
    )
    where = f"in {row.doc_id}" if row.doc_id else "" if row.near else everywhere
    at = "" if row.start is None else f"at character {row.start:,}"
    near = f"near {' or '.join(row.near)}" if row.near else ""
    return " ".join(filter(None, (f"“{row.name}” is {meaning}", at, where, near))) + "."


def _sentence(clause: str) -> str:
    return clause[0].upper() + clause[1:]
