"""Large jobs for the rows about the store. Their answers are generated, so nothing is linked.

All that follows ranking and clustering is the real thing: the feed, the publication and the entity index.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from sqlalchemy import delete

from onomast.formats.corpus import Corpus
from onomast.formats.packing import PackedItem
from onomast.records import Answer, Candidate, Document, EntityType, Item, NilMention
from onomast_workers.jobs import publication
from onomast_workers.jobs.producer import JobOptions, Plan
from onomast_workers.store import schema
from onomast_workers.store.answers.rows import as_row, put_answers
from onomast_workers.store.collections import feeds
from onomast_workers.store.database import Store
from onomast_workers.store.documents import add_documents
from onomast_workers.store.entities import index
from onomast_workers.store.records import Job, change_job, lock_job
from onomast_workers.store.scopes import change_scope
from onomast_workers.store.sql import bulk_insert, in_parts, now

ENTITIES = 500_000
"""To draw from, by Zipf's law. Those of 3n + 2 are unknown, and the number of their NIL id is one more."""
COLLECTION = "bench"

_TYPES: tuple[EntityType, ...] = ("PER", "ORG", "GPE", "PER", "WORK")
_FILLER = " was said to have met the others there on that day, and "
_CANDIDATES = tuple(Candidate(f"Another entity ({n})", None, 0.1) for n in range(5))
_SHARES = np.cumsum(1 / np.arange(1, ENTITIES + 1))


def generated_job(store: Store, kb: Path, numbers: range, names: int = 10) -> Job:
    """A finished job of the collection, with these documents and so many names in each."""
    plan = Plan(kb, JobOptions(collection=COLLECTION))
    with Corpus.of([Item(_document(numbers.start, [0]))]) as corpus:
        job = plan.register(store, corpus, broker="", label="bench")
    chance = np.random.default_rng(numbers.start)
    for part in in_parts(range(len(numbers))):
        drawn = np.searchsorted(_SHARES, chance.random((len(part), names)) * _SHARES[-1]).tolist()
        confidences = (chance.random((len(part), names)) ** 0.35).tolist()
        items, rows, nils = [], [], []
        for place, entities, its in zip(part, drawn, confidences, strict=True):
            document = _document(numbers[place], entities)
            items.append((place, PackedItem.of(Item(document, None, place))))
            for answer, entity in zip(_answers(document.id, place, entities, its), entities, strict=True):
                rows.append(as_row(job, place, answer))
                nils += [(job.key, place, answer.position, 1, entity + 1, entity + 1)] * (answer.link is None)
        with store.write() as connection:
            add_documents(connection, job, (), items)
            change_job(
                connection, job.key, **put_answers(connection, lock_job(connection, job.key), rows, ())[1]
            )
            bulk_insert(connection, schema.nil_ids, nils)
    sizes = {"documents": len(numbers), "documents_stored": len(numbers), "queries": len(numbers) * names}
    with store.write() as connection:
        connection.execute(delete(schema.batches))
        change_scope(connection, job.scope, last_number=ENTITIES)
        change_job(connection, job.key, phase="cluster", published=0, started_at=now(), **sizes)
        feeds.feed(connection, lock_job(connection, job.key), feeds.FeedOptions("replace"), {})
    while not publication.is_published(job):
        with store.write() as connection:
            job = publication.publish_some(connection, lock_job(connection, job.key), lambda: plan.pipeline)
    for scope in (job.key, job.scope):
        index.refresh(store, scope)
    with store.write() as connection:
        publication.complete(connection, job, lambda: plan.pipeline)
        return lock_job(connection, job.key)


def _name(entity: int, place: int) -> str:
    return f"Name {entity}{' Junior' * (place % 4 == 0)}"


def _document(number: int, drawn: list[int]) -> Document:
    """Each has a time of its own, and a hundred thousand span three years."""
    written = f"{datetime(2021, 1, 1) + timedelta(seconds=947 * number):%d-%b-%Y %H:%M:%S}"
    text = _FILLER.join(_name(entity, place) for place, entity in enumerate(drawn)) + f" ({number})"
    return Document(
        f"d{number}", text, fields={"date": written, "topics": [f"t{number % 7}", f"u{number % 90}"]}
    )


def _answers(doc_id: str, document: int, drawn: list[int], confidences: list[float]) -> Iterator[Answer]:
    start = 0
    for place, (entity, confidence) in enumerate(zip(drawn, confidences, strict=True)):
        name, title, kind = _name(entity, place), f"The entity {entity}", _TYPES[entity % len(_TYPES)]
        end = start + len(name)
        common = (f"{doc_id}:{start}-{end}", doc_id, name, start, end, (document << 32) + place, confidence)
        if entity % 3 == 2:
            yield Answer(*common, type=kind, candidates=_CANDIDATES, nil=NilMention(name, b""), chain=place)
        else:
            link, about = title.replace(" ", "_"), f"A short description of entity {entity}"
            ids = link, title, entity + 1, f"https://en.wikipedia.org/wiki/{link}", None
            yield Answer(
                *common, *ids, kind, _CANDIDATES, wikidata_id=f"Q{entity}", description=about, chain=place
            )
        start = end + len(_FILLER)
