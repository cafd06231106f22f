"""One process: a Celery worker that runs a task at a time. A supervisor starts it and configures it."""

import gc
import os
import sys
import threading
import warnings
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
from onomast_workers.processes.children import WorkerConfig
from onomast_workers.queues import Ticket, is_embedded
from onomast_workers.store.database import Store, parse_url
from onomast_workers.tasks import lookups
from onomast_workers.tasks.registry import TASKS
from onomast_workers.tasks.runner import Task, TaskRunner


def main() -> None:
    # numba takes half a second over its first kernel, which is best spent before there is work.
    name_keys([""])
    if not (line := sys.stdin.buffer.readline()):
        return
    config = msgspec.json.decode(line, type=WorkerConfig)
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    keep_secret(config.store_url)
    logs.configure(config.log_level)
    _work(config)
    # Lookups may have left a thread running, and nothing here needs saving.
    os._exit(0)


def _end_with_supervisor() -> None:
    """The pipe closes however the supervisor dies."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _report(ticket: list[Any] | None) -> None:
    """Tell the supervisor which batch to blame if this process dies now."""
    os.write(int(sys.argv[1]), msgspec.json.encode(ticket) + b"\n")


def _work(config: WorkerConfig) -> None:
    me = config.process
    store = Store(parse_url(config.store_url))
    broker = open_broker(Path(config.broker) if is_embedded(me.broker) else config.broker, config.store_token)
    kbs = {fingerprint: KnowledgeBase(Path(config.kb), fingerprint) for fingerprint in me.kb_fingerprints}
    runner = TaskRunner(me.id, store, broker, kbs, config.timing)

    def register(stage: str, task: Task) -> None:
        def claimed(ticket: list[Any], *payload: Any) -> None:
            _report(ticket)
            runner.run(task, stage, Ticket(*ticket), *payload)
            _report(None)

        broker.app.task(claimed, name=stage, typing=False, shared=False)

    for stage, task in TASKS.items():
        register(stage, task)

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
