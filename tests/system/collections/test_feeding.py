"""A collection that is fed the same documents again, on both databases."""

import csv
import io
import json
import shutil

import pytest
from msgspec.structs import replace
from sqlalchemy import text as sql

from onomast.errors import InputError
from onomast.formats.corpus import Corpus
from onomast.formats.documents.fields import Choices
from onomast.kb import layout
from onomast.kb.own import own_entities
from onomast.linking.pipeline import Pipeline
from onomast.lists.changes import add_entities, remove_entities
from onomast.lists.files import read_entities
from onomast.records import OwnEntity
from onomast_workers.cli.collection import export
from onomast_workers.cli.upgrade import upgrade
from onomast_workers.entities import unknowns
from onomast_workers.entities.unknowns import as_own_entity
from onomast_workers.jobs import producer
from onomast_workers.jobs.exporting import answers_writer
from onomast_workers.store.collections import records
from onomast_workers.store.collections.feeds import FeedOptions
from onomast_workers.store.jobs import blocks, controls, deletion
from onomast_workers.store.records import list_jobs
from tests.system import corpora
from tests.system.desk import Desk

ULRIC = "The chemist Ulric Barwick founded a company that makes batteries, and opened a battery factory."
WENNA = "Wenna Quoyle sang two songs at the harbour festival in Kelmouth, and the crowd asked for a third."
YSOLDE = "A court has fined the trader Ysolde Fenmarch for selling shares that she knew to be worthless."
ULRIC_AGAIN = "Batteries from the factory of the chemist Ulric Barwick are sold out, his company says."
NAMES = ("Ulric Barwick", "Wenna Quoyle", "Ysolde Fenmarch", "Kelmouth")


class Feeder:
    def __init__(self, desk, raw):
        self.desk, self.raw, self.linked = desk, raw, []
        self.known_ids = "replace"

    def submit(self, collection="news", **texts):
        documents = {id: (text, [name for name in NAMES if name in text]) for id, text in texts.items()}
        files = corpora.write(self.desk.folder, documents)
        self.linked.clear()
        options = {"collection": collection, "feed": FeedOptions(self.known_ids)} if collection else {}
        return self.desk.submit(files._replace(queries=None) if self.raw else files, **options)

    def __call__(self, **texts):
        """The job's NIL ids, by document and name."""
        self.job = self.desk.finish(self.submit(**texts))
        return self.ids(self.job)

    def ids(self, job):
        return {(a.doc_id, a.name): a.nil_cluster for a in self.desk.answers(job).values() if not a.link}

    def is_as_if_linked_afresh(self, **texts):
        """Whether the last job has the answers and counts of one outside a collection, but for NIL ids."""

        def outcome(job):
            counts = job.queries, job.linked, job.nil, job.clusters, job.histogram, job.documents_done
            return [replace(each, nil_cluster=None) for each in self.desk.answers(job).values()], counts

        return outcome(self.job) == outcome(self.desk.finish(self.submit(collection=None, **texts)))

    @property
    def sizes(self):
        found = unknowns.largest_clusters(self.desk.store, "news", 100)
        return {entity.names[0]: entity.size for entity in found}

    @property
    def totals(self):
        [news] = (each for each in records.list_collections(self.desk.store) if each.name == "news")
        return news.mentions, news.clusters


@pytest.fixture(
    params=[("sqlite", False), ("sqlite", True), ("postgresql", False)], ids=["queries", "raw", "postgresql"]
)
def kind(request):
    return request.param


@pytest.fixture
def store_url(kind, request, tmp_path):
    if kind[0] == "sqlite":
        return f"sqlite:///{tmp_path}/store.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def feed(store, kind, example_kb, tmp_path, monkeypatch):
    feeder = Feeder(Desk(store, shutil.copytree(example_kb, tmp_path / "kb"), tmp_path), raw=kind[1])

    def noted(pipeline, items, expand=Pipeline.expand):
        feeder.linked += [item.document.id for item in items]
        return expand(pipeline, items)

    monkeypatch.setattr(Pipeline, "expand", noted)
    return feeder


def add(feed, *entities):
    add_entities(feed.desk.kb, entities)
    feed.desk = Desk(feed.desk.store, feed.desk.kb, feed.desk.folder)


def test_a_grown_corpus_links_and_counts_only_its_new_documents(feed):
    monday = feed(b=ULRIC, d=WENNA)
    grown = {"a": YSOLDE, "b": ULRIC, "c": ULRIC_AGAIN, "d": WENNA}
    tuesday = feed(**grown)
    assert (sorted(feed.linked), feed.job.documents_reused) == (["a", "c"], 2)
    assert monday.items() < tuesday.items()
    assert feed.sizes == {"Ulric Barwick": 2, "Wenna Quoyle": 1, "Ysolde Fenmarch": 1}
    assert feed.totals == (4, 3)
    assert feed.is_as_if_linked_afresh(**grown)


