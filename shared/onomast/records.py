"""The records that go into the linker and come out of it."""

from typing import Literal, NamedTuple

from msgspec import Struct

Ids = Literal["wikipedia", "reference", "wikidata"]
Clusterer = Literal["context", "name"]
EntityType = Literal["PER", "ORG", "GPE", "UKN", "LOC", "WORK", "EVENT"]
Syntax = Literal["html", "article", "markdown", "subtitles"]
"""`html` is read for all its visible text. `article` is HTML of which only a page's own story is read."""
FieldValue = str | int | float | bool | list[str] | None
"""A kept field's value. Dates and times that had a type of their own are ISO 8601 text."""
FieldKind = Literal["empty", "boolean", "integer", "number", "date", "time", "instant", "text", "list"]
"""What all the values of a kept field are. A `time` has a date and no zone, and an `instant` has both."""

IdKind = Literal["given", "path", "row"]
"""A document's id is the user's own, or its file's path, or that path with its number in the file."""
Omission = Literal["scans", "attachments", "sheets", "furniture", "outputs"]

LEAST_CONFIDENCE = 0.0001
NO_ARTICLE = "none"
"""As an own entity's `same_as`, it forbids a match."""
LISTED_CANDIDATES, MOST_CANDIDATES = 10, 100


class Part(Struct, frozen=True, array_like=True):
    """Where one of a row's several text fields stands in its document's text."""

    field: str
    start: int
    end: int


class Document(Struct, frozen=True, omit_defaults=True):
    id: str
    text: str
    """As the user has it. Every offset counts its characters."""
    markup: bool = False
    """The text is in one of TAC's layouts, with tags and escapes."""
    syntax: Syntax | None = None
    """The text is HTML, Markdown or subtitles."""
    parts: tuple[Part, ...] = ()
    """Set if the text was joined from several fields."""
    fields: dict[str, FieldValue] = {}
    """What `--keep` carries through to the answers. It changes no link."""
    id_kind: IdKind = "given"

    def __hash__(self) -> int:
        return hash((self.id, self.text))


class LeftOut(NamedTuple):
    """Parts of a corpus that a person would see and that are not linked."""

    kind: Omission
    number: int
    first: str
    """The place of the first."""


class Reading(Struct, frozen=True):
    """What a job remembers of how its documents were read, for its summary and its exports."""

    kept: dict[str, FieldKind] = {}
    """In the order of `--keep`."""
    in_parts: bool = False
    """Some document was joined from several text fields."""
    context: int = 0
    """Characters to export on each side of a name."""
    unread_fields: tuple[str, ...] = ()
    """Fields that hold prose and were not linked."""
    foreign_documents: int = 0
    """Those that are plainly not in the KB's language."""
    skipped_outputs: int = 0
    """Earlier outputs that lay among the documents."""
    left_out: tuple[LeftOut, ...] = ()
    own_ids: bool = True
    """False for a job of a release that had no `own_id`, whose exports stay as they were."""


class Query(Struct, frozen=True, gc=False):
    id: str
    name: str
    doc_id: str
    start: int | None = None
    end: int | None = None
    """Exclusive."""
    position: int = 0
    """Sorts a job's answers into the user's order."""


class Item(Struct, frozen=True):
    """A document with its queries: the least work that can be linked alone."""

    document: Document
    queries: tuple[Query, ...] | None = None
    """None asks the linker to find the names."""
    position: int = 0

    def query_position(self, index: int) -> int:
        """The position of the index-th query of a document that has no query file."""
        return (self.position << 32) + index


class Article(Struct, frozen=True, array_like=True):
    """The Wikipedia article of an own entity, with what finds it again in another dump."""

    title: str
    page_id: int
    wiki: str
    """What its address starts with."""
    wikidata_id: str | None = None
    confidence: float = 1.0
    is_doubtful: bool = False
    """The two may be one, and are not joined."""


class OwnEntity(Struct, frozen=True):
    id: str
    name: str
    aliases: tuple[str, ...] = ()
    description: str = ""
    type: EntityType = "UKN"
    same_as: str | None = None
    """The title or Wikidata id of the Wikipedia entity that this one is, or `NO_ARTICLE`."""
    exported: str = ""
    """In a collection's download, a checksum of each field as Onomast wrote it."""
    article: Article | None = None
    """What `same_as` names, or else what Onomast matched."""


class Rejection(Struct, frozen=True):
    """A query or a document that cannot be linked, while the rest can."""

    reason: str
    doc_id: str | None = None
    query: Query | None = None
    """Set when the export owes this query a line."""


class Candidate(Struct, frozen=True, array_like=True, gc=False):
    title: str
    kb_id: str | None
    score: float
    link: str | None = None
    """What the answer's `link` would be. None for an entity outside the job's `ids`."""
    page_id: int | None = None


class NilMention(Struct, frozen=True, array_like=True, gc=False):
    """What NIL clustering needs of a mention. Only mentions of one block can share a cluster."""

    block: str
    signature: bytes


class Answer(Struct, frozen=True, gc=False):
    query_id: str
    doc_id: str
    name: str
    start: int | None
    end: int | None
    position: int
    confidence: float
    link: str | None = None
    """By the job's `ids`: a title with underscores, a reference id or the user's own. None is NIL."""
    title: str | None = None
    page_id: int | None = None
    url: str | None = None
    kb_id: str | None = None
    type: EntityType = "UKN"
    candidates: tuple[Candidate, ...] = ()
    nil: NilMention | None = None
    nil_cluster: str | None = None
    error: str | None = None
    wikidata_id: str | None = None
    description: str | None = None
    chain: int | None = None
    """Answers of one document with the same number are one coreference chain."""
    corrected: bool = False
    """A correction decided it, and not the ranker."""
    own_id: str | None = None
    """The entity's id in the user's own list."""

    @classmethod
    def failed(cls, query: Query, error: str) -> "Answer":
        """The line for a rejected or dead query: a NIL of its own, with the least confidence."""
        return cls(
            query.id, query.doc_id, query.name, query.start, query.end, query.position, LEAST_CONFIDENCE,
            error=error,
        )  # fmt: skip


class Miss(Struct, frozen=True):
    """A name of a document's queries that the dictionary lacks."""

    doc_id: str
    name: str
    count: int


class Settings(Struct, frozen=True):
    ranker: str | None = None
    """None takes the user's model, or else the KB's default."""
    clusterer: Clusterer = "context"
    ids: Ids | None = None
    """None is `reference` where the KB has a reference KB."""
    min_confidence: float = 0.0
    """Under it, a found name is left out and a given query's link becomes NIL."""
    only_own: bool = False
    """Every answer without an `own_id` is left out."""
    candidates: int = LISTED_CANDIDATES
    """The most that an answer lists."""


class ExplainedCandidate(Struct, frozen=True):
    title: str | None
    """None is the NIL candidate."""
    score: float
    origins: tuple[str, ...]
    features: dict[str, float]


class Explanation(Struct, frozen=True):
    answer: Answer
    ranker: str
    expansions: tuple[str, ...]
    candidates: tuple[ExplainedCandidate, ...]
    """The best first."""
    verdict: str
    """Why the winner won, or NIL was chosen, in a sentence or two."""
