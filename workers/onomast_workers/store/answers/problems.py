"""What a job could not link, and why."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sqlalchemy import Connection, select

from onomast_workers.store.database import Store
from onomast_workers.store.records import Job
from onomast_workers.store.schema import dead_letters, rejections
from onomast_workers.store.sql import where_in


class DeadLetter(NamedTuple):
    doc_id: str
    queries: int
    stage: str
    error: str


def rejection_reasons(store: Store, job: Job) -> Iterator[str]:
    query = select(rejections.c.reason).where(rejections.c.job == job.key).order_by(rejections.c.number)
    with store.snapshot() as connection:
        yield from connection.scalars(query.execution_options(yield_per=2000))


def dead_letters_of(store: Store, job: Job) -> Iterator[DeadLetter]:
    query = select(*(dead_letters.c[name] for name in DeadLetter._fields)).where(
        dead_letters.c.job == job.key
    )
    with store.snapshot() as connection:
        for row in connection.execute(
            query.order_by(dead_letters.c.document).execution_options(yield_per=2000)
        ):
            yield DeadLetter(*row)


def dead_among(connection: Connection, job: Job, numbers: Iterable[int]) -> set[int]:
    query = select(dead_letters.c.document).filter_by(job=job.key)
    return {
        row.document
        for row in where_in(connection, query, dead_letters.c.document, numbers if job.dead_letters else ())
    }
