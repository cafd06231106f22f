"""NIL ids that corrections give or merge."""

from collections.abc import Iterable, Sequence
from itertools import count

from msgspec.structs import replace

from onomast.clustering import cluster_answers, nil_id
from onomast.corrections.rows import Correction, nil_number
from onomast.records import Answer


def survivors(merges: Iterable[tuple[int, int]]) -> dict[int, int]:
    """For each NIL number that was merged away, the one that stands for it after all these merges."""
    into: dict[int, int] = {}

    def last(number: int) -> int:
        while number in into:
            number = into[number]
        return number

    for gone, kept in merges:
        if last(gone) != last(kept):
            into[last(gone)] = last(kept)
    return {number: last(number) for number in into}


def without_merges(rows: Sequence[Correction]) -> tuple[Correction, ...]:
    """Outside a collection, a file's merges concern only the ids that its own rows give."""
    merged = {
        nil_id(gone): nil_id(kept) for gone, kept in survivors(r.merge for r in rows if r.merge).items()
    }
    return tuple(replace(row, link=merged.get(row.link, row.link)) for row in rows if not row.merge)


def with_nil_ids(answers: Sequence[Answer], rows: Sequence[Correction]) -> list[Answer]:
    """`cluster_answers`, in which an id that a correction has given stays, and goes to no other cluster."""
    given = {index: nil_number(a.nil_cluster) or 0 for index, a in enumerate(answers) if a.nil_cluster}
    if not given:
        return cluster_answers(answers)
    merged = survivors(row.merge for row in rows if row.merge)
    ids = {index: nil_id(merged.get(number, number)) for index, number in given.items()}
    taken = set(ids.values())
    free = (id for id in map(nil_id, count(1)) if id not in taken)
    others = [index for index in range(len(answers)) if index not in given]
    renamed: dict[str, str] = {}
    for index, answer in zip(others, cluster_answers([answers[index] for index in others]), strict=True):
        if answer.nil_cluster:
            ids[index] = renamed.get(answer.nil_cluster) or renamed.setdefault(answer.nil_cluster, next(free))
    return [replace(answer, nil_cluster=ids.get(index)) for index, answer in enumerate(answers)]