def test_a_document_counts_once_after_its_job_is_deleted(feed):
    monday = feed(a=ULRIC, b=WENNA)
    gone = feed.job
    assert feed(a=ULRIC, b=WENNA, c=YSOLDE).items() > monday.items()
    deletion.delete_jobs(feed.desk.store, [gone.id])
    examples = [each.examples[0].context for each in unknowns.largest_clusters(feed.desk.store, "news", 9)]
    assert sorted(examples) == sorted([ULRIC, WENNA, YSOLDE])
    deletion.delete_jobs(feed.desk.store, [feed.job.id])
    assert feed(a=ULRIC, b=WENNA) == monday
    assert (feed.linked, feed.totals) == ([], (3, 3))


def test_a_changed_text_takes_the_place_of_the_old_one(feed):
    monday = feed(a=f"{ULRIC} He thanked Ysolde Fenmarch.")
    edited = feed(a=f"This story has been corrected. {ULRIC} He thanked Wenna Quoyle.")
    assert edited["a", "Ulric Barwick"] == monday["a", "Ulric Barwick"]
    assert feed.sizes == {"Ulric Barwick": 1, "Wenna Quoyle": 1}
    assert feed.totals == (2, 2)


def test_a_feed_that_may_be_reusing_its_ids_asks_once_and_loses_nothing(feed):
    feed.known_ids = None
    feed(row1=ULRIC, row2=WENNA, row3=YSOLDE)
    feed(row1=ULRIC, row2=WENNA, row3=f"{YSOLDE} She will appeal.")
    assert (feed.job.feed.new, feed.job.feed.unchanged, feed.job.feed.replaced) == (0, 2, 1)
    with pytest.raises(InputError, match=r"Of the 2 ids .* 1 come with another text.* --known-ids add"):
        feed(row1=ULRIC, row2=ULRIC_AGAIN)
    assert len(list_jobs(feed.desk.store)) == 2
    feed.known_ids = "add"
    feed(row1=ULRIC, row2=ULRIC_AGAIN)
    feed.known_ids = None
    feed(row1=WENNA)
    assert feed.sizes == {"Ulric Barwick": 2, "Wenna Quoyle": 2, "Ysolde Fenmarch": 1}


def test_a_known_text_under_another_id_is_another_document_that_needs_no_linking(feed):
    feed(a=ULRIC, b=WENNA)
    shifted = {"c": YSOLDE, "d": ULRIC, "b": WENNA}
    feed(**shifted)
    assert feed.linked == ["c"]
    assert feed.is_as_if_linked_afresh(**shifted)
    assert feed.sizes == {"Ulric Barwick": 2, "Wenna Quoyle": 1, "Ysolde Fenmarch": 1}


def test_an_earlier_job_that_ends_later_counts_nothing_twice(feed, monkeypatch):
    monkeypatch.setattr(blocks, "MENTIONS_A_COMMIT", 1)
    first, put_groups = feed.submit(a=ULRIC, b=WENNA, c=YSOLDE), blocks.put_groups

    def once(*arguments):
        put_groups(*arguments)
        controls.cancel(feed.desk.store, first.id)

    with monkeypatch.context() as patch:
        patch.setattr(blocks, "put_groups", once)
        feed.desk.deliver(feed.desk.next_for("nil"))
    assert feed.totals == (0, 0)
    later = feed(a=ULRIC, b=WENNA, c=YSOLDE, d=ULRIC_AGAIN)
    ended = feed.desk.finish(controls.resume(feed.desk.store, first.id))
    assert feed.ids(ended).items() < later.items()
    assert feed.totals == (4, 3)


def test_an_added_entity_is_no_longer_unknown(feed):
    monday = feed(a=ULRIC, b=WENNA, c=YSOLDE)
    rows = {
        each.names[0]: as_own_entity("news", each)
        for each in unknowns.largest_clusters(feed.desk.store, "news", 9)
    }
    add(feed, rows["Ulric Barwick"], OwnEntity("singer-1", "Wenna Quoyle", description=WENNA))
    assert feed.sizes == {"Ysolde Fenmarch": 1}
    feed(c=YSOLDE)
    assert (feed.sizes, feed.totals) == ({"Ysolde Fenmarch": 1}, (3, 3))
    remove_entities(feed.desk.kb, ["singer-1"])
    assert feed.sizes == {"Wenna Quoyle": 1, "Ysolde Fenmarch": 1}

    add(feed)
    assert feed(a=ULRIC, b=WENNA, c=YSOLDE).items() == {each for each in monday.items() if each[0][0] != "a"}
    assert (sorted(feed.linked), feed.totals) == (["a", "b", "c"], (2, 2))


