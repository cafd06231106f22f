"""Servers that are full, silent, pooled or short of rights, a damaged store, and a closed terminal."""

import os
import pty
import signal
import subprocess
import sys

import pytest

from onomast_workers.brokers.redis import RedisBroker
from onomast_workers.jobs.coordinator import Coordinator
from onomast_workers.jobs.status import job_status
from onomast_workers.outages import BrokerOutage, Outage
from onomast_workers.processes.supervisor import Supervisor
from onomast_workers.store.database import Store
from onomast_workers.store.jobs import controls
from onomast_workers.store.queue.reports import totals
from tests.system import corpora
from tests.system.desk import Desk
from tests.system.operator import PATIENCE, until
from tests.system.proxy import Proxy
from tests.system.servers import PASSWORD

on_sqlite = pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)


@pytest.fixture
def files(tmp_path, example):
    return corpora.many(tmp_path, example, 2)


@pytest.fixture
def short_silence(monkeypatch):
    monkeypatch.setattr("onomast_workers.store.database.SILENCE_SECONDS", 1.5)


def test_a_batch_too_large_for_redis_is_finished_by_the_worker_that_has_it(
    cluster, redis, example, example_kb
):
    text, names = corpora.stories(example, 1)["d0"]
    files = corpora.write(cluster.folder, {"large": (text * 1500, names), "small": (text, names)})
    cluster.sabotage(send=True)
    with redis.limited_to(redis.client.info("memory")["used_memory"] + 1_000_000):
        done = cluster.run("link", *files.arguments, "--format", "jsonl", "--workers", 1)
    assert "It is full" in done.stderr
    assert done.stdout == corpora.by_linker(example_kb, files)


@on_sqlite
def test_a_batch_whose_messages_are_always_lost_is_finished_without_the_broker(store, example_kb, files):
    desk = Desk(store, example_kb, files.docs.parent, lease=0.1)
    job = desk.submit(files)

    def finished():
        desk.coordinator.tick()
        while desk.messages:
            if (message := desk.messages.popleft()).stage != "features":
                desk.deliver(message)
        return desk.fresh(job).done

    until(finished)
    assert desk.fresh(job).answered == job.queries and not desk.fresh(job).failed


@on_sqlite
def test_status_names_a_full_redis_until_there_is_room(desk, redis, files):
    broker = RedisBroker(redis.url, desk.store.token)
    desk.name = broker.name
    job, coordinator = desk.submit(files), Coordinator(desk.store, broker, desk.timing)

    def said():
        return " ".join(job_status(desk.store, desk.fresh(job)).blockers)

    with redis.limited_to(1):
        for _ in range(2):
            with pytest.raises(BrokerOutage):
                coordinator.tick()
        assert "Raise its maxmemory" in said()
    for _ in range(2):
        coordinator.tick()
    assert "maxmemory" not in said()
    assert broker.depth("expansion", job.route) == 1
    broker.close()


def test_a_worker_joins_a_full_redis_and_finishes_the_batches_in_it(cluster, redis, example_kb, files):
    with Store.open(cluster.env["ONOMAST_STORE"]) as store:
        desk, broker = Desk(store, example_kb, cluster.folder), RedisBroker(redis.url, store.token)
        desk.name = broker.name
        job = desk.submit(files)
        Coordinator(store, broker, desk.timing).tick()
        broker.close()
        with redis.limited_to(1):
            worker = cluster.worker()
            worker.says("batch.ranked")
            assert "It is full" in cluster.run("doctor", "--quick", status=1).stdout
        assert desk.fresh(job).answered == job.queries and "worker.died" not in worker.log


@on_sqlite
def test_status_names_workers_that_are_cut_off_from_redis(desk, redis, example_kb, files):
    broker = RedisBroker(redis.url, desk.store.token, brisk=True)
    desk.name, desk.coordinator = broker.name, Coordinator(desk.store, broker, desk.timing)
    job = desk.submit(files)
    controls.pause(desk.store, job.id)
    desk.coordinator.tick()
    supervisor = Supervisor(desk.store, broker, example_kb, desk.timing, workers=1)
    try:
        with redis.stopped():
            supervisor.check_broker()
        supervisor.tick()
        [said] = job_status(desk.store, controls.resume(desk.store, job.id)).blockers
        assert "get no work. Cannot use the broker" in said
    finally:
        supervisor.stop(gently=False)
        broker.close()


