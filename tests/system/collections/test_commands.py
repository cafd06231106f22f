"""A collection as a pipeline uses it: from a script, and through the API."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import duckdb

from onomast_workers.store.records import get_job
from tests.system.web import newsroom
from tests.system.web.test_corrections import TEXTS

MANUAL = Path(__file__).parents[3] / "docs/feeds.md"
SECRET = "Oswin Drobarwick"


def test_the_manuals_script_keeps_a_table_equal_to_the_collection(operator, example_kb, tmp_path):
    [script] = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    operator.env |= {
        "ONOMAST_KB": str(example_kb),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{operator.env['PATH']}",
    }

    def link(texts, desk, *options, **how):
        rows = [json.dumps({"id": id, "text": text, "desk": desk}) for id, text in texts.items()]
        (tmp_path / "day.jsonl").write_text("\n".join(rows))
        given = "--docs", "day.jsonl", "--keep", "desk", "--collection", "news", "--workers", 1
        return operator.run("link", *given, "-o", "day.csv", *options, **how)

    def copied_ids():
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=operator.env, check=True)
        operator.run("export", "--collection", "news", "-o", "all.parquet")
        with duckdb.connect(tmp_path / "warehouse.duckdb") as db:
            copy = db.sql("FROM mentions ORDER BY ALL").fetchall()
            assert copy == db.sql(f"FROM '{tmp_path}/all.parquet' ORDER BY ALL").fetchall()
            return {id for (id,) in db.sql("SELECT doc_id FROM mentions").fetchall()}

    assert json.loads(link(TEXTS, 7, "--json").stdout)["state"] == "done"
    assert copied_ids() == TEXTS.keys()
    link({}, 7)
    assert "--yes" in link({"town": TEXTS["town"]}, 7, "--sync", status=2).stderr
    link({"town": f"Update: {TEXTS['town']}", "bank": TEXTS["bank"], "goal": TEXTS["goal"]}, ["a"], "--sync")
    assert SECRET.encode() in (store := tmp_path / ".onomast/store.db").read_bytes()
    operator.run("forget", "--collection", "news", "--mentioning", SECRET, "--yes")
    assert not any(b"drobarwick" in file.read_bytes().lower() for file in store.parent.glob("store.db*"))
    assert copied_ids() == {"town", "goal"}
    operator.run("collection", "delete", "news", "--yes")
    assert b"Fenhaxwick" not in store.read_bytes()


def test_a_pipeline_feeds_follows_and_forgets_through_the_api(desk):
    def feed(texts, **options):
        documents = [{"id": id, "text": text, "fields": {"desk": 7}} for id, text in texts.items()]
        reply = client.send("POST", "/api/jobs", {"documents": documents, "collection": "news"} | options)
        if reply.status != 202:
            return reply
        return desk.finish(get_job(desk.store, json.loads(reply.text)["id"]))

    def changes(since):
        reply = client.send("GET", "/api/collections/news/export", format="jsonl", since=since)
        return list(map(json.loads, reply.text.splitlines())), reply.headers["Onomast-Cursor"]

    with newsroom.served(desk) as client:
        job = f"/api/jobs/{feed(TEXTS).id}"
        assert client.get(job, wait=5)["feed"]["new"] == len(TEXTS)
        rows, cursor = changes(0)
        assert {(row["doc_id"], row["desk"]) for row in rows if row["change"] == "add"} == {
            (id, 7) for id in TEXTS
        }
        assert feed({"town": TEXTS["town"]}, sync=True).status == 409
        client.post("/api/collections/news/forget", {"documents": ["bank"]})
        assert client.send("DELETE", job).status == 200
        assert changes(cursor) == ([], cursor)
        client.post("/api/collections/news/forget", {"documents": ["bank"], "yes": True})
        assert [row["change"] for row in changes(cursor)[0]] == ["remove"]
        assert client.send("DELETE", "/api/collections/news").status == 200
        assert client.get("/api/collections")["collections"] == []
