import json
import random
import shutil
import time
from datetime import UTC, datetime, timedelta
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from onomast.errors import InputError
from onomast.kb.downloading import server
from onomast.kb.downloading.server import FileServer
from onomast.kb.downloading.wiki import WikiDownload
from onomast.progress import silent
from tests.library.kb.mirror import EXPORTS, NAME, WIKI, Mirror

CONTENT = random.Random(0).randbytes(50_000)
PARTS = {"pages-articles1.xml-p1p9.bz2": b"one", "pages-articles2.xml-p10p99.bz2": b"two"}
STUBS = ("done", {"stub-articles.xml.gz": b"stubs"})


@pytest.fixture
def empty():
    with Mirror() as mirror:
        yield mirror


@pytest.fixture
def mirror(empty):
    empty.add_articles(CONTENT, page_props=b"ids")
    return empty


@pytest.fixture
def waits(monkeypatch):
    asked = []
    monkeypatch.setattr(server, "time", SimpleNamespace(sleep=asked.append))
    return asked


@pytest.fixture
def download(empty, tmp_path, waits):
    def download(wiki=WIKI, contact=None, progress=silent):
        source = WikiDownload(wiki, tmp_path, FileServer(empty.url, contact))
        page_props = source.page_props(progress)
        return SimpleNamespace(
            dumps=list(source.paths(0, progress)), page_props=page_props, notes=source.notes
        )

    return download


def contents(download):
    return [path.read_bytes() for path in download.dumps]


def test_the_dump_and_its_page_props_arrive_with_progress_and_are_fetched_once(mirror, download, tmp_path):
    seen = []
    got = download(progress=lambda *report: seen.append(report))
    assert (got.dumps, contents(got), got.notes) == ([tmp_path / NAME], [CONTENT], [])
    assert got.page_props.read_bytes() == b"ids"
    assert ("Downloading", 50_000, 50_000) in seen
    assert (download(), mirror.starts(), mirror.starts(".sql.gz")) == (got, [0], [0])


@pytest.mark.parametrize(
    "jobs",
    [
        {},
        {"xmlstubsdump": STUBS, "articlesdump": ("waiting", {})},
        {"articlesdump": ("in-progress", dict([*PARTS.items()][:1]))},
        {"articlesdump": ("failed", PARTS), "pagepropstable": ("done", {"page_props.sql.gz": b"newer"})},
    ],
    ids=["just begun", "only stubs", "some parts", "failed"],
)
def test_a_dump_under_way_is_passed_over(mirror, download, jobs):
    mirror.add_dump("20260120", **jobs)
    got = download()
    assert (contents(got), got.page_props.read_bytes()) == ([CONTENT], b"ids")


@pytest.mark.parametrize("status", [b"", b'{"jobs": {"articlesd', None])
def test_so_is_one_whose_status_is_half_written_or_missing(mirror, download, status):
    mirror.add_dump("20260120", articlesdump=("done", dict([*PARTS.items()][:1])))
    mirror.files[f"/{WIKI}/20260120/dumpstatus.json"] = status
    assert contents(download()) == [CONTENT]


def test_a_large_wiki_s_parts_are_taken_once_all_are_done(mirror, download):
    joined = ("in-progress", {"pages-articles.xml.bz2": b"on"})
    mirror.add_dump("20260120", articlesdump=("done", PARTS), articlesdumprecombine=joined)
    got = download()
    assert (contents(got), got.page_props.read_bytes()) == ([b"one", b"two"], b"ids")


def test_the_multistream_dump_will_do_without_its_index(mirror, download):
    files = {"pages-articles-multistream.xml.bz2": b"all", "pages-articles-multistream-index.txt.bz2": b"1:1"}
    mirror.add_dump("20260120", articlesdump=("waiting", {}), articlesmultistreamdump=("done", files))
    assert contents(download()) == [b"all"]


@pytest.mark.parametrize(("listed", "expected"), [(True, [b"one", b"two"]), (False, [CONTENT])])
def test_a_status_without_checksums_takes_them_from_the_run_s_list(mirror, download, listed, expected):
    mirror.add_dump("20260120", articlesdump=("done", PARTS))
    files = {f"{WIKI}-20260120-{ending}": {} for ending in PARTS}
    status = {"jobs": {"articlesdump": {"status": "done", "files": files}}}
    mirror.files[f"/{WIKI}/20260120/dumpstatus.json"] = json.dumps(status).encode()
    if not listed:
        mirror.files[f"/{WIKI}/20260120/{WIKI}-20260120-sha1sums.txt"] = b""
    assert contents(download()) == expected


