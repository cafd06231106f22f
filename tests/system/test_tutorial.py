"""The tutorial's `sh` blocks, run in order in one shell. Its `bash` blocks install, download or never end."""

import csv
import os
import re
import subprocess
import sys
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_tutorials_commands_print_its_tables_and_fix_the_wrong_link(operator, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-e", "-c", "".join(blocks("sh"))],
        cwd=tmp_path,
        env=operator.env | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    ours, months = blocks("text")
    assert ours + months in done.stdout

    answers = rows(tmp_path / "onomast-demo" / "answers.csv")
    head, _, *shown = re.search(r"(^\| `doc_id` .*?)\n\n", PAGE, re.DOTALL | re.MULTILINE)[1].splitlines()
    columns = re.findall(r"`(\w+)`", head)
    assert set(shown) <= {"| " + " | ".join(each[name] for name in columns) + " |" for each in answers}
    varleys = [each["link"] for each in answers if each["doc_id"] == "s5" and "Varley" in each["name"]]
    assert varleys == ["Tom_Varley_(politician)"] * 2
    people = rows(tmp_path / "onomast-demo" / "people.csv")
    assert {(each["date"], each["type"]) for each in people} == {("2026-01", "PER"), ("2026-02", "PER")}
    february = {each["link"]: each["mentions"] for each in people if each["date"] == "2026-02"}
    assert february["Tom_Varley_(politician)"] == "3" and "Tom_Varley_(footballer)" not in february
