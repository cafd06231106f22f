"""Claims, epochs and blame, on both databases."""

import io
import time
from collections import Counter

import pytest
from sqlalchemy import select

from onomast.errors import InputError
from onomast.formats.corpus import Corpus
from onomast.linking.mentions import expansion
from onomast.linking.pipeline import Pipeline
from onomast_workers.jobs import exporting
from onomast_workers.jobs.coordinator import Coordinator
from onomast_workers.store import schema
from onomast_workers.store.answers.problems import dead_letters_of
from onomast_workers.store.answers.rows import as_row
from onomast_workers.store.entities import index
from onomast_workers.store.jobs import blocks, controls, ingest
from onomast_workers.store.queue import claims
from onomast_workers.store.queue.blame import Blame, blame_owner
from onomast_workers.store.queue.processes import Process, beat
from onomast_workers.store.queue.reports import totals
from onomast_workers.tasks import nil
from tests.system import corpora
from tests.system.desk import Desk


@pytest.fixture
def files(tmp_path, example):
    return corpora.many(tmp_path, example, 2)


@pytest.fixture
def expected(files, example_kb):
    from onomast import Linker

    with Corpus.read(*files) as corpus:
        return {answer.query_id: answer for answer in Linker(example_kb).link(corpus.items())}


@pytest.fixture
def hasty(store, example_kb, tmp_path):
    return Desk(store, example_kb, tmp_path, lease=0.2)


def resends(store):
    with store.read() as connection:
        return totals(connection).get("resends", {})


def watch(desk, seconds):
    ends = time.monotonic() + seconds
    while time.monotonic() < ends:
        desk.coordinator.tick()
        time.sleep(0.01)


def test_a_document_with_too_many_names_is_tried_once(desk, tmp_path, monkeypatch):
    monkeypatch.setattr(expansion, "MOST_QUERIES_IN_A_DOCUMENT", 1)
    (path := tmp_path / "a.txt").write_text("Helen Ashby met Casper Nyland in Thornby.")
    job = desk.submit((None, path))
    while not desk.fresh(job).done:
        desk.coordinator.tick()
        while desk.messages:
            desk.deliver(desk.messages.popleft())
    with desk.store.read() as connection:
        assert totals(connection)["failures"] == {"expansion": 1}
    assert desk.fresh(job).dead_letters == 1


def test_a_message_that_comes_twice_is_worked_on_once(desk, files, expected):
    job = desk.submit(files, batch_size=10)
    while not desk.fresh(job).done:
        desk.coordinator.tick()
        while desk.messages:
            desk.deliver(message := desk.messages.popleft())
            waiting = len(desk.messages)
            desk.deliver(message)
            assert len(desk.messages) == waiting
    assert desk.answers(job) == expected
    assert desk.fresh(job).answered == len(expected)


def test_a_stale_epoch_cannot_store_answers(desk, files, expected):
    job = desk.submit(files)
    late = desk.next_for("ranking")
    frozen = claims.claim(desk.store, late.ticket, "ranking", "frozen", 600)
    blame_owner(desk.store, "frozen", Blame.NONE, "")
    again = desk.next_for("ranking")
    desk.deliver(late)
    with pytest.raises(claims.Stale):
        claims.commit_answers(desk.store, frozen, [], [], 0, {})
    assert desk.fresh(job).answered == 0
    desk.deliver(again)
    with pytest.raises(claims.Stale):
        rows = [as_row(job, 0, answer) for answer in expected.values()]
        claims.commit_answers(desk.store, frozen, rows, [], 0, {})
    assert desk.answers(desk.finish(job)) == expected


def test_work_whose_lease_runs_out_is_sent_again(hasty, files, expected):
    job = hasty.submit(files)
    claims.claim(hasty.store, hasty.next_for("features").ticket, "features", "gone", 0.01)
    time.sleep(0.02)
    assert hasty.answers(hasty.finish(job)) == expected
    assert resends(hasty.store) == {"lease": 1}


def test_a_heartbeat_keeps_a_long_task_its_batch(hasty, files):
    hasty.submit(files)
    worker = Process(role="worker", pid=1, broker=hasty.name)
    claims.claim(hasty.store, hasty.next_for("features").ticket, "features", worker.id, 0.01)
    beat(hasty.store, [worker], 600)
    watch(hasty, 0.4)
    assert not hasty.messages


def test_a_lost_message_is_sent_again(hasty, files, expected):
    job = hasty.submit(files)
    hasty.next_for("candidates")
    while not hasty.messages:
        watch(hasty, 0.05)
    assert hasty.answers(hasty.finish(job)) == expected
    assert resends(hasty.store) == {"lost": 1}


def test_a_backlog_of_many_leases_causes_no_resend(hasty, files):
    hasty.submit(files, batch_size=1)
    hasty.coordinator.tick()
    sent = list(hasty.messages)
    watch(hasty, 5 * hasty.timing.lease)
    assert list(hasty.messages) == sent != []
    assert not resends(hasty.store)


def test_a_small_job_is_not_stuck_behind_a_large_one(desk, example):
    large = desk.submit(corpora.many(desk.folder, example, 20), batch_size=1)
    desk.coordinator.tick()
    small = desk.submit(corpora.many(desk.folder, example, 1))
    desk.finish(small)
    assert desk.fresh(large).documents_done < large.documents / 4


