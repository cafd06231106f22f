"""From the entity index back to the answers and documents that it stands for."""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from onomast.records import Answer, Document
from onomast_workers.store.answers.rows import decode, with_clusters
from onomast_workers.store.documents import items
from onomast_workers.store.records import Job
from onomast_workers.store.schema import answers, documents, jobs


def job_by_key(connection: Connection, key: int) -> Job:
    return Job.of(connection.execute(select(jobs).where(jobs.c.key == key)).one())


def document_at(connection: Connection, job: Job, number: int) -> Document:
    [(_, item)] = items(connection, (documents.c.job == job.key) & (documents.c.number == number))
    return item.document


def answers_at(connection: Connection, job: Job, positions: Iterable[int]) -> list[Answer]:
    """One look-up each. For a list of keys, PostgreSQL would scan a new job whole."""
    query = with_clusters(job, job.complete_generation or job.generation)
    return [decode(connection.execute(query.where(answers.c.position == each)).one()) for each in positions]
