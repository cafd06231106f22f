"""Dated stories with kept fields, linked in the test's own process."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from onomast.formats.corpus import Corpus
from onomast.records import Document, Item, Query
from onomast_workers.jobs import producer
from onomast_workers.web.server import serving
from tests.system import corpora
from tests.system.client import Client

MARKUP = "<img src=x onerror=alert(3)> & co"
DATES = ["26-FEB-1987 15:01:01.79", " 2-MAR-1987 00:44:03.70", "1987-03-31", "May 5th, 1987", None]
MONTHS = ["1987-02", "1987-03", "1987-03", "1987-05", None]
TOPICS = [["sport"], ["sport", "money"], [MARKUP], []]


def stories(example, copies):
    """Items by id. Story n has the date DATES[n % 5] and the topics TOPICS[n % 4]."""
    items = {}
    for n, (id, (text, names)) in enumerate(corpora.stories(example, copies).items()):
        fields = {"date": DATES[n % 5], "topics": TOPICS[n % 4], "filed": f"0{n % 3 + 1}/04/2024"}
        queries = tuple(Query(f"{id}-{index}", name, id) for index, name in enumerate(names))
        items[id] = Item(Document(id, f"{text} Story {n}.", fields=fields), queries)
    return items


def submit(desk, items, label="Stories", **options):
    with Corpus.of(items) as corpus:
        given = producer.JobOptions(batch_size=20, **options)
        return producer.submit(desk.store, corpus, desk.kb, given, broker=desk.name, label=label)


def link(desk, items, **options):
    return desk.finish(submit(desk, items, **options))


@contextmanager
def served(desk, port=0):
    """Started and stopped on another thread, since Playwright keeps an event loop running on this one."""
    server = serving(desk.store, host="127.0.0.1", port=port, token=None, kb=desk.kb, broker=desk.name)
    with ThreadPoolExecutor(1) as thread:
        url = thread.submit(server.__enter__).result()
        try:
            yield Client(url)
        finally:
            thread.submit(server.__exit__, None, None, None).result()
