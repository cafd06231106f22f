"""`onomast kb`, as typed."""

import bz2
import gzip
import json
import os
import pty
import shutil
import subprocess
import sys
from contextlib import suppress

from tests.library.kb.mirror import NAME, Mirror
from tests.library.kb.wikis import page_props_sql, write_dump


def test_a_wiki_s_name_is_downloaded_built_and_then_trained_without_the_dump(operator, example):
    items = [(page, "wikibase_item", f"Q{page}") for page in range(1, 11)]
    with Mirror() as mirror:
        mirror.add_articles(
            bz2.compress(example.dump.read_bytes()), page_props=gzip.compress(page_props_sql(items))
        )
        mirror.add_dump("20260120", articlesdump=("in-progress", {}))
        mirror.mishaps = {NAME: [("cut", 500)]}
        options = ["--mirror", mirror.url, "--reference-kb", example.reference_kb, "--no-train"]
        done = operator.run(
            "kb", "build", "simplewiki", "--out", "kb", "--contact", "ann@quill.org", *options
        )
    assert all("(ann@quill.org)" in agent for agent in mirror.agents)
    assert "Ranker        dict\n" in done.stdout
    assert {"Downloading", "Reading the dump"} <= {
        json.loads(line).get("step") for line in done.stderr.splitlines()
    }
    (operator.folder / "dumps" / NAME).unlink()
    assert "Ranker        forest\n" in operator.run("kb", "retrain", "kb").stdout
    facts = operator.json("kb", "info", "kb")
    assert (facts["dumps"], facts["ids"], facts["ranker"]) == ([NAME], "reference", "forest")
    assert 0 < facts["wikidata_ids"] <= 10
    assert 0 < facts["reference_entities"] < facts["entities"]


def test_a_dump_too_small_to_train_on_gives_a_kb_a_bar_and_its_ranker(operator):
    wiki = write_dump(
        operator.folder / "wiki.xml", {"Ness": "A river.", "Vexmoor": "A town on the [[Ness]]."}
    )
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "onomast_workers", "kb", "build", wiki, "--out", operator.folder / "kb"]
    environment = operator.env | {"TERM": "xterm"}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=terminal, text=True
    ) as process:
        os.close(terminal)
        shown = b""
        with os.fdopen(screen, "rb", buffering=0) as stream, suppress(OSError):
            while chunk := stream.read(4096):
                shown += chunk
        summary = process.communicate()[0]
    assert process.returncode == 0
    assert b"Reading the dump" in shown and b"100%" in shown
    assert "Entities      2\n" in summary and "Ranker        dict\n" in summary


def test_a_mistake_shows_before_anything_is_downloaded(operator):
    with Mirror() as mirror:
        mirror.add_articles(b"a dump")
        options = ["--mirror", mirror.url, "--reference-kb", "missing.xml"]
        done = operator.run("kb", "build", "simplewiki", "--out", "kb", *options, status=2)
    assert "missing.xml" in done.stderr
    assert not mirror.starts()


def test_own_entities_are_added_updated_and_removed(operator, example_kb):
    shutil.copytree(example_kb, operator.folder / "kb")
    file = operator.folder / "own.csv"
    file.write_text("id,name,aliases\nc1,Quill Ltd,Quill|QL\nc2,Ann Quill,\n")
    assert "Added 2 and updated 0" in operator.run("kb", "add", "kb", file).stdout
    file.write_text("id,name\nc1,Quill and Sons\n")
    assert "Added 0 and updated 1" in operator.run("kb", "add", "kb", file).stdout
    assert '"c9"' in operator.run("kb", "remove", "kb", "c1", "c9", status=2).stderr
    assert "now holds 1 entity of" in operator.run("kb", "remove", "kb", "c1").stdout
