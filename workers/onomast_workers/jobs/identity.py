"""When two jobs are the same job, and when they give a document the same answers."""

from collections.abc import Sequence
from hashlib import sha256

import msgspec

from onomast.corrections.rows import Correction
from onomast.records import Settings
from onomast.versions import BEHAVIOUR


def linker_hash(settings: Settings, model: bytes | None, kb_fingerprint: str, lookup_url: str | None) -> str:
    """Of all that can change a document's answers, besides the document and corrections."""
    return _hash(settings, model and sha256(model).digest(), kb_fingerprint, BEHAVIOUR, lookup_url)


def job_id(corpus_digest: str, linker: str, collection: str | None, rows: Sequence[Correction]) -> str:
    """`rows` are those of its corrections file."""
    return _hash(corpus_digest, linker, collection, rows)


def _hash(*values: object) -> str:
    return sha256(msgspec.msgpack.encode(values)).hexdigest()[:16]
