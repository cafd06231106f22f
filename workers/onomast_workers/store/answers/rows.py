"""Answers as the store holds them: the ranker's, and those that are shown in their place, by generation."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, Select, bindparam, case, delete, func, select, update

from onomast.clustering import nil_id
from onomast.corrections.names import name_key
from onomast.errors import InputError, quoted
from onomast.records import Answer
from onomast_workers.store.database import Store
from onomast_workers.store.records import Job, change_job, job_by_key
from onomast_workers.store.schema import CONFIDENCE_BINS, answers, nil_ids
from onomast_workers.store.scopes import read_scope
from onomast_workers.store.sql import bulk_insert, in_parts, keep_index_order, short_hash, storable, where_in

ANSWERS_A_PAGE = 5_000
NO_DOCUMENT = -1
"""In `nil_ids`, the document of a rejected query."""
_KEY = ("position", "generation", "derived")
_BEYOND = 2**63 - 1
"""No position is as far from 0."""

_encode = msgspec.msgpack.Encoder().encode
decode_body = msgspec.msgpack.Decoder(Answer).decode


class AnswerRow(NamedTuple):
    """A row of `schema.answers`."""

    job: int
    position: int
    generation: int
    derived: bool
    retired: int | None
    shown: bool
    document: int | None
    query_id: str
    name: str
    name_hash: int
    link: str | None
    confidence: float
    failed: bool
    block: str | None
    body: bytes


class Tally:
    """Shown answers by outcome and by confidence."""

    def __init__(self, rows: Iterable[Any] = ()) -> None:
        self.outcomes: Counter[str] = Counter()
        self.histogram = [0] * CONFIDENCE_BINS
        for row in rows:
            if row.shown and row.retired is None:
                self.outcomes["failed" if row.failed else "nil" if row.link is None else "linked"] += 1
                if not row.failed:
                    self.histogram[min(int(row.confidence * CONFIDENCE_BINS), CONFIDENCE_BINS - 1)] += 1

    def in_place_of(self, old: "Tally", job: Job) -> dict[str, Any]:
        """The job's new counts."""
        counts: dict[str, Any] = {
            outcome: getattr(job, outcome) + self.outcomes[outcome] - old.outcomes[outcome]
            for outcome in ("linked", "nil", "failed")
        }
        bins = zip(job.histogram, self.histogram, old.histogram, strict=True)
        return counts | {"histogram": [now + more - fewer for now, more, fewer in bins]}


@lru_cache(1 << 16)
def name_hash(name: str) -> int:
    return short_hash(name_key(name))


def as_rows(
    job: Job, document: int | None, ranked: Sequence[Answer], shown: Sequence[Answer] | None = None
) -> list[AnswerRow]:
    """One document's. By default the ranker's answers are shown as they are."""
    if shown is None:
        return [as_row(job, document, answer) for answer in ranked]
    derived = {answer.position: answer for answer in shown}
    rows = []
    for answer in ranked:
        if is_shown := derived.get(answer.position) == answer:
            del derived[answer.position]
        rows.append(as_row(job, document, answer, shown=is_shown))
    return rows + [as_row(job, document, answer, derived=True) for answer in derived.values()]


def as_row(
    job: Job, document: int | None, answer: Answer, *, shown: bool = True, derived: bool = False
) -> AnswerRow:
    # With `only_own` no NIL can ever be shown, so none is clustered.
    unclustered = derived or answer.link is not None or (job.settings.only_own and not answer.error)
    block = None if unclustered else answer.nil.block if answer.nil else f"!{answer.position}"
    return AnswerRow(
        job.key, answer.position, job.generation, derived, None, shown, document, answer.query_id,
        storable(answer.name), name_hash(answer.name), answer.link, answer.confidence,
        answer.error is not None, block, _encode(answer),
    )  # fmt: skip


