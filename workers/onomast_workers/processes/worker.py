"""One process: a Celery worker that runs a task at a time. A supervisor starts it and configures it."""

import gc
import os
import threading
import warnings
from pathlib import Path
from typing import Any, NoReturn

import msgspec
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning
from celery.signals import setup_logging

from onomast.clustering import Vocabulary
from onomast.clustering.warming import warm_up
from onomast.kb.base import KnowledgeBase
from onomast.languages.folding import name_keys
from onomast.linking.candidates.speller import respell
from onomast.pool import PARENT_WATCH
from onomast_workers import logs
from onomast_workers.brokers.opening import open_broker
from onomast_workers.outages import keep_secret
from onomast_workers.processes.config import WorkerConfig
from onomast_workers.queues import Ticket, is_embedded
from onomast_workers.store.database import Store, parse_url
from onomast_workers.tasks import lookups
from onomast_workers.tasks.registry import TASKS
from onomast_workers.tasks.runner import Task, TaskRunner


def load() -> None:
    """numba takes a third of a second over its first kernel, which is best spent before there is work."""
    name_keys([""])


def main() -> NoReturn:
    # What a library might print must not be taken for a report.
    reports = os.dup(1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    load()
    with open(0, "rb", closefd=False) as stdin:
        line = stdin.readline()
    if line:
        config = msgspec.json.decode(line, type=WorkerConfig)
        threading.Thread(target=_end_with_supervisor, name=PARENT_WATCH, daemon=True).start()
        keep_secret(config.store_url)
        logs.configure(config.log_level)
        _work(config, reports)
    # Lookups may have left a thread running, and nothing here needs saving.
    os._exit(0)


def _end_with_supervisor() -> None:
    """The pipe closes however the supervisor dies."""
    os.read(0, 1)
    os._exit(1)


def _work(config: WorkerConfig, reports: int) -> None:
    me = config.process
    store = Store(parse_url(config.store_url))
    broker = open_broker(Path(config.broker) if is_embedded(me.broker) else config.broker, config.store_token)
    kbs = {fingerprint: KnowledgeBase(Path(config.kb), fingerprint) for fingerprint in me.kb_fingerprints}
    runner = TaskRunner(me.id, store, broker, kbs, config.timing, queues=me.queues, cores=config.cores)

    if config.warms_up and kbs:
        kb = next(iter(kbs.values()))
        warm_up(Vocabulary(kb))
        respell(kb, ["Quillam"])

    def report(ticket: list[Any] | None) -> None:
        """Tell the supervisor which batch to blame if this process dies now."""
        os.write(reports, msgspec.json.encode(ticket) + b"\n")

    def register(stage: str, task: Task) -> None:
        def claimed(ticket: list[Any], *payload: Any) -> None:
            report(ticket)
            runner.run(task, stage, Ticket(*ticket), *payload)
            report(None)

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
