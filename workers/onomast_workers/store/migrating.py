"""Bringing a store's schema to this release's revision."""

import threading
from typing import TYPE_CHECKING

from sqlalchemy import inspect, text

from onomast.errors import InputError
from onomast_workers.store.schema import REVISION
from onomast_workers.store.sql import is_sqlite

if TYPE_CHECKING:
    from onomast_workers.store.database import Store

_MIGRATION_LOCK = 0x6F6E6F01
# Alembic keeps the migration under way in a global.
_ALEMBIC = threading.Lock()


def revision(store: "Store") -> str | None:
    """The version of the schema, or None in an empty database."""
    with store.read() as connection:
        if not inspect(connection).has_table("alembic_version"):
            return None
        found: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
        return found


def make_current(store: "Store", *, read_only: bool) -> None:
    """What `Store.open` does about the schema. `read_only` says that the command only reads."""
    if revision(store) != REVISION:
        migrate(store)


def migrate(store: "Store") -> None:
    from alembic.command import upgrade
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config()
    config.set_main_option("script_location", "onomast_workers.store:migrations")
    with _ALEMBIC, store.write() as connection:
        if not is_sqlite(connection):
            connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        config.attributes["connection"] = connection
        try:
            upgrade(config, "head")
        except CommandError as error:
            raise InputError(
                f"The store {store.name} was made by a newer Onomast or by another program ({error}). "
                "Upgrade Onomast, or give another --store."
            ) from None
