"""What the entity pages, `onomast entities` and a correction take in a large job. `generated.py` makes it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from onomast_workers.store.database import Store
from onomast_workers.store.entities import index
from ops.bench import inputs
from ops.bench.corrections import correction_times
from ops.bench.figures import Bench, Figure
from ops.bench.generated import generated_job
from ops.bench.measure import measure, onomast
from ops.bench.serving import Requests, served
from tests.system.servers import Postgres

DOCUMENTS = 100_000
"""With ten answers each."""
PAGE_MS = 400
COMMAND_SECONDS = 5


def entities(bench: Bench) -> Iterator[Figure]:
    """A million answers."""
    with bench.scratch() as folder:
        yield from _on("SQLite", bench, f"sqlite:///{folder}/store.db", folder, bench.scaled(DOCUMENTS))
    with bench.scratch() as folder, Postgres() as postgres:
        yield from _on("PostgreSQL", bench, postgres.url, folder, bench.scaled(DOCUMENTS))


def ten_million(bench: Bench) -> Iterator[Figure]:
    """On SQLite, and with no bounds. Making the store takes some minutes and 8 GB of disk."""
    with bench.scratch() as folder:
        figures = _on("SQLite", bench, f"sqlite:///{folder}/store.db", folder, bench.scaled(10 * DOCUMENTS))
        yield from (replace(each, at_most=None) for each in figures)


def _on(database: str, bench: Bench, url: str, folder: Path, size: int) -> Iterator[Figure]:
    with Store.open(url) as store:
        job = generated_job(store, inputs.kb(bench), range(size))
        # A later job of the collection, half of whose documents the first one has too.
        generated_job(store, inputs.kb(bench), range(size - size // 100, size + size // 100))
    yield Figure(f"{database}, answers in the job", job.answered, "answers")
    with served(bench, url) as server:
        yield from _pages(Requests(database, server, PAGE_MS), job.id)
        yield from correction_times(server, job, f"{database}, {job.answered:,} answers")

    def command(name: str, *arguments: object, target: float | None = COMMAND_SECONDS) -> Figure:
        usage = measure(onomast("entities", *arguments, "--store", url), cwd=folder)
        return Figure(f"{database}, `entities` {name}", usage.wall, "s", at_most=target, detail=str(usage))

    yield command("of a job", job.id)
    yield command("by month", "--collection", "bench", "--type", "PER", "--by", "date:month")
    yield command("with every row in a file", job.id, "-o", "all.csv")
    with Store.open(url) as store, store.write() as connection:
        index.drop(connection, job.key)
    yield command("of a job with no index yet", job.id, target=None)


def _pages(requests: Requests, job: str) -> list[Figure]:
    timed = requests.timed
    for kind, scope in (("job", {"job": job}), ("collection", {"collection": "bench"})):
        timed(f"a {kind}'s summary, which first loads its index", "/api/entities/summary", **scope)
        first = timed(f"a {kind}'s entities", "/api/entities", **scope)["entities"][0]["link"]
        timed(f"a {kind}'s people by month", "/api/entities", type="PER", by="date:month", limit=10, **scope)
    timed("entities by a list field", "/api/entities", job=job, by="topics", limit=10)
    timed("entities with the first", "/api/entities", job=job, **{"with": first})
    timed("a search of the entities", "/api/entities", job=job, search="name 77")
    timed("the 1,000th page of entities", "/api/entities", job=job, after=50_000)
    timed("the first entity", "/api/entity", job=job, link=first)
    timed("its chart", "/api/entity/chart", job=job, link=first, by="date:month")
    timed("its mentions", "/api/entity/mentions", job=job, link=first)
    timed("the doubtful names", f"/api/jobs/{job}/review")
    timed("the largest unknown entities", "/api/collections/bench")
    timed("the NIL clusters", f"/api/jobs/{job}/clusters", limit=25)
    return requests.figures
