"""`onomast link` and the commands around it, with no server."""

import csv
import fcntl
import json
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.request import urlopen

import psutil
import pytest

from onomast.errors import InputError
from onomast_workers.outages import Outage
from onomast_workers.store.database import Store
from onomast_workers.store.records import list_jobs
from tests.system import corpora
from tests.system.operator import Operator, until


@pytest.fixture
def user(operator, example_kb):
    operator.env["ONOMAST_KB"] = str(example_kb)
    return operator


@pytest.fixture
def files(tmp_path, example):
    return corpora.many(tmp_path, example, 6)


def newest_job(folder):
    with (
        suppress(InputError, Outage),
        Store.open(f"sqlite:///{folder}/.onomast/store.db", create=False) as store,
    ):
        return next(iter(list_jobs(store)), None)


def under_way(folder, answered=0):
    return until(lambda: (job := newest_job(folder)) and job.answered > answered and job, "the first answers")


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(("batch_size", "workers"), [(1, 3), (40, 2), (5000, 1)])
def test_the_queues_give_linkers_answers_whatever_the_batches_and_workers(
    user, files, example_kb, batch_size, workers
):
    user.env["PYTHONHASHSEED"] = str(batch_size)
    user.run("link", *files.arguments, "-o", "out.jsonl", "--batch-size", batch_size, "--workers", workers)
    assert (user.folder / "out.jsonl").read_text() == corpora.by_linker(example_kb, files)


def test_raw_text_in_another_encoding_is_linked_as_linker_would(user, example_kb):
    for folder, encoding in (("utf8", "utf-8"), ("latin", "cp1252")):
        (user.folder / folder).mkdir()
        text = "“Café” owners in Kelmouth cheered Kelmouth Rovers, said Zoë Barwick."
        (user.folder / folder / "a.txt").write_text(text, encoding=encoding)
        (user.folder / folder / "b.txt").write_text("nothing to see here", encoding=encoding)
    done = user.run("link", "--docs", "latin", "--encoding", "cp1252", "--workers", 1)
    assert done.stdout == corpora.by_linker(example_kb, (None, user.folder / "utf8"))
    found = next(each for each in corpora.records(done.stdout).values() if each["title"] == "Kelmouth Rovers")
    assert user.json("explain", newest_job(user.folder).id, found["query_id"])["answer"] == found


@pytest.fixture(scope="module")
def linked(tmp_path_factory, example, example_kb):
    """A user who has linked the example, with one more query whose document is missing."""
    with Operator(tmp_path_factory.mktemp("linked"), ONOMAST_KB=str(example_kb)) as user:
        stray = '<query id="STRAY"><name>Kelmouth</name><docid>lost</docid></query>\n</kbpentlink>'
        (user.folder / "q.xml").write_text(example.queries.read_text().replace("</kbpentlink>", stray))
        user.link = ("link", "q.xml", "--docs", example.docs, "--workers", 1)
        user.first = user.run(*user.link, "-o", "out.tab", status=1)
        user.job = newest_job(user.folder).id
        yield user


def test_a_query_without_its_document_is_listed_and_is_a_nil_of_its_own(linked):
    assert re.search(r'Rejected: q.xml, line \d+: query STRAY names document "lost"', linked.first.stderr)
    *others, last = [line.split("\t") for line in (linked.folder / "out.tab").read_text().splitlines()]
    assert (last[0], last[1][:3], last[2]) == ("STRAY", "NIL", "0.0001")
    assert last[1] not in [link for _, link, _ in others]
    assert linked.first.stdout == ""


def test_the_same_command_returns_the_stored_answers(linked):
    again = linked.run(*linked.link, "--batch-size", 3, status=1)
    assert again.stdout == (linked.folder / "out.tab").read_text()
    assert "stored answers" in again.stderr and linked.job in again.stderr


def test_export_writes_another_format(linked):
    rows = list(
        csv.DictReader(linked.run("export", linked.job, "--format", "csv", status=1).stdout.splitlines())
    )
    assert (rows[0]["name"], rows[-1]["query_id"]) == ("Kelmouth", "STRAY") and "lost" in rows[-1]["error"]


