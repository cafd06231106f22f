"""What is down, if anything. It answers within seconds, also while the store is frozen."""

import asyncio
from typing import Literal

from aiohttp import web
from msgspec import Struct, to_builtins

from onomast_workers.outages import Outage, redact
from onomast_workers.queues import EMBEDDED_SERVE
from onomast_workers.store.queue.processes import broker_outages, live_processes
from onomast_workers.web.lanes import Lane
from onomast_workers.web.site import Site

STORE_SECONDS = 3
"""The store's own patience is far longer, since it has work to lose."""

Part = Literal["store", "broker", "coordinator"]
_SUMMARIES: dict[Part, str] = {
    "store": "The store cannot be reached. Jobs wait, and go on when it is back.",
    "broker": "Redis cannot be used. Jobs wait, and go on when it is back.",
    "coordinator": "The coordinator has stopped, so no work is handed out.",
}


class Fault(Struct, frozen=True):
    part: Part
    summary: str
    detail: str
    """What the driver said."""

    @classmethod
    def of(cls, part: Part, detail: str) -> "Fault":
        return cls(part, _SUMMARIES[part], redact(detail))


def add_health(app: web.Application, site: Site, *, coordinates: bool) -> None:
    """With `coordinates`, this server has a coordinator, whose heartbeat must be in the store."""
    health = _Health(site, coordinates)
    app.add_routes([web.get("/healthz", health.for_probes), web.get("/api/health", health.in_full)])
    app.on_cleanup.append(health.close)


class _Health:
    def __init__(self, site: Site, coordinates: bool) -> None:
        self._store = site.store
        self._coordinated = (site.broker or EMBEDDED_SERVE) if coordinates else None
        self._lane = Lane("health checks", threads=1, places=1)
        self._check: asyncio.Task[list[Fault]] | None = None

    async def in_full(self, _: web.Request) -> web.Response:
        return web.json_response({"faults": to_builtins(await self._faults())})

    async def for_probes(self, _: web.Request) -> web.Response:
        """It needs no token, so it gives no address. A server that can show an outage stays in service."""
        down = {fault.part for fault in await self._faults()}
        if "store" in down:
            return web.json_response({"error": "The store cannot be reached."}, status=503)
        return web.json_response({"status": "degraded" if down else "ok"})

    async def close(self, _: web.Application) -> None:
        self._lane.close()

    async def _faults(self) -> list[Fault]:
        """All who ask share the check that is under way, so a frozen store holds up one thread."""
        if self._check is None or self._check.done():
            self._check = asyncio.create_task(self._lane.run(self._ask_store))
        try:
            return await asyncio.wait_for(asyncio.shield(self._check), STORE_SECONDS)
        except TimeoutError:
            return [Fault.of("store", f"{self._store.name} has not replied for {STORE_SECONDS} s or more.")]

    def _ask_store(self) -> list[Fault]:
        try:
            alive = live_processes(self._store)
        except Outage as error:
            return [Fault.of("store", str(error))]
        coordinated = {each.broker for each in alive if each.role == "coordinator"}
        if self._coordinated and self._coordinated not in coordinated:
            cause = "It writes no heartbeat. The log of `onomast serve` says why: often a disk is full."
            return [Fault.of("coordinator", cause)]
        return [Fault.of("broker", outage) for outage in broker_outages(alive)]
