"""The entity pages, corrections and a day's changes in a large store, which `generated.py` makes."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from onomast_workers.jobs.changes import CollectionExport
from onomast_workers.store.collections.records import list_collections
from onomast_workers.store.database import Store
from onomast_workers.store.records import Job
from ops.bench import inputs
from ops.bench.figures import Bench, Figure
from ops.bench.generated import COLLECTION, generated_job
from ops.bench.measure import cpu_time, measure, onomast, wall_time
from ops.bench.serving import Server, served
from tests.system.servers import Postgres

DOCUMENTS = 100_000
"""With ten answers each."""
PAGE_MS, CORRECTION_MS, COMMAND_SECONDS = 800, 600, 5
_REPEATS = 5


def entities(bench: Bench) -> Iterator[Figure]:
    """With a million answers. A page's figure is the slowest of five times, and a correction's the median."""
    with bench.scratch() as folder:
        yield from _on("SQLite", bench, f"sqlite:///{folder}/store.db", folder)
    with bench.scratch() as folder, Postgres() as postgres:
        yield from _on("PostgreSQL", bench, postgres.url, folder)


def _on(database: str, bench: Bench, url: str, folder: Path) -> Iterator[Figure]:
    size = bench.scaled(DOCUMENTS)
    with Store.open(url) as store:
        job = generated_job(store, inputs.kb(bench), range(size))
        # A later job of the collection, half of whose documents the first one has too.
        generated_job(store, inputs.kb(bench), range(size - size // 100, size + size // 100))
    with served(bench, url) as server:
        for name, path, parameters in _pages(server, job.id):
            times = [1000 * wall_time(server.get, path, **parameters) for _ in range(_REPEATS)]
            detail = f"median {median(times):.0f} ms"
            yield Figure(f"{database}, {name}", max(times), "ms", at_most=PAGE_MS, detail=detail)
        yield from _corrections(database, server, job)
    commands = {
        "of a job": [job.id],
        "by month": ["--collection", COLLECTION, "--type", "PER", "--by", "date:month"],
        "with every row in a file": [job.id, "-o", "all.csv"],
    }
    for name, arguments in commands.items():
        usage = measure(onomast("entities", *arguments, "--store", url), cwd=folder)
        yield Figure(f"{database}, `entities` {name}", usage.wall, "s", None, COMMAND_SECONDS, str(usage))


def _pages(server: Server, job: str) -> Iterator[tuple[str, str, dict[str, Any]]]:
    table, people = "/api/entities", {"type": "PER", "by": "date:month", "limit": 10}
    for kind, scope in (("job", {"job": job}), ("collection", {"collection": COLLECTION})):
        yield f"a {kind}'s summary, which first loads its index", f"{table}/summary", scope
        yield f"a {kind}'s entities", table, scope
        yield f"a {kind}'s people by month", table, scope | people
    first = {"job": job, "link": server.get(table, job=job)["entities"][0]["link"]}
    yield "entities by a list field", table, {"job": job, "by": "topics", "limit": 10}
    yield "entities with the first", table, {"job": job, "with": first["link"]}
    yield "a search of the entities", table, {"job": job, "search": "name 77"}
    yield "the 1,000th page of entities", table, {"job": job, "after": 50_000}
    yield "the first entity", "/api/entity", first
    yield "its chart", "/api/entity/chart", first | {"by": "date:month"}
    yield "its mentions", "/api/entity/mentions", first
    yield "the doubtful names", f"/api/jobs/{job}/review", {}
    yield "the largest unknown entities", f"/api/collections/{COLLECTION}", {}
    yield "the NIL clusters", f"/api/jobs/{job}/clusters", {"limit": 25}


def _corrections(database: str, server: Server, job: Job) -> Iterator[Figure]:
    """By Zipf's law, entity n is in about size / 2n documents."""
    path, size = f"/api/jobs/{job.id}/corrections", job.documents
    bodies = {
        "one mention": {"position": (size // 2) << 32, "link": "Paris"},
        "a name that becomes NIL": {"name": f"Name {size // 30 * 3}", "link": "NIL"},
        "a name in 500 documents": {"name": f"Name {size // 3000 * 3}", "link": "Paris"},
        "a merge": {"merge": [f"NIL{size // 30 * 3 + 3}", f"NIL{size // 300 * 3 + 3}"]},
    }
    for name, body in bodies.items():
        making, undoing = [], []
        for _ in range(_REPEATS):
            making.append(1000 * wall_time(server.send, "POST", path, body))
            [made] = server.get(path)["corrections"]
            undoing.append(1000 * wall_time(server.send, "DELETE", f"{path}/{made['id']}"))
        detail = f"{made['mentions']:,} mentions; undo {median(undoing):.0f} ms"
        yield Figure(f"{database}, correcting {name}", median(making), "ms", None, CORRECTION_MS, detail)


def _day(store: Store, kb: Path, size: int) -> None:
    [before] = list_collections(store)
    generated_job(store, kb, range(size - 500, size + 500))
    with store.snapshot() as connection:
        assert len(list(CollectionExport(connection, COLLECTION, "jsonl", before.cursor).rows())) > 10_000


def day_of_changes(bench: Bench) -> Iterator[Figure]:
    """A day of 1,000 documents, half of them new and half edited, from its feed to its export with --since.

    The collections have one answer in each document.
    """
    seconds = []
    for size in (max(bench.scaled(10_000), 500), bench.scaled(1_000_000)):
        with bench.scratch() as folder, Store.open(f"sqlite:///{folder}/store.db") as store:
            generated_job(store, inputs.kb(bench), range(size), names=1)
            seconds.append(cpu_time(_day, store, inputs.kb(bench), size))
        yield Figure(f"a day's changes in {size:,} documents", seconds[-1], "CPU s")
    yield Figure("a day's changes, in a hundred times the documents", seconds[1] / seconds[0], at_most=2)
