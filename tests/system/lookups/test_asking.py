"""The real client and a real store, against the stand-in wiki."""

from itertools import pairwise

import pytest

from onomast.records import Miss
from onomast_workers.lookups import asking
from onomast_workers.lookups.asker import Asker
from onomast_workers.lookups.limiter import Permit, acquire, release
from onomast_workers.lookups.policy import Policy
from onomast_workers.lookups.protocol import Endpoint, Reply
from onomast_workers.store import lookups
from onomast_workers.store.endpoints import requests_sent
from onomast_workers.store.jobs import controls
from onomast_workers.store.jobs.deletion import delete_jobs
from onomast_workers.store.jobs.ingest import open_job
from onomast_workers.store.queue import reports
from onomast_workers.store.records import change_job
from tests.system.operator import until

QUICK = {"rate": 60_000, "backoff": 0.01, "breaker_failures": 1000, "slow_reply": 1000}


class Backlog:
    """A job that is ranking, and has met these names so many times each."""

    def __init__(self, store, wiki, id, mentions):
        self.store, self.id = store, id
        self.endpoint = Endpoint(wiki.url, "me@example.org")
        fixed = dict.fromkeys(("label", "broker", "kb_path", "kb_fingerprint", "code_version"), "")
        fixed |= {"settings": {}, "model_description": "", "raw": False, "lookup_url": wiki.url}
        latest = {"contact": self.endpoint.contact, "lookup_wait": 600}
        self.key = open_job(store, id, model=None, fixed=fixed, latest=latest).key
        self.misses = [Miss(f"about {name}", name, count) for name, count in mentions.items()]
        with store.write() as connection:
            change_job(connection, self.key, phase="rank")
            lookups.note_misses(connection, self.key, self.misses, pending=True)

    def read(self, function, *arguments):
        with self.store.write() as connection:
            return function(connection, self.key, *arguments)

    def drain(self, *, workers=1, done=None, **policy):
        askers = [Asker(Policy(**QUICK | policy)) for _ in range(workers)]

        def prompt():
            for asker in askers:
                asker.drain(self.store, self.key, self.endpoint)
            return done() if done else not self.read(lookups.has_pending)

        until(prompt)

    @property
    def gate(self):
        with self.store.read() as connection:
            return reports.endpoints(connection, self.store.now())[0]


@pytest.fixture
def backlog(store, wiki):
    made = []

    def make(mentions):
        made.append(Backlog(store, wiki, f"job{len(made)}", mentions))
        return made[-1]

    yield make
    for each in made:
        controls.pause(store, each.id)


on_sqlite = pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)


def test_the_most_mentioned_name_is_asked_first_in_the_operators_name(backlog, wiki):
    wiki.suggestions["Ann Quil"] = "ann quill"
    job = backlog({"Rare": 1, "Ann Quil": 9, "Zed": 4})
    job.drain(concurrency=1)
    assert wiki.asked == ["Ann Quil", "Zed", "Rare"]
    assert job.read(lookups.hand_out, job.misses) == {"Ann Quil": "ann quill"}
    request = wiki.requests[0]
    assert request.user_agent.startswith("Onomast/") and " (me@example.org) aiohttp/" in request.user_agent
    assert request.parameters["maxlag"] == "5" and "srenablerewrites" not in request.parameters


def test_workers_share_one_rate_and_one_limit_and_ask_each_name_once(backlog, wiki, store):
    wiki.delay = 0.15
    names = {f"Name {number}": 1 for number in range(8)}
    backlog(names).drain(workers=3, concurrency=2)
    assert sorted(wiki.asked) == sorted(names)
    assert wiki.most_at_once == 2

    wiki.delay, wiki.requests = 0, []
    began = store.now()
    job = backlog({f"Other {number}": 1 for number in range(12)})
    job.drain(workers=3, concurrency=2, rate=600)
    assert store.now() - began >= (12 - 2) * 0.1


