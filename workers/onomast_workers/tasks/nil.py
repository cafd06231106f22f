"""The `nil` queue: cluster a job's NIL mentions, block by block. One batch's claim keeps it serial."""

import time

import structlog

from onomast_workers.corrections.running import give_nil_ids, keeping_ids
from onomast_workers.jobs.clustering import Extension, groups_of
from onomast_workers.store import claims, clusters, collections, indexing
from onomast_workers.store.claims import Claim
from onomast_workers.store.clusters import Block, Overtaken
from onomast_workers.store.jobs import Job
from onomast_workers.tasks.runner import JobFailure, TaskRunner

log = structlog.get_logger()

_TURN_SECONDS = 5


def run(runner: TaskRunner, claim: Claim) -> None:
    """One turn, after which other jobs get theirs."""
    mentions = 0
    ends = time.monotonic() + _TURN_SECONDS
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
    mentions = sum(len(block.mentions) for block in blocks)
    with runner.deadline(queries=mentions):
        groups = [group for block in blocks for group in groups_of(block)]
    groups = runner.retrying(keeping_ids, runner.store, job, blocks, groups)
    runner.retrying(clusters.put_groups, runner.store, claim, job, groups, blocks[-1].key)
    return mentions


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
