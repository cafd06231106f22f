"""The API of a real `onomast serve`, on each database."""

import json
import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onomast.lists.files import read_entities
from onomast_workers.store.answers import pages
from onomast_workers.store.database import Store
from onomast_workers.store.records import get_job
from onomast_workers.web.results import PART_CHARACTERS, part_around
from tests.needs import lacking
from tests.system import corpora
from tests.system.client import Client
from tests.system.operator import PATIENCE, Operator

ODD = {
    "odd": (
        "😀 Émile Żak of 100%_Sure* met =SUM(A1) in Kelmouth.",
        ["Émile Żak", "100%_Sure*", "=SUM(A1)", "Kelmouth", "Not There"],
    )
}


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def shell(request, tmp_path_factory, example_kb):
    folder = tmp_path_factory.mktemp("api")
    on_sqlite = request.param == "sqlite"
    store = (
        f"sqlite:///{folder}/store.db" if on_sqlite else request.getfixturevalue("postgres").new_database()
    )
    with Operator(folder, ONOMAST_STORE=store, ONOMAST_KB=str(example_kb)) as user:
        user.serve("--workers", 1)
        yield user
        assert "request.crashed" not in user.started[0].log


@pytest.fixture(scope="module")
def client(shell):
    return Client(shell.started[0].url)


@pytest.fixture(scope="module")
def documents(example):
    return corpora.stories(example, 2) | ODD


@pytest.fixture(scope="module")
def job(client, documents):
    return client.finish(client.submit(documents, label="Stories", collection="café", batch_size=20))


@pytest.fixture(scope="module")
def exported(client, job):
    return list(corpora.records(client.text(f"{job}/export", format="jsonl")).values())


def ids(answers):
    return [answer["query_id"] for answer in answers]


def test_a_submitted_job_gets_the_linkers_answers(exported, documents, example_kb, tmp_path):
    expected = corpora.records(corpora.by_linker(example_kb, corpora.write(tmp_path, documents)))
    assert len(exported) == sum(len(names) for _, names in documents.values())
    for answer in exported:
        if not answer["error"]:
            assert answer | {"nil_cluster": None} == expected[answer["query_id"]] | {"nil_cluster": None}


def test_the_same_submit_gives_the_same_job(client, job, documents):
    assert client.submit(documents, label="Stories", collection="café") == job


def test_names_are_found_where_a_document_has_no_spans(client):
    body = {"documents": [{"id": 7, "text": "The derby was won by Kelmouth Rovers."}]}
    reply = client.send("POST", "/api/jobs", json.dumps(body).encode("utf-8-sig"))
    assert reply.status == 202
    (answer,) = client.get(f"{client.finish(reply.headers['Location'])}/answers")["answers"]
    assert (answer["doc_id"], answer["start"], answer["title"]) == ("7", 21, "Kelmouth Rovers")
    assert len(client.every("/api/jobs", "jobs", limit=1)) == len(client.get("/api/jobs")["jobs"])


def test_the_manuals_curl_examples_work_as_printed(client):
    if not (shutil.which("curl") and shutil.which("jq")):
        lacking("curl or jq is not installed")
    manual = (Path(__file__).parents[3] / "docs/api.md").read_text()
    script = "".join(re.findall(r"```sh\n(.*?)```", manual, re.DOTALL))
    assert "http://127.0.0.1:8642" in script
    printed = subprocess.check_output(
        ["bash", "-e", "-o", "pipefail", "-c", script.replace("http://127.0.0.1:8642", client.url)],
        env={"PATH": os.environ["PATH"]},
        text=True,
        timeout=PATIENCE,
    )
    assert '"title": "Harbour Park"' in printed.replace('":"', '": "')
    assert '"verdict"' in printed and not re.search(r'\{\s*"error"', printed)


@pytest.mark.parametrize("format", ["tac2013", "csv"])
def test_a_download_is_what_export_writes(client, job, shell, format):
    shell.run("export", job.rpartition("/")[2], "-o", "out", "--format", format, status=1)
    assert client.text(f"{job}/export", format=format).encode() == (shell.folder / "out").read_bytes()


def test_the_entity_table_downloads_as_the_command_writes_it(client, job, shell):
    job_id = job.rpartition("/")[2]
    shell.run("entities", job_id, "-o", "table.csv")
    written = (shell.folder / "table.csv").read_bytes()
    assert client.text("/api/entities/export", job=job_id).encode() == written
    assert b"'=SUM(A1)" in written


def test_a_jobs_figures_are_those_of_its_answers(client, job, exported):
    shown = client.get(job)
    linked = sum(answer["title"] is not None for answer in exported)
    assert (shown["linked"], shown["nil"], shown["failed"]) == (linked, len(exported) - linked - 1, 1)
    assert sum(shown["histogram"]) == len(exported) - 1
    assert "Not There" in client.get(f"{job}/problems")["rejections"][0]


def test_pages_hold_every_answer_once_in_either_order(client, job, exported):
    assert ids(client.every(f"{job}/answers", "answers", limit=17)) == ids(exported)
    doubtful = client.every(f"{job}/answers", "answers", limit=17, order="confidence")
    assert sorted(ids(doubtful)) == sorted(ids(exported))
    assert [each["confidence"] for each in doubtful] == sorted(each["confidence"] for each in exported)


