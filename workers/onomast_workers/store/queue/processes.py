"""Heartbeats: who is alive, and the leases that they renew."""

import secrets
import socket
from collections.abc import Sequence
from typing import Literal

import msgspec
from sqlalchemy import delete, select, update

from onomast.versions import code_version
from onomast_workers.queues import route
from onomast_workers.store.database import Store
from onomast_workers.store.schema import batches, processes, stage_slots
from onomast_workers.store.sql import clock, now, upsert

_SLOTS_KEPT_SECONDS = 8 * 86_400


class Process(msgspec.Struct, frozen=True, kw_only=True):
    id: str = msgspec.field(default_factory=lambda: secrets.token_hex(8))
    role: Literal["worker", "coordinator"]
    host: str = msgspec.field(default_factory=socket.gethostname)
    pid: int
    broker: str
    queues: tuple[str, ...] = ()
    kb_fingerprints: tuple[str, ...] = ()
    code_version: str = msgspec.field(default_factory=code_version)
    outage: str | None = None
    """Why it cannot use its broker now."""

    @property
    def routes(self) -> list[str]:
        return [route(fingerprint, self.code_version) for fingerprint in self.kb_fingerprints]


def beat(store: Store, alive: Sequence[Process], lease: float) -> None:
    """Mark these processes alive, and renew the leases of their batches, for `lease` seconds."""
    if not alive:
        return
    with store.write() as connection:
        theirs = (batches.c.state == "running") & batches.c.owner.in_([process.id for process in alive])
        connection.execute(update(batches).where(theirs).values(lease_until=now() + lease))
        at = clock(connection)
        rows = [
            {**msgspec.structs.asdict(each), "started_at": at, "alive_until": at + lease} for each in alive
        ]
        insert = upsert(connection, processes)
        renewed = {name: insert.excluded[name] for name in ("alive_until", "outage")}
        connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_=renewed), rows)


def sign_off(store: Store, process_id: str) -> None:
    with store.write() as connection:
        connection.execute(delete(processes).where(processes.c.id == process_id))


def sign_off_broker(store: Store, broker: str) -> None:
    with store.write() as connection:
        connection.execute(delete(processes).where(processes.c.broker == broker))


def live_processes(store: Store) -> list[Process]:
    with store.read() as connection:
        rows = connection.execute(select(processes).where(processes.c.alive_until > now()))
        return [msgspec.convert(row, Process, from_attributes=True) for row in rows]


def count_of(alive: Sequence[Process], role: str) -> int:
    """A `serve` with no broker has a heartbeat of its own, and one for each KB whose jobs it runs."""
    return len({(each.host, each.pid) for each in alive if each.role == role})


def prune(store: Store) -> None:
    """Forget long-dead processes and old rollups."""
    with store.write() as connection:
        connection.execute(delete(processes).where(processes.c.alive_until < now() - 3600))
        connection.execute(delete(stage_slots).where(stage_slots.c.slot < now() - _SLOTS_KEPT_SECONDS))


def has_coordinator(store: Store, broker: str) -> bool:
    return any(each.role == "coordinator" and each.broker == broker for each in live_processes(store))


def broker_outages(alive: Sequence[Process]) -> list[str]:
    """One cause for each broker that a coordinator cannot use."""
    return sorted({x.broker: x.outage for x in alive if x.outage and x.role == "coordinator"}.values())
