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
from typing import Any
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from onomast.version import code_version
from ops.bench import inputs
from ops.bench.figures import Bench, Figure
from ops.bench.measure import measure, onomast

ANSWERS = 1_000_000
REPEATS = 5
TARGET_MS = 200

_open = build_opener(ProxyHandler({})).open


def dashboard(bench: Bench) -> Iterator[Figure]:
    """One real job, linked by `dict` for speed. A request's figure is its slowest time, the first included."""
    size, kb = bench.scaled(ANSWERS), inputs.kb(bench)
    queries, docs = inputs.corpus(bench, size)

    def link(folder: Path) -> None:
        options = ("--kb", kb, "--ranker", "dict", "--collection", "bench", "-o", os.devnull)
        measure(onomast("link", queries, "--docs", docs, *options), cwd=folder)

    with _serve(bench.cached(f"store-{size}-{code_version()}", link), kb) as url:
        yield from requests(url)


def requests(url: str) -> Iterator[Figure]:
    def timed(name: str, path: str, **parameters: object) -> Any:
        times = []
        for _ in range(REPEATS):
            started = time.perf_counter()
            with _open(f"{url}{path}?{urlencode(parameters)}") as response:
                body = response.read()
            times.append(1000 * (time.perf_counter() - started))
        detail = f"median {statistics.median(times):.0f} ms, {len(body):,} bytes"
        figures.append(Figure(name, max(times), "ms", at_most=TARGET_MS, detail=detail))
        return json.loads(body) if path.startswith("/api/") else None

    figures: list[Figure] = []
    timed("the page", "/")
    timed("/metrics", "/metrics")
    timed("overview", "/api/overview", seconds=7 * 86_400)
    job = f"/api/jobs/{timed('jobs', '/api/jobs')['jobs'][0]['id']}"
    size = timed("a job", job)["answered"]
    timed("answers", f"{job}/answers")
    last = timed("the last answers", f"{job}/answers", after=max(size - 51, 0))["answers"][-1]
    timed("the least confident answers", f"{job}/answers", order="confidence")
    for order in ("position", "confidence"):
        timed(f"a step of a search that finds nothing, by {order}", f"{job}/answers", search="zqxj", order=order)
    largest = timed("NIL clusters", f"{job}/clusters", limit=25)["clusters"][0]
    timed("the smallest NIL clusters", f"{job}/clusters", limit=25, after=f"1_{size // 2}")
    timed("the largest cluster's members", f"{job}/clusters/{largest['key']}")
    timed("problems", f"{job}/problems")
    timed("a document", f"{job}/documents/{last['document']}")
    timed("a collection", "/api/collections/bench")
    timed("an explanation", f"{job}/explanation", query_id=last["query_id"], position=last["position"])
    yield Figure("answers in the store", size, "answers")
    yield from figures


@contextmanager
def _serve(folder: Path, kb: Path) -> Iterator[str]:
    env = {name: value for name, value in os.environ.items() if not name.startswith("ONOMAST_")}
    command = list(map(str, onomast("serve", "--port", 0, "--kb", kb)))
    with subprocess.Popen(command, cwd=folder, env=env, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr is not None
            said = server.stderr.readline()
            if not (url := re.search(r"http://[\d.:]+", said)):
                raise RuntimeError(f"serve did not start: {said}")
            yield url[0]
        finally:
            server.terminate()
