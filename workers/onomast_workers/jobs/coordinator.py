"""The coordinator: it moves jobs through their phases, and keeps their batches flowing.

Everything that it decides is a compare-and-swap in the store, so any number can run at once.
"""

import heapq
import os
import time
from collections import Counter, defaultdict
from collections.abc import Sequence

import structlog
from msgspec.structs import replace

from onomast_workers.brokers.base import Broker
from onomast_workers.jobs.losses import LossDetector
from onomast_workers.outages import BrokerOutage, Outage
from onomast_workers.queues import LINK_STAGES, is_embedded
from onomast_workers.store.database import Store
from onomast_workers.store.jobs import phases
from onomast_workers.store.queue import dispatch, processes
from onomast_workers.store.queue.blame import Blame, blame_expired
from onomast_workers.store.queue.dispatch import OpenJob, SentBatch
from onomast_workers.store.queue.processes import Process
from onomast_workers.store.records import Job, UnknownJob
from onomast_workers.timing import Every, Timing

log = structlog.get_logger()

_BATCHES_A_WORKER = 4
_SOON, _BUSY, _IDLE = 0.02, 0.15, 0.4


class Coordinator:
    def __init__(self, store: Store, broker: Broker, timing: Timing, *, adopts: bool = False) -> None:
        self._store = store
        self._broker = broker
        self._timing = timing
        self._adopts = adopts
        self._me = Process(role="coordinator", pid=os.getpid(), broker=broker.name)
        self._losses = LossDetector(timing.grace)
        self._workers: Counter[str] = Counter()
        self._served_at: dict[int, float] = {}
        self._watching_since = self._watched_at = time.monotonic()
        self._heartbeat = Every(timing.heartbeat)
        self._worker_count = Every(1)
        self._broker_check = Every(1)
        self._loss_check = Every(timing.grace / 10)
        self._lookup_prompt = Every(2)
        self._pruning = Every(600)

    def tick(self) -> float:
        """Do what is due, and return the seconds until the next tick. After an `Outage`, just tick again."""
        try:
            return self._tick()
        except BrokerOutage as error:
            self._note_outage(str(error))
            raise
        except Outage:
            self._heartbeat.hasten()
            raise

    def _beat(self) -> None:
        processes.beat(self._store, [self._me], self._timing.lease)

    def close(self) -> None:
        try:
            processes.sign_off(self._store, self._me.id)
        except Outage as error:
            log.debug("coordinator.not_signed_off", error=str(error))

    def _note_outage(self, outage: str | None) -> None:
        """In the heartbeat, where `status`, the dashboard and the metrics find it."""
        changed = bool(outage) != bool(self._me.outage)
        self._me = replace(self._me, outage=outage)
        if changed:
            self._beat()

    def _check_broker(self) -> None:
        """With work or without. After an outage, nothing is sent until this has passed."""
        if self._broker_check.due() or self._me.outage:
            self._broker.check()
            self._note_outage(None)

    def _tick(self) -> float:
        self._do_chores()
        open_jobs, sent, at = dispatch.survey(self._store, self._broker.name)
        if time.monotonic() - self._watched_at > self._timing.grace:
            self._watching_since = time.monotonic()
        self._watched_at = time.monotonic()
        self._expire(sent, at)
        moved = self._advance(open_jobs, sent)
        self._check_broker()
        routes = {job.key: job.route for job, _ in open_jobs}
        if self._loss_check.due():
            self._resend_lost(sent, routes, at)
        active = [each for each in open_jobs if each.job.state == "active"]
        if self._lookup_prompt.due():
            self._prompt_lookups([job for job, _ in active])
        self._served_at = {key: when for key, when in self._served_at.items() if key in routes}
        self._send_clustering(active)
        starved = self._send_batches(active, sent, routes)
        # With no server to burden, the end of a phase is worth watching for.
        ending = is_embedded(self._broker.name) and any(
            not waiting and job.phase != "settle" for job, waiting in active
        )
        return _SOON if moved or starved or ending else _BUSY if active else _IDLE

    def _do_chores(self) -> None:
        if self._heartbeat.due():
            self._beat()
        if self._worker_count.due():
            alive = processes.live_processes(self._store)
            ours = [each for each in alive if each.broker == self._broker.name]
            self._workers = Counter(route for each in ours for route in each.routes)
            if self._adopts:
                self._adopt({each.broker for each in alive})
        if self._pruning.due():
            processes.prune(self._store)

    def _adopt(self, brokers_in_use: set[str]) -> None:
        """Take jobs that we can serve from brokers that nobody uses: unnamed, retired or respelled."""
        for job in dispatch.jobs_elsewhere(self._store, self._broker.name):
            if job.broker not in brokers_in_use and not is_embedded(job.broker) and self._workers[job.route]:
                try:
                    if dispatch.move_job(self._store, job, self._broker.name):
                        log.info("job.adopted", job=job.id)
                except UnknownJob:
                    continue

    def _expire(self, sent: Sequence[SentBatch], at: float) -> None:
        # A lease that ran out while nobody could reach the store says nothing about its batch.
        watched = time.monotonic() - self._watching_since > 2 * self._timing.lease
        for batch in sent:
            if batch.lease_until is not None and batch.lease_until < at:
                outcome = blame_expired(self._store, batch.id, Blame.SILENCE if watched else Blame.NONE)
                log.warning(
                    "lease.expired", batch=batch.id, epoch=batch.epoch, stage=batch.stage, outcome=outcome
                )

    def _advance(self, open_jobs: Sequence[OpenJob], sent: Sequence[SentBatch]) -> bool:
        in_flight = {batch.job for batch in sent}
        moved = False
        for job, waiting in open_jobs:
            if job.state == "active" and not waiting and job.key not in in_flight:
                try:
                    phase = phases.advance(self._store, job.key)
                except UnknownJob:
                    continue
                if phase:
                    moved = True
                    log.info("job.phase", job=job.id, phase=phase, generation=job.generation)
        return moved

    def _resend_lost(self, sent: Sequence[SentBatch], routes: dict[int, str], at: float) -> None:
        for batch in self._losses.lost(sent, routes, self._broker.depth, at):
            if dispatch.recall_lost(self._store, batch):
                log.warning("message.lost", batch=batch.id, epoch=batch.epoch, stage=batch.stage)

    def _prompt_lookups(self, jobs: Sequence[Job]) -> None:
        asking = [job for job in jobs if phases.has_lookups_to_ask(self._store, job)]
        idle = {route for route in {job.route for job in asking} if not self._broker.depth("lookups", route)}
        for job in asking:
            if job.route in idle:
                self._broker.send_lookups(job.route, job.id)

    def _send_clustering(self, active: Sequence[OpenJob]) -> None:
        """The jobs of a collection take it one at a time, in the order in which they became ready."""
        taken = set()
        ready = [each for each in active if each.job.phase == "cluster"]
        for job, waiting in sorted(ready, key=lambda each: each.job.phase_at):
            if job.collection and (job.collection, job.route) in taken:
                continue
            taken.add((job.collection, job.route))
            if waiting:
                self._send(job, "nil", 1)

    def _send_batches(
        self, active: Sequence[OpenJob], sent: Sequence[SentBatch], routes: dict[int, str]
    ) -> bool:
        """Fill each route's window, and say whether one had run low."""
        in_flight = Counter(batch.job for batch in sent if batch.kind == "link")
        by_route = defaultdict(list)
        for job, waiting in active:
            if waiting and job.phase != "cluster":
                by_route[job.route].append(job)
        starved = False
        for route, jobs in by_route.items():
            window = _BATCHES_A_WORKER * (self._workers[route] + 1)
            room = window - sum(number for key, number in in_flight.items() if routes[key] == route)
            starved |= room > window / 2
            shares = share(
                room, {job.key: (in_flight[job.key], self._served_at.get(job.key, 0)) for job in jobs}
            )
            for job in jobs:
                if shares[job.key]:
                    self._send(job, "link", shares[job.key])
        return starved

    def _send(self, job: Job, kind: str, most: int) -> None:
        self._served_at[job.key] = time.monotonic()
        try:
            tickets = dispatch.send(self._store, job, kind, most)
        except UnknownJob:
            return
        for index, ticket in enumerate(tickets):
            try:
                self._broker.send_batch("nil" if kind == "nil" else LINK_STAGES[0], job.route, ticket)
            except Outage:
                dispatch.recall_unsent(self._store, tickets[index:])
                raise


def share(room: int, jobs: dict[int, tuple[int, float]]) -> Counter[int]:
    """Give each place to the job with the fewest batches in flight, then to the one served longest ago."""
    line = [(in_flight, served_at, key) for key, (in_flight, served_at) in jobs.items()]
    heapq.heapify(line)
    shares: Counter[int] = Counter()
    for _ in range(room):
        in_flight, served_at, key = line[0]
        shares[key] += 1
        heapq.heapreplace(line, (in_flight + 1, served_at, key))
    return shares
