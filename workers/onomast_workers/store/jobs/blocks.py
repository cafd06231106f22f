"""The store's side of NIL clustering: the ranker's NILs go out by block, and come back as numbered groups."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from onomast.corrections.clusters import free_numbers
from onomast.records import NilMention
from onomast_workers.store import corrections
from onomast_workers.store.answers.nil_ids import without_aliases
from onomast_workers.store.answers.rows import NO_DOCUMENT, in_generation
from onomast_workers.store.collections.profiles import Change, extend
from onomast_workers.store.collections.versions import versions_of
from onomast_workers.store.database import Store
from onomast_workers.store.documents import doc_keys
from onomast_workers.store.queue import claims
from onomast_workers.store.queue.claims import Claim
from onomast_workers.store.records import Job, change_job, job_by_key, jobs_where
from onomast_workers.store.schema import answers, batches, jobs, nil_groups, nil_ids
from onomast_workers.store.scopes import lock_with_scope
from onomast_workers.store.sql import bulk_insert, keep_index_order, now, storable, where_in

MENTIONS_A_COMMIT = 6_000
_GROUPS_A_COMMIT = 20_000


class Mention(msgspec.Struct, gc=False):
    """The part of a NIL answer that clustering reads."""

    position: int
    name: str
    nil: NilMention | None
    """None for a failed query."""
    document: int = NO_DOCUMENT


class Block(NamedTuple):
    key: str
    mentions: list[Mention]


class Group(NamedTuple):
    """A job's cluster, with its number if it continues one that has a number."""

    mentions: list[Mention]
    number: int | None = None


class Page(NamedTuple):
    """The blocks after one key, up to and with another."""

    after: str
    last: str


GroupRow = tuple[int, int, int | None, bytes]
"""A row of `schema.nil_groups`."""


class Overtaken(Exception):
    """What a step read has changed since, so it must read again."""


_decode = msgspec.msgpack.Decoder(Mention).decode
_decode_members = msgspec.msgpack.Decoder(list[tuple[int, int]]).decode


def next_blocks(store: Store, key: int) -> tuple[Job, list[Block]]:
    """Whole blocks after the last one stored: about MENTIONS_A_COMMIT mentions, or none at the end."""
    with store.snapshot() as connection:
        job = job_by_key(connection, key)
        page = page_after(connection, key, job.last_block)
        return job, blocks_in(connection, key, page) if page else []


def page_after(connection: Connection, key: int, last_block: str | None) -> Page | None:
    """The next whole blocks, with about MENTIONS_A_COMMIT mentions. None after the last."""
    keep_index_order(connection)
    after = last_block or ""
    later = select(answers.c.block).where(*_current_nils(key), answers.c.block > after).limit(1)
    last = connection.scalar(later.order_by(answers.c.block).offset(MENTIONS_A_COMMIT - 1))
    last = last or connection.scalar(later.order_by(answers.c.block.desc()))
    return Page(after, last) if last else None


def _current_nils(key: int) -> tuple[ColumnElement[bool], ...]:
    return answers.c.job == key, answers.c.block.is_not(None), answers.c.retired.is_(None)


