"""A job's rate and time left, and what is said to hold it up."""

import time

import numba
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from onomast_workers import pace
from onomast_workers.jobs.status import job_status
from onomast_workers.jobs.status import pace as status_pace
from onomast_workers.lookups.limiter import acquire, release
from onomast_workers.lookups.policy import Policy
from onomast_workers.lookups.protocol import Endpoint, Reply
from onomast_workers.processes.embedded import EmbeddedService
from onomast_workers.store.jobs import controls
from onomast_workers.store.queue.processes import Process, beat
from onomast_workers.store.records import change_job
from onomast_workers.tasks.deadlines import deadline
from onomast_workers.timing import work_clock
from tests.system import corpora

on_sqlite = pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)


def rate_after(gaps, work=0.5):
    """Of batches of 100 answers that end after these gaps."""
    marks = []
    for done, gap in enumerate(gaps):
        marks = pace.extended(marks, before=(100 * done, 999 * done), added=(100, 999), gap=gap, work=work)
    seconds, answers, _ = pace.span(marks)
    return answers / seconds


@given(st.integers(0, 200), st.floats(2, 5000), st.integers(20, 200))
def test_a_stop_of_any_length_hardly_moves_the_rate(before, stop, after):
    assert rate_after([0.25] * before + [stop] + [0.25] * after) == pytest.approx(400, rel=0.15)


def test_the_rate_follows_a_job_that_really_slows_down():
    assert rate_after([0.25] * 200 + [5] * 30) == pytest.approx(20, rel=0.1)


def test_workers_that_finish_in_step_are_no_stop():
    assert rate_after([8, 0, 0, 0, 0, 0, 0, 0] * 20, work=8) == pytest.approx(100, rel=0.15)


@on_sqlite
def test_a_pause_adds_nothing_to_a_jobs_working_time(desk, example):
    job = desk.submit(corpora.many(desk.folder, example, 2), batch_size=1)
    desk.deliver(desk.next_for("ranking"))
    controls.pause(desk.store, job.id)
    assert job_status(desk.store, desk.fresh(job)).rate is None
    controls.resume(desk.store, job.id)
    status = job_status(desk.store, job := desk.fresh(job))
    assert status.blockers and status.rate is None
    serve(desk, job)
    status, later = (job_status(desk.store, job) for _ in range(2))
    assert status.rate == later.rate > 0
    assert status.seconds_left == pytest.approx((job.queries - job.answered) / status.rate)


def test_compiling_is_not_working_time():
    @numba.njit
    def kernel(n):
        return sum(range(n))

    began, work_began = time.monotonic(), work_clock()
    with deadline(600):
        kernel(3)
    assert work_clock() - work_began < (time.monotonic() - began) / 4


@on_sqlite
def test_the_time_left_is_withdrawn_once_the_job_should_have_ended(desk, example):
    job = desk.submit(corpora.many(desk.folder, example, 1))
    job = replace(job, linked=job.queries - 2, marks=[(0, 0, 0), (40, 40, 4000)])
    assert status_pace(job, job.progress_at + 3) == (1, 2)
    assert status_pace(job, job.progress_at + 8) == (None, None)


def serve(desk, job):
    from onomast_workers.queues import QUEUES

    worker = Process(
        role="worker", pid=1, broker=desk.name, queues=QUEUES, kb_fingerprints=(job.kb_fingerprint,)
    )
    beat(desk.store, [worker], 600)


@on_sqlite
def test_a_new_job_is_not_called_abandoned_while_serve_is_up(desk, example):
    desk.name = ""
    job = desk.submit(corpora.many(desk.folder, example, 1))
    service = EmbeddedService(desk.store, workers=1)
    service.announce()
    assert job_status(desk.store, job).blockers == []
    with desk.store.write() as connection:
        change_job(connection, job.key, progress_at=job.progress_at - 60)
    assert "has not taken it" in job_status(desk.store, desk.fresh(job)).blockers[0]
    service.close()
    assert "Nothing is running it" in job_status(desk.store, job).blockers[0]


@on_sqlite
def test_a_job_that_waits_on_a_failing_wiki_says_why_and_for_how_long(desk, wiki, monkeypatch):
    monkeypatch.setattr("onomast_workers.lookups.asker.Asker.ask_now", lambda *_: None)
    monkeypatch.setattr(desk, "send_lookups", lambda *_: None, raising=False)
    files = corpora.write(desk.folder, {"d": ("Qwrtzl Vvbn passed the budget.", ["Qwrtzl Vvbn"])})
    job = desk.submit(files, contact="me", lookup_url=wiki.url, lookup_wait=600)
    serve(desk, job)
    desk.deliver(desk.next_for("ranking"))
    desk.coordinator.tick()
    healthy = job_status(desk.store, job := desk.fresh(job))
    assert (job.phase, healthy.blockers) == ("settle", []) and 0 < healthy.seconds_left < 1
    permit = acquire(desk.store, job.key, Endpoint(wiki.url, "me"), Policy())
    release(desk.store, permit, Reply("server_error", error="HTTP 503"), Policy(), 0.1)
    failing = job_status(desk.store, job)
    assert "HTTP 503" in failing.blockers[0] and 400 < failing.seconds_left <= 600
