"""The store's tables. Times are seconds since 1970 by the store's clock.

`job` columns hold `jobs.key`. There are no foreign keys, which would tax every bulk insert: rows of a job
are written under a lock on its row or under a claim, and `housekeeping` removes them.

If PostgreSQL expects one row of a job, it takes any index that starts with `job` to find a single row, and
reads the whole job each time. Statistics would tell it just that of every new job, so the large tables keep
none on `job`. For the same reason an index never has `generation` straight after `job`.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

from onomast.versions import STORE_FORMAT

REVISION = str(STORE_FORMAT)
CONFIDENCE_BINS = 20
SLOT_SECONDS = 10

metadata = MetaData()

# SQLite numbers rows only in a column declared INTEGER.
_Serial = BigInteger().with_variant(Integer(), "sqlite")
# Both databases must sort blocks alike, whatever the server's locale.
_Bytewise = Text().with_variant(Text(collation="C"), "postgresql")


def _key(name: str, kind: Any = BigInteger) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _count(name: str, kind: Any = BigInteger) -> Column[Any]:
    return Column(name, kind, nullable=False, server_default="0")


jobs = Table(
    "jobs",
    metadata,
    Column("key", _Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    _required("label", Text),
    _required("state", Text),  # active, paused, cancelled, failed, deleting
    _required("phase", Text),  # ingest, rank, settle, relink, cluster, done
    _required("generation", Integer),
    Column("complete_generation", Integer),  # what an export reads
    Column("error", Text),
    _required("broker", Text),
    _required("kb_path", Text),
    _required("kb_fingerprint", Text),
    _required("code_version", Text),
    _required("settings", JSON),
    Column("model", Text),
    _required("model_description", Text),
    Column("collection", Text),
    Column("contact", Text),  # NULL: no web lookups
    _required("lookup_url", Text),
    _required("lookup_wait", Double),
    _required("raw", Boolean),
    _count("documents"),
    _count("queries"),  # grows during the job where names are to be found
    _count("characters"),
    _count("rejected"),
    _count("repaired"),
    _count("documents_stored"),
    _count("documents_done"),
    _count("characters_done"),
    _count("linked"),
    _count("nil"),
    _count("failed"),  # answers that stand in for rejected and dead queries
    _count("dead_letters"),
    _count("clusters"),
    _required("histogram", JSON),  # linked and NIL answers by confidence, in CONFIDENCE_BINS equal bins
    _required("marks", JSON),  # [time, answers, characters] at a few recent moments, for the job's pace
    Column("last_block", Text),  # where NIL clustering resumes
    Column("last_numbered", BigInteger),  # where the numbering of clusters resumes
    _required("created_at", Double),
    Column("started_at", Double),
    _required("phase_at", Double),
    _required("progress_at", Double),
    Column("finished_at", Double),
    Column("inputs", JSON),  # the resolved paths of its query file, documents, model and corrections
    Column("reading", JSON, nullable=False, server_default="{}"),  # a records.Reading
    Column("linker", Text),  # a hash of all that decides a document's answers, besides the document
    _count("documents_reused"),  # their answers were copied from an earlier job of the collection
    Column("last_admitted", BigInteger),  # where taking its documents into the collection resumes
    Column("lasting_ids", Boolean),  # most ids that the collection knew came with the text that it knew
    Index("jobs_by_phase", "phase"),
    sqlite_autoincrement=True,
)

# One row. Its token is in every queue's name, so that stores can share a broker.
identity = Table("identity", metadata, _key("one", Integer), _required("token", Text))

models = Table("models", metadata, _key("hash", Text), _required("content", LargeBinary))

texts = Table("texts", metadata, _key("hash", LargeBinary), _required("content", LargeBinary))

documents = Table(
    "documents",
    metadata,
    _key("job"),
    _key("number"),  # from 0, in the corpus's order
    _required("doc_id", Text),
    _required("text", LargeBinary),  # texts.hash
    _required("item", LargeBinary),  # the Item in msgpack, less its text
    _required("queries", Integer),
    _required("characters", BigInteger),
    _required("batch", BigInteger),  # the latest that held it; 0 if its answers were copied
    Index("documents_by_batch", "batch"),
    Index("documents_by_id", "job", "doc_id"),
    Index("documents_by_text", "text"),
)

rejections = Table(
    "rejections",
    metadata,
    _key("job"),
    _key("number"),
    Column("query_id", Text),
    Column("doc_id", Text),
    _required("reason", Text),
)

# Unfinished work only: a batch is deleted by the transaction that stores its result.
batches = Table(
    "batches",
    metadata,
    Column("id", _Serial, primary_key=True),
    _required("job", BigInteger),
    _required("kind", Text),  # link, or nil for a job's whole clustering
    _required("state", Text),  # waiting (not yet sent), queued, running
    _required("stage", Text),  # its queue
    _count("epoch", Integer),
    _count("blame", Integer),
    _count("documents", Integer),
    _count("queries", Integer),
    _count("characters"),
    Column("owner", Text),  # processes.id
    Column("sent_at", Double),  # when this epoch entered its first queue
    Column("queued_at", Double),
    Column("claimed_at", Double),
    Column("lease_until", Double),
    Index("batches_of_job", "job", "kind", "state", "id"),
    Index("batches_by_state", "state"),
    sqlite_autoincrement=True,
)

dead_letters = Table(
    "dead_letters",
    metadata,
    _key("job"),
    _key("document"),  # documents.number
    _required("doc_id", Text),
    _required("queries", Integer),
    _required("stage", Text),
    _required("error", Text),
    _required("at", Double),
)

# A row belongs to the generations from `generation` up to, but not including, `retired`.
answers = Table(
    "answers",
    metadata,
    _key("job"),
    _key("position"),
    _key("generation", Integer),
    Column("retired", Integer),
    Column("document", BigInteger),  # documents.number; NULL for a rejected query
    _required("query_id", Text),
    _required("name", Text),
    Column("link", Text),  # NULL is NIL
    _required("confidence", Double),
    _required("failed", Boolean),
    Column("block", _Bytewise),  # set on every NIL; a failed one has a block to itself
    _required("body", LargeBinary),  # the Answer in msgpack, less its nil_cluster
    Index("answers_by_document", "job", "document"),
    Index("answers_by_confidence", "job", "confidence", "position"),
    Index(
        "answers_by_block",
        "job",
        "block",
        sqlite_where=text("block IS NOT NULL"),
        postgresql_where=text("block IS NOT NULL"),
    ),
)

nil_clusters = Table(
    "nil_clusters",
    metadata,
    _key("job"),
    _key("first"),  # its first member's position
    _key("generation", Integer),
    Column("number", BigInteger),  # of its NIL id; set by the time the generation is complete
    _required("size", BigInteger),
    _required("name", Text),  # the most frequent
    Index("nil_clusters_by_number", "job", "number"),
    Index("nil_clusters_by_size", "job", "size", "first", "generation"),
    sqlite_with_rowid=False,
)

nil_members = Table(
    "nil_members",
    metadata,
    _key("job"),
    _key("position"),
    _key("generation", Integer),
    _required("first", BigInteger),  # nil_clusters.first
    Index("nil_members_by_cluster", "job", "first", "generation", "position"),
    sqlite_with_rowid=False,
)

collections = Table(
    "collections",
    metadata,
    _key("name", Text),
    _required("clusterer", Text),
    _count("last_number"),
    _count("version"),  # raised by every write, so that two consumers cannot both extend what they read
    _count("clusters"),
    _count("mentions"),
    _required("created_at", Double),
    Column("analysis", Text),  # the text analysis that made its blocks and profiles
    Column("kb_path", Text),  # the KB of its latest job
    Column("kb_fingerprint", Text),
)

collection_clusters = Table(
    "collection_clusters",
    metadata,
    _key("collection", Text),
    _key("number"),
    _required("block", _Bytewise),
    _required("profile", LargeBinary),
    _required("size", BigInteger),
    _required("summary", LargeBinary),  # its names and example mentions, in msgpack
    _count("untraced"),  # of its mentions, those with no row in collection_mentions
    Index("collection_clusters_by_block", "collection", "block"),
    Index("collection_clusters_by_size", "collection", "size"),
)

collection_aliases = Table(
    "collection_aliases",
    metadata,
    _key("collection", Text),
    _key("number"),
    _required("survivor", BigInteger),
    Index("collection_aliases_by_survivor", "collection", "survivor"),
)

# Every document that a collection has counted. The rows outlive the jobs, and hold no text.
collection_documents = Table(
    "collection_documents",
    metadata,
    _key("holder"),  # jobs.key of the latest job that held it
    _key("document"),  # its documents.number in that job
    _required("collection", Text),
    _required("doc_id", Text),
    _required("text", LargeBinary),  # texts.hash
    _required("sketch", LargeBinary),  # a few hashes, by which an edited text is recognised
    Index("collection_documents_by_id", "doc_id", "collection", "holder"),
    Index("collection_documents_by_text", "text"),
)

# Every mention that is counted in the size of a collection's cluster.
collection_mentions = Table(
    "collection_mentions",
    metadata,
    _key("holder"),  # with `document`, the key of its row in collection_documents
    _key("document"),
    _key("position"),  # of its answer in that job; negative if that job has none for it
    Column("start", BigInteger),
    _required("name", Text),
    _required("number", BigInteger),  # of the cluster that it joined, which may be an alias by now
    sqlite_with_rowid=False,
)

# Clusters that the user has made into entities of the KB.
collection_entities = Table(
    "collection_entities",
    metadata,
    _key("collection", Text),
    _key("entity", Text),
    _required("number", BigInteger),
)

# The corrections in force in a job: its file's, those that it inherited, and those made on it.
job_corrections = Table(
    "job_corrections",
    metadata,
    _key("job"),
    _key("id", Text),
    _required("made_at", Double),
    _required("body", LargeBinary),
)

# What a collection's later jobs inherit.
collection_corrections = Table(
    "collection_corrections",
    metadata,
    _key("collection", Text),
    _key("id", Text),
    _required("made_at", Double),
    _required("body", LargeBinary),
)

# What a corrected document would have without corrections, so that any of them can be undone.
uncorrected = Table(
    "uncorrected",
    metadata,
    _key("job"),
    _key("document"),  # documents.number
    Column("answers", LargeBinary),  # in msgpack; NULL while only its NIL ids have changed
    Column("numbers", LargeBinary),  # its mentions' NIL numbers before any merge, in msgpack
)

# Where a corrected name stands, also if it was dropped from the answers.
corrected_names = Table(
    "corrected_names",
    metadata,
    _key("job"),
    _key("name"),  # a 63-bit hash
    _key("document"),
    sqlite_with_rowid=False,
)

# The entity index (`store/indexing.py`). All three tables are derived from `answers` and `documents`.
# A part holds some documents' mentions as arrays, and overrides earlier parts for those documents.
mention_parts = Table(
    "mention_parts",
    metadata,
    _key("job"),
    _key("sequence"),
    _required("generation", Integer),
    _required("content", LargeBinary),
)

# One kept field's values for a run of documents.
document_columns = Table(
    "document_columns",
    metadata,
    _key("job"),
    _key("name", Text),
    _key("first"),
    _required("content", LargeBinary),
)

# The generation for which a job's index is whole, and the names of its kept fields.
entity_indexes = Table(
    "entity_indexes", metadata, _key("job"), _required("generation", Integer), _required("fields", JSON)
)

# A job's distinct names that the dictionary lacks. Without a contact they stay `off`.
lookups = Table(
    "lookups",
    metadata,
    _key("job"),
    _key("name", Text),
    _required("state", Text),  # off, pending, suggested, no_suggestion, failed, unasked
    _count("mentions"),
    _count("due_at", Double),
    _count("attempts", Integer),
    Column("suggestion", Text),
    Column("error", Text),
    Index("lookups_by_state", "job", "state", "mentions", "name"),
    sqlite_with_rowid=False,
)

# Where those names stand, in jobs with a contact.
misses = Table(
    "misses",
    metadata,
    _key("job"),
    _key("doc_id", Text),
    _key("name", Text),
    _required("lacking", Boolean),  # linked without a suggestion, so to be relinked if one comes
    sqlite_with_rowid=False,
)

lookup_cache = Table(
    "lookup_cache",
    metadata,
    _key("endpoint", Text),
    _key("name", Text),
    Column("suggestion", Text),  # NULL: the endpoint has none
    _required("at", Double),
)

# The rate limit and the circuit breaker that all workers share.
lookup_endpoints = Table(
    "lookup_endpoints",
    metadata,
    _key("endpoint", Text),
    _count("tokens", Double),
    _count("refilled_at", Double),
    _count("paused_until", Double),
    _count("failures", Integer),  # in a row
    Column("opened_at", Double),  # set while the breaker is open
    Column("error", Text),  # the latest of those failures
)

# Requests under way. They are the concurrency limit, and keep two workers from asking for one name.
lookup_requests = Table(
    "lookup_requests", metadata, _key("endpoint", Text), _key("name", Text), _required("until", Double)
)

processes = Table(
    "processes",
    metadata,
    _key("id", Text),
    _required("role", Text),  # worker, coordinator
    _required("host", Text),
    _required("pid", Integer),
    _required("broker", Text),
    _required("queues", JSON),
    _required("kb_fingerprints", JSON),
    _required("code_version", Text),
    _required("started_at", Double),
    _required("alive_until", Double),
    Column("outage", Text),  # why it cannot use its broker now; NULL when it can
)

# Totals that only grow, and outlive the jobs that they counted.
counters = Table("counters", metadata, _key("name", Text), _key("label", Text), _count("value", Double))

# Finished tasks, summed over slots of SLOT_SECONDS.
stage_slots = Table(
    "stage_slots",
    metadata,
    _key("slot"),  # its start
    _key("stage", Text),
    _count("tasks"),
    _count("queries"),
    _count("wait_seconds", Double),
    _count("service_seconds", Double),
)
