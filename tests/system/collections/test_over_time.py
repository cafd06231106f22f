"""Corrections and documents, while the sources and the KB change under them."""

import shutil
from collections import Counter

import pytest

from onomast import Document, InputError, Item
from onomast.corrections.rows import read_corrections
from onomast.formats.corpus import Corpus
from onomast.formats.documents.fields import Choices
from onomast.kb.build import build_kb
from onomast.lists.alone import build_list_kb
from onomast.lists.changes import add_entities, remove_entities
from onomast.records import OwnEntity
from onomast_workers.cli.summary import report
from onomast_workers.jobs import producer
from onomast_workers.store.collections.feeds import FeedOptions
from onomast_workers.store.jobs.deletion import delete_jobs
from tests.system.desk import Desk
from tests.system.web import newsroom
from tests.system.web.test_corrections import FOOTBALLER, POLITICIAN, TEXTS, Linked

MATCH, GOAL, TOWN, BANK = TEXTS.values()
COACH = OwnEntity("coach-1", "Zed Quillfeather", description=GOAL)


class News:
    """The collection of that name."""

    def __init__(self, desk, client):
        self.desk, self.client = desk, client

    def use(self, kb):
        self.desk = Desk(self.desk.store, kb, self.desk.folder)

    def feed(self, texts=TEXTS, corrections=None, **options):
        items = [Item(Document(*pair)) for pair in texts.items()]
        feed = FeedOptions(**{"known_ids": "replace"} | options)
        return Linked(self.desk, self.client, items, collection="news", feed=feed, corrections=corrections)

    def feed_table(self, *texts):
        (path := self.desk.folder / "table.csv").write_text("\n".join(["text", *map('"{}"'.format, texts)]))
        with Corpus.read(None, path, choices=Choices(text_fields=("text",))) as corpus:
            options = producer.JobOptions(collection="news")
            job = producer.submit(self.desk.store, corpus, self.desk.kb, options, broker="desk", label="test")
        return self.desk.finish(job)

    @property
    def table(self):
        rows = self.client.every("/api/entities", "entities", collection="news")
        return Counter({row["title"] or row["link"]: row["mentions"] for row in rows})


@pytest.fixture
def news(store, example_kb, tmp_path):
    desk = Desk(store, shutil.copytree(example_kb, tmp_path / "kb"), tmp_path)
    with newsroom.served(desk) as client:
        yield News(desk, client)


def test_a_correction_stays_with_its_row_when_another_is_put_above_it(news):
    first = news.feed_table(GOAL)
    news.client.post(f"/api/jobs/{first.id}/corrections", {"position": "0", "link": POLITICIAN})
    answers = news.desk.answers(news.feed_table("Tom Varley scored again for Kelmouth Rovers.", GOAL))
    assert [each.title for each in answers.values() if each.name == "Tom Varley"] == [FOOTBALLER, POLITICIAN]


def test_a_correction_follows_its_mention_through_an_edit(news):
    news.feed({"a": f"{GOAL} Kelmouth cheered. It rained in Kelmouth."}).correct(
        "Kelmouth", "Lissom", "mention"
    )
    edited = news.feed({"a": f"Update: {GOAL} Kelmouth cheered. It rained in Kelmouth."})
    assert [each.corrected for each in edited.of("Kelmouth")] == [True, False]


def test_an_edit_that_is_taken_back_is_gone_whatever_jobs_are_deleted(news):
    news.feed({"a": TOWN})
    before, edited = news.table, news.feed({"a": GOAL})
    assert news.table != before
    news.feed({"a": TOWN})
    assert news.table == before
    delete_jobs(news.desk.store, [edited.job.id])
    assert news.table == before


def test_a_daily_table_without_ids_keeps_the_earlier_days(news):
    for day in range(3):
        news.feed_table("No news from Thornby.", f"On day {day} it rained in Lissom.")
    assert sorted(news.table.values()) == [1, 3]


def test_a_correction_adds_no_name_and_removes_no_longer_one(news):
    linked = news.feed({"a": "We left Kelmouth. They back Kelmouth Rovers. We saw Lissom."})
    before = [each.name for each in linked.answers]
    linked.correct("Kelmouth", "Thornby")
    linked.undo(linked.correct("Lissom", "IGNORE"))
    assert [each.name for each in linked.answers] == before
    linked.correct("Kelmouth", "IGNORE")
    assert [each.name for each in linked.answers] == [name for name in before if name != "Kelmouth"]


def test_after_an_entity_is_removed_a_correction_changes_only_what_it_concerns(news):
    add_entities(kb := news.desk.kb, [COACH])
    news.use(kb)
    linked = news.feed()
    linked.correct("Kelmouth Rovers", COACH.id)
    before = linked.answers
    remove_entities(kb, [COACH.id])
    made = linked.correct("Tom Varley", POLITICIAN)
    assert {each.name for each in linked.answers if each not in before} == {"Tom Varley", "Varley"}
    linked.undo(made)
    assert linked.answers == before


def test_after_a_rebuild_a_correction_keeps_its_entity_or_is_reported(news, example, tmp_path):
    linked = news.feed()
    linked.correct("Tom Varley", POLITICIAN)
    linked.correct("Thornby", "Ruth Calder")
    [unknown] = set(linked.says("Zed Quillfeather"))
    dump = example.dump.read_text()
    for old, new in {
        POLITICIAN: "Lord Varley",
        "Lena Frost": POLITICIAN,
        "Ruth Calder</title><ns>0</ns><id>27": "Zed Quillfeather</title><ns>0</ns><id>9027",
    }.items():
        dump = dump.replace(f"<title>{old}", f"<title>{new}")
    (tmp_path / "later.xml").write_text(dump)
    build_kb([tmp_path / "later.xml"], tmp_path / "later")
    news.use(tmp_path / "later")
    later = news.feed()
    assert set(later.says("Tom Varley")) == {"Lord Varley"} and later.says("Thornby") == ["Thornby"]
    said = "\n".join(report(news.desk.store, later.job))
    assert "No longer fits: “Thornby” is Ruth Calder" in said and f'{unknown} ("Zed Quillfeather")' in said


def test_a_kb_that_lacks_the_own_entities_stops_the_job(news, example_kb):
    add_entities(news.desk.kb, [COACH])
    news.use(news.desk.kb)
    news.feed()
    news.use(example_kb)
    with pytest.raises(InputError, match=r'such as "coach-1".*onomast kb export.*--accept-kb'):
        news.feed()
    assert news.table[COACH.name] == 2
    assert not news.feed(accept_kb=True).of(COACH.name)[0].link


def test_a_kb_of_a_list_alone_serves_a_collection(news, tmp_path):
    build_list_kb([COACH, OwnEntity("banker-1", "Oswin Drobarwick")], tmp_path / "list", "en")
    news.use(tmp_path / "list")
    linked = news.feed()
    [found] = news.client.get(f"{linked.path}/kb", search="Oswin")["entities"]
    linked.correct("Ulric Fenhaxwick", found["link"])
    assert {each.own_id for each in linked.of("Ulric Fenhaxwick")} == {"banker-1"}
    assert news.table[COACH.name] == 2
    linked.check_counts()
    own = news.client.every("/api/entities", "entities", collection="news", only_own="true")
    assert {each["own_id"] for each in own} == {"coach-1", "banker-1"}
    news.client.get(f"{linked.path}/review")
    news.client.get(f"{linked.path}/explanation", query_id=linked.of(COACH.name)[0].query_id)
    assert news.feed(corrections=read_corrections(linked.download())).says(COACH.name) == [COACH.name] * 2