def test_a_later_job_is_answered_from_the_cache(backlog, wiki):
    wiki.suggestions["Ann Quil"] = "ann quill"
    backlog({"Ann Quil": 1, "Zed": 1}).drain()
    later = backlog({"Ann Quil": 1, "Zed": 1})
    later.drain()
    assert len(wiki.asked) == 2
    assert later.read(lookups.tally) == lookups.Tally(names=2, suggested=1, no_suggestion=1)


@on_sqlite
def test_each_passing_fault_costs_one_more_request(backlog, wiki):
    faults = [500, 503, "html", "reset", "hang", "ratelimited"]
    faults += ["cirrussearch-too-busy-error", "cirrussearch-backend-error"]
    for fault in faults:
        wiki.faults[f"N{fault}"].append(fault)
        wiki.suggestions[f"N{fault}"] = "found"
    job = backlog(dict.fromkeys(wiki.suggestions, 1))
    job.drain(timeout=1.5, concurrency=3)
    assert sorted(wiki.asked) == sorted([*wiki.suggestions] * 2)
    assert job.read(lookups.hand_out, job.misses) == wiki.suggestions


@on_sqlite
def test_a_refusal_is_not_repeated_and_a_redirect_is_not_followed(backlog, wiki):
    errors = {403: "HTTP 403", 302: "HTTP 302", "badvalue": "badvalue", "huge": "over 65,536 bytes"}
    for fault in errors:
        wiki.faults[f"N{fault}"].append(fault)
    job = backlog({f"N{fault}": 1 for fault in errors})
    job.drain()
    assert len(wiki.asked) == len(errors)
    said = {each.name: each.error for each in job.read(lookups.unsettled, 10)}
    assert all(error in said[f"N{fault}"] for fault, error in errors.items())


def test_a_failure_is_never_cached_as_an_answer(backlog, wiki):
    wiki.fault, wiki.suggestions["Ann Quil"] = "cirrussearch-backend-error", "ann quill"
    job = backlog({"Ann Quil": 1})
    job.drain(attempts=2)
    assert [each[:3] for each in job.read(lookups.unsettled, 10)] == [("Ann Quil", "failed", 2)]
    wiki.fault = None
    assert job.read(lookups.reopen) == 1
    job.drain(attempts=2)
    assert job.read(lookups.hand_out, job.misses) == {"Ann Quil": "ann quill"}


@on_sqlite
def test_retry_after_holds_back_every_name(backlog, wiki):
    wiki.faults["First"].append(429)
    wiki.retry_after = "1"
    backlog({"First": 2, "Second": 1}).drain(workers=2, concurrency=1)
    assert wiki.requests[1].at - wiki.requests[0].at >= 0.99


@on_sqlite
def test_by_default_one_name_is_asked_at_a_time_and_a_slow_reply_is_followed_by_a_pause(backlog, wiki):
    wiki.delay = 0.2
    backlog({"First": 2, "Second": 1}).drain(workers=2, slow_reply=0.1, slow_pause=0.6)
    assert wiki.most_at_once == 1
    assert wiki.requests[1].at - wiki.requests[0].at >= 0.79
    assert (Policy().slow_reply, Policy().slow_pause) == (1, 5)


def test_a_request_is_counted_before_it_leaves_and_after_its_job_is_deleted(store, wiki):
    job = Backlog(store, wiki, "job", {"Ann Quil": 1})
    assert isinstance(acquire(store, job.key, job.endpoint, Policy()), Permit)
    delete_jobs(store, [job.id])
    with store.read() as connection:
        assert requests_sent(reports.totals(connection)) == 1


