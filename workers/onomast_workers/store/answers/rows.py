"""Answers, by generation."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, Select, case, delete, select, update

from onomast.clustering import nil_id
from onomast.errors import InputError, quoted
from onomast.records import Answer
from onomast_workers.store.database import Store
from onomast_workers.store.records import Job
from onomast_workers.store.schema import CONFIDENCE_BINS, answers, jobs, nil_clusters, nil_members
from onomast_workers.store.sql import bulk_insert, in_parts, keep_index_order, storable

AnswerRow = tuple[int, int, int, None, int | None, str, str, str | None, float, bool, str | None, bytes]

GIVEN_ID = ""
"""The block of the NILs that a correction gives an id, which clustering passes over."""

ANSWERS_A_PAGE = 5_000
_BEYOND = 2**63 - 1
"""No position is as far from 0."""

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Answer).decode


class Tally:
    """Answers by outcome and by confidence."""

    def __init__(self) -> None:
        self.outcomes: Counter[str] = Counter()
        self.histogram = [0] * CONFIDENCE_BINS

    def add(self, link: str | None, confidence: float, failed: bool) -> None:
        self.outcomes["failed" if failed else "nil" if link is None else "linked"] += 1
        if not failed:
            self.histogram[max(0, min(int(confidence * CONFIDENCE_BINS), CONFIDENCE_BINS - 1))] += 1


def as_row(job: Job, document: int | None, answer: Answer) -> AnswerRow:
    block = None if answer.link is not None else answer.nil.block if answer.nil else f"!{answer.position}"
    block = GIVEN_ID if answer.nil_cluster else block
    return (
        job.key, answer.position, job.generation, None, document, answer.query_id, storable(answer.name),
        answer.link, answer.confidence, answer.error is not None, block, _encode(answer),
    )  # fmt: skip


def put_answers(
    connection: Connection, job: Job, rows: Sequence[AnswerRow], replacing: Sequence[int]
) -> tuple[Tally, dict[str, Any]]:
    """Store the rows in place of those documents' answers. Returns their tally, and the job's new counts."""
    old, new = Tally(), Tally()
    for part in in_parts(replacing):
        theirs = (answers.c.job == job.key) & answers.c.document.in_(part) & answers.c.retired.is_(None)
        for row in connection.execute(
            select(answers.c.link, answers.c.confidence, answers.c.failed).where(theirs)
        ):
            old.add(*row)
        connection.execute(delete(answers).where(theirs, answers.c.generation + 0 == job.generation))
        connection.execute(update(answers).where(theirs).values(retired=job.generation))
    bulk_insert(connection, answers, rows)
    for added in rows:
        new.add(added[7], added[8], added[9])
    counts: dict[str, Any] = {
        outcome: getattr(job, outcome) + new.outcomes[outcome] - old.outcomes[outcome]
        for outcome in ("linked", "nil", "failed")
    }
    counts["histogram"] = [
        a + b - c for a, b, c in zip(job.histogram, new.histogram, old.histogram, strict=True)
    ]
    return new, counts


def visible(generation: int) -> ColumnElement[bool]:
    return (answers.c.generation <= generation) & (
        answers.c.retired.is_(None) | (answers.c.retired > generation)
    )


def cluster_number(job: Job, generation: int) -> ColumnElement[Any]:
    """The number of an answer's NIL id. Two look-ups by key, which no planner can turn into a scan."""
    member = (
        select(nil_members.c.first)
        .where(nil_members.c.job == job.key, nil_members.c.generation == generation)
        .where(nil_members.c.position == answers.c.position)
        .correlate(answers)
    )
    number = (
        select(nil_clusters.c.number)
        .where(nil_clusters.c.job == job.key, nil_clusters.c.generation == generation)
        .where(nil_clusters.c.first == member.scalar_subquery())
    )
    return case((answers.c.link.is_(None), number.scalar_subquery())).label("number")


def with_clusters(job: Job, generation: int) -> Select[Any, Any]:
    """A generation's answers, as rows for `decode`."""
    return select(answers.c.body, cluster_number(job, generation)).where(
        answers.c.job == job.key, visible(generation)
    )


def decode(row: Sequence[Any]) -> Answer:
    answer, number = _decode(row[0]), row[1]
    return answer if number is None else replace(answer, nil_cluster=nil_id(number))


def export(store: Store, job: Job) -> Iterator[Answer]:
    """The last complete generation, in the queries' order. Consume it on one thread."""
    check_exportable(job)
    return _stream(store, job)


def _stream(store: Store, job: Job) -> Iterator[Answer]:
    with store.snapshot() as connection:
        generation = exported_generation(connection, job)
        for page in pages(connection, job):
            yield from answers_in(connection, job, generation, page)


def exported_generation(connection: Connection, job: Job) -> int:
    kept = (jobs.c.key == job.key) & (jobs.c.state != "deleting")
    generation: int | None = connection.scalar(select(jobs.c.complete_generation).where(kept))
    if generation is None:
        raise InputError(f"Job {job.id} has been deleted.")
    return generation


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


def answers_in(connection: Connection, job: Job, generation: int, page: range) -> Iterator[Answer]:
    keep_index_order(connection)
    query = with_clusters(job, generation).where(answers.c.position.between(page.start, page.stop - 1))
    query = query.order_by(answers.c.position).execution_options(binary=True)
    return map(decode, connection.execute(query).all())


def check_exportable(job: Job) -> None:
    if job.state == "deleting":
        raise InputError(f"Job {job.id} is being deleted.")
    if job.complete_generation is None:
        raise InputError(f"Job {job.id} has not finished. Wait for it with `onomast status {job.id} --wait`.")


def find_answer(
    store: Store, job: Job, query_id: str, position: int | None = None
) -> tuple[int | None, Answer]:
    """A query's latest answer, with its document's number."""
    query = with_clusters(job, job.generation).add_columns(answers.c.document)
    if position is not None:
        query = query.where(answers.c.position == position)
    with store.read() as connection:
        row = connection.execute(query.where(answers.c.query_id == storable(query_id)).limit(1)).first()
    if row is None:
        raise InputError(
            f"Job {job.id} has no answer{'' if job.done else ' yet'} for query {quoted(query_id)}."
        )
    return row.document, decode(row)
