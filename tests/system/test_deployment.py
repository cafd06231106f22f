"""The files under docker/ and ops/: checked by their own tools, and run as plain processes."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.needs import lacking
from tests.system import corpora
from tests.system.client import Client
from tests.system.operator import Operator, Running, until
from tests.system.servers import PASSWORD, free_port
from tests.system.wiki import Wiki

ROOT = Path(__file__).parents[2]
COMPOSE = ROOT / "docker/compose.yaml"
PROMETHEUS = ROOT / "ops/prometheus"
SERVICES = yaml.safe_load(COMPOSE.read_text())["services"]
RULES = yaml.safe_load((PROMETHEUS / "rules.yml").read_text())["groups"][0]["rules"]
QUEUES = ["expansion", "candidates", "features", "ranking", "lookups", "nil"]
TOKEN = "a-token-of-enough-length"
SECRETS = ("POSTGRES_PASSWORD", "REDIS_PASSWORD", "GRAFANA_PASSWORD", "ONOMAST_TOKEN")


def program(name):
    return shutil.which(name) or lacking(f"{name} is not installed")


def tool(name, *arguments, **options):
    return subprocess.run([program(name), *arguments], capture_output=True, text=True, **options)


def compose_config(without=None):
    env = {name: "x" * 20 for name in SECRETS if name != without} | {"KB_FOLDER": "/srv/kb"}
    return tool(
        "docker-compose", "--env-file", os.devnull, "-f", COMPOSE, "config", "--format", "json", env=env
    )


def test_compose_accepts_the_file_and_publishes_only_the_dashboards_on_loopback():
    done = compose_config()
    assert (done.returncode, done.stderr) == (0, "")
    services = json.loads(done.stdout)["services"]
    published = {name: port["host_ip"] for name, each in services.items() for port in each.get("ports", ())}
    assert published == {"serve": "127.0.0.1", "grafana": "127.0.0.1"}
    assert all("healthcheck" in each for each in services.values())
    mounted = [
        v["source"] for each in services.values() for v in each.get("volumes", ()) if v["type"] == "bind"
    ]
    assert {source for source in mounted if not Path(source).exists()} <= {"/srv/kb"}


@pytest.mark.parametrize("secret", SECRETS)
def test_compose_has_no_default_password(secret):
    done = compose_config(without=secret)
    assert done.returncode != 0 and secret in done.stderr


def test_systemd_accepts_the_units(tmp_path):
    for unit in (ROOT / "ops/systemd").glob("*.service"):
        installed = unit.read_text().replace("/opt/onomast/bin", str(Path(sys.executable).parent))
        (tmp_path / unit.name).write_text(installed)
    units = ["./onomast-serve.service", "./onomast-worker@features.service"]
    done = tool("systemd-analyze", "verify", *units, cwd=tmp_path)
    assert done.returncode == 0 and "onomast" not in done.stderr, done.stderr


def test_the_units_share_one_user_and_keep_its_caches_in_one_folder():
    for unit in (ROOT / "ops/systemd").glob("*.service"):
        lines = unit.read_text().splitlines()
        assert {"User=onomast", "CacheDirectory=onomast"} <= set(lines)
        assert any(line.startswith("Environment=XDG_CACHE_HOME=/var/cache ") for line in lines)


def test_promtool_finds_that_each_fault_raises_its_alert_and_health_raises_none():
    for arguments in (("check", "rules", "rules.yml"), ("test", "rules", "rules.test.yml")):
        done = tool("promtool", *arguments, cwd=PROMETHEUS)
        assert done.returncode == 0, done.stdout + done.stderr


def test_each_alert_has_a_section_of_the_runbook():
    for rule in RULES:
        path, _, anchor = rule["annotations"]["runbook"].partition("#")
        assert f"\n## {anchor}\n" in (ROOT / path).read_text().lower()


@pytest.fixture(scope="module")
def deployed(tmp_path_factory, postgres, redis, example, example_kb):
    """The compose file's services and Prometheus, after a job that had to wait for its NIL consumer."""
    folder = tmp_path_factory.mktemp("deployed")
    env = {
        "ONOMAST_STORE": postgres.new_database(),
        "ONOMAST_BROKER": redis.url,
        "ONOMAST_KB": str(example_kb),
    }
    assert env.keys() <= SERVICES["nil"]["environment"].keys()
    with Operator(folder, ONOMAST_TOKEN=TOKEN, ONOMAST_LOOKUP_RATE="6000", **env) as shell, Wiki() as wiki:
        local = {"0.0.0.0": "127.0.0.1", "8642": "0"}
        serve = shell.start(*(local.get(word, word) for word in SERVICES["serve"]["command"]))
        workers = {queue: shell.start(*SERVICES[queue]["command"]) for queue in QUEUES[:-1]}
        client = Client(serve.url, TOKEN)
        prometheus = start_prometheus(shell, serve.url)
        until(lambda: query(prometheus, "up == 1"), "the first scrape", pause=0.3)
        files = corpora.many(folder, example, 3)
        asking = ("--contact", "me@example.org", "--lookup-url", wiki.url)
        job = shell.run("submit", *files.arguments, "--batch-size", 30, *asking).stdout.strip()
        until(
            lambda: query(prometheus, 'ALERTS{alertname="OnomastNoWorkers", queue="nil"}'), "the alert", 0.3
        )
        workers["nil"] = shell.start(*SERVICES["nil"]["command"])
        client.finish(f"/api/jobs/{job}")
        until(lambda: query(prometheus, 'onomast_jobs{state="done"} == 1'), "the last scrape", pause=0.3)
        yield SimpleNamespace(
            shell=shell, client=client, prometheus=prometheus, workers=workers, files=files, job=job
        )


