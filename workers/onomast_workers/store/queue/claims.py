"""A task's hold on its batch. Every write is a compare-and-swap, so stale and repeated messages drop out."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace
from sqlalchemy import Connection, bindparam, delete, select, update

from onomast_workers import pace
from onomast_workers.queues import Ticket
from onomast_workers.store.answers.rows import AnswerRow, Tally, put_answers
from onomast_workers.store.corrections import Uses, put_uses
from onomast_workers.store.counters import Counts, count_task
from onomast_workers.store.database import Store
from onomast_workers.store.queue.blame import revive
from onomast_workers.store.records import Job, change_job, lock_job
from onomast_workers.store.schema import answers, batches, jobs
from onomast_workers.store.sql import bulk_insert, now
from onomast_workers.timing import work_clock


class Stale(Exception):
    """The batch has gone to another task, so this one's work is dropped."""


class Claim(Struct, frozen=True):
    ticket: Ticket
    stage: str
    owner: str
    job: Job
    documents: int
    queries: int
    characters: int
    queued_at: float
    claimed_at: float
    began: float = field(default_factory=work_clock)
    """By this process's `work_clock`."""


# Built once: building a statement costs more than running it.
_TICKET = (
    (batches.c.id == bindparam("batch"))
    & (batches.c.epoch == bindparam("its_epoch"))
    & (batches.c.sent_at == bindparam("sent"))
)
_SENDING = _TICKET & (batches.c.stage == bindparam("its_stage"))
_MINE = (batches.c.state == "running") & (batches.c.owner == bindparam("me"))
# A task that never heard whether its claim was committed may claim again.
_CLAIM = (
    update(batches)
    .where(_SENDING, (batches.c.state == "queued") | _MINE)
    .values(state="running", owner=bindparam("me"), claimed_at=now(), lease_until=now() + bindparam("lease"))
    .returning(
        *(batches.c[name] for name in ("documents", "queries", "characters", "queued_at", "claimed_at"))
    )
)
_JOB = select(jobs).where(jobs.c.key == bindparam("key"))
_LET_GO = update(batches).where(_SENDING, _MINE).values(owner=None, lease_until=None, queued_at=now())
_PASS_ON = _LET_GO.values(state="queued", stage=bindparam("next")).returning(now())
# A task that never heard whether this was committed may do it again.
_CARRY_ON = (
    update(batches)
    .where(
        _TICKET, _MINE, (batches.c.stage == bindparam("its_stage")) | (batches.c.stage == bindparam("next"))
    )
    .values(stage=bindparam("next"), queued_at=now(), claimed_at=now())
    .returning(now())
)
_PUT_BACK = _LET_GO.values(state="waiting", blame=0).returning(now())
_FINISH = delete(batches).where(_SENDING, _MINE).returning(now())
_STANDS = select(now()).where(_SENDING, _MINE)
_HOLD = _STANDS.with_for_update()


def claim(store: Store, ticket: Ticket, stage: str, owner: str, lease: float) -> Claim:
    with store.write() as connection:
        row = connection.execute(_CLAIM, {**_values(ticket, stage, owner), "lease": lease}).first()
        if row is None:
            raise Stale
        job = Job.of(connection.execute(_JOB, {"key": ticket.job}).one())
    return Claim(ticket, stage, owner, job, *row)


def pass_on(store: Store, claim: Claim, stage: str) -> None:
    """Queue the batch for its next stage. The caller then publishes the message."""
    with store.write() as connection:
        _count(connection, claim, _fenced(connection, _PASS_ON, claim, next=stage), claim.queries, {})


def carry_on(store: Store, claim: Claim, stage: str) -> Claim:
    """Keep the batch, and claim it for its next stage."""
    with store.write() as connection:
        at = _fenced(connection, _CARRY_ON, claim, next=stage)
        _count(connection, claim, at, claim.queries, {})
    return replace(claim, stage=stage, queued_at=at, claimed_at=at, began=work_clock())


def commit_answers(
    store: Store,
    claim: Claim,
    rows: Sequence[AnswerRow],
    documents: Sequence[int],
    seconds: float,
    uses: Mapping[int, Uses],
) -> None:
    """The answers and the end of their batch, together or not at all.

    `seconds` is what the batch's stages took.
    """
    first_pass, added = claim.job.phase == "rank", Tally(rows)
    shown = added.outcomes.total()
    with store.write() as connection:
        if first_pass:
            # Before the job is locked, so that its workers do not take turns at what costs the store most.
            _fenced(connection, _STANDS, claim)
            bulk_insert(connection, answers, rows)
        job = lock_job(connection, claim.ticket.job)
        at = _fenced(connection, _FINISH, claim)
        put_uses(connection, job.key, uses, replacing=() if first_pass else documents)
        if first_pass:
            counts = added.in_place_of(Tally(), job)
            counts["queries"] = job.queries + shown - claim.queries
            counts["marks"] = pace.extended(
                job.marks,
                before=(job.answered, job.characters_done),
                added=(shown, claim.characters),
                gap=at - max(job.progress_at, claim.ticket.sent_at),
                work=seconds,
            )
            counts["documents_done"] = job.documents_done + claim.documents
            counts["characters_done"] = job.characters_done + claim.characters
        else:
            _, counts = put_answers(connection, job, rows, replacing=documents)
            counts["queries"] = counts["linked"] + counts["nil"] + counts["failed"]
        if job.dead_letters and not first_pass:
            counts["dead_letters"] = job.dead_letters - revive(connection, job.key, documents)
        change_job(connection, job.key, progress_at=at, **counts)
        _count(connection, claim, at, shown, {("answers", kind): n for kind, n in added.outcomes.items()})


def hold(connection: Connection, claim: Claim) -> None:
    """The fence: nobody can take the batch away before this transaction ends."""
    _fenced(connection, _HOLD, claim)


def put_back(store: Store, claim: Claim, queries: int) -> None:
    """End a turn at work that is not finished. The coordinator sends it again."""
    with store.write() as connection:
        _count(connection, claim, _fenced(connection, _PUT_BACK, claim), queries, {})


def finish(connection: Connection, claim: Claim, queries: int, also: Counts) -> None:
    _count(connection, claim, _fenced(connection, _FINISH, claim), queries, also)


def _values(ticket: Ticket, stage: str, owner: str) -> dict[str, Any]:
    return {
        "batch": ticket.batch,
        "its_epoch": ticket.epoch,
        "sent": ticket.sent_at,
        "its_stage": stage,
        "me": owner,
    }


def _fenced(connection: Connection, statement: Any, claim: Claim, **more: Any) -> float:
    at: float | None = connection.scalar(
        statement, {**_values(claim.ticket, claim.stage, claim.owner), **more}
    )
    if at is None:
        raise Stale
    return at


def _count(connection: Connection, claim: Claim, at: float, queries: int, also: Counts) -> None:
    wait, service = max(claim.claimed_at - claim.queued_at, 0), work_clock() - claim.began
    count_task(connection, claim.stage, at=at, queries=queries, wait=wait, service=service, also=also)
