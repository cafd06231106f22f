"""A user's own list, as the commands are typed."""

import csv
import json
import shutil

from tests.system.client import Client

NEWS = {
    "a.txt": "Voltara Cells will make more batteries in Thornby, said Maya Dunmore. Casper Nyland disagreed.",
    "b.txt": "Shares in Kestrel Motors rose. Its supplier is Voltara, and Casper Nyland drives its cars.",
}


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write_news(folder):
    (folder / "news").mkdir()
    for name, text in NEWS.items():
        (folder / "news" / name).write_text(text)


def test_a_list_alone_serves_a_collection_with_corrections_and_the_dashboard(operator, example):
    write_news(operator.folder)
    (operator.folder / "fix.csv").write_text("name,link\nThornby,C1\n")
    operator.run("kb", "build", "--entities", example.own_list, "--out", "kb")
    options = ["--kb", "kb", "--collection", "news", "--corrections", "fix.csv", "--workers", 1]
    assert "--contact" not in operator.run("link", "--docs", "news", *options, "-o", "all.csv").stderr
    found = [(row["name"], row["own_id"] or row["nil_cluster"]) for row in rows(operator.folder / "all.csv")]
    assert found == [
        ("Voltara Cells", "C2"),
        ("Thornby", "C1"),
        ("Maya Dunmore", "P1"),
        ("Casper Nyland", "NIL0001"),
        ("Kestrel Motors", "C1"),
        ("Voltara", "C2"),
        ("Casper Nyland", "NIL0001"),
    ]
    client = Client(operator.serve("--kb", "kb", "--workers", 1).url)
    linked = client.post("/api/link", {"text": "They met Maya E. Dunmore."})
    assert '"own_id": "P1"' in json.dumps(linked)
    assert "Voltara Cells" in operator.run("entities", "--collection", "news").stdout
    lookups = ["link", "--docs", "news", "--kb", "kb", "--contact", "me@uni-kiel.de"]
    for command in (["kb", "retrain", "kb"], ["match", example.own_list, "--kb", "kb"], lookups):
        assert "holds a list alone" in operator.run(*command, status=2).stderr


def test_a_list_is_matched_checked_added_and_exported(operator, example, example_kb):
    shutil.copytree(example_kb, operator.folder / "kb")
    assert (
        "Matched 2 of 5 rows"
        in operator.run("match", example.own_list, "--kb", "kb", "-o", "checked.csv").stderr
    )
    checked = operator.folder / "checked.csv"
    assert [row["same_as"] for row in rows(checked)] == ["Kestrel Motors", "", "", "", "Helen Ashby"]
    checked.write_text(checked.read_text().replace(",Helen Ashby,", ",none,"))
    assert "Matched 1 of 5 to an article" in operator.run("kb", "add", "kb", checked).stdout
    operator.run("kb", "export", "kb", "-o", "exported.csv")
    exported = {row["id"]: row["same_as"] for row in rows(operator.folder / "exported.csv") if row["same_as"]}
    assert exported == {"C1": "Kestrel Motors", "P2": "none"}
    assert "Added 0 and updated 0" in operator.run("kb", "add", "kb", "exported.csv").stdout
    assert (
        "write over an input" in operator.run("match", checked, "--kb", "kb", "-o", checked, status=2).stderr
    )


def test_a_build_from_a_dump_takes_the_list_along(operator, example):
    built = operator.run(
        "kb", "build", example.dump, "--entities", example.own_list, "--out", "kb", "--no-train"
    )
    assert "Matched 2 of 5 to an article" in built.stdout