def start_prometheus(shell, target):
    config = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())
    (scrape,) = config["scrape_configs"]
    assert scrape["static_configs"] == [{"targets": ["serve:8642"]}]
    scrape["static_configs"] = [{"targets": [target.removeprefix("http://")]}]
    scrape["authorization"]["credentials_file"] = "token"
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    (shell.folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    (shell.folder / "token").write_text(TOKEN)
    shutil.copy(PROMETHEUS / "rules.yml", shell.folder)
    address = f"127.0.0.1:{free_port()}"
    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
    running = Running([program("prometheus"), *options], shell.folder / "prometheus.log", cwd=shell.folder)
    shell.started.append(running)
    running.says("ready to receive")
    return Client(f"http://{address}")


def query(prometheus, expression):
    return [
        float(each["value"][1])
        for each in prometheus.get("/api/v1/query", query=expression)["data"]["result"]
    ]


def counters(client):
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(client.text("/metrics"))
        for sample in family.samples
        if family.type != "gauge"
    }


def test_a_service_for_each_queue_gives_the_linkers_answers(deployed, example_kb):
    exported = deployed.shell.run("export", deployed.job, "--format", "jsonl").stdout
    assert exported == corpora.by_linker(example_kb, deployed.files)


def test_the_health_checks_pass(deployed):
    deployed.shell.run(*SERVICES["nil"]["healthcheck"]["test"][2:])
    check = SERVICES["serve"]["healthcheck"]["test"][-1].replace("http://127.0.0.1:8642", deployed.client.url)
    assert deployed.client.url in check
    subprocess.run([sys.executable, "-c", check], check=True)


def test_every_query_of_the_grafana_dashboard_finds_data(deployed):
    panels = json.loads((ROOT / "ops/grafana/onomast.json").read_text())["panels"]
    found = {
        panel["title"]: query(deployed.prometheus, target["expr"].replace("$__rate_interval", "10m"))
        for panel in panels
        for target in panel["targets"]
    }
    assert [title for title, values in found.items() if not any(value >= 0 for value in values)] == []
    for title in ("Answers a second", "Mean service time", "Web lookups a second", "Workers", "Store size"):
        assert max(found[title]) > 0, title


def test_every_metric_that_an_alert_reads_exists(deployed):
    names = {name for rule in RULES for name in re.findall(r"onomast_\w+", rule["expr"])}
    assert names and [name for name in names if not query(deployed.prometheus, name)] == []


def test_the_metrics_are_well_formed_and_name_no_job(deployed):
    text = deployed.client.text("/metrics")
    done = tool("promtool", "check", "metrics", input=text)
    assert done.returncode == 0, done.stdout + done.stderr
    assert deployed.job not in text
    assert PASSWORD not in text + deployed.client.text("/api/overview") + deployed.client.text("/api/jobs")


def test_counters_outlive_the_workers_and_the_job(deployed):
    before, job = counters(deployed.client), deployed.client.get(f"/api/jobs/{deployed.job}")
    assert before["onomast_answers_total", "linked"] == job["linked"] > 0
    assert before["onomast_queue_wait_seconds_count", "ranking"] > 1
    for worker in deployed.workers.values():
        worker.stop(signal.SIGKILL)
    deployed.shell.run("delete", deployed.job)
    assert counters(deployed.client) == before
