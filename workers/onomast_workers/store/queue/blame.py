"""A batch that fails is split until the guilty document stands alone, and that one dies."""

from collections.abc import Sequence
from contextlib import suppress
from enum import IntEnum
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Row, delete, insert, select

from onomast.records import Answer
from onomast_workers.queues import Ticket
from onomast_workers.store.answers.rows import as_row, put_answers
from onomast_workers.store.counters import count
from onomast_workers.store.database import Store
from onomast_workers.store.documents import items, regroup, sizes
from onomast_workers.store.queue.dispatch import recall
from onomast_workers.store.records import Job, UnknownJob, change_job, lock_job
from onomast_workers.store.schema import answers, batches, dead_letters, documents
from onomast_workers.store.sql import in_parts, now, storable

Outcome = Literal["resent", "split", "dead", "job failed", "stale"]

_PARTS = 8
_SPLIT_AT = 2
_DEAD_AT = 6


class Blame(IntEnum):
    NONE = 0
    SILENCE = 1
    """Its lease ran out. The host may have failed, or the batch may have brought it down."""
    FAILURE = 2
    """It raised, or its process died or passed the deadline while running it."""
    REFUSAL = _DEAD_AT
    """A document in it is past a limit, and would be at every try."""


def blame_sending(
    store: Store, ticket: Ticket, stage: str, error: str, blame: Blame = Blame.FAILURE
) -> Outcome:
    """For a task that raised."""
    return _blame(store, _sent_as(ticket) & (batches.c.stage == stage), blame, error)


def blame_expired(store: Store, batch: int, blame: Blame) -> Outcome:
    expired = (batches.c.id == batch) & (batches.c.lease_until < now())
    return _blame(store, expired, blame, "Its worker vanished while running it.", resend="lease")


def blame_owner(store: Store, owner: str, blame: Blame, error: str, ticket: Ticket | None = None) -> Outcome:
    """For a worker that died, with the ticket of the message that it was working on.

    The store has that batch as queued before the claim, and again while the worker publishes its output.
    """
    its = batches.c.owner == owner
    if ticket:
        its |= _sent_as(ticket) & (batches.c.state == "queued")
    return _blame(store, its, blame, error)


def fail_job(store: Store, key: int, error: str) -> None:
    """For a fault that is no one document's. `resume` tries the job again."""
    with suppress(UnknownJob), store.write() as connection:
        _fail_job(connection, lock_job(connection, key), error)


def revive(connection: Connection, job: int, numbers: Sequence[int]) -> int:
    """These documents have answers now. Returns how many of them were dead letters."""
    its = delete(dead_letters).where(dead_letters.c.job == job)
    return sum(
        connection.execute(its.where(dead_letters.c.document.in_(some))).rowcount
        for some in in_parts(numbers)
    )


def _sent_as(ticket: Ticket) -> ColumnElement[bool]:
    return (
        (batches.c.id == ticket.batch)
        & (batches.c.epoch == ticket.epoch)
        & (batches.c.sent_at == ticket.sent_at)
    )


def _blame(store: Store, which: ColumnElement[bool], blame: Blame, error: str, resend: str = "") -> Outcome:
    in_flight = select(batches).where(which, batches.c.state.in_(("queued", "running")))
    with store.write() as connection:
        if (seen := connection.execute(in_flight).first()) is None:
            return "stale"
        try:
            job = lock_job(connection, seen.job)
        except UnknownJob:
            return "stale"
        if (batch := connection.execute(in_flight.with_for_update()).first()) is None:
            return "stale"
        outcome = _judge(connection, job, batch, blame, storable(error)[:2000])
        amounts = {("failures", batch.stage): blame >= Blame.FAILURE, ("resends", resend): bool(resend)}
        count(connection, {**amounts, ("dead_letters", ""): outcome == "dead"})
        return outcome


def _judge(connection: Connection, job: Job, batch: Row[Any], blame: Blame, error: str) -> Outcome:
    total = batch.blame + blame
    if total < (_SPLIT_AT if batch.documents > 1 else _DEAD_AT):
        recall(connection, batches.c.id == batch.id, blame=total)
        return "resent"
    if batch.kind == "nil":
        _fail_job(connection, job, f"NIL clustering keeps failing. {error}")
        return "job failed"
    connection.execute(delete(batches).where(batches.c.id == batch.id))
    if batch.documents == 1:
        _make_dead_letter(connection, job, batch, error)
        return "dead"
    members = [size for _, size in sizes(connection, documents.c.batch == batch.id)]
    step = -(-len(members) // _PARTS)
    regroup(connection, job.key, (members[start : start + step] for start in range(0, len(members), step)))
    return "split"


def _make_dead_letter(connection: Connection, job: Job, batch: Row[Any], error: str) -> None:
    """Its queries get stand-in answers, unless an earlier pass answered them."""
    [(number, item)] = items(connection, documents.c.batch == batch.id)
    letter = {"doc_id": item.document.id, "queries": batch.queries, "stage": batch.stage, "error": error}
    counts: dict[str, Any] = {}
    earlier = select(answers.c.position).where(answers.c.job == job.key, answers.c.document == number)
    if connection.execute(earlier.limit(1)).first() is None:
        rows = [as_row(job, number, Answer.failed(query, error)) for query in item.queries or ()]
        _, counts = put_answers(connection, job, rows, replacing=())
    if job.phase == "rank":
        counts["documents_done"] = job.documents_done + 1
        counts["characters_done"] = job.characters_done + batch.characters
    again = revive(connection, job.key, [number])
    connection.execute(insert(dead_letters).values(job=job.key, document=number, at=now(), **letter))
    change_job(connection, job.key, dead_letters=job.dead_letters + 1 - again, progress_at=now(), **counts)


def _fail_job(connection: Connection, job: Job, error: str) -> None:
    change_job(connection, job.key, state="failed", error=storable(error))
    recall(connection, batches.c.job == job.key, blame=0)
