"""A build that downloads its dump: what it checks first, and how it reads while files arrive."""

import bz2
import shutil
from types import SimpleNamespace

import pytest

from onomast.errors import InputError
from onomast.kb.build import build_kb
from onomast.kb.building import needs
from onomast.kb.building.needs import Needs
from onomast.kb.building.source import DumpFile
from onomast.kb.downloading.server import FileServer
from onomast.kb.downloading.wiki import WikiDownload
from tests.library.kb.mirror import WIKI, Mirror
from tests.library.kb.wikis import digest, dump_xml, random_wiki
from tests.system.operator import until

PAGES = list(random_wiki(80).items())
PARTS = [bz2.compress(dump_xml(dict(PAGES[start : start + 20]))) for start in range(0, 80, 20)]
ENWIKI = DumpFile.of("enwiki-2026-09-01-p10p1141529.xml.bz2", 46 * 10**9, b"BZ").articles


@pytest.fixture
def mirror():
    with Mirror() as mirror:
        mirror.add_export("2026-02-01", *PARTS)
        yield mirror


@pytest.fixture
def build(mirror, tmp_path):
    def build(delete=False, **options):
        source = WikiDownload(WIKI, tmp_path / "dumps", FileServer(mirror.url, pause=0), delete=delete)
        mirror.requests.clear()
        build_kb(source, tmp_path / "kb", **options)
        return digest(tmp_path / "kb")

    return build


def held(tmp_path):
    return sorted((tmp_path / "dumps").glob("*.bz2"))


def test_each_file_is_read_while_the_next_arrives_and_is_then_deleted(build, tmp_path):
    seen = []

    def progress(step, done, total):
        if step == "Reading the dump" and done < total:
            until(lambda: len(held(tmp_path)) >= 2, "the next file")
            seen.append(len(held(tmp_path)))

    deleting = build(delete=True, progress=progress)
    assert (seen, held(tmp_path)) == ([2, 2, 2], [])
    assert build() == deleting
    build_kb(held(tmp_path), tmp_path / "of-files")
    assert digest(tmp_path / "of-files") == deleting


def test_after_a_failed_download_no_file_is_fetched_or_read_twice(build, mirror, tmp_path):
    mirror.mishaps = {"p300.xml.bz2": [("cut", 0), 403]}
    with pytest.raises(InputError, match="403"):
        build(delete=True)
    assert held(tmp_path) == []
    resumed = build(delete=True)
    assert [path[-12:-8] for path, _ in mirror.requests if path.endswith(".bz2")] == ["p300", "p400"]
    assert resumed == build()


def test_too_little_disk_for_the_dump_and_the_build_together_shows_before_the_download(
    build, mirror, monkeypatch
):
    packed = sum(map(len, PARTS))
    building = Needs(DumpFile.of("simplewiki-2026-02-01-p1p9.xml.bz2", packed, b"BZ").articles, 1).disk
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=building + 0.75 * packed))
    with pytest.raises(InputError, match=r"are free.* --delete-dumps"):
        build()
    assert not mirror.requests
    with pytest.raises(pytest.fail.Exception, match="enough"):
        build(delete=True, foresee=lambda _: pytest.fail("enough"))


def test_too_little_memory_shows_before_the_download(build, mirror, monkeypatch):
    monkeypatch.setattr(needs, "installed_memory", lambda: 1000)
    with pytest.raises(InputError, match="of memory"):
        build()
    assert not mirror.requests


def test_a_content_export_counts_by_its_articles():
    articles = DumpFile.of("enwiki-20260901-pages-articles.xml.bz2", 25 * 10**9, b"BZ").articles
    assert pytest.approx(articles) == ENWIKI


def test_by_default_a_build_takes_the_workers_that_memory_has_room_for(monkeypatch):
    monkeypatch.setattr(needs, "usable_cores", lambda: 64)
    monkeypatch.setattr(needs, "installed_memory", lambda: 16 * 10**9)
    fitting = Needs.within_memory(ENWIKI, None).workers
    assert Needs(ENWIKI, fitting).memory <= 16e9 < Needs(ENWIKI, fitting + 1).memory
    with pytest.raises(InputError, match=f"Give --workers {fitting}"):
        Needs.within_memory(ENWIKI, 64)
