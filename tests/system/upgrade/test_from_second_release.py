"""The released 0.2.0, installed from the repository's history, fills a store. This tree upgrades it."""

import io
import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from onomast.records import Document, Item
from onomast_workers.cli.upgrade import upgrade
from onomast_workers.jobs.exporting import answers_writer
from onomast_workers.store.collections.feeds import FeedOptions
from onomast_workers.store.database import Store
from onomast_workers.store.records import get_job
from tests.system.desk import Desk
from tests.system.operator import Operator
from tests.system.upgrade.conftest import installed
from tests.system.web import newsroom
from tests.system.web.test_corrections import POLITICIAN, TEXTS

MORE = {
    "gone": "The singer Wenna Quoyle sang two songs at the festival.",
    "later": "Tom Varley scored again, and Ulric Fenhaxwick was there to see it.",
}


@pytest.fixture(scope="module")
def second(tmp_path_factory, example):
    path = installed("f56ef7b", folder := tmp_path_factory.mktemp("second"))
    with Operator(folder, PYTHONPATH=path) as old:
        old.run("kb", "build", example.dump, "--out", "kb", "--workers", 1)
    return SimpleNamespace(path=path, kb=folder / "kb")


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def then(request, second, tmp_path_factory):
    """What 0.2.0 showed, with the upgraded store. The tests use it in their order."""
    folder = tmp_path_factory.mktemp("newsroom")
    url = f"sqlite:///{folder}/store.db"
    url = url if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()
    kb = shutil.copytree(second.kb, folder / "kb")
    (folder / "texts.json").write_text(json.dumps(TEXTS | MORE))
    with Operator(folder, PYTHONPATH=second.path) as old:
        command = [sys.executable, Path(__file__).with_name("fill_newsroom.py"), url, kb, folder]
        filled = subprocess.run(command, cwd=folder, env=old.env, stdout=subprocess.PIPE, check=True)
    upgrade(kb, url, workers=1)
    with Store.open(url) as store, newsroom.served(desk := Desk(store, kb, folder)) as client:
        yield SimpleNamespace(desk=desk, client=client, **json.loads(filled.stdout.splitlines()[-1]))


def exported(then, name):
    job, found = get_job(then.desk.store, then.jobs[name]), {}
    for format in then.exports[name]:
        answers_writer(then.desk.store, job, format)(stream := io.BytesIO())
        found[format] = stream.getvalue().decode()
    return found


def undo(then, name, id):
    assert then.client.send("DELETE", f"/api/jobs/{then.jobs[name]}/corrections/{id}").status == 200


def test_every_job_exports_the_same_bytes(then):
    assert {name: exported(then, name) for name in then.jobs} == then.exports
    assert then.exports["corrected"] != then.uncorrected["corrected"]


def test_the_collection_has_its_entities_ids_and_sizes(then):
    def sizes(collection):
        listed = {each["id"]: (each["size"], each["aliases"]) for each in collection["largest"]}
        return collection["mentions"], collection["clusters"], listed

    assert sizes(then.client.get("/api/collections/news")) == sizes(then.collection)
    now = then.client.get("/api/entities", collection="news")["entities"]
    assert {each["link"]: each["mentions"] for each in now} == {
        e["link"]: e["mentions"] for e in then.entities
    }
    listed = then.client.get("/api/collections/news/corrections")["corrections"]
    assert [each["id"] for each in listed] == then.made["corrected"][::-1]
    assert all(each["mentions"] and not each["no_longer_fits"] for each in listed)


@pytest.mark.parametrize("name", ["corrected", "alone"])
def test_a_new_correction_and_its_undo_leave_the_old_ones_as_they_were(then, name):
    for each in ("Zed Quillfeather", "Kelmouth"):
        made = then.client.post(f"/api/jobs/{then.jobs[name]}/corrections", {"name": each, "link": "Lissom"})
        assert exported(then, name) != then.exports[name]
        undo(then, name, made["id"])
    assert {each: exported(then, each) for each in then.jobs} == then.exports


def test_documents_that_come_again_keep_their_corrections_and_ids(then):
    texts = {"town": f"Update: {TEXTS['town']}", "match": TEXTS["match"], "gone": MORE["gone"]}
    items = [Item(Document(id, text)) for id, text in texts.items()]
    job = newsroom.link(then.desk, items, collection="news", feed=FeedOptions("replace"))
    assert (job.feed.new, job.feed.unchanged, job.feed.replaced) == (0, 2, 1)
    says = {answer.name: answer.title or answer.nil_cluster for answer in then.desk.answers(job).values()}
    ids = {each["names"][0]: each["id"] for each in then.collection["largest"]}
    assert (says["Kelmouth"], says["Tom Varley"]) == ("Thornby", POLITICIAN)
    assert (says["Wenna Quoyle"], says["Lissom"]) == (ids["Wenna Quoyle"], ids["Lissom"])
    assert says["Ulric Fenhaxwick"] == says["Zed Quillfeather"]
    assert then.client.get("/api/collections/news")["mentions"] == then.collection["mentions"]


@pytest.mark.parametrize("name", ["corrected", "alone"])
def test_every_correction_can_be_undone(then, name):
    for id in then.made[name]:
        undo(then, name, id)
    assert exported(then, name) == then.uncorrected[name]
    assert exported(then, "before") == then.exports["before"]
    assert name == "alone" or "politician)\t" not in exported(then, "after")["tac2014"]


def test_forgetting_removes_the_upgrades_backup(then):
    path = then.desk.store.path
    assert not path or Path(f"{path}.format-2").exists()
    then.client.post("/api/collections/news/forget", {"mentioning": "Wenna Quoyle", "yes": True})
    assert not path or not any(
        b"quoyle" in each.read_bytes().lower() for each in path.parent.glob("store.db*")
    )
