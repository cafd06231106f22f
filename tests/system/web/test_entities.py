"""The entity table and pages against counts made from the exports, on each database."""

import csv
import json
from collections import Counter, defaultdict

import pytest
from typer import Typer
from typer.testing import CliRunner

from onomast.errors import InputError
from onomast.kb.build import build_kb
from onomast_workers.cli.entities import entities
from onomast_workers.store.database import Store
from onomast_workers.store.entities import index
from onomast_workers.store.jobs.deletion import delete_jobs
from tests.system.desk import Desk
from tests.system.web import newsroom
from tests.system.web.newsroom import MARKUP, MONTHS, TOPICS


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def desk(request, tmp_path_factory, example_kb):
    folder = tmp_path_factory.mktemp("entities")
    on_sqlite = request.param == "sqlite"
    url = f"sqlite:///{folder}/store.db" if on_sqlite else request.getfixturevalue("postgres").new_database()
    with Store.open(url) as store:
        yield Desk(store, example_kb, folder)


@pytest.fixture(scope="module")
def stories(example):
    return newsroom.stories(example, 3)


@pytest.fixture(scope="module")
def job(desk, stories):
    return newsroom.link(desk, stories.values())


@pytest.fixture(scope="module")
def answers(desk, job):
    return list(desk.answers(job).values())


@pytest.fixture(scope="module")
def client(desk):
    with newsroom.served(desk) as client:
        yield client


@pytest.fixture
def run(desk):
    def run(*arguments):
        (app := Typer()).command()(entities)
        given = [*map(str, arguments), "--store", desk.store.url]
        return CliRunner().invoke(app, given, catch_exceptions=False).stdout

    return run


@pytest.fixture
def table(run):
    return lambda *arguments: list(map(json.loads, run(*arguments, "--format", "jsonl").splitlines()))


def link_of(answer):
    return answer.link or answer.nil_cluster


def counted(answers):
    """Mentions, documents and names by link."""
    found = defaultdict(list)
    for answer in answers:
        found[link_of(answer)].append(answer)
    return {
        link: (len(its), len({a.doc_id for a in its}), {a.name for a in its}) for link, its in found.items()
    }


def listed(rows):
    assert [row["mentions"] for row in rows] == sorted((row["mentions"] for row in rows), reverse=True)
    assert len({row["link"] for row in rows}) == len(rows)
    return {row["link"]: (row["mentions"], row["documents"], set(row["names"])) for row in rows}


def number(answer):
    return int(answer.doc_id[1:])


def test_the_table_counts_what_the_export_holds(table, job, answers):
    rows = table(job.id)
    assert listed(rows) == counted(answers)
    assert list(rows[0]) == [
        "link",
        "title",
        "wikidata_id",
        "type",
        "mentions",
        "documents",
        "names",
        "description",
        "own_id",
    ]
    assert table(job.id, "--top", 7) == rows[:7]
    people = [row for row in rows if row["type"] == "PER"]
    assert table(job.id, "--type", "per") == people
    assert "Tom_Varley_(footballer)" in [row["link"] for row in people]


def test_top_people_by_month(table, run, job, answers):
    rows = table(job.id, "--by", "date:month")
    assert list(dict.fromkeys(row["date"] for row in rows)) == ["1987-02", "1987-03", "1987-05", None]
    best = table(job.id, "--by", "date:month", "--type", "PER", "--top", 2)
    for month in set(MONTHS):
        its = [row for row in rows if row["date"] == month]
        assert listed(its) == counted(a for a in answers if MONTHS[number(a) % 5] == month)
        assert [row for row in best if row["date"] == month] == [r for r in its if r["type"] == "PER"][:2]
    assert run(job.id, "--by", "date:month").startswith("date: 1987-02\nlink  ")


def test_a_document_counts_under_each_member_of_a_list(run, job, answers, tmp_path):
    run(job.id, "--by", "topics", "-o", tmp_path / "topics.csv")
    with (tmp_path / "topics.csv").open(newline="") as stream:
        found = {(row["topics"], row["link"]): int(row["mentions"]) for row in csv.DictReader(stream)}
    assert found == Counter((topic, link_of(a)) for a in answers for topic in TOPICS[number(a) % 4] or [""])


@pytest.mark.parametrize("given", ["Kelmouth_Rovers", "kelmouth rovers"])
def test_with_an_entity_only_its_documents_count(table, job, answers, given):
    shared = {a.doc_id for a in answers if a.link == "Kelmouth_Rovers"}
    others = [a for a in answers if a.doc_id in shared and a.link != "Kelmouth_Rovers"]
    assert listed(table(job.id, "--with", given)) == counted(others) != {}


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--by", "filed:month"], "1 April 2024 or 4 January 2024.*--by filed:month:dmy"),
        (["--by", "topics:month"], 'No value of "topics"'),
        (["--by", "month"], "--by FIELD:month"),
        (["--by", "date:moth"], "year, quarter, month"),
        (["--type", "person"], "Choose from PER"),
        (["--with", "Kelmouth Rover"], 'nearest are "Kelmouth Rovers"'),
        (["--collection", "news"], "not both"),
        (["-o", "entities.xlsx"], "Use .csv"),
    ],
)
def test_a_mistake_is_refused_with_its_cure(run, job, options, said):
    with pytest.raises(InputError, match=said):
        run(job.id, *options)