def test_explain_shows_the_candidates_and_the_verdict(linked):
    text = linked.run("explain", linked.job, "EX04").stdout
    assert all(
        part in text for part in ("Tom Varley (footballer)", "Tom Varley (politician)", "Why", "Feature")
    )
    assert "no answer for query" in linked.run("explain", linked.job, "EX999", status=2).stderr


def test_status_shows_the_job_and_the_stores_size(linked):
    overview = linked.json("status")
    [job] = overview["jobs"]
    assert (job["id"], job["state"], job["rejected"], job["progress"]) == (linked.job, "done", 1, 1)
    assert overview["store_bytes"] >= (linked.folder / ".onomast/store.db").stat().st_size


def test_check_reports_faults_and_stores_nothing(operator, linked, example):
    done = operator.run("link", linked.folder / "q.xml", "--docs", example.docs, "--check", status=1)
    assert "STRAY" in done.stderr and "1 rejected" in done.stderr
    assert not list(operator.folder.iterdir())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--ranker", "oracle"], "oracle"),
        (["--kb", "nowhere"], "nowhere"),
        (["--batch-size", 0], "--batch-size"),
        (["--format", "pdf"], "not a format"),
        (["-o", "stories-6-docs.jsonl"], "would write over an input"),
        (["-o", "stories-6-docs.jsonl/out.tab"], "cannot write"),
        (["--model", "stories-6-docs.jsonl"], "model"),
    ],
)
def test_bad_usage_is_refused_before_anything_is_done(user, files, options, cause):
    assert cause in user.run("link", *files.arguments, *options, status=2).stderr
    assert not (user.folder / ".onomast").exists()


def test_an_export_does_not_write_over_the_query_file(user, files):
    user.run("link", *files.arguments)
    queries = Path(files.arguments[0])
    before = queries.read_bytes()
    refusal = user.run("export", newest_job(user.folder).id, "-o", queries, status=2)
    assert "would write over an input" in refusal.stderr and queries.read_bytes() == before


def test_an_interrupted_run_leaves_no_worker_and_carries_on(user, files, example_kb):
    command = ("link", *files.arguments, "-o", "out.jsonl", "--batch-size", 1, "--workers", 1)
    user.sabotage(delay=0.05)
    answered = 0
    for how, status in ((signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)):
        running = user.start(*command)
        under_way(user.folder, answered)
        workers = psutil.Process(running.pid).children(recursive=True)
        assert workers and running.stop(how) == status
        until(lambda workers=workers: all(map(is_gone, workers)), "the workers' end")
        answered = newest_job(user.folder).answered
        assert not (user.folder / "out.jsonl").exists()
    user.sabotage(delay=0)
    assert f"carries on from {answered} answers" in user.run(*command).stderr
    assert (user.folder / "out.jsonl").read_text() == corpora.by_linker(example_kb, files)
    assert not list((user.folder / ".onomast/runs").iterdir())


def test_runs_at_once_share_the_folder(user, files, example, example_kb):
    other = corpora.many(user.folder, example, 2)
    runs = [
        (user.start("link", *each.arguments, "-o", f"{number}.jsonl", "--workers", 1), each)
        for number, each in enumerate((files, files, other))
    ]
    for number, (running, each) in enumerate(runs):
        assert running.wait() == 0
        assert (user.folder / f"{number}.jsonl").read_text() == corpora.by_linker(example_kb, each)


def test_a_full_disk_is_named_and_the_job_goes_on_once_there_is_room(user, example, example_kb):
    def nearly_full():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, 1_500_000))

    files = corpora.many(user.folder, example, 20)
    expected = corpora.by_linker(example_kb, files)
    command = ("link", *files.arguments, "-o", "out.jsonl", "--batch-size", 30, "--workers", 1)
    assert "Make room" in user.run(*command, status=3, preexec_fn=nearly_full).stderr
    stopped = newest_job(user.folder)
    assert stopped.phase == "rank" and stopped.dead_letters == 0
    user.run(*command)
    assert (user.folder / "out.jsonl").read_text() == expected
    if Path("/dev/full").exists():
        export = ("export", stopped.id, "--format", "csv", "-o", "/dev/full")
        assert "No space left" in user.run(*export, status=3).stderr


