"""The schema of 0.2.0: a job's inputs, what a collection has counted, corrections, and the entity index."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def _key(name: str, kind: Any = sa.BigInteger) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def _required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _count(name: str) -> sa.Column[Any]:
    return sa.Column(name, sa.BigInteger, nullable=False, server_default="0")


def upgrade() -> None:
    _jobs()
    _collections()
    _corrections()
    _entity_index()


def _jobs() -> None:
    op.add_column("jobs", sa.Column("inputs", sa.JSON))
    op.add_column("jobs", sa.Column("reading", sa.JSON, nullable=False, server_default="{}"))
    op.add_column("jobs", sa.Column("linker", sa.Text))
    op.add_column("jobs", _count("documents_reused"))
    op.add_column("jobs", sa.Column("last_admitted", sa.BigInteger))
    op.add_column("jobs", sa.Column("lasting_ids", sa.Boolean))
    op.add_column("processes", sa.Column("outage", sa.Text))
    op.create_index("documents_by_id", "documents", ["job", "doc_id"])


def _collections() -> None:
    for name in ("analysis", "kb_path", "kb_fingerprint"):
        op.add_column("collections", sa.Column(name, sa.Text))
    op.add_column("collection_clusters", _count("untraced"))
    op.create_table(
        "collection_documents",
        _key("holder"),
        _key("document"),
        _required("collection", sa.Text),
        _required("doc_id", sa.Text),
        _required("text", sa.LargeBinary),
        _required("sketch", sa.LargeBinary),
    )
    op.create_index("collection_documents_by_id", "collection_documents", ["doc_id", "collection", "holder"])
    op.create_index("collection_documents_by_text", "collection_documents", ["text"])
    op.create_table(
        "collection_mentions",
        _key("holder"),
        _key("document"),
        _key("position"),
        sa.Column("start", sa.BigInteger),
        _required("name", sa.Text),
        _required("number", sa.BigInteger),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "collection_entities",
        _key("collection", sa.Text),
        _key("entity", sa.Text),
        _required("number", sa.BigInteger),
    )
    _plan_without_statistics("holder", "collection_documents", "collection_mentions")


def _corrections() -> None:
    for table, owner in (
        ("job_corrections", _key("job")),
        ("collection_corrections", _key("collection", sa.Text)),
    ):
        op.create_table(
            table,
            owner,
            _key("id", sa.Text),
            _required("made_at", sa.Double),
            _required("body", sa.LargeBinary),
        )
    op.create_table(
        "uncorrected",
        _key("job"),
        _key("document"),
        sa.Column("answers", sa.LargeBinary),
        sa.Column("numbers", sa.LargeBinary),
    )
    op.create_table("corrected_names", _key("job"), _key("name"), _key("document"), sqlite_with_rowid=False)
    op.create_index("nil_clusters_by_number", "nil_clusters", ["job", "number"])
    _plan_without_statistics("job", "uncorrected", "corrected_names")


def _entity_index() -> None:
    op.create_table(
        "mention_parts",
        _key("job"),
        _key("sequence"),
        _required("generation", sa.Integer),
        _required("content", sa.LargeBinary),
    )
    op.create_table(
        "document_columns",
        _key("job"),
        _key("name", sa.Text),
        _key("first"),
        _required("content", sa.LargeBinary),
    )
    op.create_table(
        "entity_indexes", _key("job"), _required("generation", sa.Integer), _required("fields", sa.JSON)
    )
    if op.get_bind().dialect.name == "postgresql":
        # Compressing them takes longer than reading them.
        for table in ("mention_parts", "document_columns"):
            op.execute(f"ALTER TABLE {table} ALTER content SET STORAGE EXTERNAL")


def _plan_without_statistics(column: str, *tables: str) -> None:
    if op.get_bind().dialect.name == "postgresql":
        for table in tables:
            op.execute(f"ALTER TABLE {table} ALTER COLUMN {column} SET STATISTICS 0")