@pytest.mark.parametrize(
    ("date", "complete", "expected"),
    [
        ("2026-02-01", True, [b"one", b"two"]),
        ("2026-02-01", False, [CONTENT]),
        ("2026-01-01", True, [CONTENT]),
        ("2025-12-01", True, [CONTENT]),
    ],
)
def test_a_content_export_is_taken_if_it_is_complete_and_newer(mirror, download, date, complete, expected):
    mirror.add_export(date, b"one", b"two", complete=complete)
    got = download()
    assert (contents(got), got.page_props.read_bytes()) == (expected, b"ids")


def test_exports_alone_give_a_dump_and_a_note_that_there_are_no_ids(empty, download):
    empty.add_export("2026-02-01", b"one", b"two")
    empty.add_export("2026-03-01", b"newer", complete=False)
    got = download()
    assert (contents(got), got.page_props) == ([b"one", b"two"], None)
    assert "has no page_props file" in got.notes[0] and "kb wikidata" in got.notes[0]


@pytest.mark.parametrize("source", ["dump", "export"])
def test_a_server_that_lists_no_folders_is_searched_month_by_month(empty, download, source):
    empty.lists_folders, today = False, datetime.now(UTC)
    earlier = today - timedelta(70)
    empty.mishaps = {f"{EXPORTS}/": [403]}
    if source == "dump":
        empty.add_articles(b"whole", f"{earlier:%Y%m}20")
    else:
        empty.add_export(f"{earlier:%Y-%m}-01", b"whole")
    empty.add_dump(f"{today:%Y%m}01", xmlstubsdump=STUBS)
    assert contents(download()) == [b"whole"]


def test_a_mirror_with_only_the_latest_checksums_will_do(empty, download):
    empty.lists_folders = False
    empty.add_articles(CONTENT, page_props=b"ids", status=False)
    got = download()
    assert (contents(got), got.page_props.read_bytes()) == ([CONTENT], b"ids")


@pytest.mark.parametrize(
    ("failing", "expected"), [("SHA256SUMS", CONTENT), ("dumpstatus.json", b"one")], ids=["exports", "dumps"]
)
def test_one_failing_source_does_not_hold_up_the_other(mirror, download, failing, expected):
    mirror.add_export("2026-02-01", b"one")
    mirror.mishaps = {failing: [500] * 5}
    got = download()
    assert contents(got) == [expected] and "there may be a newer one" in got.notes[0]


@pytest.mark.parametrize("mishaps", [[404], [503] * 5])
def test_page_props_that_cannot_be_had_costs_only_the_ids(mirror, download, mishaps):
    mirror.mishaps = {".sql.gz": mishaps}
    got = download()
    assert (contents(got), got.page_props) == ([CONTENT], None)
    assert "has no Wikidata ids" in got.notes[0]


def test_every_request_carries_the_contact(mirror, download):
    download(contact="ann@quill.org")
    [agent] = mirror.agents
    assert agent.startswith("Onomast/") and " (ann@quill.org) Python-urllib/3" in agent


def test_wikimedia_is_given_no_contact_that_it_cannot_use():
    with pytest.raises(InputError, match="will not do for dumps"):
        FileServer(contact="me@example.org")


@pytest.mark.parametrize("ending", [NAME, "dumpstatus.json", f"/{WIKI}/"])
def test_retry_after_is_honoured_in_seconds_and_as_a_date(mirror, download, waits, ending):
    mirror.mishaps = {ending: [(429, "70"), (503, formatdate(time.time() + 300, usegmt=True)), (503, "soon")]}
    assert contents(download()) == [CONTENT]
    assert waits == [70, pytest.approx(300, abs=30), 16]


def test_a_wait_of_hours_is_left_to_the_user(mirror, download, waits):
    mirror.mishaps = {NAME: [(429, "7200")]}
    with pytest.raises(InputError, match="asks for a wait of 120 minutes"):
        download()
    assert not waits