def test_documents_that_crash_or_hang_a_worker_die_alone_and_can_be_retried(user, example, example_kb):
    documents = corpora.stories(example, 1)
    for word in ("CRASHES", "HANGS", "RAISES"):
        documents[word.lower()] = (f"Kelmouth {word}.", ["Kelmouth"])
    files = corpora.write(user.folder, documents)
    (switch := user.folder / "poison").touch()
    user.sabotage(poison=switch)
    user.env["ONOMAST_DEADLINE"] = "2"
    done = user.run("link", *files.arguments, "--format", "jsonl", "--workers", 1, status=1, traceback=True)
    errors = {
        each["doc_id"]: each["error"] for each in corpora.records(done.stdout).values() if each["error"]
    }
    assert errors.keys() == {"crashes", "hangs", "raises"}
    assert (
        "signal 9" in errors["crashes"] and "deadline" in errors["hangs"] and "poisoned" in errors["raises"]
    )
    assert done.stderr.count("Dead letter: ") == 3
    switch.unlink()
    user.run("retry", newest_job(user.folder).id, "-o", "out.jsonl", "--workers", 1)
    assert (user.folder / "out.jsonl").read_text() == corpora.by_linker(example_kb, files)


def test_a_large_unknown_entity_becomes_the_users_own(user, example_kb):
    shutil.copytree(example_kb, user.folder / "kb")
    text = (
        "The chemist Ulric Barwick founded a company that makes batteries, and opened a battery factory. {}"
    )
    files = corpora.write(user.folder, {f"d{n}": (text.format(n), ["Ulric Barwick"]) for n in range(3)})
    command = (
        "link",
        *files.arguments,
        "--kb",
        "kb",
        "--collection",
        "news",
        "--format",
        "tac2012",
        "--workers",
        1,
    )
    assert set(user.run(*command).stdout.split()[1::2]) == {"NIL0001"}
    assert "3 mentions in 1 cluster" in user.run("collection", "list").stdout
    user.run("collection", "export", "news", "-o", "unknown.csv")
    assert (
        "may hold your edits"
        in user.run("collection", "export", "news", "-o", "unknown.csv", status=2).stderr
    )
    user.run("kb", "add", "kb", "unknown.csv")
    assert set(user.run(*command).stdout.split()[1::2]) == {"news-NIL0001"}
    assert "Deleted 2 jobs" in user.run("delete", "--older-than", 0).stderr


def test_on_a_terminal_there_is_a_bar_and_the_dashboard_outlasts_the_run(user, files):
    user.sabotage(delay=0.01)
    screen, terminal = pty.openpty()
    fcntl.fcntl(screen, fcntl.F_SETFL, os.O_NONBLOCK)
    options = ("-o", "out.tab", "--dashboard", "--batch-size", "1", "--workers", "1")
    command = [sys.executable, "-m", "onomast_workers", "link", *files.arguments, *options]
    shown = bytearray()

    def lingering():
        with suppress(BlockingIOError):
            shown.extend(os.read(screen, 1 << 16))
        assert process.poll() is None, shown.decode()
        return re.search(r"stays at (\S+)", shown.decode(errors="replace"))

    environment = user.env | {"TERM": "xterm", "COLUMNS": "120"}
    process = subprocess.Popen(command, cwd=user.folder, env=environment, stdin=terminal, stderr=terminal)
    try:
        url = until(lingering, "the end of the run")[1]
        assert re.search(r"a second, .* left", shown.decode(errors="replace"))
        with urlopen(f"{url.rstrip('/')}/api/jobs") as reply:
            assert newest_job(user.folder).id in json.dumps(json.load(reply))
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    finally:
        process.kill()
        os.close(screen)
        os.close(terminal)
