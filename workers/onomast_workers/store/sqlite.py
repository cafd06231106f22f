"""Connecting to a SQLite store, and what its errors mean."""

import os
import shlex
import sqlite3
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event

from onomast.errors import InputError
from onomast_workers.outages import Damaged, DiskFull, Outage, Permanent


class StoreBusy(Outage):
    """Another process has held SQLite's write lock for a long time."""


def make_engine(url: URL) -> Engine:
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


def explain(error: BaseException, path: Path) -> Exception | None:
    """None for a fault in a statement or its values."""
    cause = " ".join(str(error).split())
    if cause.startswith("Could not decode to UTF-8"):
        return damaged(path, "it holds text that is not UTF-8")
    full = DiskFull(f"The disk of the store {path} is full or failing ({cause}). Make room on it.")
    return {
        sqlite3.SQLITE_FULL: full,
        sqlite3.SQLITE_IOERR: full,
        sqlite3.SQLITE_BUSY: StoreBusy(f"Another process keeps the store {path} locked."),
        sqlite3.SQLITE_CANTOPEN: Outage(f"Cannot use the store {path}: {cause}"),
        sqlite3.SQLITE_READONLY: Permanent(
            f"Cannot write to the store {path}. Make it and its folder writable, or give another --store."
        ),
        sqlite3.SQLITE_CORRUPT: damaged(path, cause),
        sqlite3.SQLITE_NOTADB: InputError(
            f"{path} is not a store. Check --store. If it was one, it is damaged. {_remedy(path)}"
        ),
    }.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)


def damaged(path: Path, cause: str) -> Damaged:
    return Damaged(f"The store {path} is damaged ({cause}). {_remedy(path)}")


def _remedy(path: Path) -> str:
    return (
        f"Restore it from a backup. Or move {path.name} and any {path.name}-wal and {path.name}-shm away, "
        "and link again: that starts an empty store, without the old jobs and collections. "
        f"`sqlite3 {shlex.quote(str(path))} .recover | sqlite3 saved.db` saves what can still be read."
    )
