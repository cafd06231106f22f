"""Python runs this at start-up in the tests that ask for it. It makes real worker processes misbehave.

SABOTAGE_DELAY   seconds that each stage sleeps, so that a small job lasts without using the CPU
SABOTAGE_POISON  a file: while it exists, a document with CRASHES, HANGS or RAISES in its text does so
"""

import os
import signal
import sys
import time
from pathlib import Path


def _slowed(function, seconds):
    def slow(*arguments):
        time.sleep(seconds)
        return function(*arguments)

    return slow


def _poisoned(expand, switch):
    def poisoned(pipeline, items):
        text = " ".join(item.document.text for item in items) if switch.exists() else ""
        if "CRASHES" in text:
            os.kill(os.getpid(), signal.SIGKILL)
        if "HANGS" in text:
            time.sleep(3600)
        if "RAISES" in text:
            raise ValueError("a poisoned document")
        return expand(pipeline, items)

    return poisoned


if "onomast_workers.processes.worker" in sys.orig_argv:
    from onomast.linking.pipeline import Pipeline
    from onomast_workers.store import clusters

    if delay := float(os.environ.get("SABOTAGE_DELAY", 0)):
        for stage in ("expand", "generate", "extract", "rank"):
            setattr(Pipeline, stage, _slowed(getattr(Pipeline, stage), delay))
        clusters.MENTIONS_A_COMMIT = 10
        clusters.next_blocks = _slowed(clusters.next_blocks, 2 * delay)
    if switch := os.environ.get("SABOTAGE_POISON"):
        Pipeline.expand = _poisoned(Pipeline.expand, Path(switch))
