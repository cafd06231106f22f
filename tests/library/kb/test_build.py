"""How a build runs: in parallel, in bounded pieces, resumably, and without harm to what was there."""

import bz2
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from onomast.errors import InputError
from onomast.kb.build import build_kb
from onomast.kb.building import dump, needs, spill
from onomast.kb.manifest import locked
from onomast.kb.own import own_entities
from onomast.lists.changes import add_entities
from onomast.records import OwnEntity
from tests.library.kb.wikis import built, digest, dump_xml, random_wiki, write_dump

WIKI = random_wiki(150)
PHASES = ["Reading the dump", "Resolving titles", "Resolving links", "Reading contexts", "Writing"]
KILLED_BUILD = """
import os, sys
from pathlib import Path
from onomast.kb import build
from onomast.kb.building import needs

def stop(step, done, total):
    if step == "Making contexts" and done:
        print(flush=True)
        sys.stdin.read()

needs._XML_A_WORKER = 1
build.build_kb([Path(sys.argv[1])], Path(sys.argv[2]), workers=2, progress=stop)
"""


class Stop(BaseException):
    pass


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return digest(built(tmp_path_factory.mktemp("expected"), WIKI).path)


@pytest.fixture
def wiki(tmp_path):
    return write_dump(tmp_path / "wiki.xml", WIKI)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "kb"


@pytest.fixture
def earlier(tmp_path, out):
    """An earlier KB at `out`, and its files."""
    build_kb([write_dump(tmp_path / "earlier.xml", {"Ness": "A river."})], out)
    return files(out)


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def run(wiki, out, stop_at=None):
    """Builds, and returns the phases that ran."""
    steps = []

    def progress(step, done, total):
        assert 0 <= done <= total
        steps.append(step)
        if step == stop_at and done:
            raise Stop

    build_kb([wiki], out, progress=progress)
    return [phase for phase in PHASES if phase in steps]


def test_the_kb_is_the_same_with_several_workers(wiki, out, expected, monkeypatch):
    monkeypatch.setattr(needs, "_XML_A_WORKER", 1)
    monkeypatch.setattr(dump, "BLOCK_BYTES", 9000)
    monkeypatch.setattr(dump, "_READ_BYTES", 1000)
    helpers = set()
    before = set(psutil.Process().children())
    build_kb([wiki], out, workers=2, progress=lambda *_: helpers.update(psutil.Process().children()))
    assert len(helpers - before) >= 2
    assert digest(out) == expected


def test_the_kb_is_the_same_however_the_dump_is_sharded_and_packed(tmp_path, out, expected):
    pages = list(WIKI.items())
    (tmp_path / "b.bz2").write_bytes(bz2.compress(dump_xml(dict(pages[:40]), schema=3)))
    write_dump(tmp_path / "a.xml", dict(pages[40:]), first_id=41)
    write_dump(tmp_path / "empty.xml", {})
    build_kb([tmp_path / name for name in ("b.bz2", "a.xml", "empty.xml", "a.xml")], out)
    assert digest(out) == expected


def test_rows_are_grouped_in_parts_of_bounded_size_with_the_same_result(wiki, out, expected, monkeypatch):
    sizes, consume = [], spill.Spill.consume

    def watched(self, part):
        rows = consume(self, part)
        sizes.append(len(rows))
        return rows

    monkeypatch.setattr(spill, "PART_ROWS", 1000)
    monkeypatch.setattr(spill.Spill, "consume", watched)
    run(wiki, out)
    assert sum(sizes) > 30_000
    assert max(sizes) < 2000
    assert digest(out) == expected


@pytest.mark.parametrize("span", [1, 3, 1000])
def test_every_spilled_row_comes_back_in_the_part_whose_bounds_hold_it(tmp_path, span):
    rows = np.random.default_rng(0).integers(0, span << 32, 5000, np.uint64)
    files = spill.Spill(tmp_path, rows.dtype, span, 6 * spill.PART_ROWS)
    files.write(rows[:100])
    files.write(rows[100:])
    for part in files.parts:
        low, high = files.bounds(part)
        assert sorted(files.consume(part)) == sorted(rows[(rows >> 32 >= low) & (rows >> 32 < high)])


@pytest.mark.parametrize("phase", PHASES)
def test_a_stopped_build_repeats_only_its_unfinished_phase(wiki, out, earlier, expected, phase):
    with pytest.raises(Stop):
        run(wiki, out, phase)
    assert files(out) == earlier
    assert run(wiki, out) == PHASES[PHASES.index(phase) :]
    assert digest(out) == expected
    assert not list(out.parent.glob(".*"))


