"""The `nil` queue: cluster a job's NIL mentions, block by block. One batch's claim keeps it serial."""

import time

import structlog

from onomast_workers.jobs.clustering import Extension, groups_of
from onomast_workers.store import claims, clusters, collections
from onomast_workers.store.claims import Claim
from onomast_workers.store.clusters import Block, Overtaken
from onomast_workers.store.jobs import Job
from onomast_workers.tasks.shift import Shift

log = structlog.get_logger()

_TURN_SECONDS = 5


def run(shift: Shift, claim: Claim) -> None:
    """One turn, after which other jobs get theirs."""
    mentions = 0
    ends = time.monotonic() + _TURN_SECONDS
    while time.monotonic() < ends:
        job, blocks = shift.patiently(clusters.next_blocks, shift.store, claim.ticket.job)
        try:
            if blocks:
                mentions += (_extend_collection if job.collection else _cluster)(shift, claim, job, blocks)
            elif shift.patiently(clusters.conclude, shift.store, claim, job, mentions):
                log.info("job.done", job=job.id, generation=job.generation)
                return
        except Overtaken:
            continue
    shift.patiently(claims.put_back, shift.store, claim, mentions)


def _cluster(shift: Shift, claim: Claim, job: Job, blocks: list[Block]) -> int:
    mentions = sum(len(block.mentions) for block in blocks)
    with shift.deadline(queries=mentions):
        groups = [group for block in blocks for group in groups_of(block)]
    shift.patiently(clusters.put_groups, shift.store, claim, job, groups, blocks[-1].key)
    return mentions


def _extend_collection(shift: Shift, claim: Claim, job: Job, blocks: list[Block]) -> int:
    assert job.collection is not None
    keys = [block.key for block in blocks]
    collection, known = shift.patiently(collections.known_clusters, shift.store, job.collection, keys)
    exported = shift.patiently(clusters.exported_numbers, shift.store, job, blocks)
    mentions = sum(len(block.mentions) for block in blocks)
    extension = Extension(collection, job.key)
    with shift.deadline(queries=mentions + sum(map(len, known.values()))):
        groups = [
            group for block in blocks for group in extension.add(block, known.get(block.key, []), exported)
        ]
    shift.patiently(clusters.put_groups, shift.store, claim, job, groups, keys[-1], extension.change)
    return mentions
