"""The entity pages and the reader's place, in headless Chromium, over jobs linked in this process."""

import csv
import re
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from onomast.kb.wikidata import add_wikidata
from onomast.records import Document, Item, Query
from onomast_workers.queues import QUEUES
from onomast_workers.store.database import Store
from onomast_workers.store.queue.processes import Process, beat
from tests.system.desk import Desk
from tests.system.web import newsroom
from tests.system.web.newsroom import MARKUP, MONTHS
from tests.system.web.pages import PHONE, button, downloaded, fits, link, region


@pytest.fixture
def desk(tmp_path, example_kb):
    with Store.open(f"sqlite:///{tmp_path}/store.db") as store:
        yield Desk(store, example_kb, tmp_path)


@pytest.fixture
def client(desk):
    with newsroom.served(desk) as client:
        yield client


@pytest.fixture(scope="module")
def stories(example):
    return list(newsroom.stories(example, 3).values())


def notice(page):
    return page.locator("#notice")


def test_from_top_people_by_month_to_a_mention_in_its_document(page, desk, client, stories, tmp_path):
    job = newsroom.link(desk, stories)
    its = [a for a in desk.answers(job).values() if a.link == "Helen_Ashby"]
    page.goto(client.url)
    link(page, "Entities").click()
    page.get_by_label("Type").select_option("People")
    expect(link(page, "Kelmouth Rovers")).to_have_count(0)
    page.get_by_label("Kept field").select_option("By date")
    expect(page.locator(".group h2")).to_have_text(["Feb 1987", "Mar 1987", "May 1987", "Undated"])
    with downloaded(page, "Download", tmp_path).open(newline="", encoding="utf-8-sig") as stream:
        rows = list(csv.DictReader(stream))
    assert {row["type"] for row in rows} == {"PER"}
    assert sum(int(row["mentions"]) for row in rows if row["link"] == "Helen_Ashby") == len(its)

    in_march = {a.doc_id for a in its if MONTHS[int(a.doc_id[1:]) % 5] == "1987-03"}
    region(page, "Mar 1987").get_by_role("link", name="All").click()
    expect(page.locator(".chip")).to_contain_text("date: Mar 1987")
    link(page, "Helen Ashby").click()
    expect(page.locator("h1")).to_have_text("Helen Ashby")
    expect(region(page, "Written as")).to_contain_text(f"Ashby{len(its)}")
    expect(region(page, "Occurs with")).to_contain_text("National Assembly of Orvany")
    expect(page.locator(".source .id")).to_have_text(sorted(in_march))
    button(page, "Mar 1987").click()
    expect(page.locator(".source")).to_have_count(len(its))

    page.get_by_label("Kept field").select_option("By topics")
    button(page, MARKUP).click()
    expect(page.locator(".chip")).to_contain_text(f"topics: {MARKUP}")
    page.set_viewport_size(PHONE)
    assert fits(page)
    page.locator(".source mark").first.click()
    expect(page.locator(".heading .kept")).to_contain_text(MARKUP)
    expect(region(page, "Explanation")).to_contain_text("Ashby → Helen Ashby")
    assert page.locator("main img").count() == 0


def test_the_table_narrows_to_an_entitys_company_and_asks_about_unclear_dates(page, desk, client, stories):
    job = newsroom.link(desk, stories[:8])
    page.set_viewport_size(PHONE)
    page.goto(f"{client.url}/#/jobs/{job.id}/entities")
    page.get_by_label("Together with", exact=True).fill("Lake Merow")
    expect(page.locator("main").get_by_role("alert").first).to_contain_text('The nearest are "Lake Merrow"')
    page.get_by_label("Together with", exact=True).fill("lake merrow")
    expect(link(page, "Juniper")).to_be_visible()
    expect(link(page, "Harbour Park")).to_have_count(0)
    assert fits(page)
    page.get_by_label("Kept field").select_option("By filed")
    button(page, "The day comes first").click()
    expect(page.locator(".group h2")).to_have_text(["Apr 2024"])


