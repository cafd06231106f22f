"""Opening a store, and its transactions."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Self

from sqlalchemy import URL, Connection, Engine, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError

from onomast.errors import InputError
from onomast_workers.home import HOME, make_home
from onomast_workers.outages import Damaged, keep_secret, redact
from onomast_workers.store import sqlite
from onomast_workers.store.schema import identity
from onomast_workers.store.sql import bulk_insert, clock, is_sqlite
from onomast_workers.store.upgrades import make_current
from onomast_workers.timing import Timing

_URL_FORMS = "Use sqlite:///PATH or postgresql://USER:PASSWORD@HOST/DATABASE."
SILENCE_SECONDS = 15
"""How long PostgreSQL and a process wait for each other at most. A short lease shortens it."""


class Store:
    """Safe to share between threads. Failures of the database or its disk are raised as `Outage`."""

    def __init__(self, url: URL) -> None:
        self.url = url.render_as_string(hide_password=False)
        self.name = redact(url.set(drivername=url.get_backend_name()).render_as_string())
        self.path = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        self.engine = _make_engine(url)

    @classmethod
    def open(cls, url: str | None = None, *, create: bool = True, read_only: bool = False) -> Self:
        """Open the store at `url`, by default the working directory's, with its schema current."""
        store = cls(parse_url(url))
        if store.path and not store.path.exists():
            if not create:
                raise InputError(
                    f"There is no store at {store.path}. "
                    "Run this where you ran `onomast link`, or give --store."
                )
            if not url:
                make_home()
            # It holds the user's documents. SQLite gives its side files the same mode.
            os.close(os.open(store.path, os.O_CREAT | os.O_WRONLY, 0o600))
        make_current(store, read_only=read_only)
        return store

    def close(self) -> None:
        self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection on which each statement sees the latest commits."""
        with self._connect() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A connection that sees one moment of the store for as long as it is held."""
        with self._connect() as connection:
            if is_sqlite(connection):
                connection.exec_driver_sql("BEGIN")
            else:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction. Lock a job's row before its batches, and counters last."""
        with self._connect() as connection:
            # Otherwise a transaction that holds nothing but a COPY would not be committed.
            connection.begin()
            if is_sqlite(connection):
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def now(self) -> float:
        with self.read() as connection:
            return clock(connection)

    @cached_property
    def token(self) -> str:
        """Tells this store from every other."""
        with self.write() as connection:
            bulk_insert(connection, identity, [(1, secrets.token_hex(4))], on_conflict="DO NOTHING")
            token: str = connection.execute(select(identity.c.token)).scalar_one()
            return token

    def check_integrity(self) -> None:
        """Read every page of a SQLite store. PostgreSQL has no such check without an extension."""
        if self.path:
            with self.read() as connection:
                verdict = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar_one()
            if verdict != "ok":
                raise self.damaged(verdict.splitlines()[-1])

    def damaged(self, cause: str) -> Damaged:
        """The error that names the remedy."""
        if self.path:
            return sqlite.damaged(self.path, cause)
        from onomast_workers.store import postgresql

        return postgresql.damaged(self.name, cause)

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (DBAPIError, self.engine.dialect.loaded_dbapi.Error) as error:
            if (known := self._explain(getattr(error, "orig", error))) is None:
                raise
            raise known from None

    def _explain(self, error: BaseException) -> Exception | None:
        if self.path:
            return sqlite.explain(error, self.path)
        from onomast_workers.store import postgresql

        if getattr(error, "sqlstate", None) == postgresql.LOCK_TIMED_OUT:
            with self.read() as other:
                other.execute(postgresql.END_SILENT_WRITERS, {"seconds": _silence()})
        return postgresql.explain(error, self.name)


def _silence() -> float:
    return min(SILENCE_SECONDS, Timing.from_environment().silence)


def _make_engine(url: URL) -> Engine:
    if url.get_backend_name() == "sqlite":
        return sqlite.make_engine(url)
    # Importing psycopg takes a tenth of a second.
    from onomast_workers.store import postgresql

    return postgresql.make_engine(url, _silence())


def parse_url(url: str | None) -> URL:
    if not url:
        return URL.create("sqlite", database=str((HOME / "store.db").absolute()))
    keep_secret(url)
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        raise InputError(f"--store is not a URL. {_URL_FORMS}") from None
    if "@" in (parsed.host or ""):
        raise InputError("--store has more than one @. Write an @ in the password as %40.")
    if parsed.get_backend_name() in ("postgresql", "postgres"):
        return parsed.set(drivername="postgresql+psycopg")
    if parsed.get_backend_name() == "sqlite" and parsed.database not in (None, "", ":memory:"):
        return URL.create("sqlite", database=str(Path(parsed.database or "").expanduser().absolute()))
    raise InputError(f"--store names no SQLite file or PostgreSQL database. {_URL_FORMS}")
