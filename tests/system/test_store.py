import multiprocessing
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from onomast.errors import InputError
from onomast_workers.brokers.addresses import redis_name
from onomast_workers.outages import Outage
from onomast_workers.store import database
from onomast_workers.store.database import Store
from onomast_workers.store.schema import metadata
from onomast_workers.store.sql import bulk_insert
from tests.system import corpora
from tests.system.operator import until
from tests.system.servers import PASSWORD


def test_the_migration_makes_the_schema_that_the_code_expects(store):
    with store.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_transaction_of_one_bulk_insert_is_committed(store):
    with store.write() as connection:
        bulk_insert(connection, metadata.tables["models"], [("hash", b"content")])
    with store.read() as connection:
        assert connection.scalar(text("SELECT count(*) FROM models")) == 1


def test_those_who_meet_an_empty_store_together_agree_on_it(store_url):
    with multiprocessing.get_context("fork").Pool(4) as pool:
        assert len(set(pool.map(_token, [store_url] * 4, chunksize=1))) == 1


def _token(url):
    with Store.open(url) as store:
        return store.token


def test_a_store_from_a_later_version_is_refused(store, store_url):
    with store.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '99'"))
    with pytest.raises(InputError, match="newer Onomast"):
        Store.open(store_url)


def test_the_default_store_is_private_and_kept_out_of_git(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Store.open().close()
    assert stat.S_IMODE((tmp_path / ".onomast").stat().st_mode) == 0o700
    assert stat.S_IMODE((tmp_path / ".onomast/store.db").stat().st_mode) == 0o600
    assert (tmp_path / ".onomast/.gitignore").read_text() == "*\n"


def test_a_file_that_is_no_store_is_left_as_it_was(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("my notes\n" * 100)
    with pytest.raises(InputError, match="is not a store"):
        Store.open(f"sqlite:///{notes}")
    assert notes.read_text() == "my notes\n" * 100


def test_a_refused_password_is_not_repeated(postgres):
    with pytest.raises(Outage, match="password authentication failed") as caught:
        Store.open(postgres.url.replace(PASSWORD, "hunter2"))
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "url",
    [
        "u:hunter2@127.0.0.1",
        "mysql://u:hunter2@127.0.0.1/x",
        "postgresql://u:a@hunter2@127.0.0.1/x",
        "sqlite://",
    ],
)
def test_a_bad_store_url_is_refused_without_its_password(url):
    with pytest.raises(InputError, match="--store") as caught:
        Store.open(url)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "url",
    [
        "amqp://u:hunter2@host",
        "redis://:hunter2/x@host",
        "redis://:a?hunter2@host",
        "redis://:hunter2@host/db",
    ],
)
def test_a_bad_broker_url_is_refused_without_its_password(url):
    with pytest.raises(InputError, match="--broker") as caught:
        redis_name(url)
    assert "hunter2" not in str(caught.value)


def test_two_spellings_of_a_broker_have_one_name():
    assert redis_name("redis://:hunter2@Host") == redis_name("redis://host:6379/0") == "redis://host:6379/0"


def test_two_submits_of_one_corpus_at_once_make_one_whole_job(desk, example):
    files = corpora.many(desk.folder, example, 10)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda size: desk.submit(files, batch_size=size), (7, 30))
    assert first.id == second.id
    assert len(desk.answers(desk.finish(first))) == first.queries


def test_a_process_that_freezes_in_the_middle_of_a_statement_loses_its_locks(postgres, monkeypatch):
    def can_write():
        with suppress(Outage), store.write() as connection:
            return connection.exec_driver_sql("UPDATE identity SET token = 'ours'").rowcount

    monkeypatch.setattr(database, "SILENCE_SECONDS", 1)
    with Store.open(postgres.new_database()) as store:
        assert store.token
        with pytest.raises(Outage), store.write() as frozen:
            frozen.exec_driver_sql("UPDATE identity SET token = 'theirs'")
            with frozen.connection.driver_connection.cursor().copy("COPY counters FROM STDIN"):
                until(can_write, "the lock")
        assert can_write()
