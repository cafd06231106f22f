"""The released 0.1.0, installed from the repository's history, makes data. This tree upgrades and uses it.

Today's linker gives other answers than 0.1.0's did. So what 0.1.0 finished is compared with its own exports,
and what is linked after the upgrade with a new run on the upgraded KB.
"""

import io
import json
import shutil
import signal
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from onomast.errors import InputError
from onomast.formats.answers import write_answers
from onomast.kb.own import own_entities
from onomast_workers.entities import unknowns
from onomast_workers.jobs import explaining, reopening
from onomast_workers.store import upgrades
from onomast_workers.store.answers.rows import export
from onomast_workers.store.collections import records
from onomast_workers.store.database import Store, parse_url
from onomast_workers.store.jobs import controls
from onomast_workers.store.records import get_job, list_jobs
from tests.system import corpora
from tests.system.desk import Desk
from tests.system.operator import Operator, until
from tests.system.upgrade.killing import upgrade_until
from tests.system.web import newsroom
from tests.system.wiki import Wiki

HERE = Path(__file__).parent
GARBLED = "Korrwyn Obzervatoree"
FOUNDRY = ("The foundry Thrumley Ironworks has cast a new bell.", ["Thrumley Ironworks"])


def _corpora(folder, example):
    stories = list(corpora.stories(example, 6).items())
    documents = {
        "queries": {**dict(stories[:12]), "foundry": FOUNDRY, "lacking": ("No such name.", ["Nora Pike"])},
        "lookups": {"comet": (f"Astronomers at the {GARBLED} have found a comet.", [GARBLED])},
        "deleted": {f"gone{n}": (f"Wenna Quoyle sang {n} songs.", ["Wenna Quoyle"]) for n in range(12)},
        "day": dict(stories[:6]),
        "week": dict(stories[:12]),
        "month": dict(stories[:24]),
        "killed": dict(stories),
    }
    files = {name: corpora.write(folder, some, name) for name, some in documents.items()}
    with files["queries"].queries.open("a") as queries:
        queries.write('{"id": "rejected", "name": "Kelmouth", "doc_id": "missing"}\n')
    return files | {"raw": files["queries"]._replace(queries=None)}


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def before(request, release, example, tmp_path_factory):
    """A store as the release left it. The SQLite one is the default store of `folder`."""
    folder = tmp_path_factory.mktemp("upgrade")
    (folder / ".onomast").mkdir()
    url, env = f"sqlite:///{folder}/.onomast/store.db", {}
    if request.param == "postgresql":
        url = env["ONOMAST_STORE"] = request.getfixturevalue("postgres").new_database()
    kb = shutil.copytree(release.kb, folder / "kb")
    if request.param == "postgresql":
        # A cluster's hosts may have their copies without it, and then keep the release's models.
        shutil.rmtree(kb / "training")
    files = _corpora(folder, example)
    with (
        Wiki() as wiki,
        Operator(folder, PYTHONPATH=release.path, **env) as old,
        Operator(folder, **env) as new,
    ):
        wiki.suggestions = {GARBLED: "corvin observatory"}
        arguments = url, kb, release.model, wiki.url, json.dumps(files, default=str)
        filled = subprocess.run(
            [sys.executable, HERE / "fill_store.py", *arguments],
            cwd=folder,
            env=old.env,
            stdout=subprocess.PIPE,
            check=True,
        )
        made = SimpleNamespace(folder=folder, url=url, kb=kb, files=files, wiki=wiki, old=old, new=new)
        vars(made).update(json.loads(filled.stdout.splitlines()[-1]))
        made.jobs["killed"], made.refusal = _kill_a_job(made)
        yield made


def _kill_a_job(made):
    """Returns its id, and what `upgrade` said while it ran."""
    made.old.env["SABOTAGE_DELAY"] = "0.5"
    running = made.old.start(
        "link", *made.files["killed"].arguments, "--kb", "kb", "--batch-size", 4, "--workers", 1
    )
    with Store(parse_url(made.url)) as store:

        def begun():
            with store.read() as connection:
                query = "SELECT id FROM jobs WHERE phase = 'rank' AND documents_done > 0"
                return connection.exec_driver_sql(query).scalar()

        job_id = until(begun, "the first answers")
    refusal = made.new.run("upgrade", "--kb", "kb", status=2).stderr
    running.stop(signal.SIGKILL)
    del made.old.env["SABOTAGE_DELAY"]
    return job_id, refusal


