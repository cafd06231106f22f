"""The real producer, coordinator and tasks in the test's own process, with each message delivered by hand."""

from collections import deque
from typing import NamedTuple

from sqlalchemy import func, select

from onomast.formats.corpus import Corpus
from onomast.kb.base import KnowledgeBase
from onomast.records import Settings
from onomast_workers.jobs import producer
from onomast_workers.jobs.coordinator import Coordinator
from onomast_workers.store.answers.rows import export
from onomast_workers.store.records import get_job
from onomast_workers.tasks.registry import TASKS
from onomast_workers.tasks.runner import TaskRunner
from onomast_workers.timing import Timing


class Message(NamedTuple):
    stage: str
    ticket: object
    payload: tuple


class Desk:
    """It is its own broker."""

    name = "desk"

    def __init__(self, store, kb, folder, lease=600, others=(), cores=1):
        """It serves the KBs in `others` too."""
        self.store, self.kb, self.folder = store, kb, folder
        self.messages = deque()
        self.timing = Timing(lease=lease, deadline=3600)
        self.coordinator = Coordinator(store, self, self.timing)
        opened = {each.fingerprint: each for each in map(KnowledgeBase, (kb, *others))}
        self._runner = TaskRunner("desk", store, self, opened, self.timing, cores=cores)

    def send_batch(self, stage, route, ticket, *payload):
        self.messages.append(Message(stage, ticket, payload))

    def depth(self, stage, route):
        return sum(message.stage == stage for message in self.messages)

    def check(self):
        pass

    def submit(self, files, clusterer="context", **options):
        options = producer.JobOptions(settings=Settings(clusterer=clusterer), **options)
        with Corpus.read(*files) as corpus:
            return producer.submit(self.store, corpus, self.kb, options, broker=self.name, label="test")

    def deliver(self, message=None):
        message = message or self.messages.popleft()
        self._runner.run(TASKS[message.stage], message.stage, message.ticket, *message.payload)

    def next_for(self, stage):
        """Works until a message for that stage is at the front, and takes it."""
        for _ in range(10_000):
            if not self.messages:
                self.coordinator.tick()
            elif self.messages[0].stage == stage:
                return self.messages.popleft()
            else:
                self.deliver()
        raise AssertionError(f"No message came for {stage}.")

    def finish(self, job):
        for _ in range(1000):
            if (job := self.fresh(job)).done:
                return job
            self.coordinator.tick()
            while self.messages:
                self.deliver()
        raise AssertionError(f"The job is stuck: {job}")

    def fresh(self, job):
        return get_job(self.store, job.id)

    def answers(self, job):
        return {answer.query_id: answer for answer in export(self.store, self.fresh(job))}

    def link(self, files, **options):
        return self.answers(self.finish(self.submit(files, **options)))

    def rows(self, table):
        with self.store.read() as connection:
            return connection.scalar(select(func.count()).select_from(table))
