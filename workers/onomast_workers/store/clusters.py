"""The store's side of NIL clustering: blocks out, clusters in, and their numbers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, groupby
from operator import attrgetter, itemgetter
from typing import NamedTuple

import msgspec
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, select, update

from onomast.records import NilMention
from onomast_workers.store import corrections, ledger
from onomast_workers.store.answers.rows import GIVEN_ID, cluster_number, visible
from onomast_workers.store.collections import Change, extend
from onomast_workers.store.database import Store
from onomast_workers.store.queue import claims
from onomast_workers.store.queue.claims import Claim, Stale
from onomast_workers.store.recognising import DOCUMENTS_A_PAGE, has_lasting_ids
from onomast_workers.store.records import Job, change_job, lock_job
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
    query_id: str = ""


class Block(NamedTuple):
    key: str
    mentions: list[Mention]


class Group(NamedTuple):
    """A job's cluster. Only a collection knows its number this early."""

    mentions: list[Mention]
    number: int | None = None


class Page(NamedTuple):
    """The blocks after one key, up to and with another."""

    after: str
    last: str


Outline = tuple[list[int], int | None, str]
"""What is stored of a Group: its mentions' positions, its number and its commonest name."""


class Overtaken(Exception):
    """What a step read has changed since, so it must read again."""


_ClusterRow = tuple[int, int, int, int | None, int, str]
_progress = attrgetter("last_admitted", "last_block", "last_numbered")
_decode = msgspec.msgpack.Decoder(Mention).decode


def next_blocks(store: Store, key: int) -> tuple[Job, list[Block]]:
    """Whole blocks after the last one stored: about MENTIONS_A_COMMIT mentions, or none at the end.

    Nor are there any while the job `is_being_admitted`.
    """
    with store.snapshot() as connection:
        if (row := connection.execute(select(jobs).where(jobs.c.key == key)).first()) is None:
            raise Stale
        if (job := Job.of(row)).is_being_admitted:
            return job, []
        page = page_after(connection, key, job.last_block)
        return job, blocks_in(connection, key, page) if page else []


def page_after(connection: Connection, key: int, last_block: str | None) -> Page | None:
    """The next whole blocks, with about MENTIONS_A_COMMIT mentions. None after the last."""
    keep_index_order(connection)
    after = last_block or GIVEN_ID
    later = select(answers.c.block).where(*_current_nils(key), answers.c.block > after).limit(1)
    last = connection.scalar(later.order_by(answers.c.block).offset(MENTIONS_A_COMMIT - 1))
    last = last or connection.scalar(later.order_by(answers.c.block.desc()))
    return Page(after, last) if last else None


def _current_nils(key: int) -> tuple[ColumnElement[bool], ...]:
    return answers.c.job == key, answers.c.block.is_not(None), answers.c.retired.is_(None)


def blocks_in(connection: Connection, key: int, page: Page) -> list[Block]:
    keep_index_order(connection)
    query = select(answers.c.block, answers.c.document, answers.c.body).where(
        *_current_nils(key), answers.c.block > page.after, answers.c.block <= page.last
    )
    rows = connection.execute(query.order_by(answers.c.block).execution_options(binary=True)).all()
    blocks = []
    for block, members in groupby(rows, key=itemgetter(0)):
        mentions = []
        for _, document, body in members:
            mentions.append(mention := _decode(body))
            mention.document = document
        blocks.append(Block(block, sorted(mentions, key=attrgetter("position"))))
    return blocks


def exported_numbers(store: Store, job: Job, blocks: Sequence[Block]) -> dict[int, int]:
    """The NIL ids that an earlier generation gave these mentions, by position.

    The id of a failed query is left behind once the query has a real answer. So is that of a position at
    which another name has been found since.
    """
    if (earlier := job.complete_generation) is None:
        return {}
    queries = {m.position: [m.query_id, m.nil is None] for block in blocks for m in block.mentions}
    query = select(answers.c.position, answers.c.query_id, answers.c.failed, cluster_number(job, earlier))
    query = query.where(answers.c.job == job.key, visible(earlier))
    with store.read() as connection:
        return {
            position: number
            for part in in_parts(list(queries))
            for position, *then, number in connection.execute(query.where(answers.c.position.in_(part)))
            if number is not None and then == queries[position]
        }


def counted_numbers(store: Store, job: Job, blocks: Sequence[Block]) -> tuple[dict[int, int], set[int]]:
    """The NIL ids that the collection has for these mentions, and the documents that a later job counts."""
    placed = {
        m.position: m.document for block in blocks for m in block.mentions if m.nil and m.document is not None
    }
    with store.snapshot() as connection:
        return ledger.counted_numbers(connection, job, placed)


def admit_documents(store: Store, claim: Claim, job: Job) -> None:
    """Take the next of the job's documents into its collection. That comes before any block."""
    lasting_ids = job.lasting_ids
    if lasting_ids is None:
        with store.read() as connection:
            lasting_ids = has_lasting_ids(connection, job)
    with store.write() as connection:
        _fence(connection, claim, job)
        first = job.documents_admitted
        numbers: Sequence[int] = range(first, min(first + DOCUMENTS_A_PAGE, job.documents_stored))
        change_job(connection, job.key, last_admitted=numbers[-1], lasting_ids=lasting_ids, progress_at=now())
        if job.complete_generation is not None:
            numbers = _relinked(connection, job, numbers)
        ledger.admit(connection, replace(job, lasting_ids=lasting_ids), numbers)


