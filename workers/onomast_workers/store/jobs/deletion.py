"""Deleting jobs and collections, and giving their space back."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sqlalchemy import Column, Connection, Table, delete, exists, func, select

from onomast.errors import InputError, quoted
from onomast_workers.store import lookups, schema
from onomast_workers.store.answers.rows import NO_DOCUMENT
from onomast_workers.store.collections import versions
from onomast_workers.store.collections.records import get_collection
from onomast_workers.store.database import Store
from onomast_workers.store.documents import lock_models, remove_documents
from onomast_workers.store.records import Job, change_job, get_job, job_by_key, jobs_where
from onomast_workers.store.schema import batches, documents, jobs, models
from onomast_workers.store.scopes import change_scope, jobs_of, read_scope
from onomast_workers.store.sql import is_sqlite, keep_index_order, now
from onomast_workers.store.upgrades import copies_of

_ROWS_A_COMMIT = 20_000
_DOCUMENTS_A_COMMIT = 1_000
_PAGES_A_COMMIT = 10_000


def delete_jobs(store: Store, job_ids: Iterable[str]) -> list[Job]:
    """An unknown id stops it before anything is removed."""
    named = [get_job(store, job_id) for job_id in dict.fromkeys(job_ids)]
    for job in named:
        remove_job(store, job)
    _reclaim(store, sum(job.queries for job in named))
    return named


def delete_older_than(store: Store, days: float) -> list[Job]:
    """Remove the jobs that have stood still for so long, but for those that wait their turn or are paused."""
    before = store.now() - days * 86_400
    over = jobs.c.phase.in_(("done", "ingest")) | jobs.c.state.in_(("cancelled", "failed"))
    with store.read() as connection:
        chosen = jobs_where(
            connection, (over & (jobs.c.progress_at <= before)) | (jobs.c.state == "deleting")
        )
    old = [job for job in chosen.values() if job.state != "deleted"]
    for job in old:
        remove_job(store, job)
    with store.write() as connection:
        lookups.expire(connection, before)
    _reclaim(store, sum(job.queries for job in old))
    return old


def delete_collection(store: Store, name: str) -> list[Job]:
    """With all its jobs. After a kill, deleting again finishes it."""
    with store.write() as connection:
        scope = get_collection(connection, name, lock=True).scope
        connection.execute(delete(schema.collection_documents).filter_by(scope=scope))
        change_scope(connection, scope, documents=0)
        its = list(jobs_of(connection, scope).values())
        for job in its:
            _stop(connection, job)
    for job in its:
        remove_job(store, job)
    with store.write() as connection:
        read_scope(connection, scope, lock=True)
        if jobs_of(connection, scope):
            raise InputError(f"A job was submitted to collection {quoted(name)} meanwhile. Run this again.")
        for table in schema.metadata.tables.values():
            if column := next((each for each in ("scope", "job") if each in table.c), None):
                connection.execute(delete(table).where(table.c[column] == scope))
        lookups.expire_unused(connection)
    return [job for job in its if job.state != "deleted"]


def store_size(store: Store) -> int:
    """In bytes, on disk."""
    if store.path:
        return sum(path.stat().st_size for path in (store.path, Path(f"{store.path}-wal")) if path.exists())
    with store.read() as connection:
        sizes = (func.pg_total_relation_size(func.to_regclass(name)) for name in schema.metadata.tables)
        return sum(connection.execute(select(*sizes)).one())


def _stop(connection: Connection, job: Job) -> None:
    change_job(connection, job.key, state="deleting", progress_at=now())
    connection.execute(delete(batches).where(batches.c.job == job.key))


def remove_job(store: Store, job: Job) -> None:
    """In short transactions, so that other jobs go on. After a kill, deleting again finishes it.

    The documents that its collection shows stay, under a record that no list of jobs has.
    """
    with store.write() as connection:
        read_scope(connection, job.scope, lock=True)
        _stop(connection, job)
        job = job_by_key(connection, job.key)
    for start in range(0, job.documents_stored, _DOCUMENTS_A_COMMIT):
        with store.write() as connection:
            read_scope(connection, job.scope, lock=True)
            places = {(job.key, number) for number in range(start, start + _DOCUMENTS_A_COMMIT)}
            if job.collection:
                places -= versions.current_among(connection, job.scope, places).keys()
            remove_documents(connection, job.key, sorted(number for _, number in places))
    _drain(store, schema.rejections, job, schema.rejections.c.number)
    _drain(store, schema.nil_groups, job, schema.nil_groups.c.first)
    with store.write() as connection:
        lock_models(connection, shared=False)
        read_scope(connection, job.scope, lock=True)
        connection.execute(delete(schema.answers).filter_by(job=job.key, document=None))
        connection.execute(delete(schema.nil_ids).filter_by(job=job.key, document=NO_DOCUMENT))
        for table in (schema.nil_labels, schema.nil_sizes, schema.index_parts):
            connection.execute(delete(table).filter_by(scope=job.key))
        lookups.forget(connection, job.key)
        if connection.scalar(select(exists().where(documents.c.job == job.key))):
            _keep_for_collection(connection, job_by_key(connection, job.key))
        else:
            connection.execute(delete(schema.corrections).filter_by(scope=job.key))
            connection.execute(delete(jobs).where(jobs.c.key == job.key))
            connection.execute(delete(models).where(~exists().where(jobs.c.model == models.c.hash)))


def _keep_for_collection(connection: Connection, job: Job) -> None:
    """It gives up its id, so that the same corpus can be submitted again."""
    id = f"{job.id.partition('-')[0]}-{job.key}"
    done = {"phase": "done", "generation": job.shown_generation, "complete_generation": job.shown_generation}
    change_job(
        connection,
        job.key,
        id=id,
        label="A deleted job",
        inputs=None,
        state="deleted",
        dead_letters=0,
        rejected=0,
        **done,
    )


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


def scrub(store: Store) -> list[str]:
    """Rewrite a SQLite store, so that its files keep no trace of what was deleted, and remove its backups.

    Returns what the user should know, in sentences.
    """
    _remove_emptied(store)
    with store.read() as connection:
        if not store.path:
            _shrink_postgresql(connection, 0)
            return [
                "Deleted rows stay in PostgreSQL's files and log until they are overwritten, and in backups."
            ]
        backups = copies_of(store.path)
        for backup in backups:
            backup.unlink()
        notes = [f"Removed {backup}, the copy that an upgrade had kept." for backup in backups]
        driver: Any = connection.connection.driver_connection
        driver.execute("VACUUM")
        if driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            notes.append(
                f"Another process is reading, so {store.path} keeps old pages until all have closed it."
            )
        return notes


def _remove_emptied(store: Store) -> None:
    """The records of deleted jobs whose last document has since gone."""
    with store.read() as connection:
        emptied = jobs_where(
            connection, jobs.c.state == "deleted", ~exists().where(documents.c.job == jobs.c.key)
        )
    for job in emptied.values():
        remove_job(store, job)


def _reclaim(store: Store, removed_queries: int) -> None:
    _remove_emptied(store)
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
    options = "(FULL, SKIP_LOCKED)" if 0 < removed_queries >= left and not busy else "(SKIP_LOCKED)"
    connection.exec_driver_sql(f"VACUUM {options} {', '.join(schema.metadata.tables)}")