def test_two_coordinators_send_each_batch_once(desk, files, expected):
    job = desk.submit(files, batch_size=1)
    other, sent = Coordinator(desk.store, desk, desk.timing), []
    while not desk.fresh(job).done:
        desk.coordinator.tick()
        other.tick()
        sent += [message.ticket.batch for message in desk.messages]
        while desk.messages:
            desk.deliver()
    assert len(sent) == len(set(sent))
    assert desk.answers(job) == expected


def test_a_nil_consumer_that_was_replaced_cannot_write(desk, files, expected):
    job = desk.submit(files)
    frozen = claims.claim(desk.store, desk.next_for("nil").ticket, "nil", "frozen", 600)
    read, some = blocks.next_blocks(desk.store, job.key)
    blame_owner(desk.store, "frozen", Blame.NONE, "")
    with pytest.raises(claims.Stale):
        blocks.put_groups(desk.store, frozen, read, [], some[-1].key)
    assert desk.answers(desk.finish(job)) == expected


def test_clustering_in_many_small_steps_gives_the_same_ids(desk, files, expected, monkeypatch):
    monkeypatch.setattr(blocks, "MENTIONS_A_COMMIT", 2)
    monkeypatch.setattr(blocks, "_GROUPS_A_COMMIT", 2)
    assert desk.link(files) == expected


def test_several_processes_cluster_index_and_export_as_one_does(
    store, example_kb, files, expected, monkeypatch
):
    for module, name, value in [
        *((nil, f"{each}_WORTH_SHARING", 0) for each in ("MENTIONS", "ANSWERS")),
        (exporting, "ANSWERS_WORTH_SHARING", 0),
        (blocks, "MENTIONS_A_COMMIT", 3),
        (index, "_DOCUMENTS_A_READ", 4),
    ]:
        monkeypatch.setattr(module, name, value)
    desk = Desk(store, example_kb, files[0].parent, cores=2)
    job = desk.finish(desk.submit(files))
    assert desk.answers(job) == expected
    for cores, file in enumerate(written := (io.BytesIO(), io.BytesIO()), 1):
        exporting.answers_writer(store, job, "csv", cores=cores)(file)
    assert written[0].getvalue() == written[1].getvalue()
    assert desk.rows(schema.index_parts) == 1
    with store.snapshot() as connection:
        found = index.load(connection, job.key).mentions
    assert Counter(found.names[each] for each in found.name) == Counter(a.name for a in expected.values())


def test_a_submit_that_dies_half_way_does_not_run_and_can_be_given_again(desk, files, expected, monkeypatch):
    def half(corpus, items=Corpus.packed_items):
        yield from list(items(corpus))[:8]
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ingest, "_ROWS_A_COMMIT", 1)
        patch.setattr(Corpus, "packed_items", half)
        desk.submit(files, batch_size=1)
    desk.coordinator.tick()
    assert desk.rows(schema.documents) and not desk.messages
    assert desk.link(files, batch_size=20) == expected


@pytest.fixture
def poison(monkeypatch):
    """Ids of the documents on which expansion raises."""
    ids, expand = {"d5"}, Pipeline.expand

    def poisoned(pipeline, items):
        if ids & {item.document.id for item in items}:
            raise ValueError("poison\0")
        return expand(pipeline, items)

    monkeypatch.setattr(Pipeline, "expand", poisoned)
    return ids


def test_a_failing_document_costs_that_document_only(desk, files, expected, poison):
    job = desk.finish(desk.submit(files))
    [letter] = dead_letters_of(desk.store, job)
    assert (letter.doc_id, letter.stage) == ("d5", "expansion") and "poison" in letter.error
    answers = desk.answers(job)
    assert list(answers) == list(expected)
    dead = [answer for answer in answers.values() if answer.error]
    assert {answer.doc_id for answer in dead} == {"d5"}
    assert len({answer.nil_cluster for answer in dead}) == len(dead) == job.failed == letter.queries
    assert all(each.link == expected[id].link for id, each in answers.items() if not each.error)


def test_an_export_during_a_retry_gives_the_answers_from_before_it(desk, files, expected, poison):
    job = desk.finish(desk.submit(files))
    before = desk.answers(job)
    controls.retry(desk.store, job.id)
    assert desk.answers(desk.finish(job)) == before
    poison.clear()
    controls.retry(desk.store, job.id)
    clustering = desk.next_for("nil")
    assert desk.answers(job) == before
    desk.deliver(clustering)
    assert desk.answers(job) == expected
    job = desk.fresh(job)
    assert (job.dead_letters, job.failed, job.answered, job.generation) == (0, 0, len(expected), 3)


def test_a_paused_job_finishes_what_is_in_flight_and_sends_no_more(desk, files, expected):
    job = desk.submit(files, batch_size=1)
    desk.coordinator.tick()
    in_flight = len(desk.messages)
    controls.pause(desk.store, job.id)
    while desk.messages:
        desk.deliver()
        desk.coordinator.tick()
    assert desk.fresh(job).documents_done == in_flight < job.documents
    with pytest.raises(InputError, match="has not finished"):
        desk.answers(job)
    controls.resume(desk.store, job.id)
    assert desk.answers(desk.finish(job)) == expected


def test_a_cancelled_job_drops_what_is_in_flight(desk, files):
    job = desk.submit(files)
    message = desk.next_for("ranking")
    controls.cancel(desk.store, job.id)
    desk.deliver(message)
    desk.coordinator.tick()
    assert not desk.messages and desk.fresh(job).answered == 0
    with desk.store.read() as connection:
        assert connection.scalars(select(schema.batches.c.blame)).all() == [0]
