"""What a correction costs, and what /api/link adds."""

import json
import statistics
import time
from collections.abc import Callable, Iterator
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit

from onomast import Linker
from onomast_workers.store.database import Store
from onomast_workers.store.records import Job
from ops.bench import inputs
from ops.bench.figures import Bench, Figure
from ops.bench.generated import generated_job
from ops.bench.serving import Server, served

ADDED_MS, SEARCH_MS = 10, 300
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
    """In a job of ten thousand answers. The `entities` row has the same figures for a million."""
    with bench.scratch() as folder:
        with Store.open(url := f"sqlite:///{folder}/store.db") as store:
            job = generated_job(store, inputs.kb(bench), range(bench.scaled(1000)))
        with served(bench, url) as server:
            yield from correction_times(server, job, f"SQLite, {job.answered:,} answers")


def correction_times(server: Server, job: Job, where: str) -> Iterator[Figure]:
    client, path, size = _Client(server), f"/api/jobs/{job.id}", job.documents

    def measured(name: str, body: dict[str, Any], repeats: int = _REPEATS) -> Figure:
        making, undoing, cpu = [], [], client.cpu()
        for _ in range(repeats):
            taken, made = _timed(client.send, "POST", f"{path}/corrections", body)
            making.append(taken)
            undoing.append(_timed(client.send, "DELETE", f"{path}/corrections/{made['id']}")[0])
        detail = (
            f"{made['mentions']:,} mentions in {made['documents']:,} documents; "
            f"slowest {max(making):.0f} ms; undo {statistics.median(undoing):.0f} ms; "
            f"server's CPU for each {500 * (client.cpu() - cpu) / repeats:.0f} ms"
        )
        return Figure(f"{where}, {name}", statistics.median(making), "ms", detail=detail)

    one = {"position": (size // 2) << 32, "link": "Paris"}
    yield measured("the first correction, which loads the linker", one, 1)
    yield measured("one mention", one)
    yield measured("a name becomes NIL", {"name": f"Name {size // 30 * 3}", "link": "NIL"})
    # By Zipf's law, entity n is in about size / 2n documents.
    for documents in (5, 50, 500):
        yield measured("a name everywhere", {"name": f"Name {size // documents // 6 * 3}", "link": "Paris"})
    small, large = size // 30 * 3 + 2, size // 300 * 3 + 2
    yield measured("a merge", {"merge": [f"NIL{small + 1}", f"NIL{large + 1}"]})
    times = [_timed(client.send, "GET", f"{path}/kb?search={text}")[0] for text in ("Barack+Ob", "Pari")]
    yield Figure(f"{where}, a search of the KB", max(times), "ms", at_most=SEARCH_MS)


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
