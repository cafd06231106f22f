"""What a collection should show, worked out from nothing each time, in plain Python.

A text is a few of SENTENCES. Each has one name with enough words around it to be told by, and no name
is a short form of another, so a mention is its sentence and no correction carries to another mention.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

NAMES = ("Tom Varley", "Helen Ashby", "Ulric Barwick", "Wenna Quoyle", "Ysolde Fenmarch", "Voltara Cells")
FRAMES = (
    "It was late in the day when {} spoke to the crowd outside the hall.",
    "We had never in our lives expected {} to turn up at the old harbour.",
)
SENTENCES = {frame.format(name): name for name in NAMES for frame in FRAMES}


class Source(NamedTuple):
    """A document as it is fed."""

    id: str
    kind: str
    sentences: tuple[str, ...]
    day: int

    @property
    def text(self):
        return " ".join(self.sentences)


@dataclass(eq=False)
class Job:
    id: str
    kb: str
    least: float
    documents: dict[int, Source] = field(default_factory=dict)
    """By key, in order."""
    void: set[str] = field(default_factory=set)
    """The corrections whose entity its KB lacks."""
    listed: bool = True


class Correction(NamedTuple):
    id: str
    name: str
    link: str
    key: int | None = None
    sentence: str | None = None


class Model:
    def __init__(self, rank):
        """`rank(kb, text)` gives the ranker's answers."""
        self.rank = rank
        self.known = {}
        """How each document was last fed, by key."""
        self.current = {}
        """The job that has each document's current version."""
        self.jobs, self.corrections, self.merges = [], [], {}
        self.last_key = 0

    def identify(self, sources):
        """The sources by key. New documents get the next keys."""
        keys, last, ids = {}, self.last_key, {each.id for each in sources}
        for new in sources:
            free = [
                (key, old)
                for key, old in sorted(self.known.items())
                if key not in keys and old.kind == new.kind
            ]
            if new.kind == "row":
                same = [key for key, old in free if (old.text, old.day) == (new.text, new.day)]
            else:
                namesakes = [
                    (old.text == new.text, key in self.current, key) for key, old in free if old.id == new.id
                ]
                same = [max(namesakes)[-1]] if namesakes else []
            if new.kind == "path":
                same += [key for key, old in free if old.text == new.text and old.id not in ids]
            keys[same[0] if same else (last := last + 1)] = new
        return keys

    def lacking(self, documents):
        return self.current.keys() - documents.keys()

    def feed(self, job, documents, sync):
        for key, source in job.documents.items():
            # A job that is fed again may now stand for another document.
            if self.current.get(key) is job and documents.get(key) != source:
                del self.current[key]
        for key in self.lacking(documents) if sync else ():
            del self.current[key]
        job.documents = documents
        self.known |= documents
        self.current |= dict.fromkeys(documents, job)
        self.last_key = max([self.last_key, *documents])
        if job not in self.jobs:
            self.jobs.append(job)
        self._drop_unshown()

    def delete(self, job):
        job.listed = False
        self._drop_unshown()

    def forget(self, keys):
        before = self._names()
        for held in (self.known, self.current, *(job.documents for job in self.jobs)):
            for key in keys:
                held.pop(key, None)
        gone = before - self._names()
        self.corrections = [
            c for c in self.corrections if c.key not in keys and (c.key or c.name not in gone)
        ]
        return gone

    def _names(self):
        return {
            a.name
            for job in self.jobs
            for each in job.documents.values()
            for a in self.rank(job.kb, each.text)
        }

    def _drop_unshown(self):
        for job in (each for each in self.jobs if not each.listed):
            job.documents = {key: each for key, each in job.documents.items() if self.current.get(key) is job}

    def shown(self, job, key):
        """Each mention's start and name, and its link or what its NIL id stands for."""
        source, found = job.documents[key], []
        for answer in self.rank(job.kb, source.text):
            sentence = sentence_at(source, answer.start)
            fitting = [
                (each.sentence is not None, each.key is not None, order, each.link)
                for order, each in enumerate(self.corrections)
                if each.name == answer.name and each.id not in job.void
                if each.key in (None, key) and each.sentence in (None, sentence)
            ]
            link = max(fitting)[-1] if fitting else answer.link or "NIL"
            if link != "IGNORE" and (fitting or answer.confidence >= job.least):
                found.append((answer.start, answer.name, f"NIL of {answer.name}" if link == "NIL" else link))
        return found

    def survivor(self, id):
        into = {}

        def last(id):
            return last(into[id]) if id in into else id

        for gone, kept in self.merges.values():
            if last(gone) != last(kept):
                into[last(gone)] = last(kept)
        return last(id)


def sentence_at(source, start):
    return source.sentences[source.text.count(". ", 0, start)]
