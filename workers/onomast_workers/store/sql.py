"""The few things that SQLite and PostgreSQL spell differently."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Double, Select, Table, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

_T = TypeVar("_T")


class now(FunctionElement[float]):
    """The store's clock, in seconds since 1970. Hosts' clocks need not agree."""

    type = Double()
    inherit_cache = True


@compiles(now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', statement_timestamp())"


def clock(connection: Connection) -> float:
    return connection.execute(select(now())).scalar_one()


def is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return sqlite.insert(table) if is_sqlite(connection) else postgresql.insert(table)


def keep_index_order(connection: Connection) -> None:
    """For this transaction. PostgreSQL has no statistics on a new job, and would sort it for each page."""
    if not is_sqlite(connection):
        connection.exec_driver_sql("SET LOCAL enable_sort = off")


def in_parts(values: Sequence[_T], size: int = 5000) -> Iterator[Sequence[_T]]:
    """By default short enough for an IN list."""
    return (values[start : start + size] for start in range(0, len(values), size))


def where_in(
    connection: Connection, query: Select[*tuple[Any, ...]], column: ColumnElement[Any], values: Iterable[Any]
) -> Iterator[Any]:
    """The query's rows in which the column has one of the values, however many those are."""
    for part in in_parts(sorted(set(values))):
        yield from connection.execute(query.where(column.in_(part))).all()


def short_hash(text: str) -> int:
    """63 bits, for a column that only finds rows."""
    return int.from_bytes(blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()) >> 1


def bulk_insert(
    connection: Connection,
    table: Table,
    rows: Sequence[tuple[Any, ...]],
    *,
    columns: Sequence[str] | None = None,
    on_conflict: str = "",
) -> None:
    """Insert plain tuples past SQLAlchemy's work on each value, which costs more than the insert."""
    if not rows:
        return
    names = columns or table.columns.keys()
    target = "{} ({})".format(table.name, ", ".join(f'"{name}"' for name in names))
    conflict = on_conflict and f"ON CONFLICT {on_conflict}"
    if is_sqlite(connection):
        marks = ", ".join("?" * len(names))
        connection.exec_driver_sql(f"INSERT INTO {target} VALUES ({marks}) {conflict}", list(rows))
        return
    types = [table.c[name].type.compile(connection.dialect).split(" COLLATE")[0].lower() for name in names]
    if conflict:
        arrays = ", ".join(f"%b::{kind}[]" for kind in types)
        values = tuple(list(column) for column in zip(*rows, strict=True))
        connection.exec_driver_sql(f"INSERT INTO {target} SELECT * FROM unnest({arrays}) {conflict}", values)
        return
    driver: Any = connection.connection.driver_connection
    with driver.cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types(types)
        for row in rows:
            copy.write_row(row)


def storable(text: str) -> str:
    """For columns that are only shown or searched: PostgreSQL's text cannot hold U+0000."""
    return text.replace("\0", "\ufffd")
