"""Run under 0.2.0, with its own test helpers: feeds, corrects, and prints what it shows.

python fill_newsroom.py STORE KB FOLDER
"""

import io
import json
import sys
from pathlib import Path

from onomast_workers.store.housekeeping import delete_jobs

from onomast.corrections.rows import read_corrections
from onomast.records import Document, Item, Settings
from onomast_workers.jobs.exporting import answers_writer
from onomast_workers.store.database import Store
from tests.system.desk import Desk
from tests.system.web import newsroom

FORMATS = ("tac2014", "jsonl", "csv")


def main(url, kb, folder):
    texts = json.loads(Path(folder, "texts.json").read_text())
    Path(folder, "fixes.csv").write_text("name,link\nskyjet,Meridian Airways\nHelen Ashby,NIL:x\n")
    with Store.open(url) as store, newsroom.served(desk := Desk(store, Path(kb), Path(folder))) as client:

        def link(*ids, **options):
            items = [Item(Document(id, texts[id], fields={"day": len(id)})) for id in ids]
            return newsroom.link(desk, items, **options)

        def exported(job):
            found = {}
            for format in FORMATS:
                answers_writer(store, desk.fresh(job), format)(stream := io.BytesIO())
                found[format] = stream.getvalue().decode()
            return found

        def correct(job):
            def of(name):
                return next(answer for answer in desk.answers(job).values() if answer.name == name)

            bodies = [
                {
                    "position": of("Tom Varley").position,
                    "link": "Tom Varley (politician)",
                    "scope": "everywhere",
                },
                {"position": of("Kelmouth").position, "link": "Thornby", "scope": "mention"},
                {"position": of("Lissom").position, "link": "NIL", "scope": "document"},
                {"position": of("Kelmouth Rovers").position, "link": "IGNORE", "scope": "everywhere"},
                {"merge": [of("Ulric Fenhaxwick").nil_cluster, of("Zed Quillfeather").nil_cluster]},
                {"move_out": of("Drobarwick").position},
            ]
            return [client.post(f"/api/jobs/{job.id}/corrections", body)["id"] for body in bodies]

        four = "match", "goal", "town", "bank"
        delete_jobs(store, [link("gone", collection="news").id])
        jobs = {
            "before": link("goal", collection="news"),
            "corrected": link(*four, collection="news"),
            "alone": link(*four, corrections=read_corrections(Path(folder, "fixes.csv"))),
            "strict": link(*four, settings=Settings(min_confidence=0.8)),
        }
        uncorrected = {name: exported(job) for name, job in jobs.items()}
        made = {name: correct(jobs[name]) for name in ("corrected", "alone")}
        jobs["after"] = link("town", "later", collection="news")
        shown = {
            "jobs": {name: job.id for name, job in jobs.items()},
            "exports": {name: exported(job) for name, job in jobs.items()},
            "collection": client.get("/api/collections/news"),
            "entities": client.get("/api/entities", collection="news")["entities"],
        }
    print(json.dumps(shown | {"uncorrected": uncorrected, "made": made}))


if __name__ == "__main__":
    main(*sys.argv[1:])
