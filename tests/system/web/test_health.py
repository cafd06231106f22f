"""The dashboard in headless Chromium while parts of a real cluster are down, and over jobs that lost work."""

import re
import signal
from contextlib import contextmanager

import psutil
import pytest
from playwright.sync_api import expect

from onomast_workers.store.jobs import controls
from onomast_workers.store.records import change_job
from tests.system import corpora
from tests.system.client import Client
from tests.system.operator import until
from tests.system.servers import PASSWORD, free_port, frozen
from tests.system.web import newsroom
from tests.system.web.pages import PHONE, button, downloaded, fits, link, region

on_sqlite = pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)


class Serve:
    """`onomast serve`, always on one port."""

    def __init__(self, cluster):
        self._cluster, self._port = cluster, free_port()
        self.client = Client(self._start())

    def _start(self):
        self._running = self._cluster.start("serve", "--port", self._port)
        return self._running.url

    @contextmanager
    def stopped(self):
        self._running.stop(signal.SIGKILL)
        yield
        self._start()

    def frozen(self):
        return frozen(self._running.pid)


@pytest.mark.parametrize("moment", ["no job", "start", "end"])
def test_a_part_that_stops_or_freezes_is_named_in_one_banner(page, cluster, redis, postgres, example, moment):
    serve, poison = Serve(cluster), cluster.folder / "poison"
    banner, pulse, job = page.locator("#banner"), page.locator("#pulse"), None
    if moment != "no job":
        # A document that hangs holds the job at that moment, with a live worker and its batches sent.
        poison.touch()
        cluster.sabotage(poison=poison)
        cluster.env["ONOMAST_DEADLINE"] = "3600"
        worker, stories = cluster.worker(), corpora.stories(example, 1)
        hangs = {"slow": ("Kelmouth HANGS.", ["Kelmouth"])}
        job = serve.client.submit(hangs | stories if moment == "start" else stories | hangs, batch_size=1)
        answered = 0 if moment == "start" else sum(len(names) for _, names in stories.values())
        until(lambda: serve.client.get(job)["answered"] == answered, pause=0.2)
        until(lambda: serve.client.get("/api/overview")["queues"][0]["running"], pause=0.2)
    page.set_viewport_size(PHONE)
    page.goto(serve.client.url)
    expect(pulse).to_have_text("Live")
    page.mouse.wheel(0, 5000)

    for part, said in (
        (redis, "Redis cannot be used"),
        (postgres, "The store cannot"),
        (serve, "The server"),
    ):
        for fault in (part.stopped, part.frozen):
            with fault():
                expect(banner.locator("b")).to_contain_text([said], timeout=15_000)
                expect(pulse).not_to_have_text("Live", timeout=1)
                expect(page.locator(".live:visible")).to_have_count(0, timeout=5000)
                expect(banner).to_be_in_viewport(ratio=1)
                assert fits(page) and PASSWORD not in banner.inner_text()
                assert banner.locator("p").inner_text()
                if moment == "no job":
                    for _ in range(8):
                        page.wait_for_timeout(200)
                        assert said in banner.inner_text()
            expect(banner).to_be_empty()
            expect(pulse).to_have_text("Live")

    if job:
        poison.unlink()
        psutil.Process(worker.pid).children()[0].kill()
        expect(page.locator(".jobs .pill")).to_have_text("Done")


def test_serve_comes_up_without_redis_and_status_and_the_metrics_say_so(cluster, redis):
    with redis.stopped():
        client = Client(cluster.serve().url)
        [fault] = client.get("/api/health")["faults"]
        assert fault["part"] == "broker" and str(redis.port) in fault["detail"]
        assert client.get("/healthz") == {"status": "degraded"}
        assert "onomast_brokers_down 1" in client.text("/metrics")
        assert "No work can be handed out. Cannot use the broker" in cluster.run("status").stdout
    until(lambda: client.get("/healthz") == {"status": "ok"})
    assert "onomast_brokers_down 0" in client.text("/metrics")


@on_sqlite
def test_a_job_that_lost_most_of_its_files_is_not_green(page, desk):
    (folder := desk.folder / "files").mkdir()
    (folder / "good.txt").write_text("Kelmouth Rovers won the cup.")
    for number in range(3):
        (folder / f"{number}.docx").write_bytes(b"PK\x03\x04 cut off")
    desk.finish(desk.submit((None, folder)))
    with newsroom.served(desk) as client:
        page.goto(client.url)
        expect(page.locator(".jobs .pill.bad")).to_have_text("Done, 75% lost")
        expect(region(page, "Needs attention")).to_contain_text("3 rejected")
        page.locator(".jobs a.title").click()
        expect(page.locator(".callout")).to_contain_text("3 of 4 documents could not be linked")
        link(page, "See why").click()
        expect(page.locator(".problems")).to_contain_text("0.docx")


@on_sqlite
def test_needs_attention_counts_and_shows_every_job(page, desk, example):
    for number, story in enumerate(list(newsroom.stories(example, 2).values())[:6]):
        job = newsroom.submit(desk, [story], label=f"Day {number}")
        with desk.store.write() as connection:
            change_job(connection, job.key, state="failed", error="Its KB is gone.")
    with newsroom.served(desk) as client:
        page.goto(client.url)
        expect(attention := region(page, "Needs attention")).to_contain_text("The newest 5 of 6 jobs")
        button(page, "Show all").click()
        expect(attention.locator("article")).to_have_count(6)


@on_sqlite
def test_a_cancelled_retry_keeps_its_dead_letter_and_says_what_a_download_has(page, desk, monkeypatch):
    files = corpora.write(desk.folder, {"bad": ("Kelmouth raises taxes.", ["Kelmouth"])})
    with monkeypatch.context() as poisoned:
        poisoned.setattr("onomast.linking.pipeline.Pipeline.expand", lambda *_: 1 / 0)
        job = desk.finish(desk.submit(files))
    with desk.store.write() as connection:
        change_job(connection, job.key, started_at=job.started_at - 86_400)
    with newsroom.served(desk) as client:
        page.goto(f"{client.url}/#/jobs/{job.id}?tab=problems")
        button(page, "Retry").click()
        expect(page.locator(".progress")).to_contain_text("linking the dead letters again")
        button(page, "Cancel").press("Enter")
        expect(page.locator(".heading .pill")).to_have_text("Retry cancelled")
        expect(page.locator(".problems")).to_contain_text("ZeroDivisionError")
        downloaded(page, "Download", desk.folder)
        expect(page.locator("#notice")).to_contain_text("the answers from before it")
        controls.resume(desk.store, job.id)
        assert desk.finish(job).dead_letters == 0
        expect(page.locator(".heading .pill.good")).to_have_text("Done")
        expect(page.locator(".progress")).to_contain_text(re.compile(r"retry took [\d.]+ m?s"))
