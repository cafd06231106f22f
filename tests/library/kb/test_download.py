import random
import shutil
from types import SimpleNamespace

import pytest

from onomast.errors import InputError
from onomast.kb.download import download_dump
from tests.library.kb.mirror import NAME, Mirror

CONTENT = random.Random(0).randbytes(50_000)


@pytest.fixture
def mirror():
    with Mirror(CONTENT) as server:
        yield server


@pytest.fixture
def download(mirror, tmp_path):
    return lambda wiki="simplewiki", **more: download_dump(
        wiki, tmp_path, base_url=mirror.url, pause=0, **more
    )


def test_the_latest_dump_arrives_with_progress_and_is_fetched_once(mirror, download, tmp_path):
    seen = []
    path = download(progress=lambda *report: seen.append(report))
    assert (path, path.read_bytes()) == (tmp_path / NAME, CONTENT)
    assert seen[-1] == ("Downloading", 50_000, 50_000)
    assert (download(), mirror.starts) == (path, [0])
    assert all(agent.startswith("onomast/") for agent in mirror.agents)


def test_a_dropped_connection_or_a_busy_server_costs_no_byte(mirror, download):
    mirror.mishaps = [("cut", 1000), 503, 429, *[("cut", 1000)] * 7]
    assert download().read_bytes() == CONTENT
    assert mirror.starts == [0, 1000, 1000, *range(1000, 9000, 1000)]


def test_a_download_that_gave_up_carries_on_in_the_next_run(mirror, download, tmp_path):
    mirror.mishaps = [("cut", 1000), *[503] * 5]
    with pytest.raises(InputError, match=r"keeps failing .* carry on from the 1,000 bytes"):
        download()
    assert not (tmp_path / NAME).exists()
    assert download().read_bytes() == CONTENT
    assert mirror.starts[-1] == 1000


def test_a_server_without_ranges_is_read_from_the_start(mirror, download):
    mirror.ranges, mirror.mishaps = False, [("cut", 1000)]
    assert download().read_bytes() == CONTENT


def test_a_run_killed_after_its_last_byte_needs_only_the_checksum(download, tmp_path):
    (tmp_path / f"{NAME}.partial").write_bytes(CONTENT)
    assert download().read_bytes() == CONTENT


def test_a_dump_that_fails_its_checksum_is_not_kept(mirror, download, tmp_path):
    mirror.content = CONTENT[::-1]
    with pytest.raises(InputError, match="does not match its published SHA-1"):
        download()
    assert not list(tmp_path.glob("simplewiki*"))
    mirror.content = CONTENT
    assert download().read_bytes() == CONTENT


def test_a_download_that_cannot_fit_is_not_begun(download, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
    with pytest.raises(InputError, match="needs 50,000 more bytes"):
        download()


def test_a_refusal_is_not_retried(mirror, download):
    mirror.mishaps = [403]
    with pytest.raises(InputError, match="403"):
        download()
    assert mirror.starts == [0]


@pytest.mark.parametrize(
    ("wiki", "message"), [("simpelwiki", "Check the wiki's name"), ("../x", "not a wiki's")]
)
def test_a_wrong_name_is_named_as_the_cause(download, wiki, message):
    with pytest.raises(InputError, match=message):
        download(wiki)


def test_a_listing_cannot_name_a_file_outside_the_folder(mirror, download):
    mirror.listing = mirror.listing.replace(NAME, f"../{NAME}")
    with pytest.raises(InputError, match="lists no pages-articles dump"):
        download()


def test_a_mirror_s_address_with_a_password_is_refused_without_showing_it(mirror, tmp_path):
    with pytest.raises(InputError) as caught:
        download_dump("simplewiki", tmp_path, base_url=mirror.url.replace("//", "//me:secret@"))
    assert "secret" not in str(caught.value)
