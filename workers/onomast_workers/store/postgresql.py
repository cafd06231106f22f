"""Connecting to a PostgreSQL store, and what its errors mean.

Nothing here outlives a transaction, no setting and no prepared statement, so that a pooler such as PgBouncer
may give each transaction another server connection.
"""

import secrets
import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any, TypeVar

import psycopg
from sqlalchemy import URL, Connection, Engine, create_engine, event, text

from onomast_workers.outages import Damaged, DiskFull, Outage, Refused, redact
from onomast_workers.timing import stopping

_T = TypeVar("_T")

LOCK_TIMED_OUT = "55P03"
# Classes of SQLSTATE: connection, transaction state, rollback, resources, lock, operator, system.
_PASSING_STATES = ("08", "25", "40", "53", "55", "57", "58")
_CORRUPTION_STATES = ("XX001", "XX002")
_SECONDS_WHEN_STOPPING = 2
# A dead peer is noticed within about 20 s.
_TCP = {"keepalives_idle": 10, "keepalives_interval": 3, "keepalives_count": 3, "tcp_user_timeout": 20_000}
# The server's own timeouts spare a client that freezes in the middle of a statement, such as a COPY.
END_SILENT_WRITERS = text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
    "WHERE datname = current_database() AND usename = current_user "
    "AND starts_with(application_name, 'onomast') AND backend_xid IS NOT NULL AND wait_event_type = 'Client' "
    "AND state_change < now() - :seconds * interval '1 second'"
)
_IS_WORKING = (
    "SELECT 1 FROM pg_stat_activity "
    "WHERE application_name = %s AND state = 'active' AND wait_event_type IS DISTINCT FROM 'Client'"
)


class _WatchedConnection(psycopg.Connection[Any]):
    """Gives up on a server that stays silent. TCP's keepalives miss a frozen server or a stuck proxy.

    A long statement is silent too, so a second connection first asks whether the server is working on it.
    """

    silence: float
    is_working: Callable[[], bool]

    def wait(self, gen: Generator[Any, Any, _T], *args: Any, **kwargs: Any) -> _T:
        return super().wait(self._watched(gen), *args, **kwargs)

    def _watched(self, operation: Generator[Any, Any, _T]) -> Generator[Any, Any, _T]:
        """psycopg resumes this with what the socket is ready for, or with 0 ten times a second."""
        heard_at, abandoned = time.monotonic(), False
        try:
            awaited = next(operation)
            while True:
                if ready := (yield awaited):
                    heard_at, abandoned = time.monotonic(), False
                elif abandoned:
                    self.pgconn.finish()
                    raise psycopg.OperationalError(f"no reply for {time.monotonic() - heard_at:.0f} s")
                elif stopping.is_set():
                    abandoned = time.monotonic() - heard_at > _SECONDS_WHEN_STOPPING
                elif time.monotonic() - heard_at > self.silence:
                    if self.is_working():
                        heard_at = time.monotonic()
                    else:
                        abandoned = True  # After one more look, since the reply may have come meanwhile.
                awaited = operation.send(ready)
        except StopIteration as finished:
            result: _T = finished.value
            return result


def make_engine(url: URL, silence: float) -> Engine:
    """`silence` is how many seconds each side waits for the other, and a transaction for a lock."""
    engine = create_engine(url, hide_parameters=True, pool_pre_ping=True)
    milliseconds = round(silence * 1000)
    settings = (
        f"SET LOCAL idle_in_transaction_session_timeout = {milliseconds}; "
        f"SET LOCAL lock_timeout = {milliseconds}; SET LOCAL jit = off"
    )

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: Any, _record: Any, _: Any, given: dict[str, Any]) -> _WatchedConnection:
        name = f"onomast {secrets.token_hex(6)}"
        return _connect(given, name, silence, lambda: _is_working(given, name, silence))

    @event.listens_for(engine, "begin")
    def configure(connection: Connection) -> None:
        driver: Any = connection.connection.driver_connection
        driver.execute(settings).close()

    @event.listens_for(engine, "before_cursor_execute")
    def choose_format(_connection: Any, cursor: Any, _sql: str, _values: Any, context: Any, _: bool) -> None:
        """For a query with the execution option `binary`. Otherwise blobs travel as hexadecimal text."""
        if context and context.execution_options.get("binary"):
            cursor.format = psycopg.pq.Format.BINARY

    return engine


def _connect(
    given: dict[str, Any], name: str, silence: float, is_working: Callable[[], bool]
) -> _WatchedConnection:
    timeout = _SECONDS_WHEN_STOPPING if stopping.is_set() else round(silence * 2 / 3)
    options: dict[str, Any] = {**_TCP, "connect_timeout": max(timeout, 2), **given, "application_name": name}
    connection = _WatchedConnection.connect(prepare_threshold=None, **options)
    connection.silence, connection.is_working = silence, is_working
    return connection


def _is_working(given: dict[str, Any], name: str, silence: float) -> bool:
    try:
        with closing(_connect(given, "onomast", silence / 3, lambda: False)) as probe:
            probe.autocommit = True
            return probe.execute(_IS_WORKING, [name]).fetchone() is not None
    except psycopg.Error as error:
        # A server with no connection to spare is alive, and may well be working.
        return _is_crowded(str(error))


def explain(error: BaseException, name: str) -> Exception | None:
    """None for a fault in a statement or its values, which waiting would not mend."""
    cause = redact(" ".join(str(error).split()))
    unusable = Outage(f"Cannot use the store {name}: {cause}")
    state = getattr(error, "sqlstate", None)
    if state is None:
        # A server that is starting or stopping turns a client away before it asks for a password.
        attempt = getattr(error, "pgconn", None)
        if attempt and (attempt.needs_password or attempt.used_password) and not _is_crowded(cause):
            return Refused(*unusable.args)
        return unusable if isinstance(error, psycopg.OperationalError | psycopg.InterfaceError) else None
    if state == "53100":
        return DiskFull(f"The disk of the store {name} is full or failing ({cause}). Make room on it.")
    if state in _CORRUPTION_STATES:
        return damaged(name, cause)
    return unusable if state == "42501" or state.startswith(_PASSING_STATES) else None


def _is_crowded(cause: str) -> bool:
    """A failed connection has no SQLSTATE, so its message must tell that the server has none to spare."""
    return any(sign in cause for sign in ("too many", "connection slots", "max_client_conn"))


def damaged(name: str, cause: str) -> Damaged:
    return Damaged(
        f"The store {name} is damaged ({cause}). Restore the database from a backup. "
        "If only an index is named, REINDEX mends it."
    )
