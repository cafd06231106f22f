"""Bringing a store to this release's format, in one transaction.

A SQLite store is brought there by the first command that writes to it, once a copy has been kept. A
PostgreSQL store waits for `onomast upgrade`, since workers of the older release may be using it.
"""

import glob
import os
import socket
import sqlite3
import sys
import threading
import time
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Protocol

from sqlalchemy import Connection, inspect, select, text

from onomast.errors import InputError
from onomast.versions import BEHAVIOUR
from onomast_workers.home import HOME
from onomast_workers.outages import DiskFull
from onomast_workers.store.schema import REVISION, processes
from onomast_workers.store.sql import is_sqlite, now

_MIGRATION_LOCK = 0x6F6E6F01
# Alembic keeps the migration under way in a global.
_ALEMBIC = threading.Lock()
_OLDER = [str(number) for number in range(1, int(REVISION))]


class Database(Protocol):
    """A store of any format."""

    name: str
    path: Path | None

    def read(self) -> AbstractContextManager[Connection]: ...
    def write(self) -> AbstractContextManager[Connection]: ...


def revision(store: Database) -> str | None:
    """The version of the schema, or None in an empty database."""
    with store.read() as connection:
        return _revision(connection)


def format_problem(store: Database) -> str | None:
    """Why this release cannot use the store as it is, and what to do. An empty database has no problem."""
    return _problem(store, revision(store))


def upgrade_command(store: Database) -> str:
    if store.path == (HOME / "store.db").absolute():
        return "onomast upgrade"
    return f"onomast upgrade --store {store.name if store.path else 'URL'}"


def make_current(store: Database, *, read_only: bool) -> None:
    """What `Store.open` does about the schema. `read_only` says that the command only reads."""
    if (found := revision(store)) == REVISION:
        return
    if found is not None and (read_only or not store.path):
        raise InputError(_problem(store, found))
    for line in migrate(store):
        print(line, file=sys.stderr)


def migrate(store: Database) -> list[str]:
    """Returns what was done to a store of an older format, in sentences."""
    from alembic.command import upgrade
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", "onomast_workers.store:migrations")
    check_upgradable(store)
    with _ALEMBIC, store.write() as connection:
        if not is_sqlite(connection):
            connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        if (found := _revision(connection)) == REVISION:
            return []
        copy = _keep_copy(store.path, found) if found and store.path else None
        config.attributes["connection"] = connection
        upgrade(config, "head")
        if found is None:
            return []
        done = [f"The store {store.name} went from format {found} to format {REVISION}."]
        if copy:
            done.append(f"{copy} is the store as it was. Delete it once you will not go back.")
        return done


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return found


def _problem(store: Database, found: str | None) -> str | None:
    if found in (None, REVISION):
        return None
    if found in _OLDER:
        run = "Run" if store.path else "Stop the older workers and servers, and run"
        return (
            f"The store {store.name} has format {found}, and this Onomast uses format {REVISION}. "
            f"{run} `{upgrade_command(store)}`."
        )
    return (
        f"The store {store.name} was made by a newer Onomast or by another program: its format is {found}, "
        f"and this Onomast uses format {REVISION}. Upgrade Onomast, or give another --store."
    )


def check_upgradable(store: Database) -> None:
    """Refuse a store of a later release, and one that processes with another behaviour are using.

    A killed process's heartbeat stands until its lease ends, so only one that is renewed shows life.
    """
    if (found := revision(store)) is None:
        return
    if found not in (REVISION, *_OLDER):
        raise InputError(_problem(store, found))
    other = ~processes.c.code_version.endswith(f"+{BEHAVIOUR}")
    alive = select(
        processes.c.id, processes.c.role, processes.c.host, processes.c.pid, processes.c.alive_until
    )
    first_seen: dict[str, float] = {}
    while True:
        with store.read() as connection:
            rows = connection.execute(alive.where(processes.c.alive_until > now(), other)).all()
        if not (rows := [row for row in rows if not _has_ended(row.host, row.pid)]):
            return
        for row in rows:
            if first_seen.setdefault(row.id, row.alive_until) != row.alive_until:
                raise InputError(
                    f"An older Onomast is using the store {store.name}: process {row.pid} on {row.host} is a "
                    f"{row.role}. Stop every older process, and run `{upgrade_command(store)}`."
                )
        time.sleep(0.2)


def _has_ended(host: str, pid: int) -> bool:
    if host != socket.gethostname():
        return False
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def copies_of(path: Path) -> list[Path]:
    """Those that upgrades have kept of a SQLite store."""
    return sorted(path.parent.glob(f"{glob.escape(path.name)}.format-*"))


def _keep_copy(path: Path, format: str) -> Path:
    """Hold the write lock, so that the copy lacks nothing."""
    copy = path.with_name(f"{path.name}.format-{format}")
    draft = copy.with_name(f"{copy.name}.partial")
    draft.unlink(missing_ok=True)
    try:
        draft.touch(0o600)
        with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(draft)) as target:
            target.execute("PRAGMA journal_mode = OFF")
            source.backup(target)
        draft.replace(copy)
    except sqlite3.OperationalError as error:
        raise DiskFull(
            f"Cannot keep a copy of the store as {copy} ({error}), so it was not upgraded. Make room for it."
        ) from None
    finally:
        draft.unlink(missing_ok=True)
    return copy
