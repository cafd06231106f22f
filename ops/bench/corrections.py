"""What a correction costs in a job of ten thousand answers and of a million, and what /api/link adds.

The jobs are the generated ones of the `entities` row.
"""

import json
import statistics
import time
from collections.abc import Callable, Iterator
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit

from onomast import Linker
from onomast_workers.store import indexing
from onomast_workers.store.database import Store
from onomast_workers.store.records import change_job
from ops.bench import inputs
from ops.bench.entities import DOCUMENTS, PAGE_MS, generated_job
from ops.bench.figures import Bench, Figure
from ops.bench.serving import Server, served
from tests.system.servers import Postgres

ADDED_MS = 10
_REPEATS, _TEXTS = 5, 200
_STORY = (
    "Barack Obama met Angela Merkel in Berlin on Tuesday, before flying to Paris for talks with the "
    "European Central Bank. Obama said that Microsoft and Siemens had agreed to build a plant in Ohio. "
)


class _Client:
    def __init__(self, server: Server) -> None:
        self._connection = HTTPConnection(urlsplit(server.url).netloc)
        self._process = server.process

    def send(self, method: str, path: str, body: object = None) -> Any:
        self._connection.request(method, path, None if body is None else json.dumps(body))
        response = self._connection.getresponse()
        content = json.loads(response.read())
        if response.status != 200:
            raise RuntimeError(f"{method} {path}: {content}")
        return content

    def cpu(self) -> float:
        return float(sum(self._process.cpu_times()[:2]))


def _timed(call: Callable[..., Any], *arguments: object) -> tuple[float, Any]:
    started = time.perf_counter()
    result = call(*arguments)
    return 1000 * (time.perf_counter() - started), result


def corrections(bench: Bench) -> Iterator[Figure]:
    for size in (bench.scaled(DOCUMENTS) // 100, bench.scaled(DOCUMENTS)):
        with bench.scratch() as folder:
            yield from _on("SQLite", bench, f"sqlite:///{folder}/store.db", size)
        with Postgres() as postgres:
            yield from _on("PostgreSQL", bench, postgres.url, size)


def _on(database: str, bench: Bench, url: str, size: int) -> Iterator[Figure]:
    with Store.open(url) as store:
        job, _ = generated_job(store, inputs.kb(bench), range(size))
        indexing.seal(store, job.key)
    path, where = f"/api/jobs/{job.id}", f"{database}, {job.answered:,} answers"
    with served(bench, url) as server:
        client = _Client(server)

        def measured(name: str, body: dict[str, Any], repeats: int = _REPEATS) -> Figure:
            making, undoing, cpu = [], [], client.cpu()
            for _ in range(repeats):
                taken, made = _timed(client.send, "POST", f"{path}/corrections", body)
                making.append(taken)
                undoing.append(_timed(client.send, "DELETE", f"{path}/corrections/{made['id']}")[0])
            detail = (
                f"{made['mentions']:,} mentions in {made['documents']:,} documents; "
                f"slowest {max(making):.0f} ms; undo "
                f"{statistics.median(undoing):.0f} ms; "
                f"server's CPU for each {500 * (client.cpu() - cpu) / repeats:.0f} ms"
            )
            return Figure(f"{where}, {name}", statistics.median(making), "ms", detail=detail)

        rare = {"name": f"Name {size // 30 * 3}", "link": "NIL"}
        yield measured("the first correction, which loads the linker and the index", rare, 1)
        yield measured("one mention", {"position": (size // 2) << 32, "link": "Paris"})
        yield measured("a name becomes NIL", rare)
        # By Zipf's law, entity n is in about size / 2n documents. Those of 3n + 2 are NIL.
        for documents in (5, 50, 500):
            entity = size // documents // 6 * 3
            yield measured("a name everywhere", {"name": f"Name {entity}", "link": "Paris"})
        small, large = size // 30 * 3 + 2, size // 300 * 3 + 2
        yield measured("a NIL name everywhere", {"name": f"Name {large}", "link": "Paris"})
        yield measured("a merge", {"merge": [f"NIL{small + 1}", f"NIL{large + 1}"]})
        times = [_timed(client.send, "GET", f"{path}/kb?search={text}")[0] for text in ("Barack+Ob", "Pari")]
        yield Figure(f"{where}, a search of the KB", max(times), "ms", at_most=PAGE_MS)
        with Store.open(url) as store, store.write() as connection:
            change_job(connection, job.key, collection=None)
        yield measured("a name becomes NIL, outside a collection", {**rare, "name": f"{rare['name']} Junior"})


def one_text(bench: Bench) -> Iterator[Figure]:
    """Each text goes to the library and to the server in turn."""
    kb = inputs.kb(bench)
    linker = Linker(kb)
    with bench.scratch() as folder, served(bench, f"sqlite:///{folder}/store.db", "--kb", kb) as server:
        client = _Client(server)
        for name, copies in (("two sentences", 1), ("an article", 20)):
            library, added = [], []
            for number in range(_TEXTS):
                text = _STORY * copies + f"It was day {number}."
                library.append(_timed(linker.link_text, text)[0])
                added.append(_timed(client.send, "POST", "/api/link", {"text": text})[0] - library[-1])
            detail = f"{len(text.split())} words; the library takes {statistics.median(library):.1f} ms"
            yield Figure(
                f"/api/link adds, {name}", statistics.median(added), "ms", at_most=ADDED_MS, detail=detail
            )
