"""The benchmark's own instruments. No speed is asserted here."""

import sys

import pytest

from onomast.formats.corpus import Corpus
from onomast.formats.gold import read_gold
from ops.bench.corpora import Rewriter, names_in, write_tac
from ops.bench.figures import Bench, Figure
from ops.bench.measure import MB, measure


@pytest.fixture
def rewriter(example):
    with Corpus.read(example.queries, example.docs) as corpus:
        items = list(corpus.items())
    return lambda seed: Rewriter(
        items, read_gold(example.gold), names_in(example.dump.read_text("utf-8")), seed
    )


def test_a_rewritten_corpus_has_exactly_its_size_and_true_offsets(rewriter, tmp_path):
    write_tac(rewriter(0).items(500), tmp_path)
    with Corpus.read(tmp_path / "queries.xml", tmp_path / "docs.sgml") as corpus:
        assert (corpus.report.queries, corpus.report.rejected, corpus.report.repaired) == (500, 0, 0)
        bodies = [item.document.text.partition(">")[2] for item in corpus.items()]
    assert len(set(bodies)) == len(bodies)


def test_a_seed_fixes_the_corpus(rewriter):
    assert list(rewriter(1).items(100)) == list(rewriter(1).items(100)) != list(rewriter(2).items(100))


def test_a_childs_cpu_time_and_memory_are_counted():
    child = "import time\nheld = b'x' * 80_000_000\nwhile time.process_time() < 0.3: pass\ntime.sleep(1)"
    usage = measure(
        [sys.executable, "-c", f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"]
    )
    assert usage.cpu >= 0.3
    assert usage.memory > usage.largest > 80 * MB


def test_a_failed_command_gives_no_figure():
    with pytest.raises(RuntimeError, match="exited with 1:\nbroken"):
        measure([sys.executable, "-c", "raise SystemExit('broken')"])


def test_an_input_that_was_left_half_made_is_made_again(tmp_path):
    bench = Bench(tmp_path, tmp_path)
    with pytest.raises(ZeroDivisionError):
        bench.cached("input", lambda folder: ((folder / "half").touch(), 1 / 0))
    folder = bench.cached("input", lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.iterdir()] == ["whole"]


def test_a_figure_past_its_bound_says_so():
    assert "REGRESSED" in str(Figure("speed", 4.99, at_least=5))
    assert [Figure("memory", value, at_most=1.3).met for value in (1.3, 1.31)] == [True, False]