def put_answers(
    connection: Connection, job: Job, rows: Sequence[AnswerRow], replacing: Sequence[int]
) -> tuple[Tally, dict[str, Any]]:
    """Store the rows in place of those documents' answers. Returns their tally, and the job's new counts."""
    old: list[Any] = []
    for part in in_parts(replacing):
        theirs = (answers.c.job == job.key) & answers.c.document.in_(part) & answers.c.retired.is_(None)
        old += connection.execute(select(answers).where(theirs)).all()
        connection.execute(delete(answers).where(theirs, answers.c.generation + 0 == job.generation))
        connection.execute(update(answers).where(theirs).values(retired=job.generation))
    bulk_insert(connection, answers, rows)
    return (new := Tally(rows)), new.in_place_of(Tally(old), job)


def in_generation(generation: int) -> ColumnElement[bool]:
    return (answers.c.generation + 0 <= generation) & (
        answers.c.retired.is_(None) | (answers.c.retired > generation)
    )


def stored_rows(
    connection: Connection, job: int, generation: int, numbers: Iterable[int]
) -> dict[int, list[AnswerRow]]:
    """Those documents', shown or not, by position."""
    query = select(answers).where(answers.c.job == job, in_generation(generation))
    found = defaultdict(list)
    for row in sorted(
        where_in(connection, query.execution_options(binary=True), answers.c.document, numbers)
    ):
        found[row.document].append(AnswerRow(*row))
    return found


def replace_shown(
    connection: Connection,
    job: int,
    generation: int,
    changes: Mapping[int, tuple[list[AnswerRow], list[AnswerRow]]],
) -> None:
    """For each document, its stored rows and those from `as_rows` that are to take their place."""
    gone, toggled, added = list[AnswerRow](), list[AnswerRow](), list[AnswerRow]()
    for old, new in changes.values():
        # They belong to the same generations as the document's other rows.
        span = (
            {"generation": old[0].generation, "retired": old[0].retired}
            if old
            else {"generation": generation}
        )
        before, after = set(old), {row._replace(**span) for row in new if row.derived}
        shown = {row.position for row in new if row.shown and not row.derived}
        gone += (row for row in old if row.derived and row not in after)
        toggled += (row for row in old if not row.derived and row.shown != (row.position in shown))
        added += after - before
    its = (answers.c.job == job, *(answers.c[name] == bindparam(f"its_{name}") for name in _KEY))
    for rows, change in ((gone, delete(answers)), (toggled, update(answers).values(shown=~answers.c.shown))):
        if rows:
            connection.execute(
                change.where(*its), [{f"its_{name}": getattr(row, name) for name in _KEY} for row in rows]
            )
    bulk_insert(connection, answers, sorted(added))
    recount(
        connection,
        job,
        Tally([*added, *(row._replace(shown=not row.shown) for row in toggled)]),
        Tally(gone + toggled),
    )


def recount(connection: Connection, key: int, added: Tally, removed: Tally) -> None:
    if added.outcomes or removed.outcomes:
        job = Job.of(read_scope(connection, key, lock=True))
        queries = job.queries + added.outcomes.total() - removed.outcomes.total()
        change_job(connection, key, queries=queries, **added.in_place_of(removed, job))


def drop_older_generations(connection: Connection, job: Job) -> None:
    connection.execute(delete(answers).where(answers.c.job == job.key, answers.c.retired.is_not(None)))
    connection.execute(delete(nil_ids).where(nil_ids.c.job == job.key, nil_ids.c.generation < job.generation))


def names_in(
    connection: Connection, job: int, generation: int, numbers: Iterable[int]
) -> Iterator[tuple[int, int, bool]]:
    """For each answer of those documents: the document, the hash of its name, and whether it is a NIL that
    the ranker did not give or that is not shown."""
    altered = answers.c.link.is_(None) & (answers.c.derived | ~answers.c.shown)
    query = select(answers.c.document, answers.c.name_hash, altered).where(
        answers.c.job == job, in_generation(generation)
    )
    return where_in(connection, query, answers.c.document, numbers)


def ranked_nils(connection: Connection, job: int, generation: int, name: str) -> Iterator[tuple[Answer, int]]:
    """The ranker's NIL answers with that name, in order, with the numbers that clustering gave them."""
    query = select(answers.c.position, answers.c.body, _nil_number(job, generation, "ranked")).where(
        answers.c.job == job,
        answers.c.name_hash == name_hash(name),
        answers.c.link.is_(None),
        ~answers.c.derived,
    )
    rows = sorted(connection.execute(query.where(in_generation(generation)).execution_options(binary=True)))
    return ((decode_body(body), number) for _, body, number in rows if number)