def test_wikidata_ids_and_descriptions_are_shown(page, desk, client, stories, tmp_path):
    plain = desk.answers(newsroom.link(desk, stories[:1]))
    (page_id,) = {answer.page_id for answer in plain.values() if answer.link == "Harbour_Park"}
    rows = f"({page_id},'wikibase-shortdesc','{MARKUP}',NULL),({page_id},'wikibase_item','Q77',NULL)"
    (props := tmp_path / "page_props.sql").write_text(f"INSERT INTO `page_props` VALUES {rows};\n")
    add_wikidata(kb := shutil.copytree(desk.kb, tmp_path / "kb"), props)
    job = newsroom.link(Desk(desk.store, kb, tmp_path), stories[:1])
    page.goto(f"{client.url}/#/jobs/{job.id}/entities?search=q77")
    expect(page.locator("tbody tr")).to_have_text([re.compile(f"Harbour Park{re.escape(MARKUP)}.*Q77")])
    assert f",1,1,Harbour Park,{MARKUP}" in downloaded(page, "Download", tmp_path).read_text()
    for following in (link(page, "Harbour Park"), page.locator(".source mark")):
        following.click()
        expect(page.locator(".description")).to_have_text(MARKUP)
        expect(link(page, "Q77")).to_have_attribute("href", "https://www.wikidata.org/wiki/Q77")
    expect(region(page, "Explanation")).to_contain_text(MARKUP)


def links_of(desk, job, name):
    return [a.link or a.nil_cluster for a in desk.answers(job).values() if a.name == name]


def test_a_correction_shows_at_once_and_the_next_job_inherits_it(page, desk, client, stories, tmp_path):
    first = newsroom.link(desk, stories[:8], collection="news")
    assert links_of(desk, first, "Ashby") == ["Helen_Ashby"]
    page.goto(f"{client.url}/#/collections/news/entities/Helen_Ashby")
    page.locator(".source mark").click()
    expect(page.locator(".heading .kept")).to_contain_text(MARKUP)
    page.get_by_label("Everywhere").check()
    page.get_by_label("Search the KB").fill("Ruth Cal")
    button(page, "Ruth Calder").click()
    expect(region(page, "Explanation")).to_contain_text("Ashby → Ruth Calder Corrected")
    expect(region(page, "Explanation")).to_be_focused()
    assert links_of(desk, first, "Ashby") == ["Ruth_Calder"]

    second = newsroom.link(desk, stories[8:], collection="news", label="Later")
    page.goto(f"{client.url}/#/jobs/{second.id}/entities/Ruth_Calder")
    expect(page.locator(".source mark")).to_have_text(["Ashby"] * 2)
    expect(page.locator(".source .kept").first).to_contain_text(MARKUP)
    link(page, "Later").click()
    link(page, "Corrections").click()
    expect(page.locator(".corrected")).to_contain_text("Inherited from the collection")
    assert "Ashby,Ruth" in downloaded(page, "Corrections as CSV", tmp_path).read_text()
    button(page.locator("tbody"), "Undo").click()
    expect(page.get_by_text("No corrections yet")).to_be_visible()
    assert links_of(desk, first, "Ashby") + links_of(desk, second, "Ashby") == ["Helen_Ashby"] * 3
    assert page.locator("main img").count() == 0


def test_each_scope_reaches_as_far_as_it_says(page, desk, client):
    text = "The Thornby bus left. Thornby is a town with a factory."
    items = [
        Item(
            Document(id, f"{text} {id}."),
            tuple(Query(f"{id}{at}", "Thornby", id, at, at + 7) for at in (4, 22)),
        )
        for id in "ab"
    ]
    job = newsroom.link(desk, items)
    page.goto(f"{client.url}/#/jobs/{job.id}/documents/0?query=a4")
    for scope, nils, said in (
        ("This mention", 1, "1 mention in 1 document"),
        ("This document", 2, "2 mentions in 1 document"),
        ("Everywhere", 4, "4 mentions in 2 documents"),
    ):
        page.get_by_label(scope).check()
        button(page, "NIL: not in the KB").press("Enter")
        expect(region(page, "Explanation")).to_contain_text("Thornby → NIL")
        assert sum(a.link is None for a in desk.answers(job).values()) == nils
        expect(notice(page)).to_contain_text(said)
        button(notice(page), "Undo").press("Enter")
        expect(region(page, "Explanation")).to_contain_text("Thornby → Thornby")
        expect(page.locator("body")).not_to_have_attribute("aria-busy", "true")