def blocks_in(connection: Connection, key: int, page: Page) -> list[Block]:
    keep_index_order(connection)
    query = select(answers.c.block, func.coalesce(answers.c.document, NO_DOCUMENT), answers.c.body).where(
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


def earlier_numbers(store: Store, job: Job, blocks: Sequence[Block]) -> dict[int, int]:
    """By position, the numbers that these names had in their documents: before a retry, or else in the
    collection's current version. Outside a collection a retry numbers anew, unless it has corrections."""
    mentions = sorted((each for block in blocks for each in block.mentions), key=attrgetter("position"))
    documents = {each.document for each in mentions}
    with store.snapshot() as connection:
        had = {}
        if job.complete_generation and keeps_numbers(connection, job):
            had = _named(connection, job.key, job.complete_generation, {each: each for each in documents})
        elif job.collection_scope:
            keys = doc_keys(connection, job.key, documents)
            versions = versions_of(connection, job.scope, keys.values())
            sources: dict[int, dict[int, int]] = defaultdict(dict)
            for number, key in keys.items():
                if (version := versions[key]).holder is not None and version.document is not None:
                    sources[version.holder][version.document] = number
            holders = jobs_where(connection, jobs.c.key.in_(sources))
            for holder, numbers in sources.items():
                had |= _named(
                    connection, holder, holders[holder].shown_generation if holder > 0 else 1, numbers
                )
    found = {}
    for mention in mentions:
        if numbers_had := had.get((mention.document, storable(mention.name), mention.nil is None)):
            found[mention.position] = numbers_had.pop() if len(numbers_had) > 1 else numbers_had[0]
    return found


def keeps_numbers(connection: Connection, job: Job) -> bool:
    return bool(job.collection or corrections.ids_of(connection, job.key) - {"file"})


def _named(
    connection: Connection, job: int, generation: int, ours: dict[int, int]
) -> dict[tuple[int, str, bool], list[int]]:
    """The ranked numbers in some documents, the last first, by our number for the document, the name and
    whether the query failed."""
    its = (
        answers.c.job == job,
        answers.c.position == nil_ids.c.position,
        ~answers.c.derived,
        in_generation(generation),
    )
    name, failed = (select(answers.c[column]).where(*its).scalar_subquery() for column in ("name", "failed"))
    query = select(nil_ids.c.position, nil_ids.c.document, name, failed, nil_ids.c.ranked).where(
        nil_ids.c.job == job, nil_ids.c.generation + 0 == generation, nil_ids.c.ranked.is_not(None)
    )
    found = defaultdict(list)
    for row in sorted(where_in(connection, query, nil_ids.c.document, ours), reverse=True):
        found[ours[row.document], row[2], bool(row[3])].append(row.ranked)
    return found


def as_group_rows(job: Job, groups: Iterable[Group]) -> list[GroupRow]:
    rows = []
    for mentions, number in groups:
        members = msgspec.msgpack.encode([(each.document, each.position) for each in mentions])
        rows.append((job.key, min(each.position for each in mentions), number, members))
    return rows


def fence(connection: Connection, claim: Claim, read: Job) -> Job:
    """Go on only if the claim stands and the job is where it was when `read`."""
    job = lock_with_scope(connection, read)
    claims.hold(connection, claim)
    if job.last_block != read.last_block:
        raise Overtaken
    return job


def put_groups(
    store: Store,
    claim: Claim,
    job: Job,
    rows: Sequence[GroupRow],
    last_block: str,
    change: Change | None = None,
) -> None:
    with store.write() as connection:
        fence(connection, claim, job)
        if change and not extend(connection, change):
            raise Overtaken
        bulk_insert(connection, nil_groups, sorted(rows))
        change_job(connection, job.key, last_block=last_block, progress_at=now())
        # Only failures with no progress between them count against the job.
        connection.execute(update(batches).where(batches.c.id == claim.ticket.batch).values(blame=0))


def number_groups(store: Store, claim: Claim, job: Job) -> None:
    """Enter the next groups in `nil_ids`. Those without a number get theirs in order of first appearance.

    With none left, the job is ready to be published.
    """
    with store.write() as connection:
        job = fence(connection, claim, job)
        keep_index_order(connection)
        ours = nil_groups.c.job == job.key
        page = select(nil_groups).where(ours).order_by(nil_groups.c.first).limit(_GROUPS_A_COMMIT)
        if not (groups := connection.execute(page.execution_options(binary=True)).all()):
            change_job(connection, job.key, published=0)
            return
        file = corrections.rows_of(corrections.entries_of(connection, job.key, "file"))
        free, last = free_numbers(file, job.last_number), job.last_number
        # A retry renumbers nothing. Otherwise a cluster may have been absorbed since its group was stored.
        given = [group.number for group in groups if group.number and not job.complete_generation]
        current = without_aliases(connection, job.scope, given)
        rows = []
        for _, _, number, members in groups:
            number = current.get(number, number) or (last := next(free))
            rows += [(job.key, *each, job.generation, number, number) for each in _decode_members(members)]
        bulk_insert(connection, nil_ids, sorted(rows))
        connection.execute(delete(nil_groups).where(ours, nil_groups.c.first <= groups[-1].first))
        change_job(connection, job.key, last_number=last, progress_at=now())
