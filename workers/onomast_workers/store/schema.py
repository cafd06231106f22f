"""The store's tables. Times are seconds since 1970 by the store's clock.

`job` columns hold `jobs.key`. `scope` columns hold that, or `collections.scope`, which is negative. There
are no foreign keys, which would tax every bulk insert: rows of a job are written under a lock on its row
or under a claim, and `jobs.deletion` removes them.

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


def _of_a_scope() -> list[Column[Any]]:
    return [
        _count("last_number"),  # the highest NIL number that it has given
        _count("edition"),  # raised by one for each document whose answers change
        _count("indexed_from"),  # no entity index of an earlier edition may be used
    ]


jobs = Table(
    "jobs",
    metadata,
    Column("key", _Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    _required("label", Text),
    _required("state", Text),  # active, paused, cancelled, failed, deleting, deleted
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
    _required("created_at", Double),
    Column("started_at", Double),
    _required("phase_at", Double),
    _required("progress_at", Double),
    Column("finished_at", Double),
    Column("inputs", JSON),  # the resolved paths of its query file, documents, model and corrections
    Column("reading", JSON, nullable=False, server_default="{}"),  # a records.Reading
    Column("linker", Text),  # a hash of all that decides a document's answers, besides the document
    _count("documents_reused"),  # their answers were copied from an earlier job of the collection
    Column("collection_scope", BigInteger),
    Column("published", BigInteger),  # documents brought into view; NULL until its NIL ids are given
    Column("feed", JSON, nullable=False, server_default="{}"),  # a records.Feed
    _count("forgotten"),  # documents
    *_of_a_scope(),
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
    Column("doc_key", BigInteger),  # collection_documents.key once it is fed; its number outside a collection
    _count("changed"),  # the job's edition when a correction last changed it
    Index("documents_by_key", "job", "doc_key"),
    Index("documents_by_change", "job", "changed"),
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

# The ranker's answers, of which only `shown` ever changes, and those that `corrections.view` derives.
# A row belongs to the generations from `generation` up to, but not including, `retired`.
answers = Table(
    "answers",
    metadata,
    _key("job"),
    _key("position"),
    _key("generation", Integer),
    _key("derived", Boolean),
    Column("retired", Integer),
    _required("shown", Boolean),
    Column("document", BigInteger),  # documents.number; NULL for a rejected query
    _required("query_id", Text),
    _required("name", Text),
    _required("name_hash", BigInteger),
    Column("link", Text),  # NULL is NIL
    _required("confidence", Double),
    _required("failed", Boolean),
    Column("block", _Bytewise),  # set on the ranker's NILs; a failed one has a block to itself
    _required("body", LargeBinary),  # the Answer in msgpack, less its nil_cluster
    Index("answers_by_document", "job", "document"),
    Index("answers_by_name", "job", "name_hash"),
    Index("answers_by_confidence", "job", "confidence", "position"),
    Index(
        "answers_by_block",
        "job",
        "block",
        sqlite_where=text("block IS NOT NULL"),
        postgresql_where=text("block IS NOT NULL"),
    ),
)

# A job's clusters, from when their blocks are clustered until they are entered in nil_ids.
nil_groups = Table(
    "nil_groups",
    metadata,
    _key("job"),
    _key("first"),  # its first member's position
    Column("number", BigInteger),  # if it continues a cluster that has one
    _required("members", LargeBinary),
)

nil_ids = Table(
    "nil_ids",
    metadata,
    _key("job"),
    _key("document"),  # -1 for a rejected query
    _key("position"),
    _key("generation", Integer),
    Column("ranked", BigInteger),  # the number that clustering gave the ranker's answer at this position
    Column("number", BigInteger),  # the number of the answer that is shown at this position
    Index("nil_ids_by_number", "job", "number", "document", "position"),
    sqlite_with_rowid=False,
)

# The numbers of the clusters that corrections have made. They outlive an undo, so a redo gives the same id.
nil_labels = Table(
    "nil_labels",
    metadata,
    _key("scope"),
    _key("label"),  # a hash
    _required("number", BigInteger),
    _required("named", Boolean),  # by a name, so that the ranker's NILs of that name can join it later
    Index("nil_labels_by_kind", "scope", "named"),
    sqlite_with_rowid=False,
)

# How many shown answers have each number.
nil_sizes = Table(
    "nil_sizes",
    metadata,
    _key("scope"),
    _key("number"),
    _required("size", BigInteger),
    Index("nil_sizes_by_size", "scope", "size", "number"),
    sqlite_with_rowid=False,
)

# What a collection's later mentions are compared with.
nil_profiles = Table(
    "nil_profiles",
    metadata,
    _key("scope"),
    _key("number"),
    _required("block", _Bytewise),
    _required("profile", LargeBinary),
    _required("names", LargeBinary),  # a list in msgpack
    Index("nil_profiles_by_block", "scope", "block"),
)

# A collection's clusters that new mentions have shown to be one.
nil_aliases = Table(
    "nil_aliases",
    metadata,
    _key("scope"),
    _key("number"),
    _required("survivor", BigInteger),
    Index("nil_aliases_by_survivor", "scope", "survivor"),
)

# Clusters that the user has made into entities of the KB.
nil_adoptions = Table(
    "nil_adoptions", metadata, _key("scope"), _key("entity", Text), _required("number", BigInteger)
)

collections = Table(
    "collections",
    metadata,
    _key("name", Text),
    _count("scope"),
    _required("clusterer", Text),
    *_of_a_scope(),
    _count("version"),  # raised by every write to its profiles or numbers
    _count("clusters"),
    _count("mentions"),
    _count("documents"),
    _count("last_key"),
    _count("feeds"),
    _required("created_at", Double),
    Column("analysis", Text),  # the text analysis that made its blocks and profiles
    Column("known_ids", Text),  # replace or add, once the user has said
    Column("kept", JSON, nullable=False, server_default="[]"),  # every field that a job of it kept
    Column("kb_path", Text),  # the KB of its latest job
    Column("kb_fingerprint", Text),
    Column("own_ids", JSON),  # a sample of that KB's
)

# Every document that a collection has met. A forgotten one keeps only its key and its numbers.
collection_documents = Table(
    "collection_documents",
    metadata,
    _key("scope"),
    _key("key"),
    # How it was last fed, by which it is recognised.
    _required("doc_id", Text),
    Column("id_kind", Text),  # NULL if a release before 0.3.0 fed it
    _required("text", LargeBinary),  # texts.hash
    _required("fields", LargeBinary),  # a hash of each kept field's value, in msgpack
    _count("fed"),  # the number of that feed
    # Its current version: a job's document, or NULL if it has none. The collection itself is the holder of
    # the NIL mentions that are left of jobs which 0.2.0 deleted.
    Column("holder", BigInteger),
    Column("document", BigInteger),
    _count("settled"),  # the number of the feed that decided this
    Column("job_id", Text),  # of the job that brought what it shows
    _count("changed"),  # the collection's edition when what it shows last changed
    Index("collection_documents_by_id", "scope", "doc_id"),
    Index("collection_documents_by_text", "scope", "text"),
    Index("collection_documents_by_change", "scope", "changed"),
)

# A collection's or a job's list. In a job of a collection: its file, and each of the collection's
# corrections that means something else with the job's KB.
corrections = Table(
    "corrections",
    metadata,
    _key("scope"),
    _key("id", Text),
    _required("unanchored", Boolean),  # 0.2.0 made it, and its entities are still known by title alone
    _required("body", LargeBinary),
)

# How many mentions each correction decides in each document.
correction_uses = Table(
    "correction_uses",
    metadata,
    _key("job"),
    _key("document"),
    _key("rule"),  # a hash of a correction's id, or of the name in a file's row
    _required("mentions", Integer),
    Index("correction_uses_by_rule", "job", "rule"),
    sqlite_with_rowid=False,
)

# The entity index, which is a cache: the documents that changed up to an edition, as arrays.
index_parts = Table(
    "index_parts",
    metadata,
    _key("scope"),
    _key("field", Text),  # "" for the mentions, or a colon and the name of a kept field
    _key("sequence"),
    _required("edition", BigInteger),
    _required("content", LargeBinary),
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