@on_sqlite
def test_wikimedias_wikis_share_one_limit(backlog, store):
    """Only permits are taken, so nothing is sent."""
    german, french = (Endpoint(f"https://{code}.wikipedia.org/w/api.php", "a@b.org") for code in ("de", "fr"))
    first, second, policy = backlog({"One": 1}), backlog({"Two": 1}), Policy(**QUICK)
    permit = acquire(store, first.key, german, policy)
    assert isinstance(acquire(store, second.key, french, policy), float)
    release(store, permit, Reply("throttled", error="HTTP 429", pause=60), policy, 0.1)
    assert acquire(store, second.key, french, policy) > 30
    assert isinstance(acquire(store, second.key, second.endpoint, policy), Permit)


def test_the_breaker_opens_then_probes_singly_and_closes_on_an_answer(backlog, wiki):
    wiki.fault = 503
    job = backlog({f"Name {number}": 1 for number in range(6)})
    policy = {"concurrency": 1, "breaker_failures": 2, "breaker_pause": 0.3, "attempts": 50}
    job.drain(done=lambda: len(wiki.requests) >= 4, **policy)
    assert job.gate.breaker != "closed" and job.gate.error == "HTTP 503"
    assert all(b.at - a.at >= 0.29 for a, b in pairwise(wiki.requests[1:4]))
    wiki.fault = None
    job.drain(**policy)
    assert job.gate.breaker == "closed"
    assert job.read(lookups.tally).no_suggestion == 6


def test_a_retry_probes_an_open_breaker_at_once_and_keeps_each_cause_until_then(backlog, wiki):
    wiki.fault = 503
    job, policy = backlog({"Asked": 2, "Unasked": 1}), {"breaker_failures": 1, "breaker_pause": 3600}
    job.drain(done=lambda: wiki.requests and job.gate.breaker == "open", **policy)
    for _ in range(2):
        job.read(lookups.close)
        causes = [each.error for each in job.read(lookups.unsettled, 9)]
        assert causes == ["HTTP 503", "Not asked, as the wiki was failing: HTTP 503"]
        wiki.fault = None
        with job.store.write() as connection:
            lookups.reopen(connection, job.key)
            # Or the loop above might still ask before the names are closed again.
            change_job(connection, job.key, state="paused")
    job.read(lambda connection, key: change_job(connection, key, state="active"))
    job.drain(**policy)
    assert job.read(lookups.tally).no_suggestion == 2


@on_sqlite
def test_a_retry_does_not_cut_short_the_pause_that_the_wiki_asked_for(backlog, wiki):
    wiki.fault, wiki.retry_after = 429, "600"
    job = backlog({"Asked": 1})
    job.drain(done=lambda: wiki.requests and job.gate.breaker == "open", breaker_failures=1)
    job.read(lookups.close)
    job.read(lookups.reopen)
    assert job.gate.paused_seconds > 500


@on_sqlite
def test_a_batch_goes_on_while_its_request_hangs(backlog, wiki):
    wiki.fault = "hang"
    job = backlog({})
    assert asking.suggestions(job.store, job.key, job.endpoint, [Miss("d", "Ann Quil", 1)], ask=True) == {}
    until(lambda: wiki.asked)
    with job.store.read() as connection:
        loads = reports.loads(connection, job.store.now())
    assert [(load.queue, load.state, load.size) for load in loads] == [("lookups", "running", 1)]


def test_only_documents_linked_without_a_suggestion_are_relinked_and_only_once(backlog, wiki):
    wiki.suggestions = {"Early": "found", "Late": "found"}
    job = backlog({"Early": 1, "Late": 1, "Hopeless": 1})
    assert job.read(lookups.hand_out, job.misses[1:]) == {}
    job.drain()
    assert job.read(lookups.hand_out, job.misses[:1]) == {"Early": "found"}
    assert job.read(lookups.take_stale_documents) == ["about Late"]
    assert job.read(lookups.take_stale_documents) == []


def test_a_batch_that_runs_twice_counts_its_mentions_once(backlog, wiki):
    job = backlog({"Twice": 2, "Once": 3})
    with job.store.write() as connection:
        lookups.note_misses(connection, job.key, job.misses[:1], pending=True)
    job.drain(concurrency=1)
    assert wiki.asked == ["Once", "Twice"]
