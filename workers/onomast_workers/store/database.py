"""Opening a store, and its transactions."""

import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url, select, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from onomast.errors import InputError
from onomast_workers.home import HOME, make_home
from onomast_workers.outages import DiskFull, Outage, Refused, keep_secret, redact
from onomast_workers.store.migrating import make_current
from onomast_workers.store.schema import identity
from onomast_workers.store.sql import bulk_insert, is_sqlite, now

_URL_FORMS = "Use sqlite:///PATH or postgresql://USER:PASSWORD@HOST/DATABASE."
# Classes of SQLSTATE: connection, transaction state, rollback, resources, lock, operator, system.
_PASSING_STATES = ("08", "25", "40", "53", "55", "57", "58")
_LOCK_TIMED_OUT = "55P03"
SILENCE_SECONDS = 15
"""How long a process that has frozen inside a PostgreSQL transaction keeps its locks."""
# The server's own timeouts spare a client that freezes in the middle of a statement, such as a COPY.
_END_SILENT_WRITERS = text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
    "WHERE datname = current_database() AND usename = current_user AND application_name = 'onomast' "
    "AND backend_xid IS NOT NULL AND wait_event_type = 'Client' "
    "AND state_change < now() - :seconds * interval '1 second'"
)


class StoreBusy(Outage):
    """Another process has held SQLite's write lock for a long time."""


class Store:
    """Safe to share between threads. Failures of the database or its disk are raised as `Outage`."""

    def __init__(self, url: URL) -> None:
        self.url = url.render_as_string(hide_password=False)
        self.name = redact(url.set(drivername=url.get_backend_name()).render_as_string())
        self.path = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        self.engine = _sqlite_engine(url) if self.path else _postgresql_engine(url)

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
            return connection.execute(select(now())).scalar_one()

    @cached_property
    def token(self) -> str:
        """Tells this store from every other."""
        with self.write() as connection:
            bulk_insert(connection, identity, [(1, secrets.token_hex(4))], on_conflict="DO NOTHING")
            token: str = connection.execute(select(identity.c.token)).scalar_one()
            return token

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (DBAPIError, self.engine.dialect.loaded_dbapi.Error) as error:
            cause = getattr(error, "orig", error)
            if getattr(cause, "sqlstate", None) == _LOCK_TIMED_OUT:
                with self.read() as other:
                    other.execute(_END_SILENT_WRITERS, {"seconds": SILENCE_SECONDS})
            if (known := self._explain(cause)) is None:
                raise
            raise known from None

    def _explain(self, error: BaseException) -> Exception | None:
        """None for a fault in a statement or its values, which waiting would not mend."""
        cause = redact(" ".join(str(error).split()))
        full = DiskFull(f"The disk of the store {self.name} is full or failing ({cause}). Make room on it.")
        unusable = Outage(f"Cannot use the store {self.name}: {cause}")
        if isinstance(error, sqlite3.Error):
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            return {
                sqlite3.SQLITE_FULL: full,
                sqlite3.SQLITE_IOERR: full,
                sqlite3.SQLITE_BUSY: StoreBusy(f"Another process keeps the store {self.name} locked."),
                sqlite3.SQLITE_CANTOPEN: unusable,
                sqlite3.SQLITE_READONLY: unusable,
                sqlite3.SQLITE_CORRUPT: unusable,
                sqlite3.SQLITE_NOTADB: InputError(f"{self.path} is not a store. Check --store."),
            }.get(code)
        state = getattr(error, "sqlstate", None)
        if state == "53100":
            return full
        if state == "42501":
            return unusable
        if state is None:
            # A server that is starting or stopping turns a client away before it asks for a password.
            if (attempt := getattr(error, "pgconn", None)) and (
                attempt.needs_password or attempt.used_password
            ):
                return Refused(*unusable.args)
            dbapi = self.engine.dialect.loaded_dbapi
            return unusable if isinstance(error, dbapi.OperationalError | dbapi.InterfaceError) else None
        return unusable if state.startswith(_PASSING_STATES) else None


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


def _sqlite_engine(url: URL) -> Engine:
    engine = create_engine(url, connect_args={"timeout": 60, "isolation_level": None}, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        if connection.execute("PRAGMA journal_mode").fetchone()[0] != "wal":
            _start_wal(connection, Path(url.database or ""))
        # A power cut can then undo the last commits, which only means doing their batches again.
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA cache_size = -8000")
        connection.execute("PRAGMA wal_autocheckpoint = 8000")
        connection.execute("PRAGMA journal_size_limit = 67108864")

    return engine


def _start_wal(connection: sqlite3.Connection, path: Path) -> None:
    """SQLite does not wait for its lock here, so processes that meet a new store take turns on its folder."""
    import fcntl

    folder = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
        connection.execute("PRAGMA journal_mode = WAL")
    finally:
        os.close(folder)


def _postgresql_engine(url: URL) -> Engine:
    # A dead peer is noticed within about 20 s.
    defaults = {"connect_timeout": 10, "keepalives_idle": 10, "keepalives_interval": 3, "keepalives_count": 3}
    defaults["tcp_user_timeout"] = 20_000
    arguments = {key: value for key, value in defaults.items() if key not in url.query}
    engine = create_engine(url, connect_args=arguments, hide_parameters=True, pool_pre_ping=True)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        for setting in ("idle_in_transaction_session_timeout", "lock_timeout"):
            connection.execute(f"SET {setting} = '{SILENCE_SECONDS}s'")
        connection.execute("SET application_name = onomast; SET jit = off")
        connection.commit()

    return engine
