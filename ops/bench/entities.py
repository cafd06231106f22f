"""What the entity pages and `onomast entities` take with a million answers, and what their index costs a job.

The answers are generated and put straight into the store, so nothing is linked.
"""

import random
import time
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import accumulate, islice
from pathlib import Path

from sqlalchemy import delete

from onomast.formats.corpus import Corpus
from onomast.records import Answer, Candidate, Document, EntityType, Item, NilMention
from onomast_workers.jobs import producer
from onomast_workers.store import indexing, schema
from onomast_workers.store.answers.rows import as_row, put_answers
from onomast_workers.store.database import Store
from onomast_workers.store.records import Job, change_job, lock_job
from onomast_workers.store.sql import bulk_insert, now
from ops.bench import inputs
from ops.bench.figures import Bench, Figure
from ops.bench.measure import measure, onomast
from ops.bench.serving import Requests, served
from tests.system.servers import Postgres

DOCUMENTS = 100_000
NAMES_A_DOCUMENT = 10
ENTITIES = 500_000
"""To draw from, by Zipf's law. One in three is unknown."""
PAGE_MS = 300
COMMAND_SECONDS = 5

_DOCUMENTS_A_BATCH = 25
_TYPES: tuple[EntityType, ...] = ("PER", "ORG", "GPE", "PER", "WORK")
_FILLER = " was said to have met the others there on that day, and "


def entities(bench: Bench) -> Iterator[Figure]:
    with bench.scratch() as folder:
        yield from _on("SQLite", bench, f"sqlite:///{folder}/store.db", folder)
    with bench.scratch() as folder, Postgres() as postgres:
        yield from _on("PostgreSQL", bench, postgres.url, folder)


def _on(database: str, bench: Bench, url: str, folder: Path) -> Iterator[Figure]:
    size = bench.scaled(DOCUMENTS)
    with Store.open(url) as store:
        job, indexing_seconds = generated_job(store, inputs.kb(bench), range(size))
        started = time.process_time()
        indexing.seal(store, job.key)
        sealing_seconds = time.process_time() - started
        # A later job of the collection, half of whose documents the first one has too.
        later, _ = generated_job(store, inputs.kb(bench), range(size - size // 100, size + size // 100))
        indexing.seal(store, later.key)
    yield Figure(f"{database}, answers in the job", job.answered, "answers")
    yield Figure(f"{database}, the index's cost to the ranking workers", indexing_seconds, "CPU s")
    yield Figure(f"{database}, the index's cost once the job is done", sealing_seconds, "CPU s")
    with served(bench, url) as server:
        yield from _pages(Requests(database, server, PAGE_MS), job.id)

    def command(name: str, *arguments: object, target: float | None = COMMAND_SECONDS) -> Figure:
        usage = measure(onomast("entities", *arguments, "--store", url), cwd=folder)
        return Figure(f"{database}, `entities` {name}", usage.wall, "s", at_most=target, detail=str(usage))

    yield command("of a job", job.id)
    yield command("by month", "--collection", "bench", "--type", "PER", "--by", "date:month")
    yield command("with every row in a file", job.id, "-o", "all.csv")
    with Store.open(url) as store, store.write() as connection:
        for table in (schema.mention_parts, schema.document_columns, schema.entity_indexes):
            connection.execute(delete(table))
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
    return requests.figures


def generated_job(store: Store, kb: Path, numbers: range) -> tuple[Job, float]:
    """A finished job of these documents, with the CPU seconds that its index's parts took."""
    weights = list(accumulate(1 / rank for rank in range(1, ENTITIES + 1)))
    chance = random.Random(numbers.start)
    drawn = {n: chance.choices(range(ENTITIES), cum_weights=weights, k=NAMES_A_DOCUMENT) for n in numbers}
    items = (Item(_document(number, drawn[number])) for number in numbers)
    with Corpus.of(items) as corpus:
        job = producer.submit(
            store, corpus, kb, producer.JobOptions(collection="bench"), broker="", label="bench"
        )

    seconds, firsts, members = 0.0, dict[int, int](), []
    documents = enumerate(numbers)
    while batch := list(islice(documents, _DOCUMENTS_A_BATCH)):
        places = {f"d{number}": place for place, number in batch}
        found = [each for place, n in batch for each in _answers(f"d{n}", place, drawn[n], chance)]
        with store.write() as connection:
            job = lock_job(connection, job.key)
            rows = [as_row(job, places[each.doc_id], each) for each in found]
            change_job(connection, job.key, **put_answers(connection, job, rows, replacing=())[1])
            started = time.process_time()
            indexing.add_part(connection, job, indexing.batch_part(job, places, found))
            seconds += time.process_time() - started
        for each in (each for each in found if each.nil):
            members.append(
                (job.key, each.position, 1, firsts.setdefault(int(each.name.split()[1]), each.position))
            )

    sizes = Counter(first for *_, first in members)
    clusters = [(job.key, first, 1, entity + 1, sizes[first], "") for entity, first in firsts.items()]
    held = [(job.key, place, "bench", f"d{number}", b"", b"") for place, number in enumerate(numbers)]
    with store.write() as connection:
        bulk_insert(connection, schema.nil_members, members)
        bulk_insert(connection, schema.nil_clusters, clusters)
        connection.execute(
            delete(schema.collection_documents).filter(
                schema.collection_documents.c.document >= numbers.start
            )
        )
        bulk_insert(connection, schema.collection_documents, held)
        connection.execute(delete(schema.batches))
        change_job(
            connection, job.key, phase="done", complete_generation=1, started_at=now(), finished_at=now()
        )
        return lock_job(connection, job.key), seconds


def _name(entity: int, place: int) -> str:
    return f"Name {entity}{' Junior' * (place % 4 == 0)}"


def _document(number: int, drawn: list[int]) -> Document:
    """Each has a time of its own, over three years."""
    written = f"{datetime(2021, 1, 1) + timedelta(seconds=947 * number):%d-%b-%Y %H:%M:%S}"
    text = _FILLER.join(_name(entity, place) for place, entity in enumerate(drawn))
    return Document(
        f"d{number}", text, fields={"date": written, "topics": [f"t{number % 7}", f"u{number % 90}"]}
    )


def _answers(doc_id: str, document: int, drawn: list[int], chance: random.Random) -> Iterator[Answer]:
    start = 0
    for place, entity in enumerate(drawn):
        name, title, kind = _name(entity, place), f"The entity {entity}", _TYPES[entity % len(_TYPES)]
        end, position, confidence = start + len(name), (document << 32) + place, chance.random() ** 0.35
        common = (f"{doc_id}:{start}-{end}", doc_id, name, start, end, position, confidence)
        candidates = tuple(Candidate(f"{title} ({n})", None, 0.1) for n in range(5))
        if entity % 3 == 2:
            yield Answer(
                *common, type=kind, candidates=candidates, nil=NilMention(name, bytes(100)), chain=place
            )
        else:
            link = title.replace(" ", "_")
            url = f"https://en.wikipedia.org/wiki/{link}"
            yield Answer(
                *common,
                link,
                title,
                entity,
                url,
                None,
                kind,
                candidates,
                wikidata_id=f"Q{entity}",
                chain=place,
                description=f"A short description of entity {entity}",
            )
        start = end + len(_FILLER)
