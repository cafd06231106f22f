"""Starting `onomast serve`, and timing its requests."""

import json
import os
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import psutil

from ops.bench.figures import Bench, Figure
from ops.bench.measure import onomast

REPEATS = 5

_open = build_opener(ProxyHandler({})).open


class Server(NamedTuple):
    url: str
    process: psutil.Process


class Requests:
    """A request's figure is its slowest time, the first included."""

    def __init__(self, database: str, server: Server, target_ms: float) -> None:
        self.figures: list[Figure] = []
        self._database = database
        self._server = server
        self._target = target_ms

    def timed(self, name: str, path: str, *, repeats: int = REPEATS, **parameters: object) -> Any:
        times, cpu_times = [], []
        for _ in range(repeats):
            started, cpu = time.perf_counter(), self._cpu()
            with _open(f"{self._server.url}{path}?{urlencode(parameters)}") as response:
                body = response.read()
            times.append(1000 * (time.perf_counter() - started))
            cpu_times.append(1000 * (self._cpu() - cpu))
        detail = (
            f"median {statistics.median(times):.0f} ms, {len(body):,} bytes; "
            f"server's CPU: most {max(cpu_times):.0f} ms, median {statistics.median(cpu_times):.0f} ms"
        )
        target = self._target if repeats > 1 else None
        self.figures.append(
            Figure(f"{self._database}, {name}", max(times), "ms", at_most=target, detail=detail)
        )
        return json.loads(body) if path.startswith("/api/") else None

    def _cpu(self) -> float:
        return float(sum(self._server.process.cpu_times()[:2]))


@contextmanager
def served(bench: Bench, store: str, *options: object) -> Iterator[Server]:
    env = {name: value for name, value in os.environ.items() if not name.startswith("ONOMAST_")}
    command = list(map(str, onomast("serve", "--port", 0, "--store", store, *options)))
    with (
        bench.scratch() as folder,
        subprocess.Popen(command, cwd=folder, env=env, stderr=subprocess.PIPE, text=True) as server,
    ):
        try:
            assert server.stderr is not None
            said = server.stderr.readline()
            if not (url := re.search(r"http://[\d.:]+", said)):
                raise RuntimeError(f"serve did not start: {said}")
            yield Server(url[0], psutil.Process(server.pid))
        finally:
            server.terminate()