@pytest.fixture(scope="module")
def after(before):
    """The same after an upgrade that was killed and one that was not, with what was seen on the way."""
    seen = SimpleNamespace(**vars(before))
    seen.status = before.new.run("status", status=2).stderr
    if not before.url.startswith("sqlite"):
        seen.write = before.new.run("resume", before.jobs["killed"], status=2).stderr
    upgrade_until(before.new, "onomast_workers.store.migrations.format2", "convert")
    seen.meanwhile = before.old.run("export", before.jobs["raw"], "--format", "tac2014").stdout
    seen.said = before.new.run("upgrade", "--kb", "kb", "--workers", 1).stderr
    with Store.open(before.url) as seen.store:
        seen.desk = Desk(seen.store, before.kb, before.folder)
        yield seen


def exported(after, name, format):
    text = io.StringIO(newline="")
    write_answers(export(after.store, get_job(after.store, after.jobs[name])), text, format)
    return text.getvalue()


def test_the_old_formats_name_the_step_and_stay_whole_until_it_has_ended(after):
    assert "An older Onomast is using the store" in after.refusal
    assert "`onomast upgrade" in after.status
    assert after.store.path or "`onomast upgrade --store URL`" in after.write
    assert after.meanwhile == after.exports[after.jobs["raw"]]["tac2014"]
    assert f"`onomast resume {after.jobs['killed']}`" in after.said
    assert ("Trained" if after.store.path else "keeps its old models") in after.said
    assert upgrades.migrate(after.store) == []


@pytest.mark.parametrize("name", ["queries", "raw", "model", "lookups", "day", "week"])
def test_a_finished_job_exports_what_it_did(after, name):
    then = after.exports[after.jobs[name]]
    for format in ("tac2012", "tac2013", "tac2014"):
        assert exported(after, name, format) == then[format] != ""
    now = corpora.records(exported(after, name, "jsonl"))
    for query_id, record in corpora.records(then["jsonl"]).items():
        assert {key: now[query_id][key] for key in record} == record


def test_a_finished_job_is_explained_from_what_it_stored(after):
    job = get_job(after.store, after.jobs["queries"])
    found = explaining.explain(after.store, job, "foundry-0")
    assert found.answer.link == "acme-1"
    assert [each.score for each in found.candidates] == [each.score for each in found.answer.candidates] != []
    assert "Onomast 0.1.0" in found.verdict


def test_a_finished_job_has_its_entities_and_takes_corrections(after):
    path = f"/api/jobs/{after.jobs['raw']}"
    then = corpora.records(after.exports[after.jobs["raw"]]["jsonl"]).values()
    [(title, mentions)] = Counter(each["title"] for each in then if each["title"]).most_common(1)
    job = get_job(after.store, after.jobs["raw"])
    position = next(each.position for each in export(after.store, job) if each.title == title)
    with newsroom.served(after.desk) as client:

        def counted():
            rows = client.every("/api/entities", "entities", job=job.id)
            return {each["title"]: each["mentions"] for each in rows}

        assert counted()[title] == mentions
        made = client.post(
            f"{path}/corrections", {"position": str(position), "link": "NIL", "scope": "everywhere"}
        )
        assert counted().get(title, 0) < mentions
        assert client.send("DELETE", f"{path}/corrections/{made['id']}").status == 200
    assert exported(after, "raw", "tac2014") == after.exports[after.jobs["raw"]]["tac2014"]


def test_a_killed_job_is_finished_as_a_new_one_would_be(after):
    done = after.new.run("resume", after.jobs["killed"], "-o", "resumed.jsonl", "--workers", 1)
    assert "linked afresh" in done.stderr
    assert (after.folder / "resumed.jsonl").read_text() == corpora.by_linker(after.kb, after.files["killed"])


