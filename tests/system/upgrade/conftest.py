import io
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.needs import lacking
from tests.system.operator import Operator

RELEASE = "00b01bd"
OWN = "id,name,description\nacme-1,Thrumley Ironworks,A foundry that casts bells and anchors\n"


def installed(commit, folder):
    """Installs a release from the repository's history, and returns the PYTHONPATH that runs it."""
    archive = subprocess.run(["git", "archive", commit], cwd=Path(__file__).parents[3], capture_output=True)
    if archive.returncode:
        lacking(f"the repository's history lacks {commit}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tree := folder / "tree", filter="data")
    # It needs no dependency that this tree lacks, and a wheel of pure Python is installed by unpacking it.
    subprocess.run([sys.executable, "-m", "hatchling", "build", "--target", "wheel"], cwd=tree, check=True)
    shutil.unpack_archive(next(tree.glob("dist/*.whl")), folder / "site", "zip")
    return f"{folder / 'site'}:{tree}:{tree / 'tests/system/sabotage'}"


@pytest.fixture(scope="session")
def release(tmp_path_factory, example):
    """0.1.0, with a KB and a model that it made."""
    path = installed(RELEASE, folder := tmp_path_factory.mktemp("release"))
    (folder / "own.csv").write_text(OWN)
    with Operator(folder, PYTHONPATH=path) as old:
        assert old.run("--version").stdout.startswith("onomast 0.1.0+")
        old.run("kb", "build", example.dump, "--out", "kb", "--workers", 1)
        old.run("kb", "add", "kb", "own.csv")
        old.run("train", "--kb", "kb", "--set", example.queries, example.docs, example.gold, "-o", "my.model")
    return SimpleNamespace(path=path, kb=folder / "kb", model=folder / "my.model")