def test_a_list_of_checksums_that_fails_or_is_cut_short_is_asked_for_again(empty, download):
    empty.add_export("2026-02-01", b"one", b"two")
    first_line = empty.files[f"{EXPORTS}/2026-02-01/xml/bzip2/SHA256SUMS"].index(b"\n") + 1
    empty.mishaps = {"SHA256SUMS": [503, ("cut", first_line)]}
    assert contents(download()) == [b"one", b"two"]


def test_a_dropped_connection_or_a_busy_server_costs_no_byte(mirror, download):
    mirror.mishaps = {NAME: [("cut", 1000), 503, 429, *[("cut", 1000)] * 7]}
    assert contents(download()) == [CONTENT]
    assert mirror.starts() == [0, 1000, 1000, *range(1000, 9000, 1000)]


def test_a_download_that_gave_up_carries_on_in_the_next_run(empty, download):
    empty.add_export("2026-02-01", b"one", CONTENT)
    # The first request only asks for the size.
    empty.mishaps = {"p200.xml.bz2": [("cut", 0), ("cut", 1000), *[503] * 5]}
    with pytest.raises(InputError, match=r"keeps failing .* carry on from the 1,000 bytes"):
        download()
    assert contents(download()) == [b"one", CONTENT]
    assert (empty.starts("p100.xml.bz2"), empty.starts("p200.xml.bz2")[-1]) == ([0, 0], 1000)


def test_a_server_without_ranges_is_read_from_the_start(mirror, download):
    mirror.ranges, mirror.mishaps = False, {NAME: [("cut", 1000)]}
    assert contents(download()) == [CONTENT]


def test_a_run_killed_after_its_last_byte_needs_only_the_checksum(mirror, download, tmp_path):
    (tmp_path / f"{NAME}.partial").write_bytes(CONTENT)
    assert (contents(download()), mirror.starts()) == ([CONTENT], [50_000])


@pytest.mark.parametrize("checksum", ["SHA-1", "SHA-256"])
def test_a_dump_that_fails_its_checksum_is_not_kept(empty, download, tmp_path, checksum):
    empty.add_articles(CONTENT) if checksum == "SHA-1" else empty.add_export("2026-02-01", CONTENT)
    [path] = [path for path in empty.files if path.endswith(".bz2")]
    empty.files[path] = CONTENT[::-1]
    with pytest.raises(InputError, match=f"does not match its published {checksum}"):
        download()
    assert not list(tmp_path.glob("simplewiki*xml*"))
    empty.files[path] = CONTENT
    assert contents(download()) == [CONTENT]


def test_a_wrong_file_of_the_dump_s_name_is_neither_used_nor_deleted(mirror, download, tmp_path):
    (tmp_path / NAME).write_bytes(CONTENT[:100])
    with pytest.raises(InputError, match="Move or delete it"):
        download()
    assert (tmp_path / NAME).read_bytes() == CONTENT[:100]


def test_a_download_that_cannot_fit_is_not_begun(mirror, download, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
    with pytest.raises(InputError, match="needs 50,000 more bytes"):
        download()


def test_a_refusal_is_not_retried(mirror, download):
    mirror.mishaps = {NAME: [403]}
    with pytest.raises(InputError, match="403"):
        download()
    assert mirror.starts() == [0]


@pytest.mark.parametrize(
    ("wiki", "message"), [("simpelwiki", "Check the wiki's name"), ("../x", "not a wiki's")]
)
def test_a_wrong_name_is_named_as_the_cause(mirror, download, wiki, message):
    with pytest.raises(InputError, match=message):
        download(wiki)


@pytest.mark.parametrize("wiki", ["zhwiki", "jawiki", "thwiki", "zh_yuewiki", "zh_classicalwiki"])
def test_a_language_without_spaces_is_refused_before_any_request(mirror, download, wiki):
    with pytest.raises(InputError, match="no spaces between words"):
        download(wiki)
    assert not mirror.requests


def test_a_listing_cannot_name_a_file_outside_the_folder(empty, download):
    empty.add_articles(CONTENT)
    empty.add_export("2026-02-01", b"one")
    for path, listing in empty.files.items():
        empty.files[path] = listing.replace(b"simplewiki-2026", b"../simplewiki-2026")
    with pytest.raises(InputError, match="has no complete dump"):
        download()


def test_a_mirror_s_address_with_a_password_is_refused_without_showing_it(mirror):
    with pytest.raises(InputError) as caught:
        FileServer(mirror.url.replace("//", "//me:secret@"))
    assert "secret" not in str(caught.value)
