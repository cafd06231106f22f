"""Deleting jobs, and giving their space back. Collections are never touched."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sqlalchemy import Column, Connection, Table, delete, exists, func, select

from onomast_workers.store import lookups, schema
from onomast_workers.store.database import Store
from onomast_workers.store.documents import lock_texts
from onomast_workers.store.records import Job, change_job, get_job
from onomast_workers.store.schema import batches, documents, jobs, models, texts
from onomast_workers.store.sql import in_parts, is_sqlite, keep_index_order, now

_ROWS_A_COMMIT = 20_000
_PAGES_A_COMMIT = 10_000


def delete_jobs(store: Store, job_ids: Iterable[str]) -> list[Job]:
    """An unknown id stops it before anything is removed."""
    named = [get_job(store, job_id) for job_id in dict.fromkeys(job_ids)]
    for job in named:
        _remove(store, job)
    _reclaim(store, sum(job.queries for job in named))
    return named


def delete_older_than(store: Store, days: float) -> list[Job]:
    """Remove the jobs that have stood still for so long, but for those that wait their turn or are paused."""
    before = store.now() - days * 86_400
    over = jobs.c.phase.in_(("done", "ingest")) | jobs.c.state.in_(("cancelled", "failed"))
    query = select(jobs).where((over & (jobs.c.progress_at <= before)) | (jobs.c.state == "deleting"))
    with store.read() as connection:
        old = [Job.of(row) for row in connection.execute(query.order_by(jobs.c.key))]
    for job in old:
        _remove(store, job)
    with store.write() as connection:
        lookups.expire(connection, before)
    _reclaim(store, sum(job.queries for job in old))
    return old


def store_size(store: Store) -> int:
    """In bytes, on disk."""
    if store.path:
        return sum(path.stat().st_size for path in (store.path, Path(f"{store.path}-wal")) if path.exists())
    with store.read() as connection:
        sizes = (func.pg_total_relation_size(func.to_regclass(name)) for name in schema.metadata.tables)
        return sum(connection.execute(select(*sizes)).one())


def _remove(store: Store, job: Job) -> None:
    """In short transactions, so that other jobs go on. After a kill, deleting again finishes it."""
    with store.write() as connection:
        change_job(connection, job.key, state="deleting", progress_at=now())
        connection.execute(delete(batches).where(batches.c.job == job.key))
    _drain(store, schema.answers, job, schema.answers.c.position)
    _drain(store, schema.nil_members, job, schema.nil_members.c.position)
    _drain(store, schema.nil_clusters, job, schema.nil_clusters.c.first)
    _drain(store, schema.rejections, job, schema.rejections.c.number)
    _drain(store, schema.dead_letters, job, schema.dead_letters.c.document)
    _drain(store, schema.mention_parts, job, schema.mention_parts.c.sequence)
    _drain(store, schema.uncorrected, job, schema.uncorrected.c.document)
    _drain(store, schema.corrected_names, job, schema.corrected_names.c.name)
    while _remove_documents(store, job):
        pass
    with store.write() as connection:
        lock_texts(connection, shared=False)
        lookups.forget(connection, job.key)
        for table in (schema.document_columns, schema.entity_indexes, schema.job_corrections):
            connection.execute(delete(table).where(table.c.job == job.key))
        connection.execute(delete(jobs).where(jobs.c.key == job.key))
        connection.execute(delete(models).where(~exists().where(jobs.c.model == models.c.hash)))


def _drain(store: Store, table: Table, job: Job, order: Column[Any]) -> None:
    theirs = table.c.job == job.key
    while True:
        with store.write() as connection:
            keep_index_order(connection)
            last = connection.scalar(
                select(order).where(theirs).order_by(order).offset(_ROWS_A_COMMIT).limit(1)
            )
            connection.execute(delete(table).where(theirs if last is None else theirs & (order <= last)))
        if last is None:
            return


def _remove_documents(store: Store, job: Job) -> bool:
    theirs = documents.c.job == job.key
    with store.write() as connection:
        lock_texts(connection, shared=False)
        keep_index_order(connection)
        page = (
            select(documents.c.number, documents.c.text)
            .where(theirs)
            .order_by(documents.c.number)
            .limit(2000)
        )
        if not (rows := connection.execute(page).all()):
            return False
        connection.execute(delete(documents).where(theirs, documents.c.number <= rows[-1].number))
        for part in in_parts([row.text for row in rows]):
            shared = set(
                connection.scalars(select(documents.c.text).distinct().where(documents.c.text.in_(part)))
            )
            connection.execute(delete(texts).where(texts.c.hash.in_(set(part) - shared)))
    return True


def _reclaim(store: Store, removed_queries: int) -> None:
    with store.read() as connection:
        if is_sqlite(connection):
            _shrink_sqlite(connection)
        elif removed_queries:
            _shrink_postgresql(connection, removed_queries)


def _shrink_sqlite(connection: Connection) -> None:
    driver: Any = connection.connection.driver_connection
    if connection.exec_driver_sql("PRAGMA auto_vacuum").scalar_one() == 2:
        while connection.exec_driver_sql("PRAGMA freelist_count").scalar_one():
            # `execute` would step it once, which frees one page.
            driver.executescript(f"PRAGMA incremental_vacuum({_PAGES_A_COMMIT})")
    driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()


def _shrink_postgresql(connection: Connection, removed_queries: int) -> None:
    """A plain VACUUM frees space for later jobs. Only a rewrite, which locks, returns it to the disk.

    So the tables are rewritten when no job is under way and at least half of the store has gone.
    """
    connection.execution_options(isolation_level="AUTOCOMMIT")
    left = connection.execute(select(func.coalesce(func.sum(jobs.c.queries), 0))).scalar_one()
    busy = connection.scalar(select(exists().where(jobs.c.phase != "done", jobs.c.state == "active")))
    options = "(FULL, SKIP_LOCKED)" if removed_queries >= left and not busy else "(SKIP_LOCKED)"
    connection.exec_driver_sql(f"VACUUM {options} {', '.join(schema.metadata.tables)}")
