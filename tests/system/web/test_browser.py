"""The page in headless Chromium, over real jobs."""

import re

from playwright.sync_api import expect

from onomast.lists.files import read_entities
from tests.system import corpora
from tests.system.client import Client
from tests.system.web.pages import button, downloaded, fits

SCRIPT = "<script>alert(1)</script> Zork"
IMAGE = "<img src=x onerror=alert(2)>"
TOKEN = "a-token-of-enough-length"


def test_an_operator_watches_a_job_retries_its_lookup_and_opens_an_explanation(page, cluster, wiki, example):
    cluster.sabotage(delay=0.05)
    wiki.faults[SCRIPT].append(403)
    cluster.env["ONOMAST_LOOKUP_RATE"] = "6000"
    url = cluster.serve("--contact", "me@example.org", "--lookup-url", wiki.url).url
    page.goto(url)
    expect(page.get_by_text("No jobs yet")).to_be_visible()

    hostile = {IMAGE: (f"😀 {SCRIPT} saw Kelmouth Rovers win. {IMAGE}", [SCRIPT, "Kelmouth Rovers"])}
    Client(url).submit(hostile | corpora.stories(example, 3), label=IMAGE, batch_size=1)
    expect(page.locator(".callout")).to_contain_text("expansion has work and no worker")
    button(page, "Pause").click()
    expect(page.locator(".jobs .pill")).to_have_text("Paused")
    cluster.worker()
    # The batches that were in flight finish, so the job stands still part of the way.
    progress = page.get_by_role("progressbar")
    expect(progress).to_have_attribute("aria-valuenow", re.compile(r"^[1-9]\d?$"))
    expect(button(page, "Resume")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".slowest")).to_contain_text("Bottleneck")
    expect(page.locator(".jobs .pill")).to_have_text("Done")
    expect(progress).to_have_attribute("aria-valuenow", "100")

    attention = page.get_by_role("region", name="Needs attention")
    expect(attention).to_contain_text(f"{SCRIPT}HTTP 403")
    button(page, "Retry").click()
    expect(attention).to_contain_text("No job has lost any input or lookup")
    expect(page.locator(".jobs .pill")).to_have_text("Done")
    assert wiki.asked.count(SCRIPT) == 2

    page.get_by_role("link", name=IMAGE).click()
    page.get_by_role("searchbox").fill("<SCRIPT>")
    expect(page.locator(".answers tbody tr")).to_have_count(1)
    page.get_by_role("link", name=SCRIPT).click()
    explanation = page.get_by_role("region", name="Explanation")
    expect(explanation).to_contain_text(f"{SCRIPT} → NIL")
    expect(page.locator("mark")).to_have_text([SCRIPT, "Kelmouth Rovers"])
    button(page, "Kelmouth Rovers").press("Enter")
    expect(explanation).to_contain_text("Kelmouth Rovers → Kelmouth Rovers")
    assert page.locator("main script, main img").count() == 0


def test_on_a_phone_with_a_token_a_dead_letter_is_retried_and_files_download(
    page, operator, example, example_kb
):
    poison = operator.folder / "poison"
    poison.touch()
    operator.sabotage(poison=poison)
    url = operator.serve("--kb", example_kb, "--token", TOKEN, "--workers", 1).url
    client = Client(url, TOKEN)
    documents = corpora.stories(example, 1) | {"bad": ("Kelmouth RAISES taxes.", ["Kelmouth"])}
    job = client.submit(documents, label="Stories", collection="café")

    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(url)
    for token in ("not-the-token", TOKEN):
        page.get_by_label("ONOMAST_TOKEN").fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_text("Pipeline" if token == TOKEN else "not the server's token")).to_be_visible()
    expect(page.get_by_role("region", name="Needs attention")).to_contain_text("a poisoned document")
    assert fits(page)
    poison.unlink()
    button(page, "Retry").click()
    expect(page.get_by_text("No job has lost")).to_be_visible()
    assert client.get(client.finish(job))["failed"] == 0
    assert downloaded(page, "Download Stories", operator.folder).read_text() == client.text(f"{job}/export")

    page.get_by_role("link", name="Stories").click()
    page.get_by_role("link", name="NIL clusters").click()
    expect(page.locator(".clusters")).to_contain_text("Casper Nyland")
    assert fits(page)
    page.get_by_role("link", name="café").click()
    expect(page.locator(".unknown")).to_contain_text("has signed a contract")
    assert fits(page)
    entities = read_entities(downloaded(page, "Download CSV", operator.folder))
    assert "Casper Nyland" in [entity.name for entity in entities]
