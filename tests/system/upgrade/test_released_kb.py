"""KBs that the releases built, with own entities, and when an upgrade does not simply run through."""

import re
import shutil

import pytest

from onomast import Linker
from onomast.errors import InputError
from onomast.kb.base import KnowledgeBase
from onomast.kb.build import build_kb
from onomast.kb.integrity import check_kb
from onomast.kb.own import own_entities
from onomast.kb.upgrade import upgrade_kb
from tests.system.operator import Operator
from tests.system.upgrade.conftest import installed
from tests.system.upgrade.killing import upgrade_until

FOUNDRY = "The foundry Thrumley Ironworks has cast a new bell."


@pytest.fixture
def kb(release, tmp_path):
    return shutil.copytree(release.kb, tmp_path / "kb")


def contents(kb):
    return {path: path.read_bytes() for path in kb.rglob("*") if path.is_file()}


def links(kb, **options):
    return [answer.link for answer in Linker(kb, **options).link_text(FOUNDRY)]


def test_a_killed_upgrade_leaves_a_whole_kb_and_the_next_does_the_rest(kb, release, operator):
    released = contents(kb)
    upgrade_until(operator, "onomast.kb.upgrade", "write_manifest", "--kb", "kb", once_done=False)
    assert released.items() < contents(kb).items()
    with pytest.raises(InputError, match=f"`onomast upgrade --kb {kb}`"):
        Linker(kb)

    upgrade_until(operator, "onomast.kb.upgrade", "write_manifest", "--kb", "kb")
    assert check_kb(kb)
    assert links(kb) == links(kb, model=release.model) == ["acme-1"]

    trained = []
    said = [upgrade_kb(kb, train=lambda path, **_: trained.append(path) or ["forest"]) for _ in range(2)]
    assert "already" in said[1][0]
    assert trained == [kb]


def test_a_damaged_kb_is_refused_as_it_is(kb):
    table = max((kb / "tables").iterdir(), key=lambda path: path.stat().st_size)
    content = table.read_bytes()
    table.write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))
    damaged = contents(kb)
    with pytest.raises(InputError, match="is damaged"):
        upgrade_kb(kb)
    assert contents(kb) == damaged


def test_a_rebuild_over_it_keeps_the_own_entities(kb, example):
    build_kb([example.dump], kb, workers=1)
    assert [each.id for each in own_entities(kb)] == ["acme-1"]
    assert links(kb) == ["acme-1"]


OWN = """id,name,aliases,type,same_as
KM,Kestrel Motors plc,,company,
G1,Old Smoky,,,Kelmouth
acme-1,Thrumley Ironworks,THIQ,company,
"""


@pytest.fixture(scope="module")
def second(tmp_path_factory, example):
    """A KB of 0.2.0, and the fingerprints of its last two revisions, which both have own entities."""
    path = installed("f56ef7b", folder := tmp_path_factory.mktemp("second-kb"))
    (folder / "own.csv").write_text(OWN + "gone,Quill Yard,,,\n")
    with Operator(folder, PYTHONPATH=path) as old:
        old.run("kb", "build", example.dump, "--out", "kb", "--workers", 1, "--no-train")
        said = [
            old.run("kb", *command).stdout for command in (["add", "kb", "own.csv"], ["remove", "kb", "gone"])
        ]
    return folder / "kb", [line.split()[-1].rstrip(".") for line in said]


def test_the_second_releases_entities_stay_as_they_are_until_they_are_added_again(second, operator):
    kb, (earlier, current) = shutil.copytree(second[0], operator.folder / "kb"), second[1]
    released = contents(kb)
    upgrade_until(operator, "onomast.kb.upgrade", "write_manifest", "--kb", "kb", once_done=False)
    assert released.items() < contents(kb).items()
    said = operator.run("upgrade", "--kb", "kb").stderr
    assert check_kb(kb)
    assert (KnowledgeBase(kb).fingerprint, KnowledgeBase(kb, earlier).is_own_id("gone")) == (current, True)

    def ids():
        opened = KnowledgeBase(kb)
        return opened.kb_ids(opened.find_titles(["Kelmouth", "Kestrel Motors"]))

    assert (ids(), links(kb)) == (["G1", None], ["acme-1"])
    for command in re.findall(r"`onomast (kb (?:export|add) .*?)`", said):
        operator.run(*command.split())
    assert ids() == ["G1", "KM"]


def test_a_rebuild_over_the_second_releases_kb_keeps_the_own_entities(second, example, tmp_path):
    build_kb([example.dump], kb := shutil.copytree(second[0], tmp_path / "kb"), workers=1)
    assert {each.id: each.article and each.article.title for each in own_entities(kb)} == {
        "G1": "Kelmouth", "KM": None, "acme-1": None,
    }  # fmt: skip
