"""One process: a Celery worker that runs a task at a time. A supervisor starts it and writes its orders."""

import gc
import os
import sys
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning
from celery.signals import setup_logging

from onomast.kb.base import KnowledgeBase
from onomast.languages.folding import name_keys
from onomast_workers import logs
from onomast_workers.brokers.opening import open_broker
from onomast_workers.outages import keep_secret
from onomast_workers.processes.children import Orders
from onomast_workers.queues import Ticket, is_embedded
from onomast_workers.store.database import Store, parse_url
from onomast_workers.tasks import candidates, expansion, features, lookups, nil, ranking
from onomast_workers.tasks.shift import Shift


def main() -> None:
    # numba takes half a second over its first kernel, which is best spent before there is work.
    name_keys([""])
    if not (line := sys.stdin.buffer.readline()):
        return
    orders = msgspec.json.decode(line, type=Orders)
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    keep_secret(orders.store_url)
    logs.configure(orders.log_level)
    _work(orders)
    # Lookups may have left a thread running, and nothing here needs saving.
    os._exit(0)


def _end_with_supervisor() -> None:
    """The pipe closes however the supervisor dies."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _work(orders: Orders) -> None:
    me = orders.process
    store = Store(parse_url(orders.store_url))
    broker = open_broker(Path(orders.broker) if is_embedded(me.broker) else orders.broker, orders.store_token)
    kbs = {fingerprint: KnowledgeBase(Path(orders.kb), fingerprint) for fingerprint in me.kb_fingerprints}
    shift = Shift(me.id, store, broker, kbs, orders.timing)

    def register(stage: str, task: Callable[..., None]) -> None:
        def claimed(ticket: list[Any], *payload: Any) -> None:
            shift.run(stage, Ticket(*ticket), task, *payload)

        broker.app.task(claimed, name=stage, typing=False, shared=False)

    for module in (expansion, candidates, features, ranking, nil):
        register(module.__name__.rpartition(".")[2], module.run)

    @broker.app.task(name="lookups", typing=False, shared=False)  # type: ignore[untyped-decorator]
    def drain(job_id: str) -> None:
        lookups.run(store, job_id)

    # It warns root users of pickle, which is not accepted here.
    warnings.simplefilter("ignore", SecurityWarning)
    # With a listener, Celery leaves logging alone.
    setup_logging.connect(lambda **_: None, weak=False)
    broker.app.conf.task_queues = [broker.queue(stage, route) for route in me.routes for stage in me.queues]
    broker.app.conf.task_default_queue = broker.app.conf.task_queues[0].name
    broker.app.set_current()
    silent = {"quiet": True, "without_gossip": True, "without_mingle": True, "without_heartbeat": True}
    worker = broker.app.Worker(hostname=f"{me.id}@{me.host}", pool="solo", concurrency=1, **silent)
    # At each lost connection it announces a new default for a setting that we give.
    warnings.simplefilter("ignore", CPendingDeprecationWarning)
    # Otherwise every full collection walks all that was imported.
    gc.freeze()
    worker.start()


if __name__ == "__main__":
    main()