def test_unknown_entities_are_merged_and_a_mention_is_moved_out(page, desk, client, stories):
    job = newsroom.link(desk, stories[:8])
    nyland, voltara = (links_of(desk, job, name)[0] for name in ("Casper Nyland", "Voltara Cells"))
    page.goto(f"{client.url}/#/jobs/{job.id}/entities/{voltara}")
    page.get_by_label("Search the unknown entities").fill("Nyland")
    button(page, f"Merge with {nyland}").click()
    expect(page.locator("h1")).to_have_text("Casper Nyland")
    expect(region(page, "Written as")).to_contain_text("Voltara Cells2")
    assert links_of(desk, job, "Voltara Cells") == [nyland] * 2
    button(page.locator(".context", has=page.locator("mark", has_text="Voltara")).first, "Move out").click()
    expect(region(page, "Written as")).to_contain_text("Voltara Cells1")
    assert sorted(each == nyland for each in links_of(desk, job, "Voltara Cells")) == [False, True]


def test_doubtful_names_are_reviewed_by_keyboard(page, desk, client, stories, in_doubt):
    job = newsroom.link(desk, stories[:8])
    before = desk.answers(job)
    names = [each["name"] for each in client.get(f"/api/jobs/{job.id}/review")["names"]]
    page.goto(f"{client.url}/#/jobs/{job.id}/review")

    def press(key, then):
        page.keyboard.press(key)
        expect(page.locator(".decision > bdi").first).to_have_text(then)
        expect(page.locator("body")).not_to_have_attribute("aria-busy", "true")

    expect(page.locator(".decision")).to_contain_text(names[0])
    press("j", then=names[1])
    press("n", then=names[2])
    assert all(each.startswith("NIL") for each in links_of(desk, job, names[1]))
    page.reload()
    expect(page.locator(".decision > bdi").first).to_have_text(names[2])
    press("u", then=names[1])
    assert desk.answers(job) == before
    page.keyboard.press("/")
    page.keyboard.type("Lake Merrow")
    page.keyboard.press("Enter")
    expect(page.locator(".option").first).to_be_focused()
    press("Enter", then=names[2])
    assert set(links_of(desk, job, names[1])) == {"Lake_Merrow"}
    press("k", then=names[0])
    press("y", then=names[2])
    press("x", then=names[3])
    assert client.get(f"/api/jobs/{job.id}/corrections")["total"] == 3


@pytest.fixture
def in_doubt(monkeypatch):
    """Every answer that no correction has decided."""
    for module in (
        "onomast_workers.entities.census",
        "onomast.corrections.corrector",
        "onomast_workers.corrections.editor",
    ):
        monkeypatch.setattr(f"{module}.DOUBTFUL", 1.0)


def test_the_review_shows_what_it_changes_and_loses_no_choice(page, desk, client, stories, in_doubt):
    job = newsroom.link(desk, stories[:8])
    path, before = f"/api/jobs/{job.id}", desk.answers(job)
    names = [each["name"] for each in client.get(f"{path}/review")["names"]]
    decision = page.locator(".decision > bdi").first
    page.goto(f"{client.url}/#/jobs/{job.id}/review")
    page.get_by_label("Everywhere").check()
    link(page, "Corrections").click()
    page.go_back()
    expect(page.get_by_label("Everywhere")).to_be_checked()
    expect(page.locator(".reach")).to_contain_text("A choice changes")
    said = int(re.search(r"changes (\d+)", page.locator(".reach").inner_text())[1])

    def lose_the_reply(route):
        route.fetch()
        route.abort()

    page.route("**/corrections", lose_the_reply, times=1)
    page.keyboard.press("n")
    expect(button(page, "Try again")).to_be_visible()
    assert len(set(desk.answers(job).values()) - set(before.values())) == said
    expect(decision).to_have_text(names[0])
    button(page, "Try again").click()
    expect(decision).to_have_text(names[1])
    assert client.get(f"{path}/corrections")["total"] == 1

    page.keyboard.type("yjx")
    expect(decision).to_have_text(names[4])
    made = client.get(f"{path}/corrections")["corrections"]
    assert [each["rows"][0]["name"] for each in made] == [names[3], names[1], names[0]]


