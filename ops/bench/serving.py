"""How fast the dashboard's requests and /metrics are answered with a million answers in the store."""

import json
import os
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import psutil
from sqlalchemy import select

from onomast.versions import code_version
from onomast_workers.store.database import Store
from onomast_workers.store.schema import metadata
from onomast_workers.store.sql import bulk_insert
from ops.bench import inputs
from ops.bench.figures import Bench, Figure
from ops.bench.measure import measure, onomast
from tests.system.servers import Postgres

ANSWERS = 1_000_000
REPEATS = 5
TARGET_MS = 200

_open = build_opener(ProxyHandler({})).open


def dashboard(bench: Bench) -> Iterator[Figure]:
    """One real job, linked by `dict` for speed, and a small one by the default ranker to explain."""
    size, kb = bench.scaled(ANSWERS), inputs.kb(bench)

    def link(folder: Path) -> None:
        for (queries, docs), options in (
            (inputs.corpus(bench, size), ("--ranker", "dict", "--collection", "bench")),
            (inputs.corpus(bench, 500, seed=1), ()),
        ):
            files = (queries, "--docs", docs, "--kb", kb, "-o", os.devnull)
            measure(onomast("link", *files, *options), cwd=folder)

    sqlite = f"sqlite:///{bench.cached(f'store-{size}-{code_version()}', link)}/.onomast/store.db"
    with served(bench, sqlite) as server:
        yield from _requests("SQLite", server)
    with Postgres() as postgres:
        _copy(sqlite, postgres.url)
        with served(bench, postgres.url) as server:
            yield from _requests("PostgreSQL", server)


def _copy(source_url: str, target_url: str) -> None:
    """With no ANALYZE after it, as when a large job has just ended."""
    with Store.open(source_url) as source, Store.open(target_url) as target, source.read() as reading:
        for table in metadata.sorted_tables:
            for rows in reading.execute(select(table)).partitions(20_000):
                with target.write() as writing:
                    bulk_insert(writing, table, list(map(tuple, rows)))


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


def _requests(database: str, server: Server) -> list[Figure]:
    requests = Requests(database, server, TARGET_MS)
    timed = requests.timed
    timed("the page", "/")
    timed("/metrics", "/metrics")
    timed("overview", "/api/overview", seconds=7 * 86_400)
    small, job = (f"/api/jobs/{each['id']}" for each in timed("jobs", "/api/jobs")["jobs"])
    size = timed("a job", job)["answered"]
    timed("answers", f"{job}/answers")
    last = timed("the last answers", f"{job}/answers", after=max(size - 51, 0))["answers"][-1]
    timed("the least confident answers", f"{job}/answers", order="confidence")
    for order in ("position", "confidence"):
        timed(f"a step of a search in vain, by {order}", f"{job}/answers", search="zqxj", order=order)
    largest = timed("NIL clusters", f"{job}/clusters", limit=25)["clusters"][0]
    timed("the smallest NIL clusters", f"{job}/clusters", limit=25, after=f"1_{size // 2}")
    timed("the largest cluster's members", f"{job}/clusters/{largest['key']}")
    timed("problems", f"{job}/problems")
    timed("a document", f"{job}/documents/{last['document']}")
    timed("a collection", "/api/collections/bench")
    query = timed("a small job's links", f"{small}/answers", kind="linked")["answers"][0]["query_id"]
    timed("the first explanation, which loads the linker", f"{small}/explanation", repeats=1, query_id=query)
    timed("an explanation by the default ranker", f"{small}/explanation", query_id=query)
    timed("an explanation", f"{job}/explanation", query_id=last["query_id"], position=last["position"])
    return [Figure(f"{database}, answers in the job", size, "answers"), *requests.figures]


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
