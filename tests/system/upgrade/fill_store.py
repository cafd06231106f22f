"""Run under the released Onomast, with its own test helpers: fills a store, and prints what it holds.

python fill_store.py STORE KB MODEL LOOKUP_URL CORPORA_JSON
"""

import io
import json
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from unittest.mock import patch

from onomast.formats.entities import OwnEntity
from onomast.linking.nil import Cluster

from onomast.kb.own import add_entities
from onomast.linking.pipeline import Pipeline
from onomast_workers import cli, clustering
from onomast_workers.store import clusters, controls, housekeeping
from onomast_workers.store.database import Store
from tests.system.corpora import Files
from tests.system.desk import Desk


def main(url, kb, model, lookup_url, corpora):
    files = {
        name: Files(*(path and Path(path) for path in paths)) for name, paths in json.loads(corpora).items()
    }
    with Store.open(url) as store:
        desk = Desk(store, Path(kb), Path())

        def link(name, **options):
            return desk.finish(desk.submit(files[name], **options))

        finished = {
            "queries": link("queries"),
            "raw": link("raw"),
            "model": link("queries", model=Path(model).read_bytes()),
            "lookups": link("lookups", contact="me@example.org", lookup_url=lookup_url),
        }
        with patch.object(Pipeline, "expand", _failing_on("d1")):
            finished["dead letter"] = link("week")
        housekeeping.delete_jobs(store, [link("deleted", collection="news").id])
        with patch.object(clustering, "cluster_block", _apart):
            finished["day"] = link("day", collection="news")
        finished["week"] = link("week", collection="news")
        stopped = _stop_while_clustering(desk, desk.submit(files["month"], collection="news"))
    cli._commands()
    exports = {
        job.id: {format: _printed("export", job.id, "--format", format, "--store", url) for format in FORMATS}
        for job in finished.values()
    }
    listings = {" ".join(each): _printed("collection", *each, "--store", url) for each in LISTINGS}
    # As `kb add` would with one row of the download.
    rows = map(json.loads, listings["export news --format jsonl"].splitlines())
    row = next(row for row in rows if row["name"].startswith("Ulric"))
    add_entities(Path(kb), [OwnEntity(row["id"], row["name"], description="A reporter.")])
    ids = {name: job.id for name, job in finished.items()} | {"clustering": stopped.id}
    print(json.dumps({"jobs": ids, "exports": exports, "collection": listings, "added": row["id"]}))


FORMATS = ("tac2012", "tac2013", "tac2014", "jsonl")
LISTINGS = (["list"], ["aliases", "news"], ["export", "news", "--format", "jsonl"])


def _failing_on(doc_id, expand=Pipeline.expand):
    def failing(pipeline, items):
        if any(item.document.id == doc_id for item in items):
            raise ValueError("a poisoned document")
        return expand(pipeline, items)

    return failing


def _apart(block, signatures, known=()):
    """So that the next job has clusters to merge."""
    return [Cluster([index], [], signature) for index, signature in enumerate(signatures)]


def _stop_while_clustering(desk, job):
    def once(*arguments, put_groups=clusters.put_groups):
        put_groups(*arguments)
        controls.cancel(desk.store, job.id)

    with patch.object(clusters, "put_groups", once), patch.object(clusters, "MENTIONS_A_COMMIT", 8):
        desk.deliver(desk.next_for("nil"))
    return job


def _printed(*arguments):
    stream = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
    with redirect_stdout(stream), suppress(SystemExit):
        cli.app(list(arguments))
    stream.seek(0)
    return stream.read()


if __name__ == "__main__":
    main(*sys.argv[1:])
