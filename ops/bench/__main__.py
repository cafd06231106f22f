"""Runs the rows that it is asked for, prints each figure beside its bound, and fails if one is past it."""

import argparse
import os
import platform
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from onomast.errors import InputError
from ops.bench.figures import Bench

# A row is a function from a Bench to Figures. Its module is imported late, as the peers are optional.
ROWS = {
    "accuracy": "accuracy:every_ranker",
    "real-size": "real_size:shape",
    "gum-train": "accuracy:with_gum_train",
    "seeds": "accuracy:three_seeds",
    "raw-text": "raw_text:against_peers",
    "one-answer": "raw_text:two_answers",
    "typed": "typed:against_peers",
    "train-spans": "typed:after_training",
    "wikis": "wikis:other_languages",
    "pages": "pages:article_only",
    "spacy": "linking:against_spacy",
    "spacy-ner": "finding:against_spacy_ner",
    "interfaces": "interfaces:every_interface",
    "entities": "entities:entities",
    "build": "building:whole_build",
    "tenfold-build": "building:tenfold_build",
    "nil-sets": "clustering:measuring_sets",
    "namesakes": "nil_tuning:namesakes",
    "one-name": "clustering:one_name",
    "lists": "lists:accuracy",
    "long-list": "lists:million_rows",
    "queues": "queues:against_linker",
    "two-workers": "queues:two_workers",
    "million": "queues:million",
    "first-link": "queues:first_link",
    "book": "queues:book",
    "sizing": "sizing:parts_of_a_cluster",
    "day-of-changes": "entities:day_of_changes",
    "readers": "growth:readers",
    "no-offsets": "growth:names_without_offsets",
    "long-document": "growth:long_document",
    "tiny-files": "growth:tiny_files",
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m ops.bench", description=__doc__)
    parser.add_argument(
        "rows", nargs="+", choices=[*ROWS, "all"], metavar="ROW", help=f"{', '.join(ROWS)} or all"
    )
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("ONOMAST_DATA"), help="the real data (ONOMAST_DATA)"
    )
    parser.add_argument(
        "--work",
        type=Path,
        default=os.environ.get("ONOMAST_BENCH_WORK", "bench-work"),
        help="where generated inputs and trained peers are kept (ONOMAST_BENCH_WORK; default bench-work)",
    )
    parser.add_argument("--kb", type=Path, help="a trained KB of the real dump, to save building one")
    parser.add_argument("--scale", type=float, default=1.0, help="0 to 1: try a row on less, with no bounds")
    options = parser.parse_args()
    if options.data is None or not (options.data / "wikipedia").is_dir():
        parser.error("--data or ONOMAST_DATA must name the folder that holds wikipedia/ and bench/")
    if not 0 < options.scale <= 1:
        parser.error("--scale is above 0 and at most 1")
    options.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(
        options.data.resolve(), options.work.resolve(), options.scale, options.kb and options.kb.resolve()
    )
    print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"Python {platform.python_version()}, "
        f"load {os.getloadavg()[0]:.1f}, scale {bench.scale:g}"
    )
    met = True
    for row in ROWS if "all" in options.rows else options.rows:
        print(f"\n{row}", flush=True)
        module, function = ROWS[row].split(":")
        for figure in getattr(import_module(f"ops.bench.{module}"), function)(bench):
            if bench.scale < 1:
                figure = replace(figure, at_least=None, at_most=None)
            print(f"  {figure}", flush=True)
            met &= figure.met
    return 0 if met else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
