"""A KB that the released 0.1.0 built, when its upgrade does not simply run through."""

import shutil

import pytest

from onomast import Linker
from onomast.errors import InputError
from onomast.kb.build import build_kb
from onomast.kb.integrity import check_kb
from onomast.kb.own import own_entities
from onomast.kb.upgrade import upgrade_kb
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