def _nil_number(job: int, generation: int, column: str) -> ColumnElement[Any]:
    """A look-up by key, which no planner can turn into a scan."""
    query = select(nil_ids.c[column]).where(
        nil_ids.c.job == job,
        nil_ids.c.document == func.coalesce(answers.c.document, NO_DOCUMENT),
        nil_ids.c.position == answers.c.position,
        nil_ids.c.generation == generation,
    )
    return case((answers.c.link.is_(None), query.scalar_subquery()))


def documents_naming(
    connection: Connection, jobs: Collection[int], names: Iterable[str]
) -> set[tuple[int, int]]:
    """Those in which the ranker or a correction has found one of the names: each one's job and number."""
    query = select(answers.c.job, answers.c.document).where(answers.c.job.in_(jobs))
    rows = where_in(connection, query, answers.c.name_hash, map(name_hash, names))
    return {(job, document) for job, document in rows if document is not None}


def shown_answers(job: Job, generation: int | None = None) -> Select[Any, Any, Any]:
    """Rows for `decode`, with each one's document last. By default what an export would give, or until
    there is one, the answers so far."""
    generation = generation or job.shown_generation
    query = select(answers.c.body, _nil_number(job.key, generation, "number"), answers.c.document)
    query = query.where(answers.c.job == job.key, answers.c.shown, in_generation(generation))
    return query.execution_options(binary=True)


def decode(row: Sequence[Any]) -> Answer:
    answer, number = decode_body(row[0]), row[1]
    return answer if number is None else replace(answer, nil_cluster=nil_id(number))


def shown_in(
    connection: Connection, job: Job, numbers: Iterable[int], generation: int | None = None
) -> dict[int, list[Answer]]:
    """Those documents' answers, by position."""
    found = defaultdict(list)
    for row in where_in(connection, shown_answers(job, generation), answers.c.document, numbers):
        found[row[2]].append(decode(row))
    for its in found.values():
        its.sort(key=lambda answer: answer.position)
    return found


def export(store: Store, job: Job) -> Iterator[Answer]:
    """The last complete generation, in the queries' order. Consume it on one thread."""
    check_exportable(job)
    return _stream(store, job)


def _stream(store: Store, job: Job) -> Iterator[Answer]:
    with store.snapshot() as connection:
        check_exportable(job := job_by_key(connection, job.key))
        for page in pages(connection, job):
            yield from answers_in(connection, job, page)


def pages(connection: Connection, job: Job) -> Iterator[range]:
    """Ranges of positions that hold all the job's answers, with about ANSWERS_A_PAGE in each."""
    keep_index_order(connection)
    positions = select(answers.c.position).where(answers.c.job == job.key).order_by(answers.c.position)
    start = -_BEYOND
    while start < _BEYOND:
        later = positions.where(answers.c.position > start)
        stop = connection.scalar(later.offset(ANSWERS_A_PAGE).limit(1)) or _BEYOND
        yield range(start, stop)
        start = stop


def answers_in(connection: Connection, job: Job, page: range) -> Iterator[Answer]:
    keep_index_order(connection)
    query = shown_answers(job).where(answers.c.position.between(page.start, page.stop - 1))
    return map(decode, connection.execute(query.order_by(answers.c.position)).all())


def check_exportable(job: Job) -> None:
    if job.state == "deleting":
        raise InputError(f"Job {job.id} is being deleted.")
    if job.complete_generation is None:
        raise InputError(f"Job {job.id} has not finished. Wait for it with `onomast status {job.id} --wait`.")


def find_answer(
    store: Store, job: Job, query_id: str, position: int | None = None
) -> tuple[int | None, Answer]:
    """A query's latest answer, with its document's number."""
    query = shown_answers(job, job.generation).where(answers.c.query_id == storable(query_id))
    if position is not None:
        query = query.where(answers.c.position == position)
    with store.read() as connection:
        row = connection.execute(query.limit(1)).first()
    if row is None:
        raise InputError(
            f"Job {job.id} has no answer{'' if job.done else ' yet'} for query {quoted(query_id)}."
        )
    return row.document, decode(row)
