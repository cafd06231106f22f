"""The commands of a cluster, on Redis and PostgreSQL."""

import shutil

import pytest

from onomast.kb.base import KnowledgeBase
from onomast_workers.store.database import Store
from onomast_workers.store.queue.reports import totals
from onomast_workers.store.records import get_job
from tests.system import corpora, faults
from tests.system.operator import until
from tests.system.servers import PASSWORD, Redis


@pytest.fixture
def files(tmp_path, example):
    return corpora.many(tmp_path, example, 6)


@pytest.fixture
def shared(cluster):
    with Store.open(cluster.env["ONOMAST_STORE"]) as store:
        yield store


def submit(cluster, files, *options):
    [job] = cluster.run("submit", *files.arguments, *options).stdout.splitlines()
    return job


def exported(cluster, job):
    cluster.run("status", job, "--wait")
    return cluster.run("export", job, "--format", "jsonl").stdout


def test_status_says_what_a_job_lacks_until_it_has_it(cluster, files, example, example_kb, shared):
    def blockers():
        return " ".join(cluster.json("status", job)["hindrances"])

    other = shutil.copytree(example_kb, cluster.folder / "other")
    (cluster.folder / "own.csv").write_text("id,name\nX1,Voltara Cells\n")
    cluster.run("kb", "add", other, "own.csv")
    job = submit(cluster, files, "--kb", other)
    assert "No coordinator runs" in blockers()
    cluster.serve().says("serve.started")
    cluster.worker().says("worker.started")
    theirs, ours = KnowledgeBase(example_kb).fingerprint, KnowledgeBase(other).fingerprint
    until(lambda: f"The live workers have KB {theirs}" in blockers())
    assert f"No live worker has its KB {ours}" in blockers()
    cluster.worker("--kb", other, "--queues", "expansion, candidates,features,ranking")
    until(lambda: get_job(shared, job).phase == "cluster")
    assert "--queues nil" in blockers()


def test_a_job_outlasts_a_pause_a_stopped_worker_and_a_change_to_its_kb(cluster, files, example_kb, shared):
    kb = cluster.env["ONOMAST_KB"] = str(shutil.copytree(example_kb, cluster.folder / "kb"))
    cluster.sabotage(delay=0.05)
    cluster.serve()
    first = cluster.worker()
    job = submit(cluster, files, "--batch-size", 1)
    until(lambda: get_job(shared, job).answered)
    assert first.stop() == 0
    cluster.run("pause", job)
    assert cluster.json("status", job)["state"] == "paused"
    (cluster.folder / "own.csv").write_text(
        "id,name,description\nX1,Voltara Cells,Batteries for electric cars.\n"
    )
    cluster.run("kb", "add", kb, "own.csv")
    cluster.run("cancel", job)
    assert "cancelled" in cluster.run("status", job, "--wait", status=3).stderr
    cluster.sabotage(delay=0)
    cluster.worker()
    cluster.run("resume", job)
    later = submit(cluster, files)
    assert exported(cluster, job) == corpora.by_linker(example_kb, files)
    assert exported(cluster, later) == corpora.by_linker(kb, files) != corpora.by_linker(example_kb, files)
    with shared.read() as connection:
        assert not totals(connection).get("failures")
    cluster.run("delete", job)
    assert [each["id"] for each in cluster.json("status")["jobs"]] == [later]


def test_a_worker_that_starts_before_its_servers_waits_for_them(cluster, postgres, redis):
    for server in (postgres, redis):
        server.crash()
    try:
        worker = cluster.worker()
        worker.says("service.waiting.*store|store.*service.waiting")
    finally:
        for server in (postgres, redis):
            server.start()
    worker.says("worker.started")
    assert worker.stop() == 0


def test_a_users_model_reaches_the_workers_through_the_store(cluster, files, example, example_kb):
    cluster.run(
        "train", "--set", example.queries, example.docs, example.gold, "--kb", example_kb, "-o", "my.model"
    )
    expected = corpora.by_linker(example_kb, files, model=cluster.folder / "my.model")
    job = submit(cluster, files, "--model", "my.model")
    (cluster.folder / "my.model").unlink()
    cluster.serve()
    cluster.worker()
    assert exported(cluster, job) == expected != corpora.by_linker(example_kb, files)


def test_link_runs_over_tls_and_trusts_no_unknown_certificate(cluster, files, example_kb):
    command = ("link", *files.arguments, "--format", "jsonl", "--workers", 1, "--broker")
    with Redis(tls=True) as secure:
        assert "certificate verify failed" in cluster.run(*command, secure.url.split("?")[0], status=3).stderr
        assert cluster.run(*command, secure.url).stdout == corpora.by_linker(example_kb, files)


def test_doctor_tells_its_faults_apart_and_shows_no_password(cluster, redis):
    assert "no tables yet" in cluster.run("doctor").stdout
    redis.client.config_set("maxmemory-policy", "allkeys-lru")
    try:
        assert "noeviction" in cluster.run("doctor", status=1).stdout
    finally:
        redis.client.config_set("maxmemory-policy", "noeviction")
    for name in ("ONOMAST_STORE", "ONOMAST_BROKER"):
        cluster.env[name] = cluster.env[name].replace(PASSWORD, "hunter2")
    report = cluster.run("doctor", "--kb", "nowhere", status=1).stdout
    assert [line.split()[1] for line in report.splitlines() if "FAULT" in line] == [
        "KB:",
        "store:",
        "broker:",
    ]
    assert "hunter2" not in report + cluster.run("worker", status=3).stderr


def test_a_job_that_meets_every_fault_exports_what_a_calm_one_does(
    tmp_path, example, example_kb, redis, postgres
):
    with faults.Harness(tmp_path, example, example_kb, lease=3) as harness:
        calm, stormy = harness.run(None), harness.run(seed=1)
    assert stormy.export == calm.export
    assert set(stormy.recovery) == set(faults.FAULTS)
