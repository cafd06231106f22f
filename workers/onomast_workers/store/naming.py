"""Which documents of a job have a name. The entity index tells, so no answer is read."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, func, select

from onomast.arrays import Indexes, Offsets, distinct, offsets, pack, unpack
from onomast_workers.store.indexing import PartId, read_parts
from onomast_workers.store.mentions import Mentions, numbered
from onomast_workers.store.records import Job
from onomast_workers.store.schema import mention_parts

NameKey = Callable[[str], str]

_JOBS_KEPT = 4


class _Postings(NamedTuple):
    """One part's documents, by the key of each name."""

    keys: dict[str, int]
    ptr: Offsets
    documents: Indexes


_kept: dict[tuple[str, float, NameKey], dict[tuple[int, int], _Postings]] = {}
"""For the latest jobs, by each part's sequence number and size, which changes when parts are merged."""


def documents_naming(connection: Connection, job: Job, name: str, key_of: NameKey) -> list[int]:
    """Those that have, or had before a correction, an answer whose name has this name's key.

    The job must be sealed. The first call of a process reads its index, and later ones only what was added.
    """
    query = select(mention_parts.c.sequence, func.length(mention_parts.c.content)).where(
        mention_parts.c.job == job.key
    )
    known = _kept.pop(its := (job.id, job.created_at, key_of), {})
    parts = {
        (sequence, size): known.get((sequence, size))
        or _postings(read_parts(connection, [PartId(job.key, job.generation, sequence)])[0], key_of)
        for sequence, size in connection.execute(query).all()
    }
    for oldest in list(_kept)[: 1 - _JOBS_KEPT]:
        _kept.pop(oldest, None)
    _kept[its] = parts
    found: set[int] = set()
    for keys, ptr, documents in parts.values():
        if (row := keys.get(key_of(name))) is not None:
            found.update(documents[ptr[row] : ptr[row + 1]].tolist())
    return sorted(found)


def _postings(part: Mentions, key_of: NameKey) -> _Postings:
    keys, key = numbered(list(map(key_of, part.names)))
    row, documents = unpack(distinct(pack(key[part.name], unpack(part.documents)[1][part.document])))
    ptr = offsets(np.bincount(row, minlength=len(keys)))
    return _Postings({each: index for index, each in enumerate(keys)}, ptr, documents)
