"""The `nil` queue: cluster a job's NIL mentions, block by block. One batch's claim keeps it serial."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile

import structlog
from msgspec.structs import replace

from onomast_workers.corrections.running import give_nil_ids, keeping_ids
from onomast_workers.jobs.clustering import Extension, groups_of
from onomast_workers.store import clusters, collections, indexing
from onomast_workers.store.clusters import Block, Group, Outline, Overtaken, Page
from onomast_workers.store.database import Store
from onomast_workers.store.parallel import open_readers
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
    mentions = 0
    ends = time.monotonic() + _TURN_SECONDS
    if runner.cores > 1 and not claim.job.collection and claim.job.nil >= MENTIONS_WORTH_SHARING:
        with suppress(Overtaken):
            mentions += runner.retrying(_cluster_in_parallel, runner, claim, ends)
    while time.monotonic() < ends:
        job, blocks = runner.retrying(clusters.next_blocks, runner.store, claim.ticket.job)
        try:
            if job.is_being_admitted:
                runner.retrying(clusters.admit_documents, runner.store, claim, job)
            elif blocks:
                mentions += (_extend_collection if job.collection else _cluster)(runner, claim, job, blocks)
            elif _conclude(runner, claim, job, mentions):
                log.info("job.done", job=job.id, generation=job.generation)
                runner.retrying(indexing.seal, runner.store, job.key)
                return
        except Overtaken:
            continue
    runner.retrying(claims.put_back, runner.store, claim, mentions)


def _conclude(runner: TaskRunner, claim: Claim, job: Job, mentions: int) -> bool:
    if job.last_numbered is None:
        job = runner.retrying(give_nil_ids, runner.store, claim)
    return runner.retrying(clusters.conclude, runner.store, claim, job, mentions)


def _cluster(runner: TaskRunner, claim: Claim, job: Job, blocks: list[Block]) -> int:
    groups = runner.retrying(keeping_ids, runner.store, job, blocks, _groups(blocks, runner.timing))
    runner.retrying(clusters.put_groups, runner.store, claim, job, groups, blocks[-1].key)
    return sum(len(block.mentions) for block in blocks)


def _groups(blocks: list[Block], timing: Timing) -> list[Group]:
    with deadline(timing.deadline_for(queries=sum(len(block.mentions) for block in blocks), characters=0)):
        return [group for block in blocks for group in groups_of(block)]


def _cluster_in_parallel(runner: TaskRunner, claim: Claim, ends: float) -> int:
    """Outside a collection no block bears on another, so this process only stores what others work out."""
    store, mentions = runner.store, 0
    job = get_job(store, claim.job.id)
    pages = takewhile(lambda _: time.monotonic() < ends, _pages(store, job))
    with runner.deadline(queries=job.nil), open_readers(store, runner.cores) as readers:
        work = ((claim.job, page, runner.timing) for page in pages)
        for outlines, last_block in readers.map(_cluster_page, work):
            clusters.put_outlines(store, claim, job, outlines, last_block)
            job = replace(job, last_block=last_block)
            mentions += sum(len(positions) for positions, _, _ in outlines)
    return mentions


def _pages(store: Store, job: Job) -> Iterator[Page]:
    last_block = job.last_block
    while True:
        with store.snapshot() as connection:
            page = clusters.page_after(connection, job.key, last_block)
        if page is None:
            return
        yield page
        last_block = page.last


def _cluster_page(store: Store, job: Job, page: Page, timing: Timing) -> tuple[list[Outline], str]:
    with store.snapshot() as connection:
        blocks = clusters.blocks_in(connection, job.key, page)
    return clusters.outlines_of(keeping_ids(store, job, blocks, _groups(blocks, timing))), page.last


def _extend_collection(runner: TaskRunner, claim: Claim, job: Job, blocks: list[Block]) -> int:
    assert job.collection is not None
    keys = [block.key for block in blocks]
    try:
        collection, known = runner.retrying(collections.known_clusters, runner.store, job.collection, keys)
    except collections.OtherAnalysis as error:
        raise JobFailure(str(error)) from None
    exported = runner.retrying(clusters.exported_numbers, runner.store, job, blocks)
    counted, uncounted = runner.retrying(clusters.counted_numbers, runner.store, job, blocks)
    mentions = sum(len(block.mentions) for block in blocks)
    extension = Extension(collection, job.key, uncounted)
    with runner.deadline(queries=mentions + sum(map(len, known.values()))):
        groups = [
            group
            for block in blocks
            for group in extension.add(block, known.get(block.key, []), counted, exported)
        ]
    runner.retrying(clusters.put_groups, runner.store, claim, job, groups, keys[-1], extension.change)
    return mentions
