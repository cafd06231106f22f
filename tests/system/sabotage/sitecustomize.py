"""Python runs this at start-up in the tests that ask for it. It makes real worker processes misbehave.

SABOTAGE_DELAY   seconds that each stage sleeps, so that a small job lasts without using the CPU
SABOTAGE_POISON  a file: while it exists, a document with CRASHES, HANGS or RAISES in its text does so,
                 and one with SEGFAULTS does that after its first stage, while the output is being published
SABOTAGE_SEND    if set, every stage's output goes through the broker, as where each queue has its own workers
"""

import os
import resource
import signal
import sys
import time
from pathlib import Path

_latest_text = [""]


def _slowed(function, seconds):
    def slow(*arguments):
        time.sleep(seconds)
        return function(*arguments)

    return slow


def _poisoned(expand, switch):
    def poisoned(pipeline, items):
        text = " ".join(item.document.text for item in items) if switch.exists() else ""
        _latest_text[0] = text
        if "CRASHES" in text:
            os.kill(os.getpid(), signal.SIGKILL)
        if "HANGS" in text:
            time.sleep(3600)
        if "RAISES" in text:
            raise ValueError("a poisoned document")
        return expand(pipeline, items)

    return poisoned


def _crashing(send_batch):
    def crashing(*arguments):
        if "SEGFAULTS" in _latest_text[0]:
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            os.kill(os.getpid(), signal.SIGSEGV)
        return send_batch(*arguments)

    return crashing


def _sabotage():
    from onomast.linking.pipeline import Pipeline
    from onomast_workers.brokers.base import Broker
    from onomast_workers.store.jobs import blocks
    from onomast_workers.tasks.runner import TaskRunner

    if delay := float(os.environ.get("SABOTAGE_DELAY", 0)):
        for stage in ("expand", "generate", "extract", "rank"):
            setattr(Pipeline, stage, _slowed(getattr(Pipeline, stage), delay))
        blocks.MENTIONS_A_COMMIT = 10
        blocks.next_blocks = _slowed(blocks.next_blocks, 2 * delay)
    if os.environ.get("SABOTAGE_SEND"):
        TaskRunner._is_worth_sending = lambda *_: True
    if switch := os.environ.get("SABOTAGE_POISON"):
        Pipeline.expand = _poisoned(Pipeline.expand, Path(switch))
        Broker.send_batch = _crashing(Broker.send_batch)


def _after_fork():
    if sys._getframe(1).f_globals["__name__"] == "onomast_workers.processes.children":
        _sabotage()


if "onomast_workers.processes.worker" in sys.orig_argv:
    _sabotage()
os.register_at_fork(after_in_child=_after_fork)