def _relinked(connection: Connection, job: Job, numbers: Sequence[int]) -> list[int]:
    changed = (answers.c.generation + 0 == job.generation) | (answers.c.retired == job.generation)
    query = select(answers.c.document).where(
        answers.c.job == job.key, answers.c.document.in_(numbers), changed
    )
    return sorted(set(connection.scalars(query)))


def _fence(connection: Connection, claim: Claim, read: Job) -> Job:
    """Go on only if the claim stands and the job is where it was when `read`."""
    job = lock_job(connection, read.key)
    claims.hold(connection, claim)
    if _progress(job) != _progress(read):
        raise Overtaken
    return job


def outlines_of(groups: Sequence[Group]) -> list[Outline]:
    return [
        ([each.position for each in mentions], number, commonest_name([each.name for each in mentions]))
        for mentions, number in _one_a_number(groups)
    ]


def _add_outlines(connection: Connection, job: Job, outlines: Sequence[Outline], last_block: str) -> None:
    clusters: list[_ClusterRow] = []
    grown: list[_ClusterRow] = []
    members = []
    numbers = [number for _, number, _ in outlines if number is not None]
    stored = _stored_clusters(connection, job, numbers)
    for positions, number, name in outlines:
        first = stored[number] if number in stored else min(positions)
        row = (job.key, first, job.generation, number, len(positions), name)
        (grown if number in stored else clusters).append(row)
        members += [(job.key, position, job.generation, first) for position in positions]
    bulk_insert(connection, nil_clusters, sorted(clusters))
    bulk_insert(connection, nil_clusters, grown, on_conflict=_ADD_SIZE)
    bulk_insert(connection, nil_members, sorted(members))
    numbered = job.clusters + sum(number not in stored for number in numbers)
    change_job(connection, job.key, last_block=last_block, clusters=numbered, progress_at=now())


def _one_a_number(groups: Sequence[Group]) -> list[Group]:
    """A mention keeps its id when a new KB or text puts it in another block than the rest of its cluster."""
    members: dict[int | None, list[Mention]] = defaultdict(list)
    for mentions, number in groups:
        if number is not None:
            members[number] += mentions
    unnumbered = [group for group in groups if group.number is None]
    return [*unnumbered, *(Group(mentions, number) for number, mentions in members.items())]


def _stored_clusters(connection: Connection, job: Job, numbers: Sequence[int]) -> dict[int | None, int]:
    """The keys of those that earlier blocks of this generation have made, by number."""
    query = select(nil_clusters.c.number, nil_clusters.c.first).where(
        nil_clusters.c.job == job.key, nil_clusters.c.generation + 0 == job.generation
    )
    return {
        number: first
        for part in in_parts(numbers)
        for number, first in connection.execute(query.where(nil_clusters.c.number.in_(part)))
    }


def put_groups(
    store: Store,
    claim: Claim,
    job: Job,
    groups: Sequence[Group],
    last_block: str,
    change: Change | None = None,
) -> None:
    put_outlines(store, claim, job, outlines_of(groups), last_block, change)


def put_outlines(
    store: Store,
    claim: Claim,
    job: Job,
    outlines: Sequence[Outline],
    last_block: str,
    change: Change | None = None,
) -> None:
    with store.write() as connection:
        job = _fence(connection, claim, job)
        if change and not extend(connection, change):
            raise Overtaken
        _add_outlines(connection, job, outlines, last_block)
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
    page = select(nil_clusters.c.first).where(later, (nil_clusters.c.number + 0).is_(None))
    firsts = connection.scalars(page.order_by(nil_clusters.c.first).limit(_NUMBERS_A_COMMIT)).all()
    if firsts:
        numbered = zip(firsts, _free_numbers(connection, job), strict=False)
        rows = [(job.key, first, job.generation, number, 0, "") for first, number in numbered]
        # As an upsert it goes row by row through the key, whatever the planner believes of the table.
        bulk_insert(connection, nil_clusters, rows, on_conflict=_SET_NUMBER)
        change_job(connection, job.key, last_numbered=firsts[-1], clusters=job.clusters + len(firsts))
    return len(firsts)


def _free_numbers(connection: Connection, job: Job) -> Iterator[int]:
    """After the last one that was handed out, and none that corrections have given or may bring back."""
    numbers = select(nil_clusters.c.number).where(
        nil_clusters.c.job == job.key, nil_clusters.c.generation + 0 == job.generation
    )
    if job.last_numbered is None:
        last = (corrections.bookkeeping_of(connection, job.key) or corrections.Bookkeeping()).last_number
    else:
        last = connection.execute(numbers.where(nil_clusters.c.first == job.last_numbered)).scalar_one()
    taken = set(connection.scalars(numbers.where(nil_clusters.c.number > last)))
    return (number for number in count(last + 1) if number not in taken)


_ADD_SIZE = '(job, "first", generation) DO UPDATE SET size = nil_clusters.size + excluded.size'
_SET_NUMBER = '(job, "first", generation) DO UPDATE SET number = excluded.number'


def commonest_name(written: Sequence[str]) -> str:
    if len(set(written)) == 1:
        return storable(written[0])
    names = Counter(written)
    return storable(min(names, key=lambda name: (-names[name], -len(name), name)))
