"""The schema of 0.3.0: the ranker's answers beside those shown, and collections that hold documents."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from onomast_workers.store.migrations.format2 import convert

revision = "3"
down_revision = "2"

_BYTEWISE = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_RENAMED = ("answers", "collection_documents")
_DROPPED = (
    *("nil_clusters", "nil_members", "mention_parts", "document_columns", "entity_indexes"),
    *("job_corrections", "collection_corrections", "uncorrected", "corrected_names"),
    *("collection_clusters", "collection_aliases", "collection_mentions", "collection_entities"),
)
_INDEXES = {
    "documents_by_key": ("documents", "job", "doc_key"),
    "documents_by_change": ("documents", "job", "changed"),
    "answers_by_document": ("answers", "job", "document"),
    "answers_by_name": ("answers", "job", "name_hash"),
    "answers_by_confidence": ("answers", "job", "confidence", "position"),
    "nil_ids_by_number": ("nil_ids", "job", "number", "document", "position"),
    "nil_labels_by_kind": ("nil_labels", "scope", "named"),
    "nil_sizes_by_size": ("nil_sizes", "scope", "size", "number"),
    "nil_profiles_by_block": ("nil_profiles", "scope", "block"),
    "nil_aliases_by_survivor": ("nil_aliases", "scope", "survivor"),
    "collection_documents_by_id": ("collection_documents", "scope", "doc_id"),
    "collection_documents_by_text": ("collection_documents", "scope", "text"),
    "collection_documents_by_change": ("collection_documents", "scope", "changed"),
    "correction_uses_by_rule": ("correction_uses", "job", "rule"),
}


def _key(name: str, kind: Any = sa.BigInteger) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def _required(name: str, kind: Any = sa.BigInteger) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _optional(name: str, kind: Any = sa.BigInteger) -> sa.Column[Any]:
    return sa.Column(name, kind)


def _count(name: str) -> sa.Column[Any]:
    return sa.Column(name, sa.BigInteger, nullable=False, server_default="0")


def _json(name: str, default: str) -> sa.Column[Any]:
    return sa.Column(name, sa.JSON, nullable=False, server_default=default)


def upgrade() -> None:
    for name in _RENAMED:
        op.rename_table(name, f"old_{name}")
    _add_columns()
    _create_tables()
    convert(op.get_bind())
    for name in (*_DROPPED, *(f"old_{name}" for name in _RENAMED)):
        op.drop_table(name)
    for name in ("last_admitted", "last_numbered", "lasting_ids"):
        op.execute(f"ALTER TABLE jobs DROP COLUMN {name}")
    for name, (table, *columns) in _INDEXES.items():
        op.create_index(name, table, columns)
    nils = sa.text("block IS NOT NULL")
    op.create_index("answers_by_block", "answers", ["job", "block"], sqlite_where=nils, postgresql_where=nils)
    if op.get_bind().dialect.name == "postgresql":
        for table, column in {index[:2] for index in _INDEXES.values()}:
            op.execute(f"ALTER TABLE {table} ALTER COLUMN {column} SET STATISTICS 0")
        # Compressing them takes longer than storing and reading them.
        for table, column in (("index_parts", "content"), ("texts", "content"), ("documents", "item")):
            op.execute(f"ALTER TABLE {table} ALTER {column} SET STORAGE EXTERNAL")


def _add_columns() -> None:
    added = {
        "jobs": [
            *(_optional("collection_scope"), _optional("published"), _json("feed", "{}")),
            *map(_count, ("forgotten", "last_number", "edition", "indexed_from")),
        ],
        "documents": [_optional("doc_key"), _count("changed")],
        "collections": [
            *map(_count, ("scope", "edition", "indexed_from", "documents", "last_key", "feeds")),
            *(_optional("known_ids", sa.Text), _json("kept", "[]"), _optional("own_ids", sa.JSON)),
        ],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)


def _create_tables() -> None:
    blob, text, small = sa.LargeBinary, sa.Text, sa.Integer
    tables = {
        "answers": [
            *(_key("job"), _key("position"), _key("generation", small), _key("derived", sa.Boolean)),
            *(_optional("retired", small), _required("shown", sa.Boolean), _optional("document")),
            *(_required("query_id", text), _required("name", text), _required("name_hash")),
            *(_optional("link", text), _required("confidence", sa.Double), _required("failed", sa.Boolean)),
            *(_optional("block", _BYTEWISE), _required("body", blob)),
        ],
        "nil_groups": [_key("job"), _key("first"), _optional("number"), _required("members", blob)],
        "nil_profiles": [
            *(_key("scope"), _key("number"), _required("block", _BYTEWISE)),
            *(_required("profile", blob), _required("names", blob)),
        ],
        "nil_aliases": [_key("scope"), _key("number"), _required("survivor")],
        "nil_adoptions": [_key("scope"), _key("entity", text), _required("number")],
        "collection_documents": [
            *(_key("scope"), _key("key"), _required("doc_id", text), _optional("id_kind", text)),
            *(_required("text", blob), _required("fields", blob), _count("fed"), _optional("holder")),
            *(_optional("document"), _count("settled"), _optional("job_id", text), _count("changed")),
        ],
        "corrections": [
            _key("scope"),
            _key("id", text),
            _required("unanchored", sa.Boolean),
            _required("body", blob),
        ],
        "index_parts": [
            *(_key("scope"), _key("field", text), _key("sequence")),
            *(_required("edition"), _required("content", blob)),
        ],
    }
    narrow = {
        "nil_ids": [
            *(_key("job"), _key("document"), _key("position"), _key("generation", small)),
            *(_optional("ranked"), _optional("number")),
        ],
        "nil_labels": [_key("scope"), _key("label"), _required("number"), _required("named", sa.Boolean)],
        "nil_sizes": [_key("scope"), _key("number"), _required("size")],
        "correction_uses": [_key("job"), _key("document"), _key("rule"), _required("mentions", small)],
    }
    for name, columns in (tables | narrow).items():
        op.create_table(name, *columns, sqlite_with_rowid=name not in narrow)
