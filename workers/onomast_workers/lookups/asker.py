"""The two ways in which names reach the wiki: from a batch while a token is free, and from the backlog."""

import asyncio
import os
import random
import time
from collections.abc import Sequence
from concurrent.futures import wait
from functools import cache

import structlog

from onomast_workers.lookups.client import Client
from onomast_workers.lookups.limiter import Permit, acquire, release
from onomast_workers.lookups.policy import Policy
from onomast_workers.lookups.protocol import Endpoint
from onomast_workers.store import lookups
from onomast_workers.store.database import Store
from onomast_workers.store.records import lock_job

BATCH_WAIT = 0.5
"""Seconds for which a batch waits for its replies. Later ones are applied by a relink."""
WAITING_SHARE = 0.05
"""Of a worker's time. A token comes free during each wait, so without this cap every batch would wait."""
DRAIN_SECONDS = 5.0
IDLE_SECONDS = 0.3

log = structlog.get_logger()


class Asker:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._client = Client()
        self._next_wait = 0.0
        self._deadlines: dict[tuple[Store, int], float] = {}

    def ask_now(self, store: Store, job: int, endpoint: Endpoint, names: Sequence[str]) -> None:
        if time.monotonic() < self._next_wait:
            return
        requests = []
        for _ in range(self._policy.concurrency):
            permit = acquire(store, job, endpoint, self._policy, names)
            if not isinstance(permit, Permit):
                break
            requests.append(self._client.start(self._request(store, permit, endpoint)))
        began = time.monotonic()
        wait(requests, timeout=BATCH_WAIT)
        self._next_wait = began + (time.monotonic() - began) / WAITING_SHARE

    def drain(self, store: Store, job: int, endpoint: Endpoint) -> None:
        self._client.start(self._drain(store, job, endpoint))

    async def _drain(self, store: Store, job: int, endpoint: Endpoint) -> None:
        """One loop a job: a call that finds it running gives it more time."""
        running = (store, job) in self._deadlines
        self._deadlines[store, job] = time.monotonic() + DRAIN_SECONDS
        if running:
            return
        try:
            await asyncio.to_thread(self._take_cached, store, job, endpoint)
            while (left := self._deadlines[store, job] - time.monotonic()) > 0:
                permit = await asyncio.to_thread(acquire, store, job, endpoint, self._policy)
                if isinstance(permit, Permit):
                    self._client.start(self._request(store, permit, endpoint))
                else:
                    # The jitter shares the tokens among jobs.
                    pause = IDLE_SECONDS if permit is None else permit * random.uniform(1, 1.3)
                    await asyncio.sleep(min(pause, left))
        finally:
            del self._deadlines[store, job]

    async def _request(self, store: Store, permit: Permit, endpoint: Endpoint) -> None:
        began = time.monotonic()
        reply = await self._client.ask(endpoint, permit.request.name, timeout=self._policy.timeout)
        if reply.error:
            log.info("lookup.failed", outcome=reply.outcome, attempt=permit.attempt, error=reply.error)
        await asyncio.to_thread(release, store, permit, reply, self._policy, time.monotonic() - began)

    def _take_cached(self, store: Store, job: int, endpoint: Endpoint) -> None:
        with store.write() as connection:
            lock_job(connection, job)
            lookups.take_cached(connection, job, endpoint.url)


def asker() -> Asker:
    return _asker_of(os.getpid(), Policy.from_environment())


@cache
def _asker_of(pid: int, policy: Policy) -> Asker:
    """Keyed by process id, since a forked child inherits this cache but not the loop's thread."""
    return Asker(policy)