def test_what_the_index_lacks_is_read_from_the_answers(desk, stories, table, monkeypatch):
    monkeypatch.setattr(index, "refresh", lambda *_: None)
    monkeypatch.setattr(index, "_DOCUMENTS_A_READ", 4)
    job = newsroom.link(desk, list(stories.values())[:15])
    answers = desk.answers(job).values()
    assert listed(table(job.id)) == counted(answers)
    in_may = [row for row in table(job.id, "--by", "date:month") if row["date"] == "1987-05"]
    assert listed(in_may) == counted(a for a in answers if number(a) % 5 == 3)


def test_a_collection_counts_a_document_once_while_jobs_come_and_go(desk, stories, client):
    def rows():
        lines = client.text("/api/entities/export", collection="news", format="jsonl").splitlines()
        return listed(list(map(json.loads, lines)))

    items = list(stories.values())
    first = newsroom.link(desk, items[:10], collection="news")
    earlier = desk.answers(first)
    assert rows() == counted(earlier.values())
    second = newsroom.submit(desk, items[5:], collection="news")
    assert rows() == counted(earlier.values())
    assert "has not finished" in client.send("GET", "/api/entities", job=second.id).error
    both = earlier | desk.answers(desk.finish(second))
    assert rows() == counted(both.values())
    assert client.get("/api/entities/summary", collection="news")["documents"] == len(items)
    delete_jobs(desk.store, [second.id])
    assert rows() == counted(both.values())


def test_the_pages_of_the_table_hold_each_row_once(client, table, job):
    paged = client.every("/api/entities", "entities", job=job.id, limit=7)
    assert [row["link"] for row in paged] == [row["link"] for row in table(job.id)]
    found = client.get("/api/entities", job=job.id, search="NYLAND", kind="nil")["entities"]
    assert [row["names"][0]["name"] for row in found] == ["Casper Nyland"]
    groups = client.every("/api/entities", "groups", job=job.id, by="topics", limit=3)
    assert [(group["value"], group["documents"]) for group in groups] == [
        ("sport", 12), (MARKUP, 6), ("money", 6), (None, 6)
    ]  # fmt: skip
    alone = client.get("/api/entities", job=job.id, by="topics", value=MARKUP, limit=3)
    assert (alone["entities"], alone["total"]) == (groups[1]["entities"], groups[1]["total"])


def test_an_entity_has_its_names_chart_company_and_contexts(client, job, answers, stories):
    it = {"job": job.id, "link": "Kelmouth_Rovers"}
    its = [a for a in answers if a.link == "Kelmouth_Rovers"]
    entity = client.get("/api/entity", **it)
    assert {each["name"]: each["mentions"] for each in entity["names"]} == Counter(a.name for a in its)
    assert entity["occurs_with"][0]["documents"] == entity["documents"] == len({a.doc_id for a in its})

    by_month = Counter(MONTHS[number(a) % 5] for a in its)
    bars = client.get("/api/entity/chart", by="date:month", **it)["bars"]
    assert [bar["value"] for bar in bars][:4] == ["1987-02", "1987-03", "1987-04", "1987-05"]
    assert {bar["value"]: bar["mentions"] for bar in bars if bar["mentions"]} == by_month

    sources = client.every(
        "/api/entity/mentions", "documents", by="date:month", value="1987-03", limit=1, **it
    )
    assert sum(source["total"] for source in sources) == by_month["1987-03"] > 0
    for source in sources:
        mention = source["mentions"][0]
        context = f"{mention['before']}{mention['name']}{mention['after']}".strip("… ")
        assert " ".join(context.split()) in " ".join(stories[source["id"]].document.text.split())
        assert client.get(f"/api/jobs/{job.id}/documents/{source['document']}")["id"] == source["id"]
    assert client.send("GET", "/api/entity", job=job.id, link="NIL9999").status == 404


def test_doubtful_names_come_with_the_most_mentions_first(client, job, answers, monkeypatch):
    monkeypatch.setattr("onomast_workers.entities.census.DOUBTFUL", 0.9)
    names = client.every(f"/api/jobs/{job.id}/review", "names", limit=4)
    doubtful = Counter(a.name.casefold() for a in answers if a.confidence < 0.9)
    assert {each["name"].casefold(): each["doubtful"] for each in names} == doubtful != {}
    assert [each["doubtful"] for each in names] == sorted(doubtful.values(), reverse=True)
    everywhere = Counter(a.name.casefold() for a in answers)
    assert [each["mentions"] for each in names] == [everywhere[each["name"].casefold()] for each in names]


def test_answers_are_found_by_nil_id_and_by_document_id(client, job, answers):
    def found(search):
        return [
            each["query_id"] for each in client.every(f"/api/jobs/{job.id}/answers", "answers", search=search)
        ]

    assert found("nil0002") == [a.query_id for a in answers if a.nil_cluster == "NIL0002"] != []
    assert found("d2")[0].startswith("d2-") and found("d2")[-1].startswith("d23")
    assert found("d23") == [a.query_id for a in answers if a.doc_id == "d23"] != []


@pytest.mark.parametrize("desk", ["sqlite"], indirect=True)
def test_under_reference_ids_answers_and_entities_are_found_by_title(
    desk, client, example, stories, tmp_path
):
    build_kb([example.dump], tmp_path / "kb", reference_kb=example.reference_kb)
    job = newsroom.link(Desk(desk.store, tmp_path / "kb", tmp_path), list(stories.values())[:8])
    (answer,) = (a for a in desk.answers(job).values() if a.name == "KSE")
    assert answer.link.startswith("E00")
    found = client.get(f"/api/jobs/{job.id}/answers", search="Kelmouth Stock Exchange")["answers"]
    assert [each["query_id"] for each in found] == [answer.query_id]
    assert client.get("/api/entity", job=job.id, link="Kelmouth Stock Exchange")["link"] == answer.link
