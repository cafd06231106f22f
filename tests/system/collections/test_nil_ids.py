"""NIL ids that last in a collection, and deletion, on both databases."""

import pytest

from onomast.clustering import Cluster
from onomast.errors import InputError
from onomast.linking.pipeline import Pipeline
from onomast_workers.entities import unknowns
from onomast_workers.jobs import clustering
from onomast_workers.store import schema
from onomast_workers.store.collections import profiles, records
from onomast_workers.store.jobs import controls, deletion
from onomast_workers.store.records import list_jobs
from tests.system import corpora

CHEMIST = "The chemist {} founded a company that makes batteries, and opened a battery factory."


@pytest.fixture
def day(desk):
    """Links a document about each name into the collection, and gives their NIL ids."""

    def link(label, *names, **options):
        documents = {
            f"{label}{n}": (f"{CHEMIST.format(name)} ({label})", [name]) for n, name in enumerate(names)
        }
        answers = desk.link(corpora.write(desk.folder, documents, label), collection="news", **options)
        return [answers[f"{id}-0"].nil_cluster for id in documents]

    return link


def test_an_unknown_entity_keeps_its_id_from_job_to_job(day):
    ulric, wenna = day("monday", "Ulric Barwick", "Wenna Quoyle")
    newcomer, again = day("tuesday", "Ysolde Fenmarch", "Wenna Quoyle")
    assert again == wenna
    assert len({ulric, wenna, newcomer} - {None}) == 3


def test_when_clusters_merge_the_older_id_stays_and_the_other_is_its_alias(desk, day, monkeypatch):
    def apart(block, signatures, known=()):
        return [Cluster([index], [], b"") for index in range(len(signatures))]

    def together(block, signatures, known=()):
        return [Cluster(list(range(len(signatures))), list(range(len(known))), b"")]

    monkeypatch.setattr(clustering, "cluster_block", apart)
    [older], [newer] = day("monday", "Ulric Barwick"), day("tuesday", "Ulric Barwick")
    monkeypatch.setattr(clustering, "cluster_block", together)
    assert day("wednesday", "Ulric Barwick") == [older] != [newer]
    assert list(records.aliases(desk.store, "news")) == [(newer, older)]
    assert day("tuesday", "Ulric Barwick") == [newer]
    [entity] = unknowns.largest_clusters(desk.store, "news", 10)
    assert (entity.id, entity.size, entity.aliases) == (older, 3, [newer])


def test_a_retry_renumbers_nothing(desk, day, monkeypatch):
    def poisoned(pipeline, items, expand=Pipeline.expand):
        assert all(item.document.id != "monday0" for item in items)
        return expand(pipeline, items)

    names = ("Ulric Barwick", "Wenna Quoyle", "Ulric Barwick")
    with monkeypatch.context() as patch:
        patch.setattr(Pipeline, "expand", poisoned)
        dead, wenna, ulric = day("monday", *names)
    controls.retry(desk.store, list_jobs(desk.store)[0].id)
    assert day("monday", *names) == [ulric, wenna, ulric]
    assert day("tuesday", "Ysolde Fenmarch")[0] not in (dead, wenna, ulric)
    assert records.list_collections(desk.store)[0].mentions == 4


def test_a_job_reads_only_the_clusters_that_it_could_join(day, monkeypatch):
    day("monday", "Ulric Barwick", "Wenna Quoyle", "Ysolde Fenmarch")
    read = []
    monkeypatch.setattr(profiles, "Known", lambda *row, known=profiles.Known: read.append(row) or known(*row))
    day("tuesday", "Wenna Quoyle")
    assert len(read) == 1


def test_a_collection_keeps_one_clusterer(day):
    day("monday", "Ulric Barwick")
    with pytest.raises(InputError, match="Give --clusterer context"):
        day("tuesday", "Ulric Barwick", clusterer="name")


def test_deleting_old_jobs_leaves_the_collection_as_it_was(desk, day):
    ids = day("monday", "Ulric Barwick", "Wenna Quoyle")
    before = unknowns.largest_clusters(desk.store, "news", 9)
    assert "battery factory" in before[0].examples[0].context
    assert deletion.delete_older_than(desk.store, 1) == []
    assert len(deletion.delete_older_than(desk.store, 0)) == 1
    assert deletion.delete_older_than(desk.store, 0) == list_jobs(desk.store) == []
    assert unknowns.largest_clusters(desk.store, "news", 9) == before
    assert day("tuesday", "Wenna Quoyle", "Ulric Barwick") == ids[::-1]
    assert day("monday", "Ulric Barwick", "Wenna Quoyle") == ids
    assert (desk.rows(schema.documents), len(list_jobs(desk.store))) == (4, 2)


def test_deleting_a_job_keeps_the_text_that_another_uses(desk, example):
    large = desk.finish(desk.submit(corpora.many(desk.folder, example, 2)))
    small = desk.submit(corpora.many(desk.folder, example, 1))
    assert desk.rows(schema.texts) == large.documents
    assert [job.id for job in deletion.delete_older_than(desk.store, 0)] == [large.id]
    assert desk.rows(schema.texts) == small.documents
    assert desk.finish(small).failed == 0


def test_deleting_gives_the_space_back(desk, example):
    empty = deletion.store_size(desk.store)
    job = desk.submit(corpora.many(desk.folder, example, 400))
    full = deletion.store_size(desk.store)
    deletion.delete_jobs(desk.store, [job.id])
    assert deletion.store_size(desk.store) - empty < (full - empty) / 5


def test_a_job_can_be_deleted_while_it_runs(desk, example):
    job = desk.submit(corpora.many(desk.folder, example, 1))
    message = desk.next_for("ranking")
    deletion.delete_jobs(desk.store, [job.id])
    desk.deliver(message)
    assert desk.rows(schema.answers) == desk.rows(schema.jobs) == 0
