"""The coordinator: it moves jobs through their phases, and keeps their batches flowing.

Everything that it decides is a compare-and-swap in the store, so any number can run at once.
"""

import heapq
import os
import time
from collections import Counter, defaultdict
from collections.abc import Sequence

import structlog

from onomast_workers.brokers.base import Broker
from onomast_workers.jobs.losses import LossDetector
from onomast_workers.outages import Outage
from onomast_workers.queues import is_embedded
from onomast_workers.store import dispatch, phases, processes
from onomast_workers.store.blame import Blame, blame_expired
from onomast_workers.store.database import Store
from onomast_workers.store.dispatch import Flight, Underway
from onomast_workers.store.jobs import Job, UnknownJob
from onomast_workers.store.processes import Process
from onomast_workers.timing import Every, Timing

log = structlog.get_logger()

_BATCHES_A_WORKER = 4
_HURRIED, _BUSY, _IDLE = 0.02, 0.15, 0.4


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
        self._census = Every(1)
        self._loss_check = Every(timing.grace / 10)
        self._lookup_turn = Every(2)
        self._pruning = Every(600)

    def tick(self) -> float:
        """Do what is due, and return the seconds until the next tick. After an `Outage`, just tick again."""
        self._keep_house()
        underway, flights, at = dispatch.survey(self._store, self._broker.name)
        if time.monotonic() - self._watched_at > self._timing.grace:
            self._watching_since = time.monotonic()
        self._watched_at = time.monotonic()
        if not underway:
            return _IDLE
        self._expire(flights, at)
        moved = self._advance(underway, flights)
        routes = {job.key: job.route for job, _ in underway}
        if self._loss_check.due():
            self._resend_lost(flights, routes, at)
        active = [each for each in underway if each.job.state == "active"]
        if self._lookup_turn.due():
            self._prompt_lookups([job for job, _ in active])
        self._served_at = {key: when for key, when in self._served_at.items() if key in routes}
        self._send_clustering(active)
        starved = self._send_batches(active, flights, routes)
        # With no server to burden, the end of a phase is worth watching for.
        ending = is_embedded(self._broker.name) and any(
            not waiting and job.phase != "settle" for job, waiting in active
        )
        return _HURRIED if moved or starved or ending else _BUSY if active else _IDLE

    def close(self) -> None:
        try:
            processes.sign_off(self._store, self._me.id)
        except Outage as error:
            log.debug("coordinator.not_signed_off", error=str(error))

    def _keep_house(self) -> None:
        if self._heartbeat.due():
            processes.beat(self._store, [self._me], self._timing.lease)
        if self._census.due():
            alive = processes.live_processes(self._store)
            ours = [each for each in alive if each.broker == self._broker.name]
            self._workers = Counter(route for each in ours for route in each.routes)
            if self._adopts:
                self._adopt({each.broker for each in alive})
        if self._pruning.due():
            processes.prune(self._store)

    def _adopt(self, brokers_in_use: set[str]) -> None:
        """Take jobs that we can serve from brokers that nobody uses: unnamed, retired or respelled."""
        for job in dispatch.strangers(self._store, self._broker.name):
            if job.broker not in brokers_in_use and not is_embedded(job.broker) and self._workers[job.route]:
                try:
                    if dispatch.move_job(self._store, job, self._broker.name):
                        log.info("job.adopted", job=job.id)
                except UnknownJob:
                    continue

    def _expire(self, flights: Sequence[Flight], at: float) -> None:
        # A lease that ran out while nobody could reach the store says nothing about its batch.
        watched = time.monotonic() - self._watching_since > 2 * self._timing.lease
        for flight in flights:
            if flight.lease_until is not None and flight.lease_until < at:
                outcome = blame_expired(self._store, flight.id, Blame.SILENCE if watched else Blame.NONE)
                log.warning(
                    "lease.expired", batch=flight.id, epoch=flight.epoch, stage=flight.stage, outcome=outcome
                )

    def _advance(self, underway: Sequence[Underway], flights: Sequence[Flight]) -> bool:
        flying = {flight.job for flight in flights}
        moved = False
        for job, waiting in underway:
            if job.state == "active" and not waiting and job.key not in flying:
                try:
                    phase = phases.advance(self._store, job.key)
                except UnknownJob:
                    continue
                if phase:
                    moved = True
                    log.info("job.phase", job=job.id, phase=phase, generation=job.generation)
        return moved

    def _resend_lost(self, flights: Sequence[Flight], routes: dict[int, str], at: float) -> None:
        for flight in self._losses.lost(flights, routes, self._broker.depth, at):
            if dispatch.recall_lost(self._store, flight):
                log.warning("message.lost", batch=flight.id, epoch=flight.epoch, stage=flight.stage)

    def _prompt_lookups(self, jobs: Sequence[Job]) -> None:
        asking = [job for job in jobs if phases.has_lookups_to_ask(self._store, job)]
        idle = {route for route in {job.route for job in asking} if not self._broker.depth("lookups", route)}
        for job in asking:
            if job.route in idle:
                self._broker.send_lookups(job.route, job.id)

    def _send_clustering(self, active: Sequence[Underway]) -> None:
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
        self, active: Sequence[Underway], flights: Sequence[Flight], routes: dict[int, str]
    ) -> bool:
        """Fill each route's window, and say whether one had run low."""
        flying = Counter(flight.job for flight in flights if flight.kind == "link")
        by_route = defaultdict(list)
        for job, waiting in active:
            if waiting and job.phase != "cluster":
                by_route[job.route].append(job)
        starved = False
        for route, jobs in by_route.items():
            window = _BATCHES_A_WORKER * (self._workers[route] + 1)
            room = window - sum(number for key, number in flying.items() if routes[key] == route)
            starved |= room > window / 2
            shares = share(
                room, {job.key: (flying[job.key], self._served_at.get(job.key, 0)) for job in jobs}
            )
            for job in jobs:
                if shares[job.key]:
                    self._send(job, "link", shares[job.key])
        return starved

    def _send(self, job: Job, kind: str, most: int) -> None:
        self._broker.check()
        self._served_at[job.key] = time.monotonic()
        try:
            tickets = dispatch.send(self._store, job, kind, most)
        except UnknownJob:
            return
        for ticket in tickets:
            self._broker.send_batch("nil" if kind == "nil" else "expansion", job.route, ticket)


def share(room: int, jobs: dict[int, tuple[int, float]]) -> Counter[int]:
    """Give each place to the job with the fewest batches in flight, then to the one served longest ago."""
    line = [(flying, served_at, key) for key, (flying, served_at) in jobs.items()]
    heapq.heapify(line)
    shares: Counter[int] = Counter()
    for _ in range(room):
        flying, served_at, key = line[0]
        shares[key] += 1
        heapq.heapreplace(line, (flying + 1, served_at, key))
    return shares
