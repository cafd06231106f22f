"""A *scope* is a job or a collection, named by `jobs.key` or by the negative `collections.scope`.

Whatever changes what a scope shows locks it first, and then its jobs.
"""

from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, select, update

from onomast_workers.store.records import Job, UnknownJob, jobs_where, lock_job
from onomast_workers.store.schema import collections, jobs


def _row(scope: int) -> tuple[Table, ColumnElement[bool]]:
    return (collections, collections.c.scope == scope) if scope < 0 else (jobs, jobs.c.key == scope)


def read_scope(connection: Connection, scope: int, *, lock: bool = False) -> Any:
    """Its row, which has `last_number`, `edition`, `indexed_from` and `clusters` in either table."""
    table, its = _row(scope)
    query = select(table).where(its)
    if (row := connection.execute(query.with_for_update() if lock else query).first()) is None:
        raise UnknownJob(f"The {'collection' if scope < 0 else 'job'} has been deleted.")
    return row


def lock_with_scope(connection: Connection, job: Job) -> Job:
    if job.collection_scope:
        read_scope(connection, job.collection_scope, lock=True)
    return lock_job(connection, job.key)


def add_to(connection: Connection, scope: int, **amounts: int) -> int:
    """Returns the new value of the first of the columns."""
    table, its = _row(scope)
    sums = {name: table.c[name] + amount for name, amount in amounts.items()}
    change = update(table).where(its).values(sums).returning(table.c[next(iter(amounts))])
    value: int = connection.execute(change).scalar_one()
    return value


def change_scope(connection: Connection, scope: int, **values: Any) -> None:
    table, its = _row(scope)
    connection.execute(update(table).where(its).values(values))


def next_editions(connection: Connection, scope: int, count: int) -> range:
    last = add_to(connection, scope, edition=count)
    return range(last - count + 1, last + 1)


def jobs_of(connection: Connection, scope: int) -> dict[int, Job]:
    return jobs_where(connection, jobs.c.collection_scope == scope if scope < 0 else jobs.c.key == scope)


def jobs_in_view(connection: Connection, scope: int) -> dict[int, Job]:
    """Those that have their NIL ids. Whoever changes the scope's corrections brings these into line."""
    every = jobs_of(connection, scope).items()
    return {key: job for key, job in every if job.complete_generation or job.published is not None}
