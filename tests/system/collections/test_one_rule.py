"""A collection under random feeds, corrections, deletions and changes of KB, against `model.py`.

For a long run: STORE_STEPS=20000 pytest tests/system/collections/test_one_rule.py -k sqlite
"""

import io
import os
import random
import shutil
from collections import Counter, defaultdict
from functools import cache

import pytest
from msgspec.structs import replace
from sqlalchemy import select

from onomast.corrections.clusters import with_nil_ids, without_merges
from onomast.corrections.corrector import Corrector
from onomast.corrections.entities import checked
from onomast.corrections.rows import read_corrections, write_corrections
from onomast.formats.corpus import Corpus
from onomast.lists.changes import add_entities
from onomast.records import Document, Item, OwnEntity, Settings
from onomast_workers.corrections import editor
from onomast_workers.corrections.download import portable_rows
from onomast_workers.corrections.pipelines import Pipelines
from onomast_workers.entities.scopes import Scopes
from onomast_workers.entities.table import EntityTable, Filters
from onomast_workers.jobs import takedown
from onomast_workers.jobs.changes import CollectionExport
from onomast_workers.jobs.producer import JobOptions, Plan
from onomast_workers.store import schema
from onomast_workers.store.answers.nil_ids import sizes_of
from onomast_workers.store.answers.rows import export
from onomast_workers.store.collections.feeds import FeedOptions, LargeRemoval
from onomast_workers.store.collections.records import as_listed, get_collection
from onomast_workers.store.entities import index
from onomast_workers.store.jobs import deletion
from onomast_workers.store.records import get_job
from tests.system.collections.model import NAMES, SENTENCES, Correction, Job, Model, Source, sentence_at
from tests.system.desk import Desk

STEPS = int(os.environ.get("STORE_STEPS", 150))
STEPS_A_COLLECTION = 50
OWN = OwnEntity("own-1", "Voltara Cells", description="spoke to the crowd at the old harbour", same_as="none")
LINKS = ("Lissom", "Thornby", "NIL", "NIL", "IGNORE")


@pytest.fixture(scope="module")
def kbs(example_kb, tmp_path_factory):
    add_entities(listed := shutil.copytree(example_kb, tmp_path_factory.mktemp("listed") / "kb"), [OWN])
    return {"plain": example_kb, "listed": listed}


def test_every_view_is_what_the_model_works_out(store, kbs, tmp_path, monkeypatch):
    monkeypatch.setattr(index, "MOST_UNINDEXED", 4)
    bench, done = Bench(store, kbs, tmp_path), Counter()
    for seed in range(int(os.environ.get("STORE_SEED", 0)), 10**9):
        run = Run(bench, random.Random(seed))
        for step in range(STEPS_A_COLLECTION):
            try:
                done[run.step()] += 1
                run.check(with_a_job=step % 25 == 24)
            except BaseException:
                print(f"STORE_SEED={seed}, step {step}:", *run.log, sep="\n")
                raise
        deletion.delete_collection(store, "news")
        assert not [
            t.name
            for t in schema.metadata.tables.values()
            if {"job", "scope", "hash"} & {*t.c.keys()} and bench.desk.rows(t)
        ]
        if done.total() >= STEPS:
            break
    print(dict(done))
    assert done.keys() >= {"feed", "correct", "merge", "undo", "delete", "forget", "change_kb"}


class Bench:
    """What is dear to make, and is shared by all runs."""

    def __init__(self, store, kbs, folder):
        self.store, self.folder, self.scopes = store, folder, Scopes(store)
        self.desk = Desk(store, kbs["plain"], folder, others=[kbs["listed"]])
        self.plan = cache(
            lambda kb, least: Plan(kbs[kb], JobOptions(settings=Settings(min_confidence=least)))
        )
        self.rank = cache(lambda kb, text: self.plan(kb, 0.0).pipeline.link([Item(Document("d", text))]))

    def link(self, kb, least, items, rows=(), **options):
        plan = self.plan(kb, least)
        plan.options, plan.corrections = replace(plan.options, **{"collection": None} | options), rows
        with Corpus.of(items, may_be_empty=True) as corpus:
            return self.desk.finish(plan.submit(self.store, corpus, broker=self.desk.name, label="test"))