def test_the_reader_keeps_their_place_and_the_focus(page, desk, client, stories):
    job = newsroom.link(desk, stories)
    page.goto(f"{client.url}/#/jobs/{job.id}")
    button(page, "Next").click()
    expect(page.locator(".pager")).to_contain_text("Page 2")
    expect(page.locator("tbody tr").first).to_be_in_viewport()
    chosen = page.locator("tbody tr").nth(40).locator("a").first
    name = chosen.inner_text()
    chosen.focus()
    top = page.evaluate("scrollY")
    page.keyboard.press("Enter")

    explanation = region(page, "Explanation")
    expect(explanation).to_be_focused()
    page.keyboard.press("Escape")
    expect(explanation).to_contain_text("Choose a mention")
    expect(page.locator("mark:focus")).to_have_text(name)
    page.keyboard.press("Enter")
    expect(explanation).to_be_focused()

    for go_back in (page.go_back, link(page, "Stories").click):
        go_back()
        expect(chosen).to_be_focused()
        expect(page.locator(".pager")).to_contain_text("Page 2")
        assert page.evaluate("scrollY") == top > 0
        page.keyboard.press("Enter")
        expect(explanation).to_be_focused()


def test_problems_have_pages_and_each_tac_format_its_own_file(page, desk, client, tmp_path):
    queries = tuple(Query(f"q{n}", f"Absent {n}" if n else "Kelmouth", "d") for n in range(61))
    job = newsroom.link(desk, [Item(Document("d", "Kelmouth passed the budget."), queries)])
    page.set_viewport_size(PHONE)
    page.goto(f"{client.url}/#/jobs/{job.id}")
    problems = page.get_by_role("link", name="Problems")
    problems.click()
    expect(problems).to_be_in_viewport(ratio=1)
    expect(page.locator(".problems tbody tr")).to_have_count(50)
    assert fits(page)
    button(page, "Next").click()
    expect(page.locator(".problems h3")).to_contain_text("51 to 60 of 60")
    expect(page.locator(".problems tbody tr").last).to_contain_text("Absent 60")
    for format in ("tac2012", "tac2013", "tac2014"):
        page.get_by_label("Format").select_option(format)
        assert downloaded(page, "Download", tmp_path).name == f"{job.id}-{format}.tab"


def test_a_double_click_acts_once_and_a_server_that_is_down_is_named(page, desk, stories):
    newsroom.link(desk, stories[:1], label="Finished")
    job = newsroom.submit(desk, stories[1:2], label="Running")
    with newsroom.served(desk) as client:
        page.goto(client.url)
        button(page, "Cancel").click()
        # The second click of the pair lands on the button that has taken its place.
        expect(button(page, "Cancel")).to_have_count(0)
        button(page, "Resume").dispatch_event("click", {"detail": 2})
        expect(notice(page)).to_contain_text("Cancelled")
        with page.expect_response(re.compile("/api/jobs[?]")):
            pass
        assert desk.fresh(job).state == "cancelled"
    expect(page.locator("#banner")).to_contain_text("The server does not answer")
    for name in ("Download", "Resume"):
        notice(page).evaluate("node => node.replaceChildren()")
        button(page, name).press("Enter")
        expect(notice(page)).to_contain_text(
            "The server does not answer. Check that onomast serve is running"
        )
    with newsroom.served(desk, urlsplit(client.url).port):
        expect(page.locator("#pulse")).to_have_text("Live")


def test_a_job_that_waits_on_a_failing_wiki_shows_the_cause_and_the_time_left(
    page, desk, client, wiki, monkeypatch
):
    monkeypatch.setattr(desk, "send_lookups", lambda *_: None, raising=False)
    wiki.faults["Qwrtzl Vvbn"].append(503)
    item = Item(Document("d", "Qwrtzl Vvbn passed the budget."), (Query("q", "Qwrtzl Vvbn", "d"),))
    job = newsroom.submit(desk, [item], contact="me", lookup_url=wiki.url, lookup_wait=600)
    worker = Process(
        role="worker", pid=1, broker=desk.name, queues=QUEUES, kb_fingerprints=(job.kb_fingerprint,)
    )
    beat(desk.store, [worker], 600)
    desk.deliver(desk.next_for("ranking"))
    desk.coordinator.tick()
    for path in ("", f"jobs/{job.id}"):
        page.goto(f"{client.url}/#/{path}")
        expect(page.locator(".callout" if path else ".jobs p.warn")).to_contain_text("is failing: HTTP 503")
        expect(page.locator(".progress")).to_contain_text(re.compile(r"waiting for lookups · \d+ min left"))
        expect(page.locator(".progress")).not_to_contain_text("100%")