@pytest.mark.parametrize(
    ("search", "found"),
    [("éMILE żAK", ["odd-0"]), ("%_", ["odd-1"]), ("*", ["odd-1"]), ("(a1", ["odd-2"]), ("odd-3", ["odd-3"])]
    + [(nothing, []) for nothing in ("[a-z]", ".", "\\", "' OR 1=1 --", "\0")],
)
def test_a_search_ignores_case_and_takes_every_character_as_itself(client, job, search, found):
    assert ids(client.get(f"{job}/answers", search=search)["answers"]) == found


def test_a_search_that_runs_out_of_time_says_where_to_go_on(shell, job, exported, monkeypatch):
    monkeypatch.setattr(pages, "SEARCH_SECONDS", 0)
    monkeypatch.setattr(pages, "SEARCH_STEP", 10)
    with Store.open(shell.env["ONOMAST_STORE"]) as store, store.snapshot() as connection:
        stored = get_job(store, job.rpartition("/")[2])
        listed = [pages.answer_page(connection, stored, limit=3, kind="nil")]
        while after := listed[-1].next:
            listed.append(pages.answer_page(connection, stored, limit=3, kind="nil", after=after))
    assert len(listed) > len(exported) // 10
    nils = [answer for answer in exported if not answer["title"] and not answer["error"]]
    assert [each.answer.query_id for page in listed for each in page.found] == ids(nils)


def test_clusters_come_largest_first_with_the_members_that_the_export_gives_them(client, job, exported):
    clusters = client.every(f"{job}/clusters", "clusters", limit=4)
    sizes = Counter(answer["nil_cluster"] for answer in exported if answer["nil_cluster"])
    assert {cluster["id"]: cluster["size"] for cluster in clusters} == sizes
    assert [cluster["size"] for cluster in clusters] == sorted(sizes.values(), reverse=True)
    largest = clusters[0]
    members = client.every(f"{job}/clusters/{largest['key']}", "answers", limit=2)
    assert ids(members) == ids(answer for answer in exported if answer["nil_cluster"] == largest["id"])
    assert largest["members"] == members[:4]


def test_a_documents_mentions_cover_their_names_and_each_is_explained(client, job):
    (answer,) = client.get(f"{job}/answers", search="odd-3")["answers"]
    document = client.get(f"{job}/documents/{answer['document']}")
    covered = [document["text"][each["start"] : each["end"]] for each in document["mentions"]]
    assert covered == ODD["odd"][1][:4]
    explained = client.get(f"{job}/explanation", query_id="odd-3")
    assert explained["answer"]["title"] == answer["title"]
    assert any(each["title"] == "Kelmouth" and each["features"] for each in explained["candidates"])
    assert "not linked" in client.get(f"{job}/explanation", query_id="odd-4")["verdict"]


@given(st.integers(0, 3 * PART_CHARACTERS), st.integers(1, 500), st.integers(0, 4 * PART_CHARACTERS))
def test_the_parts_of_a_long_document_tile_it(length, word, at):
    text = (("x" * word + " ") * (length // word + 1))[:length]
    start, end = part_around(text, at)
    assert start <= at < end or at >= end == length
    assert part_around(text, start) == (start, end)
    assert end == length or part_around(text, end)[0] == end


def test_a_collections_unknown_entities_download_as_kb_add_reads_them(client, job, shell, example_kb):
    largest = client.get("/api/collections/café", limit=500)["largest"]
    assert [each["size"] for each in largest] == sorted((each["size"] for each in largest), reverse=True)
    assert all(example["name"] in example["context"] for each in largest for example in each["examples"])
    for format in ("jsonl", "csv"):
        file = shell.folder / f"entities.{format}"
        file.write_bytes(client.text("/api/collections/café/entities", format=format, limit=500).encode())
        assert [entity.name for entity in read_entities(file)] == [each["names"][0] for each in largest]
    shell.run("kb", "add", shutil.copytree(example_kb, shell.folder / "kb"), file)


@pytest.mark.parametrize(
    ("path", "parameters", "status", "said"),
    [
        ("/api/jobs/none", {}, 404, "no job"),
        ("/api/jobs/\0", {}, 404, "no job"),
        ("/api/nothing", {}, 404, "docs/api.md"),
        ("/api/collections/none", {}, 400, "no collection"),
        ("JOB/answers", {"limit": 501}, 400, "<= 500"),
        ("JOB/answers", {"after": "9" * 30}, 400, "`next`"),
        ("JOB/answers", {"after": "nan_1", "order": "confidence"}, 400, "`next`"),
        ("JOB/answers", {"oder": "confidence"}, 400, "`oder`"),
        ("JOB/documents/99999", {}, 404, "no document"),
        ("JOB/documents/" + "9" * 30, {}, 400, "document"),
        ("JOB/explanation", {}, 400, "query_id"),
        ("JOB/explanation", {"query_id": "none"}, 400, "no answer"),
        ("JOB/export", {"format": "xls"}, 400, "Choose from"),
    ],
)
def test_a_bad_request_is_told_why(client, job, path, parameters, status, said):
    reply = client.send("GET", path.replace("JOB", job), **parameters)
    assert (reply.status, said in reply.error) == (status, True), reply.text


def test_a_finished_job_cannot_be_paused(client, job):
    assert "has finished" in client.send("POST", f"{job}/pause").error


def test_a_cancelled_job_is_resumed_from_where_it_stopped(client, documents):
    job = client.submit(documents, ranker="dict", batch_size=5)
    assert client.post(f"{job}/cancel")["actions"] == ["resume"]
    assert client.send("GET", f"{job}/export").status == 400
    assert client.post(f"{job}/resume")["state"] == "running"
    done = client.get(client.finish(job))
    assert done["answered"] == done["queries"] and done["exportable"]
