"""`kb pull`, from `serve` and from a static server, and workers that keep their own copy."""

import json
import shutil
from pathlib import Path

import pytest

from onomast.errors import InputError
from onomast.kb.base import KnowledgeBase
from onomast.kb.integrity import check_kb
from onomast.kb.pull import pull_kb, source_at
from onomast.lists.changes import add_entities
from onomast.records import OwnEntity
from tests.library.kb.mirror import Mirror
from tests.library.kb.wikis import built, random_wiki
from tests.system.client import Client

TOKEN = "a-token-of-enough-length"
QUILL = OwnEntity("c1", "Quillam Holdings")


class Site(Mirror):
    """A static server of a folder, under /kb/."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def content_of(self, path):
        file = self.folder / path.removeprefix("/kb/")
        return self.files.get(path) or (file.read_bytes() if file.is_file() else None)

    def pull(self, copy, **options):
        self.requests.clear()
        return pull_kb(source_at(f"{self.url}/kb/", TOKEN), copy, **options)

    @property
    def folders_asked(self):
        return {path.split("/")[2] for path, _ in self.requests} - {"manifest.json"}


class Killed(BaseException):
    pass


@pytest.fixture
def source(example_kb, tmp_path):
    return shutil.copytree(example_kb, tmp_path / "source")


@pytest.fixture
def site(source):
    with Site(source) as site:
        yield site


@pytest.fixture
def copy(tmp_path):
    return tmp_path / "hosts" / "kb"


def fingerprint(kb):
    check_kb(kb)
    return KnowledgeBase(kb).fingerprint


def rebuild(site, tmp_path):
    site.folder = built(tmp_path / "rebuilt", random_wiki(20)).path


def test_a_pull_takes_what_linking_needs_and_then_only_what_changed(site, source, copy):
    site.pull(copy)
    assert site.folders_asked == {"tables", "statistics", "models"}
    assert fingerprint(copy) == (before := fingerprint(source))
    assert (site.pull(copy).files, site.folders_asked) == (0, set())
    for id in ("c1", "c2"):
        add_entities(source, [OwnEntity(id, f"Quillam {id}")])
        site.pull(copy)
        assert site.folders_asked == {"own"} and fingerprint(copy) == fingerprint(source)
    assert KnowledgeBase(copy, before).size == KnowledgeBase(copy).size - 2


def test_a_damaged_file_of_the_copy_is_fetched_again(site, source, copy):
    site.pull(copy)
    (copy / "statistics/senses.data.npy").write_bytes(b"rot")
    assert site.pull(copy).files == 1 and fingerprint(copy) == fingerprint(source)


def test_a_pull_that_breaks_off_leaves_the_old_kb_whole_and_carries_on_from_its_byte(site, copy, tmp_path):
    before = site.pull(copy).fingerprint
    rebuild(site, tmp_path)
    site.mishaps = {"/titles.data.npy": [("cut", 100), 403]}
    with pytest.raises(InputError, match="403"):
        site.pull(copy)
    assert fingerprint(copy) == before
    site.pull(copy)
    assert site.starts("/titles.data.npy") == [100] and "statistics" not in site.folders_asked
    assert fingerprint(copy) == fingerprint(site.folder) != before


@pytest.mark.parametrize("renames", [1, 2])
def test_a_kill_while_the_copy_is_swapped_loses_nothing(site, copy, tmp_path, monkeypatch, renames):
    site.pull(copy)
    rebuild(site, tmp_path)
    rename, moves = Path.rename, []

    def killing(old, new):
        moves.append(rename(old, new))
        if len(moves) == renames:
            raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Path, "rename", killing)
        site.pull(copy)
    site.pull(copy)
    assert not site.folders_asked and fingerprint(copy) == fingerprint(site.folder)


def test_a_file_that_fails_its_digest_never_reaches_the_copy(site, copy):
    site.files["/kb/tables/titles.data.npy"] = b"something else"
    with pytest.raises(InputError, match=r"titles\.data\.npy does not match"):
        site.pull(copy)
    assert not copy.exists()


@pytest.mark.parametrize(
    "path",
    ["../out.npy", "tables/../../out.npy", "tables/..", "/tables/x", "tables\\..\\x/y", "tables//x", "x"],
)
def test_a_manifest_can_name_no_path_outside_the_folder(site, source, copy, path):
    manifest = json.loads((source / "manifest.json").read_text())
    for changed in ({"files": manifest["files"] | {path: "0" * 64}}, {"revisions": [{"own": f"../{path}"}]}):
        site.files["/kb/manifest.json"] = json.dumps(manifest | changed).encode()
        with pytest.raises(InputError, match="names a path outside"):
            site.pull(copy)
        assert not site.folders_asked and not copy.parent.exists()


@pytest.mark.parametrize(
    ("manifest", "message"),
    [(b"<html>", "not a KB's manifest"), (b'{"format": 1}', "upgrade"), (b'{"format": 99}', "Install")],
)
def test_an_address_without_a_usable_kb_is_named(site, copy, manifest, message):
    site.files["/kb/manifest.json"] = manifest
    with pytest.raises(InputError, match=message):
        site.pull(copy)


def test_nothing_of_the_users_is_lost_to_a_pull(site, copy):
    site.pull(copy)
    (notes := copy / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="is no part of the KB"):
        site.pull(copy)
    notes.unlink()
    add_entities(copy, [QUILL])
    with pytest.raises(InputError, match="entities of your own"):
        site.pull(copy)


def test_revisions_in_use_are_fetched_and_hold_off_a_rebuilt_kb(site, source, copy, tmp_path):
    add_entities(source, [QUILL])
    in_use = fingerprint(source)
    add_entities(source, [OwnEntity("c2", "Vexmoor Mills")])
    site.pull(copy, in_use=[in_use])
    rebuild(site, tmp_path)
    assert site.pull(copy, in_use=[in_use]).postponed and KnowledgeBase(copy, in_use).is_own_id("c1")
    site.pull(copy)
    assert not site.folders_asked and fingerprint(copy) == fingerprint(site.folder)


def test_serve_gives_its_kb_under_its_token_and_a_worker_follows_kb_add(cluster, source, copy, tmp_path):
    cluster.env |= {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    client = Client(cluster.serve("--kb", source, "--token", TOKEN).url, TOKEN)
    assert "ONOMAST_TOKEN" in cluster.run("kb", "pull", client.url, copy, status=2).stderr
    (source / "tables/notes.txt").write_text("mine")
    assert client.send("GET", "/tables/notes.txt").status == 404
    assert client.send("GET", "/tables/titles.data.npy", headers={"Range": "bytes=1-5"}).text == "NUMPY"

    cluster.env |= {"ONOMAST_TOKEN": TOKEN, "ONOMAST_KB": client.url}
    assert fingerprint(source) in cluster.run("kb", "pull", client.url, copy).stdout
    cluster.worker().says("worker.started")
    add_entities(source, [QUILL])
    job = client.finish(client.submit({"d": ("Quillam Holdings opened a mill.", ["Quillam Holdings"])}))
    assert client.get(f"{job}/answers")["answers"][0]["link"] == "c1"
    assert fingerprint(source) in cluster.run("doctor").stdout