def as_item(source, position=0):
    return Item(
        Document(source.id, source.text, fields={"day": source.day}, id_kind=source.kind), None, position
    )


def partition(answers):
    groups = defaultdict(set)
    for answer in answers:
        groups[answer.link or answer.nil_cluster].add((answer.query_id, answer.link, answer.confidence))
    return set(map(frozenset, groups.values()))


class Run:
    def __init__(self, bench, chance):
        self.bench, self.store, self.chance = bench, bench.store, chance
        self.model, self.kb, self.log = Model(bench.rank), "plain", []
        self.fed, self.ids, self.loose = [], {}, set()
        self.cursor, self.warehouse = 0, {}
        self.feed()
        self.check(with_a_job=False)

    def step(self):
        weights = {"feed": 7, "correct": 7, "merge": 2, "undo": 3, "delete": 1.5, "forget": 1, "change_kb": 1}
        while True:
            [name] = self.chance.choices(list(weights), list(weights.values()))
            logged = len(self.log)
            getattr(self, name)()
            # A step that cannot be taken now logs nothing.
            if len(self.log) > logged:
                return name

    def text(self):
        return tuple(self.chance.sample(list(SENTENCES), self.chance.randint(1, 3)))

    def sources(self):
        """A new corpus, or an earlier one: perhaps with a document added, edited, renamed or left out."""
        chance = self.chance
        if not self.fed or chance.random() < 0.2:
            kind = chance.choice(["given", "path", "row"])
            sources = [
                Source("", kind, self.text(), chance.randint(1, 2)) for _ in range(chance.randint(0, 3))
            ]
        else:
            sources = list(chance.choice(self.fed))
        if sources:
            old = sources[at := chance.randrange(len(sources))]
            edited = tuple(dict.fromkeys([self.text()[0], *old.sentences[chance.randint(0, 1) :]]))
            sources[at : at + 1] = chance.choice(
                [[old], [old], [], [old._replace(sentences=edited)], [old._replace(id="")],
                 [old._replace(id=""), old], [old._replace(id="", sentences=self.text()), old],
                 [old._replace(day=3 - old.day)]]
            )  # fmt: skip
        del sources[5:]
        for number, each in enumerate(sources):
            free = sorted({f"{each.kind}{n}" for n in range(7)} - {other.id for other in sources})
            id = f"feed.csv:{number + 1}" if each.kind == "row" else each.id or chance.choice(free)
            sources[number] = each._replace(id=id)
        return sources

    def feed(self):
        model, sources = self.model, self.sources()
        sync, confirmed, least = (
            self.chance.random() < 0.15,
            self.chance.random() < 0.5,
            self.chance.choice([0.0, 0.0, 0.7]),
        )
        self.log.append(("feed", self.kb, least, sync, confirmed, sources))
        options = FeedOptions("replace", sync, confirmed, accept_kb=True)
        documents = model.identify(sources)
        try:
            stored = self.bench.link(self.kb, least, map(as_item, sources), collection="news", feed=options)
        except LargeRemoval:
            assert (
                sync
                and not confirmed
                and 2 * len(model.lacking(documents)) > len(model.current) - len(sources)
            )
            return
        void = {each.id for each in model.corrections if each.link == OWN.id and self.kb == "plain"}
        job = next((each for each in model.jobs if each.listed and each.id == stored.id), None)
        assert stored.feed.new == len(documents.keys() - model.current.keys())
        model.feed(job or Job(stored.id, self.kb, least, void=void), documents, sync)
        self.fed.append(sources)

    def listed(self):
        return [job for job in self.model.jobs if job.listed]

    def editor(self, job):
        return editor.Editor(self.store, get_job(self.store, job.id), Pipelines(self.store))

    def answers(self, job):
        return list(export(self.store, get_job(self.store, job.id)))

    def correct(self):
        if not self.listed() or not (answers := self.answers(job := self.chance.choice(self.listed()))):
            return
        answer, extent = (
            self.chance.choice(answers),
            self.chance.choice(["mention", "document", "everywhere"]),
        )
        [(key, source)] = (each for each in job.documents.items() if each[1].id == answer.doc_id)
        link = self.chance.choice(
            [*LINKS, *[OWN.id] * 3 * (job.kb == "listed"), *["out"] * 3 * (not answer.link)]
        )
        if link == "NIL" and answer.name == OWN.name:
            return
        self.log.append(("correct", job.id, key, answer.name, answer.start, link, extent))
        editing = self.editor(job)
        reach = editing.reach(answer.position, extent)
        made = (
            editing.move_out(answer.position, extent)
            if link == "out"
            else editing.link(answer.position, link, extent)
        )
        for row in made.rows:
            sentence = None if row.start is None else sentence_at(source, answer.start)
            self.model.corrections.append(
                Correction(made.id, answer.name, row.link, row.doc_key and key, sentence)
            )
        assert made.rows[0].link == link or link in ("out", "NIL")
        assert (made.rows[0].doc_key, made.rows[0].start) == (
            None if extent == "everywhere" else key, answer.start if extent == "mention" else None
        )  # fmt: skip
        if link != "IGNORE":
            changed = {each.query_id for each in set(self.answers(job)) - set(answers)}
            assert len(changed) <= sum(size for each, size in reach.items() if not each.elsewhere)

    def merge(self):
        job = self.chance.choice(self.listed()) if self.listed() else None
        if not job or len(ids := sorted({each.nil_cluster for each in self.answers(job)} - {None})) < 2:
            return
        # The model learns each id when it first sees it, which must be before any merge.
        self.check_job(job, with_a_job=False)
        pair = self.chance.sample(ids, 2)
        self.log.append(("merge", *pair))
        self.model.merges[self.editor(job).merge(*pair).id] = pair

    def undo(self):
        model = self.model
        if not (ids := [*dict.fromkeys(each.id for each in model.corrections), *model.merges]):
            return
        id = self.chance.choice(ids)
        self.log.append(("undo", [each for each in model.corrections if each.id == id] or model.merges[id]))
        with self.store.read() as connection:
            scope = get_collection(connection, "news").scope
        editor.undo(self.store, scope, id, Pipelines(self.store))
        model.corrections = [each for each in model.corrections if each.id != id]
        model.merges.pop(id, None)

    def delete(self):
        if not self.listed():
            return
        job = self.chance.choice(self.listed())
        self.log.append(("delete", job.id))
        deletion.delete_jobs(self.store, [job.id])
        self.model.delete(job)

    def change_kb(self):
        self.kb = "plain" if self.kb == "listed" else "listed"
        self.log.append(("change_kb", self.kb))

    def forget(self):
        model = self.model
        if not model.current:
            return
        id = model.known[self.chance.choice(sorted(model.current))].id
        self.log.append(("forget", id))
        held = [*model.known.items(), *(each for job in model.jobs for each in job.documents.items())]
        planned = takedown.plan(self.store, self.bench.scopes, "news", [id], None)
        assert planned.documents.keys() == {key for key, source in held if source.id == id}
        takedown.carry_out(self.store, planned)
        model.forget(planned.documents.keys())
        self.loose = set(self.ids)
        left = " ".join(each.text for job in model.jobs for each in job.documents.values())
        named = {each.name for each in model.corrections}
        with self.store.read() as connection:
            stored = repr(
                [connection.execute(select(table)).all() for table in schema.metadata.tables.values()]
            )
        stored += repr(self.store.path.read_bytes()) if self.store.path else ""
        for words in (*SENTENCES, *(name.split()[1] for name in NAMES[2:] if name not in named | {OWN.name})):
            assert words in left or words.lower() not in stored.lower(), words

    def expected(self, job, key, got):
        """The model's answers, with the NIL ids that the store first gave."""
        found, seen = [], {start: link for start, _, link in got}
        for start, name, link in self.model.shown(job, key):
            if link.startswith("NIL"):
                if link not in self.ids or (link in self.loose and seen.get(start) not in self.given()):
                    assert seen.get(start) not in self.given(), (link, seen)
                    self.ids[link] = seen.get(start)
                self.loose.discard(link)
                link = self.model.survivor(self.ids[link])
            found.append((start, name, link))
        return found

    def given(self):
        return {*self.ids.values(), *(id for pair in self.model.merges.values() for id in pair)}

    def check(self, with_a_job):
        model = self.model
        with self.store.snapshot() as connection:
            rows = list(CollectionExport(connection, "news", "jsonl").rows())
            changes = CollectionExport(connection, "news", "jsonl", self.cursor)
            for row in changes.rows():
                if row.pop("change") == "remove":
                    self.warehouse.pop(row["doc_key"], None)
                else:
                    self.warehouse.setdefault(row["doc_key"], []).append(row)
            self.cursor, collection = changes.cursor, get_collection(connection, "news")
            listed = as_listed(connection, collection)
        assert [row for key in sorted(self.warehouse) for row in self.warehouse[key]] == rows
        assert self.warehouse.keys() <= model.current.keys()
        for key, job in model.current.items():
            its, source = self.warehouse.get(key, []), job.documents[key]
            got = [(row["start"], row["name"], row["link"] or row["nil_cluster"]) for row in its]
            assert got == self.expected(job, key, got), key
            assert {(row["doc_id"], row["day"]) for row in its} <= {(source.id, source.day)}
        links = Counter(row["link"] or row["nil_cluster"] for row in rows)
        nils = Counter(row["nil_cluster"] for row in rows if row["nil_cluster"])
        assert (listed.documents, listed.mentions, listed.clusters) == (
            len(model.current),
            nils.total(),
            len(nils),
        )
        assert self.table(collection.scope) == links
        for job in self.chance.sample(self.listed(), min(len(self.listed()), 1)):
            self.check_job(job, with_a_job)

    def table(self, scope):
        with self.bench.scopes.view(scope) as view:
            return {row["link"]: row["mentions"] for row in EntityTable(view, Filters()).records(None)}

    def check_job(self, job, with_a_job):
        stored, answers = get_job(self.store, job.id), self.answers(job)
        assert {answer.doc_id for answer in answers} <= {each.id for each in job.documents.values()}
        for key, source in job.documents.items():
            got = [(a.start, a.name, a.link or a.nil_cluster) for a in answers if a.doc_id == source.id]
            assert got == self.expected(job, key, got), (job.id, key)
        nils = Counter(answer.nil_cluster for answer in answers if answer.nil_cluster)
        assert (stored.documents, stored.queries, sum(stored.histogram)) == (
            len(job.documents),
            *[len(answers)] * 2,
        )
        assert (stored.nil, stored.clusters, stored.linked) == (
            nils.total(),
            len(nils),
            len(answers) - nils.total(),
        )
        assert self.table(stored.key) == Counter(answer.link or answer.nil_cluster for answer in answers)
        with self.store.snapshot() as connection:
            assert sizes_of(connection, stored.key, range(100)) == {
                int(id[3:]): size for id, size in nils.items()
            }
            rows = portable_rows(connection, stored.key)
        # The entity of a correction that is newer than the job may be missing from the job's KB.
        if job.kb == "listed" or all(row.link != OWN.id for row in rows):
            assert partition(self.afresh(job, rows, with_a_job)) == partition(answers)

    def afresh(self, job, rows, with_a_job):
        """The job's documents outside the collection, with the downloaded corrections."""
        write_corrections(rows, text := io.StringIO(newline=""), "csv")
        (path := self.bench.folder / "downloaded.csv").write_bytes(text.getvalue().encode())
        pipeline = self.bench.plan(job.kb, job.least).pipeline
        rows = without_merges(checked(pipeline, read_corrections(path)))
        items = [as_item(source, position) for position, source in enumerate(job.documents.values())]
        if with_a_job and items:
            fresh = self.bench.link(job.kb, job.least, items, rows, feed=FeedOptions())
            answers = list(export(self.store, fresh))
            deletion.delete_jobs(self.store, [fresh.id])
            return answers
        corrector, outcomes = Corrector.of(pipeline, rows), []
        for item in items:
            id, ranked = item.document.id, self.bench.rank(job.kb, item.document.text)
            moved = [
                replace(
                    each, doc_id=id, query_id=id + each.query_id[1:], position=item.query_position(number)
                )
                for number, each in enumerate(ranked)
            ]
            outcomes.append(corrector.correct(item, moved))
        return with_nil_ids(outcomes, rows)
