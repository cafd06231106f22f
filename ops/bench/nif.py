"""One labelled set in NIF and in TAC's form, which must score alike by command and through the API."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from urllib.request import Request, urlopen

from ops.bench import inputs
from ops.bench.figures import Bench, Figure
from ops.bench.measure import measure, onomast
from ops.bench.serving import served


def against_tac(bench: Bench) -> Iterator[Figure]:
    """rss-500. Its TAC gold has NIL where the KB lacks an entity, as `score --kb` has under `known`."""
    kb, nif, tac = inputs.kb(bench), bench.data / "formats/rss-500.ttl.gz", bench.data / "bench/rss-500"

    def accuracy(gold: Path, run: Path) -> float:
        scores = json.loads(measure(onomast("score", gold, run, "--kb", kb, "--json")).stdout)
        return float(100 * scores["known"]["accuracy"])

    with bench.scratch() as folder:
        store = f"sqlite:///{folder}/store.db"
        link = onomast("link", "--kb", kb, "--ids", "wikipedia", "--store", store, "--workers", 1)
        measure(
            [*link, tac / "queries.xml", "--docs", tac / "docs.sgml", "-o", folder / "tac.jsonl"], cwd=folder
        )
        measure([*link, "--docs", nif, "-o", folder / "command.ttl"], cwd=folder)
        with served(bench, store, "--kb", kb) as server:
            request = Request(
                f"{server.url}/api/nif",
                gzip.decompress(nif.read_bytes()),
                {"Content-Type": "application/x-turtle"},
            )
            with urlopen(request) as reply:
                (folder / "api.ttl").write_bytes(reply.read())
        expected = accuracy(tac / "gold.tab", folder / "tac.jsonl")
        for way in ("command", "api"):
            found = accuracy(nif, folder / f"{way}.ttl")
            detail = f"{found:.1f} in NIF, {expected:.1f} in TAC's form"
            yield Figure(
                f"by {way}: the difference in accuracy",
                abs(found - expected),
                "points",
                at_most=0.5,
                detail=detail,
            )