def test_a_worker_that_crashes_while_publishing_has_its_batch_blamed(cluster, example):
    text, names = corpora.stories(example, 1)["d0"]
    files = corpora.write(cluster.folder, {"huge": (f"{text} SEGFAULTS", names)})
    cluster.sabotage(poison=files.docs, send=True)
    done = cluster.run("link", *files.arguments, "--format", "jsonl", "--workers", 1)
    assert done.stderr.count('"outcome": "resent"') == 2 and "stale" not in done.stderr
    with Store.open(cluster.env["ONOMAST_STORE"]) as store, store.read() as connection:
        assert totals(connection)["failures"] == {"candidates": 2}
    assert not any(answer["error"] for answer in corpora.records(done.stdout).values())


def test_a_silent_connection_is_given_up_and_a_long_statement_is_not(postgres, short_silence):
    with Proxy(postgres) as network, Store.open(network.before(postgres.new_database())) as store:
        with store.read() as connection:
            connection.exec_driver_sql("SELECT pg_sleep(2)")
        with pytest.raises(Outage, match="no reply"), store.read() as connection:
            network.silence()
            network.heal()
            connection.exec_driver_sql("SELECT 1")
        assert store.now()


def test_a_worker_whose_store_is_silent_stops_on_sigterm(cluster, postgres):
    with Proxy(postgres) as network:
        cluster.env["ONOMAST_STORE"] = network.before(cluster.env["ONOMAST_STORE"])
        worker = cluster.worker()
        worker.says("worker.started")
        network.silence()
        assert worker.stop() == 0


def test_pgbouncer_in_transaction_mode_keeps_our_settings_to_our_transactions(
    postgres, pgbouncer, example_kb, files, short_silence
):
    with Store.open(pgbouncer.before(postgres.new_database())) as store:
        with store.read() as first, store.read() as second, store.read() as third:
            shown = {each.exec_driver_sql("SHOW lock_timeout").scalar() for each in (first, second, third)}
        assert shown == {"1500ms"}
        desk = Desk(store, example_kb, files.docs.parent)
        answers = desk.link(files, batch_size=5)
        assert [answer.link for answer in answers.values()] == [
            record["link"] for record in corpora.records(corpora.by_linker(example_kb, files)).values()
        ]
        with store.read() as connection:
            connection.exec_driver_sql("SELECT pg_sleep(2)")


@pytest.fixture
def redis_user(cluster, redis):
    def log_in(*rights):
        redis.client.execute_command("ACL", "SETUSER", "ann", "reset", "on", f">{PASSWORD}", *rights)
        cluster.env["ONOMAST_BROKER"] = redis.url.replace("//:", "//ann:")

    yield log_in
    redis.client.acl_deluser("ann")


def test_a_redis_user_without_channels_is_told_the_rights_that_are_enough(
    cluster, redis_user, files, example_kb
):
    redis_user("~*", "+@all")
    said = cluster.run("doctor", "--quick", status=1).stdout
    assert "FAULT broker" in said and "channel" in said
    assert "ACL SETUSER" in cluster.run("worker", status=3).stderr
    redis_user(*said.partition("ACL SETUSER NAME")[2].split())
    assert "may not run INFO" in cluster.run("doctor", "--quick").stdout
    done = cluster.run("link", *files.arguments, "--format", "jsonl", "--workers", 1)
    assert done.stdout == corpora.by_linker(example_kb, files)


def test_a_corrupt_store_is_reported_at_once_with_the_remedy(operator, example_kb, files):
    path = operator.folder / "store.db"
    with Store.open(f"sqlite:///{path}") as store, store.read() as connection:
        page = connection.exec_driver_sql(
            "SELECT rootpage FROM sqlite_master WHERE name = 'processes'"
        ).scalar()
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(bytes(4096))
    operator.env["ONOMAST_STORE"] = f"sqlite:///{path}"
    said = operator.run("link", *files.arguments, "--kb", example_kb, "--workers", 1, status=3).stderr
    assert "is damaged" in said and ".recover" in said and "Waiting" not in said
    assert "is damaged" in operator.run("serve", "--port", 0, status=3).stderr
    assert "is damaged" in operator.run("doctor", status=1).stdout


def test_link_writes_its_answers_after_its_terminal_has_closed(operator, example_kb, files):
    terminal, line = pty.openpty()
    operator.sabotage(delay=0.2)
    command = ["link", *files.arguments, "--kb", example_kb, "--workers", 1, "-o", "out.jsonl"]
    with subprocess.Popen(
        [sys.executable, "-m", "onomast_workers", *map(str, command)],
        cwd=operator.folder,
        env=operator.env | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN),
        **dict.fromkeys(("stdin", "stdout", "stderr"), line),
    ) as process:
        os.close(line)
        while b"%" not in os.read(terminal, 4096):
            pass
        os.close(terminal)
        process.send_signal(signal.SIGHUP)
        assert process.wait(PATIENCE) == 0
    assert (operator.folder / "out.jsonl").read_text() == corpora.by_linker(example_kb, files)
