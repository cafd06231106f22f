"""The `nil` queue: cluster a job's NIL mentions by block, and publish it. A claim keeps it serial."""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import takewhile

import structlog
from msgspec.structs import replace

from onomast_workers.jobs import publication
from onomast_workers.jobs.clustering import extension, groups_of
from onomast_workers.store.collections import profiles
from onomast_workers.store.database import Store
from onomast_workers.store.entities import index
from onomast_workers.store.jobs import blocks
from onomast_workers.store.jobs.blocks import Block, GroupRow, Overtaken, Page
from onomast_workers.store.parallel import ANSWERS_WORTH_SHARING, open_readers
from onomast_workers.store.queue import claims
from onomast_workers.store.queue.claims import Claim
from onomast_workers.store.records import Job, get_job
from onomast_workers.tasks.deadlines import deadline
from onomast_workers.tasks.runner import JobFailure, TaskRunner
from onomast_workers.timing import Timing

log = structlog.get_logger()

MENTIONS_WORTH_SHARING = 24_000
_TURN_SECONDS = 5


def run(runner: TaskRunner, claim: Claim) -> None:
    """One turn, after which other jobs get theirs."""
    mentions, store = 0, runner.store
    ends = time.monotonic() + _TURN_SECONDS
    if runner.cores > 1 and not claim.job.collection and claim.job.nil >= MENTIONS_WORTH_SHARING:
        with suppress(Overtaken):
            mentions += runner.retrying(_cluster_in_parallel, runner, claim, ends)
    while time.monotonic() < ends:
        job, some = runner.retrying(blocks.next_blocks, store, claim.ticket.job)
        with suppress(Overtaken):
            if some:
                (_extend_collection if job.collection else _cluster)(runner, claim, job, some)
                mentions += sum(len(block.mentions) for block in some)
            elif job.published is None:
                runner.retrying(blocks.number_groups, store, claim, job)
            elif not job.complete_generation and not publication.is_published(job):
                runner.retrying(_publish_some, runner, claim, job)
            else:
                _conclude(runner, claim, job, mentions)
                return
    runner.retrying(claims.put_back, store, claim, mentions)


def _publish_some(runner: TaskRunner, claim: Claim, job: Job) -> None:
    with runner.store.write() as connection:
        publication.publish_some(
            connection, blocks.fence(connection, claim, job), partial(runner.pipeline, job)
        )


def _conclude(runner: TaskRunner, claim: Claim, job: Job, mentions: int) -> None:
    def complete() -> None:
        with runner.store.write() as connection:
            publication.complete(
                connection, blocks.fence(connection, claim, job), partial(runner.pipeline, job)
            )
            claims.finish(connection, claim, mentions, {("jobs", "done"): 1})

    # Before the end, since `link` stops its workers as soon as it sees that.
    for scope in {job.key, job.scope} if not job.complete_generation else ():
        cores = runner.cores if scope == job.key and job.queries >= ANSWERS_WORTH_SHARING else 1
        runner.retrying(index.refresh, runner.store, scope, cores)
    runner.retrying(complete)
    log.info("job.done", job=job.id, generation=job.generation)


def _cluster(runner: TaskRunner, claim: Claim, job: Job, some: list[Block]) -> None:
    rows = runner.retrying(_groups, runner.store, job, some, runner.timing)
    runner.retrying(blocks.put_groups, runner.store, claim, job, rows, some[-1].key)


def _groups(store: Store, job: Job, some: list[Block], timing: Timing) -> list[GroupRow]:
    earlier = blocks.earlier_numbers(store, job, some) if job.complete_generation else {}
    with deadline(timing.deadline_for(queries=sum(len(block.mentions) for block in some), characters=0)):
        return blocks.as_group_rows(job, (group for block in some for group in groups_of(block, earlier)))


def _cluster_in_parallel(runner: TaskRunner, claim: Claim, ends: float) -> int:
    """Outside a collection no block bears on another, so this process only stores what others work out."""
    store, mentions = runner.store, 0
    job = get_job(store, claim.job.id)
    pages = takewhile(lambda _: time.monotonic() < ends, _pages(store, job))
    with runner.deadline(queries=job.nil), open_readers(store, runner.cores) as readers:
        work = ((claim.job, page, runner.timing) for page in pages)
        for rows, last_block, size in readers(_cluster_page, work):
            blocks.put_groups(store, claim, job, rows, last_block)
            job, mentions = replace(job, last_block=last_block), mentions + size
    return mentions


def _pages(store: Store, job: Job) -> Iterator[Page]:
    last_block = job.last_block
    while True:
        with store.snapshot() as connection:
            page = blocks.page_after(connection, job.key, last_block)
        if page is None:
            return
        yield page
        last_block = page.last


def _cluster_page(store: Store, job: Job, page: Page, timing: Timing) -> tuple[list[GroupRow], str, int]:
    with store.snapshot() as connection:
        some = blocks.blocks_in(connection, job.key, page)
    return _groups(store, job, some, timing), page.last, sum(len(block.mentions) for block in some)


def _extend_collection(runner: TaskRunner, claim: Claim, job: Job, some: list[Block]) -> None:
    keys = [block.key for block in some]
    try:
        change = runner.retrying(profiles.begin_change, runner.store, job.collection or "", keys)
    except profiles.OtherAnalysis as error:
        raise JobFailure(str(error)) from None
    earlier = runner.retrying(blocks.earlier_numbers, runner.store, job, some)
    with runner.deadline(queries=sum(len(b.mentions) for b in some) + sum(map(len, change.known.values()))):
        groups = [group for block in some for group in extension(change, block, earlier)]
    rows = blocks.as_group_rows(job, groups)
    runner.retrying(blocks.put_groups, runner.store, claim, job, rows, keys[-1], change)