@pytest.mark.parametrize("kind", [("sqlite", False)])
def test_no_download_undoes_an_edited_description(feed, store_url, tmp_path):
    def download(name):
        export("news", tmp_path / name, store_url=store_url)
        return list(read_entities(tmp_path / name))

    def descriptions():
        return {each.name: each.description for each in own_entities(feed.desk.kb)}

    feed(a=ULRIC, b=WENNA)
    first = download("first.csv")
    add(feed, *(replace(each, description="A chemist.") for each in first if each.name == "Ulric Barwick"))
    second = download("second.csv")
    assert [each.name for each in second] == ["Wenna Quoyle"]
    add(feed, *second)
    add(feed, *first, replace(second[0], description="", exported=""))
    assert descriptions() == {"Ulric Barwick": "A chemist.", "Wenna Quoyle": WENNA}


@pytest.mark.parametrize("kind", [("sqlite", True), ("postgresql", True)])
def test_copied_answers_have_the_new_jobs_kept_fields(feed, tmp_path):
    def link(month):
        row = {"id": "a", "title": "Ysolde Fenmarch is fined", "body": ULRIC, "month": month}
        (tmp_path / "rows.json").write_text(json.dumps([row]))
        choices = Choices(text_fields=("title", "body"), keep=("month",))
        with Corpus.read(None, tmp_path / "rows.json", choices=choices) as corpus:
            options = producer.JobOptions(collection="news")
            job = producer.submit(feed.desk.store, corpus, feed.desk.kb, options, broker="desk", label="test")
        answers_writer(feed.desk.store, feed.desk.finish(job), "csv")(written := io.BytesIO())
        return list(csv.DictReader(io.StringIO(written.getvalue().decode("utf-8-sig"))))

    before, after = link("May"), link("June")
    assert feed.linked == ["a"]
    assert after == [row | {"month": "June"} for row in before]
    ulric = next(row for row in after if row["name"] == "Ulric Barwick")
    assert (ulric["field"], int(ulric["start"]), ulric["type"]) == ("body", ULRIC.index("Ulric"), "PER")


@pytest.mark.parametrize("kind", [("sqlite", False)])
@pytest.mark.parametrize("stage", ["candidates", "ranking"])
def test_nothing_that_a_damaged_kb_gave_is_stored_or_passed_on(feed, stage):
    table = feed.desk.kb / layout.TABLES / "titles.data.npy"
    whole = table.read_bytes()

    def write(content):
        with table.open("r+b") as file:
            file.write(content)

    job = feed.submit(b=WENNA)
    message = feed.desk.next_for(stage)
    write(whole[:-64] + whole[-64:].swapcase())
    feed.desk.deliver(message)
    job = feed.desk.fresh(job)
    assert (job.state, job.answered, list(feed.desk.messages)) == ("failed", 0, [])
    assert "does not match its digest" in job.error
    write(whole)
    feed(b=WENNA)
    assert feed.job.id == job.id
    assert feed.is_as_if_linked_afresh(b=WENNA)


@pytest.mark.parametrize("kind", [("sqlite", False)])
def test_the_last_queries_on_a_document_are_its_mentions(desk):
    text = f"{ULRIC} {YSOLDE}"
    for names in (["Ulric Barwick"], ["Ysolde Fenmarch", "Ulric Barwick"], ["Ysolde Fenmarch"]):
        desk.link(corpora.write(desk.folder, {"a": (text, names)}), collection="news")
    assert [each.names for each in unknowns.largest_clusters(desk.store, "news", 9)] == [["Ysolde Fenmarch"]]


@pytest.mark.parametrize("kind", [("sqlite", False)])
def test_a_document_is_linked_again_only_if_a_lookup_of_its_own_failed(desk, wiki):
    wiki.faults["Wenna Quoyle"].append("badvalue")
    documents = {"a": (ULRIC, ["Ulric Barwick"]), "b": (WENNA, ["Wenna Quoyle"])}
    options = {"collection": "news", "contact": "me@example.org", "lookup_url": wiki.url, "lookup_wait": 0}
    desk.link(corpora.write(desk.folder, {"a": documents["a"]}), **options | {"collection": None})
    desk.link(corpora.write(desk.folder, documents), **options)
    job = desk.submit(corpora.write(desk.folder, documents | {"c": (YSOLDE, ["Ysolde Fenmarch"])}), **options)
    assert job.documents_reused == 1


@pytest.mark.parametrize("kind", [("sqlite", False), ("postgresql", False)])
def test_another_text_analysis_moves_no_name_to_a_new_id(feed):
    store, monday = feed.desk.store, feed(a=ULRIC)
    with store.write() as connection:
        connection.execute(sql("UPDATE collections SET analysis = 'other'"))
        connection.execute(sql("UPDATE nil_profiles SET block = 'context:elsewhere'"))
    if not store.path:
        with pytest.raises(InputError, match="onomast upgrade --store"):
            feed(b=ULRIC_AGAIN)
        upgrade(store_url=store.url)
    assert list(feed(b=ULRIC_AGAIN).values()) == list(monday.values())
