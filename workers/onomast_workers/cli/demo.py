"""`onomast demo`: the example, from dump to score, by the same commands that a user would type."""

import filecmp
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from onomast.errors import InputError


def demo(
    folder: Annotated[Path, typer.Argument(help="Where to leave the example's files.")] = Path(
        "onomast-demo"
    ),
) -> None:
    """Build a KB from a small example wiki, link example queries through the queues, and score them."""
    _set_out(folder)
    print(f"The example is a wiki and some news about an invented country. Its files are in {folder}/.")
    _run(folder, "kb build wiki.xml --out kb")
    _run(folder, "link queries.xml --docs docs.sgml --kb kb -o answers.jsonl")
    _show(folder)
    _run(folder, "score gold.tab answers.jsonl")
    print(
        "\nTo link text of your own against Simple English Wikipedia:\n"
        "  onomast kb build simplewiki --out kb\n"
        "  onomast link --docs YOUR_FOLDER --kb kb -o answers.jsonl"
    )


def _set_out(folder: Path) -> None:
    from onomast.example import write_example

    with tempfile.TemporaryDirectory() as fresh:
        write_example(Path(fresh))
        names = [path.name for path in Path(fresh).iterdir()]
        present = os.listdir(folder) if folder.exists() else []  # noqa: PTH208
        same, changed, _ = filecmp.cmpfiles(fresh, folder, names, shallow=False)
        if changed or (present and not same):
            raise InputError(
                f"{folder} holds files that are not the example's, and the demo would write over them. "
                "Name a new folder: onomast demo FOLDER"
            )
        folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            shutil.copyfile(Path(fresh, name), folder / name)


def _run(folder: Path, command: str) -> None:
    print(f"\n$ onomast {command}", flush=True)
    # The demo keeps out of any store, broker or web lookup that the environment names.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ONOMAST_")}
    done = subprocess.run(
        [sys.executable, "-m", "onomast_workers", *command.split()], cwd=folder, env=environment
    )
    if done.returncode:
        raise typer.Exit(done.returncode)


def _show(folder: Path) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    from onomast.formats.gold import is_nil, read_gold

    gold = read_gold(folder / "gold.tab")
    table = Table(
        "Document", "Name", "Answer", Column("Conf.", justify="right"), "Gold, if different", box=None
    )
    for line in (folder / "answers.jsonl").read_text(encoding="utf-8").splitlines():
        answer = json.loads(line)
        link, truth = answer["title"] or answer["nil_cluster"], gold[answer["query_id"]].replace("_", " ")
        right = link == truth or (is_nil(link) and is_nil(truth))
        cells = (
            answer["doc_id"],
            answer["name"],
            link,
            f"{answer['confidence']:.2f}",
            "" if right else truth,
        )
        table.add_row(*cells, style=None if right else "red")
    console = Console(markup=False, highlight=False, width=None if sys.stdout.isatty() else 120)
    console.print()
    console.print(table)
