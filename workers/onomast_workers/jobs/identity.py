"""When two jobs are the same job, and when they give a document the same answers."""

from collections.abc import Sequence
from hashlib import sha256

import msgspec
from msgspec.structs import replace

from onomast.corrections.rows import Correction
from onomast.records import Settings
from onomast.versions import BEHAVIOUR


def linker_hash(settings: Settings, model: bytes | None, kb_fingerprint: str, lookup_url: str | None) -> str:
    """Of all that can change the ranker's answers for a document, besides the document."""
    ranking = replace(settings, min_confidence=0.0, only_own=False)
    return _hash(ranking, model and sha256(model).digest(), kb_fingerprint, BEHAVIOUR, lookup_url)


def job_id(
    corpus_digest: str, linker: str, settings: Settings, collection: str | None, rows: Sequence[Correction]
) -> str:
    """`rows` are those of its corrections file."""
    return _hash(corpus_digest, linker, settings, collection, rows)


def successor(job_id: str) -> str:
    """The id of the same corpus once some of that job's documents have been forgotten."""
    return _hash(job_id)


def _hash(*values: object) -> str:
    return sha256(msgspec.msgpack.encode(values)).hexdigest()[:16]