def test_a_retry_links_all_of_an_old_job_and_keeps_its_export_meanwhile(after):
    job_id = after.jobs["dead letter"]
    with pytest.raises(InputError, match="links all of it afresh"):
        controls.retry(after.store, job_id)
    job = reopening.retry(after.store, job_id)
    assert exported(after, "dead letter", "tac2014") == after.exports[job_id]["tac2014"]
    job = after.desk.finish(job)
    assert (job.failed, job.dead_letters, job.answered) == (0, 0, job.queries)
    assert exported(after, "dead letter", "jsonl") == corpora.by_linker(after.kb, after.files["week"])


def test_the_same_corpus_is_linked_anew_with_the_own_entities_and_the_model(after, release):
    assert [each.id for each in own_entities(after.kb)] == ["acme-1", after.added]
    for options in ({}, {"model": release.model.read_bytes()}):
        job = after.desk.submit(after.files["queries"], **options)
        assert job.id not in after.jobs.values()
        assert after.desk.answers(after.desk.finish(job))["foundry-0"].link == "acme-1"
    assert "your own model" in job.model_description


def test_cached_lookups_are_not_asked_again(after):
    assert after.wiki.asked == [GARBLED]
    found = after.desk.link(after.files["lookups"], contact="me@example.org", lookup_url=after.wiki.url)
    assert "Corvin Observatory" in [each.title for each in found["comet-0"].candidates]
    assert after.wiki.asked == [GARBLED]


def test_a_collection_keeps_its_ids_and_counts_its_old_documents_once(after):
    aliases = dict(records.aliases(after.store, "news"))
    assert "".join(f"{a}\t{b}\n" for a, b in aliases.items()) == after.collection["aliases news"] != ""
    rows = map(json.loads, after.collection["export news --format jsonl"].splitlines())
    unknown = unknowns.largest_clusters(after.store, "news", 100)
    # 0.1.0 counted a document each time that it came, and the mentions of a job that it never finished.
    listed = {row["id"]: row["name"] for row in rows if row["id"] != after.added}
    assert all(listed[f"news-{each.id}"] in each.names for each in unknown) and len(unknown) > 5

    month = after.desk.answers(after.desk.finish(reopening.resume(after.store, after.jobs["clustering"])))
    aliases = dict(records.aliases(after.store, "news"))
    week = corpora.records(after.exports[after.jobs["week"]]["jsonl"])
    kept = [
        (week[id]["nil_cluster"], month[id].nil_cluster)
        for id in week
        if week[id]["nil_cluster"] and month[id].nil_cluster
    ]
    assert len(kept) >= 12
    assert all(aliases.get(then, then) == aliases.get(now, now) for then, now in kept)

    again = after.desk.link(after.files["deleted"], collection="news")
    wenna = next(each for each in unknown if each.names == ["Wenna Quoyle"])
    assert wenna.id in {answer.nil_cluster for answer in again.values()}
    [news] = records.list_collections(after.store)
    # Nothing tells which documents were in a job that 0.1.0 deleted, so those count again.
    assert news.mentions == 2 * len(again) + sum(not answer.link for answer in month.values())


def test_a_sqlite_store_migrates_itself_and_keeps_a_copy(after, tmp_path, capsys):
    if not after.store.path:
        assert not list(after.folder.rglob("*.format-1"))
        return
    path = shutil.copy(after.folder / ".onomast/store.db.format-1", tmp_path / "store.db")
    with pytest.raises(InputError, match=f"`onomast upgrade --store sqlite:///{path}`"):
        Store.open(f"sqlite:///{path}", read_only=True)
    with Store.open(f"sqlite:///{path}") as store:
        assert {job.id for job in list_jobs(store)} == set(after.jobs.values())
    assert f"{path}.format-1 is the store as it was" in capsys.readouterr().err
    with closing(sqlite3.connect(f"{path}.format-1")) as copy:
        assert copy.execute("SELECT * FROM alembic_version").fetchall() == [("1",)]
    assert Path(f"{path}.format-1").stat().st_mode & 0o777 == 0o600