def test_after_kill_9_no_worker_lingers_and_the_build_carries_on(wiki, out, expected):
    command = [sys.executable, "-c", KILLED_BUILD, wiki, out]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        workers = psutil.Process(process.pid).children()
        with pytest.raises(InputError, match="Another command"):
            run(wiki, out)
        process.send_signal(signal.SIGKILL)
        # The workers hold the pipe open for as long as they live.
        assert process.communicate(timeout=60)[0] == b""
    assert len(workers) >= 2
    assert run(wiki, out) == PHASES[3:]
    assert digest(out) == expected


def test_a_changed_dump_starts_afresh(wiki, out, expected):
    write_dump(wiki, random_wiki(150, seed=1))
    with pytest.raises(Stop):
        run(wiki, out, "Reading contexts")
    write_dump(wiki, WIKI)
    assert run(wiki, out) == PHASES
    assert digest(out) == expected


@pytest.mark.parametrize("renames", [1, 2])
def test_a_stop_while_the_kb_is_swapped_loses_nothing(wiki, out, earlier, expected, monkeypatch, renames):
    add_entities(out, [OwnEntity("c1", "Quill Ltd")])
    rename, moves = Path.rename, []

    def stopping(source, target):
        rename(source, target)
        moves.extend({source, target} & {out})
        if len(moves) == renames:
            raise Stop

    with monkeypatch.context() as patch, pytest.raises(Stop):
        patch.setattr(Path, "rename", stopping)
        run(wiki, out)
    run(wiki, out)
    assert digest(out) == expected
    assert [entity.id for entity in own_entities(out)] == ["c1"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (dump_xml(WIKI)[:-4000], r"wiki\.xml, line [\d,]+ of its XML: the file ends"),
        (dump_xml(WIKI).replace(b"Number99</title>", b"</titel>"), r"wiki\.xml, line [\d,]+ of its XML"),
        (dump_xml({}), "No article of the dump has any text"),
        (dump_xml({"Ness": "", "Nes": "#REDIRECT [[Ness]]"}), "not a stub"),
    ],
    ids=["cut off", "damaged", "empty", "stub"],
)
def test_a_bad_dump_leaves_the_earlier_kb_whole_and_nothing_else(wiki, out, earlier, content, message):
    wiki.write_bytes(content)
    with pytest.raises(InputError, match=message):
        run(wiki, out)
    assert files(out) == earlier
    assert not list(out.parent.glob(".*"))


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"600:10:Ness\n", "z.xml is not a MediaWiki"), (dump_xml({}, host="other.example"), "of one wiki")],
    ids=["an index", "another wiki"],
)
def test_a_wrong_last_file_is_refused_before_the_first_is_read(wiki, out, content, message):
    (wiki.parent / "z.xml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        build_kb([wiki, wiki.parent / "z.xml"], out, progress=pytest.fail)


def test_a_build_checks_the_free_disk_first(wiki, out, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=wiki.stat().st_size))
    with pytest.raises(InputError, match=r"needs about .* are free"):
        build_kb([wiki], out, progress=pytest.fail)
    assert os.listdir(out.parent) == [wiki.name]  # noqa: PTH208


def test_a_dump_dense_in_links_stops_before_it_fills_the_disk_and_carries_on(wiki, out, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(InputError, match="Make room"):
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=3 * wiki.stat().st_size))
        run(wiki, out)
    assert run(wiki, out) == PHASES[3:]


def test_a_folder_that_is_no_kb_is_not_replaced(wiki, out):
    out.mkdir()
    (out / "manifest.json").write_text("{}")
    with pytest.raises(InputError, match="is not a KB"):
        run(wiki, out)
    assert (out / "manifest.json").read_text() == "{}"


@pytest.mark.parametrize("when", [None, "Writing"])
def test_a_user_s_file_inside_a_kb_is_not_lost_to_a_rebuild(wiki, out, earlier, when):
    def save(step=None, *_):
        if step == when:
            (out / "news.model").write_text("mine")

    save()
    with pytest.raises(InputError, match=r"news\.model is no part of the KB"):
        build_kb([wiki], out, progress=save)
    assert files(out) == earlier | {out / "news.model": b"mine"}


def test_the_working_directory_is_not_replaced(wiki, out, monkeypatch):
    out.mkdir()
    monkeypatch.chdir(out)
    with pytest.raises(InputError, match="such as kb"):
        run(wiki, Path())


def test_a_kb_that_is_being_changed_is_replaced_afterwards_without_a_new_build(wiki, out, earlier, expected):
    with locked(out), pytest.raises(InputError, match="Another command"):
        run(wiki, out)
    assert run(wiki, out) == []
    assert digest(out) == expected
