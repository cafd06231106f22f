"""The store's side of NIL clustering: blocks out, clusters in, and their numbers."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, select, update

from onomast.records import NilMention
from onomast_workers.store import claims
from onomast_workers.store.answers import cluster_number, visible
from onomast_workers.store.claims import Claim, Stale
from onomast_workers.store.collections import Change, extend
from onomast_workers.store.database import Store
from onomast_workers.store.jobs import Job, change_job, lock_job
from onomast_workers.store.schema import answers, batches, jobs, nil_clusters, nil_members
from onomast_workers.store.sql import bulk_insert, in_parts, keep_index_order, now, storable

MENTIONS_A_COMMIT = 12_000
_NUMBERS_A_COMMIT = 50_000


class Mention(msgspec.Struct, gc=False):
    """The part of a NIL answer that clustering reads."""

    position: int
    name: str
    doc_id: str
    start: int | None
    end: int | None
    nil: NilMention | None
    """None for a failed query."""
    document: int | None = None


class Block(NamedTuple):
    key: str
    mentions: list[Mention]


class Group(NamedTuple):
    """A job's cluster. Only a collection knows its number this early."""

    mentions: list[Mention]
    number: int | None = None


class Overtaken(Exception):
    """What a step read has changed since, so it must read again."""


_decode = msgspec.msgpack.Decoder(Mention).decode


def next_blocks(store: Store, key: int) -> tuple[Job, list[Block]]:
    """Whole blocks after the last one stored: about MENTIONS_A_COMMIT mentions, or none at the end."""
    with store.snapshot() as connection:
        if (row := connection.execute(select(jobs).where(jobs.c.key == key)).first()) is None:
            raise Stale
        job = Job.of(row)
        keep_index_order(connection)
        nils = select(answers.c.block, answers.c.document, answers.c.body).where(
            answers.c.job == key, answers.c.block.is_not(None), answers.c.retired.is_(None)
        )
        later = nils if job.last_block is None else nils.where(answers.c.block > job.last_block)
        rows = list(connection.execute(later.order_by(answers.c.block).limit(MENTIONS_A_COMMIT)).all())
        if len(rows) == MENTIONS_A_COMMIT:
            cut = rows[-1].block
            while rows and rows[-1].block == cut:
                rows.pop()
            rows += connection.execute(nils.where(answers.c.block == cut).order_by(answers.c.block)).all()
    blocks = []
    for block, members in groupby(rows, key=itemgetter(0)):
        mentions = []
        for _, document, body in members:
            mentions.append(mention := _decode(body))
            mention.document = document
        blocks.append(Block(block, sorted(mentions, key=attrgetter("position"))))
    return job, blocks


def exported_numbers(store: Store, job: Job, blocks: Sequence[Block]) -> dict[int, int]:
    """The NIL ids that an earlier generation gave these mentions, by position.

    The id of a failed query is left behind once the query has a real answer.
    """
    if (earlier := job.complete_generation) is None:
        return {}
    failed = {mention.position: mention.nil is None for block in blocks for mention in block.mentions}
    query = select(answers.c.position, answers.c.failed, cluster_number(job, earlier))
    query = query.where(answers.c.job == job.key, visible(earlier))
    with store.read() as connection:
        return {
            position: number
            for part in in_parts(list(failed))
            for position, had_failed, number in connection.execute(query.where(answers.c.position.in_(part)))
            if number is not None and had_failed == failed[position]
        }


def _fence(connection: Connection, claim: Claim, read: Job) -> None:
    """Go on only if the claim stands and the job is where it was when `read`."""
    job = lock_job(connection, read.key)
    claims.hold(connection, claim)
    if (job.last_block, job.last_numbered) != (read.last_block, read.last_numbered):
        raise Overtaken


def _add_groups(connection: Connection, job: Job, groups: Sequence[Group], last_block: str) -> None:
    clusters, members = [], []
    for mentions, number in groups:
        first = min(mention.position for mention in mentions)
        clusters.append((job.key, first, job.generation, number, len(mentions), _usual_name(mentions)))
        members += [(job.key, mention.position, job.generation, first) for mention in mentions]
    bulk_insert(connection, nil_clusters, sorted(clusters))
    bulk_insert(connection, nil_members, sorted(members))
    numbered = job.clusters + (len(groups) if job.collection else 0)
    change_job(connection, job.key, last_block=last_block, clusters=numbered, progress_at=now())


def put_groups(
    store: Store,
    claim: Claim,
    job: Job,
    groups: Sequence[Group],
    last_block: str,
    change: Change | None = None,
) -> None:
    with store.write() as connection:
        _fence(connection, claim, job)
        if change and not extend(connection, change):
            raise Overtaken
        _add_groups(connection, job, groups, last_block)
        # Only failures with no progress between them count against the job.
        connection.execute(update(batches).where(batches.c.id == claim.ticket.batch).values(blame=0))


def conclude(store: Store, claim: Claim, job: Job, mentions: int) -> bool:
    """Number some more clusters by first appearance. With none left, complete the generation and say so."""
    with store.write() as connection:
        _fence(connection, claim, job)
        if not job.collection and _number(connection, job) == _NUMBERS_A_COMMIT:
            return False
        times = {"phase_at": now(), "progress_at": now(), "finished_at": now()}
        change_job(
            connection, job.key, state="active", phase="done", complete_generation=job.generation, **times
        )
        claims.finish(connection, claim, mentions, {("jobs", "done"): 1})
        return True


def _number(connection: Connection, job: Job) -> int:
    keep_index_order(connection)
    ours = (nil_clusters.c.job == job.key) & (nil_clusters.c.generation == job.generation)
    later = ours if job.last_numbered is None else ours & (nil_clusters.c.first > job.last_numbered)
    page = select(nil_clusters.c.first).where(later).order_by(nil_clusters.c.first).limit(_NUMBERS_A_COMMIT)
    firsts = connection.scalars(page).all()
    if firsts:
        rows = [
            (job.key, first, job.generation, n, 0, "") for n, first in enumerate(firsts, job.clusters + 1)
        ]
        # As an upsert it goes row by row through the key, whatever the planner believes of the table.
        bulk_insert(connection, nil_clusters, rows, on_conflict=_SET_NUMBER)
        change_job(connection, job.key, last_numbered=firsts[-1], clusters=job.clusters + len(firsts))
    return len(firsts)


_SET_NUMBER = '(job, "first", generation) DO UPDATE SET number = excluded.number'


def _usual_name(mentions: Sequence[Mention]) -> str:
    written = [mention.name for mention in mentions]
    if len(set(written)) == 1:
        return storable(written[0])
    names = Counter(written)
    return storable(min(names, key=lambda name: (-names[name], -len(name), name)))
