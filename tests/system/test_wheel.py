"""The wheel, installed alone. Development tools bring packages that would hide a missing dependency."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.system import corpora
from tests.system.client import Client

# Run by the wheel's own Python. Most imports are inside functions, where `--help` does not reach them.
IMPORT_EVERYTHING = """
import importlib, importlib.util, pkgutil, onomast, onomast_workers
assert not importlib.util.find_spec("pytest") and ".venv-wheel" in onomast.__file__
for package in (onomast, onomast_workers):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        if not module.name.endswith(("__main__", "migrations.env")):
            try:
                importlib.import_module(module.name)
            except ModuleNotFoundError as error:
                assert error.name in ("pyarrow", "pypdfium2", "spacy"), f"{module.name}: {error}"
"""


def test_every_module_imports_without_the_extras(from_wheel):
    python = Path(from_wheel.program[0]).with_name("python")
    subprocess.run([python, "-I", "-c", IMPORT_EVERYTHING], check=True)


def test_every_command_shows_its_help(from_wheel):
    def commands_under(*words):
        shown = from_wheel.run(*words, "--help").stdout
        assert f"Usage: onomast {' '.join(words)}" in shown
        panels = shown.partition("╯")[2] if "COMMAND [ARGS]" in shown else ""
        return [(*words, name) for name in re.findall(r"^│ ([a-z]+) ", panels, re.MULTILINE)]

    from_wheel.env |= {"TERM": "dumb", "PYTHONUTF8": "1"}
    with ThreadPoolExecutor(2) as pool:
        first = commands_under()
        second = [each for found in pool.map(lambda words: commands_under(*words), first) for each in found]
        assert not any(pool.map(lambda words: commands_under(*words), second))
    assert {("link",), ("worker",), ("delete",), ("kb", "build"), ("collection", "list")} <= {*first, *second}


def test_the_demo_runs_and_a_cluster_gives_its_answers_through_the_api(from_wheel, cluster, example):
    assert float(re.search(r"accuracy +([\d.]+)", from_wheel.run("demo").stdout)[1]) > 0.85
    demo = from_wheel.folder / "onomast-demo"
    from_wheel.env["ONOMAST_KB"] = str(demo / "kb")
    serve, worker = from_wheel.serve(), from_wheel.worker()
    job = from_wheel.run("submit", demo / "queries.xml", "--docs", demo / "docs.sgml").stdout.strip()
    client = Client(serve.url)
    client.finish(f"/api/jobs/{job}")
    assert from_wheel.run("export", job, "--format", "jsonl").stdout == (demo / "answers.jsonl").read_text()
    posted = client.finish(client.submit(corpora.stories(example, 1)))
    assert client.get(posted)["linked"] > 0
    assert client.get("/api/overview")["workers"] == 1
    assert "<script" in client.text("/") and "onomast_answers_total" in client.text("/metrics")
    assert "FAULT" not in from_wheel.run("doctor").stdout
    assert (worker.stop(), serve.stop()) == (0, 0)
    assert "Traceback" not in serve.log + worker.log
