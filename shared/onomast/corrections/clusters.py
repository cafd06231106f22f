"""NIL ids that corrections give or merge."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from msgspec.structs import replace

from onomast.clustering import cluster_answers, nil_id
from onomast.corrections.answers import NAMED, label_of, named_label
from onomast.corrections.corrector import Outcome
from onomast.corrections.names import name_key
from onomast.corrections.rows import Correction
from onomast.languages.folding import without_parentheses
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


def free_numbers(rows: Iterable[Correction], last: int = 0) -> Iterator[int]:
    """Outside a collection, an id that a file gives goes to no other cluster."""
    taken = {number for row in rows for number in row.nil_numbers}
    return (number for number in count(last + 1) if number not in taken)


def written_as(label: str) -> str:
    """The key of the name among whose NIL answers a `NAMED` label looks for its cluster."""
    return name_key(without_parentheses(label.removeprefix(NAMED)))


def with_nil_ids(outcomes: Sequence[Outcome], rows: Sequence[Correction]) -> list[Answer]:
    """The shown answers, in order. The ranker's NILs are clustered as if there were no corrections, so a
    correction moves no other mention. Labels get their ids after those."""
    ranked = sorted((answer for each in outcomes for answer in each.ranked), key=lambda a: a.position)
    free = map(nil_id, free_numbers(rows))
    ids: dict[object, str] = defaultdict(free.__next__)
    clustered = {a.nil or a.position: ids[a.nil_cluster] for a in cluster_answers(ranked) if a.nil_cluster}
    nils = [(number, a) for number, each in enumerate(outcomes) for a in each.shown if a.link is None]
    labels = {label for number, answer in nils if (label := label_of(answer, number))}
    wanted = {written_as(label) for label in labels if label.startswith(NAMED)}
    for answer in ranked if wanted else ():
        if answer.nil and (key := name_key(answer.name)) in wanted and written_as(named_label(answer)) == key:
            ids.setdefault(named_label(answer), clustered[answer.nil])
    answers = [answer for each in outcomes for answer in each.shown if answer.link is not None]
    for number, answer in nils:
        label = label_of(answer, number)
        id = answer.nil_cluster or (ids[label] if label else clustered[answer.nil or answer.position])
        answers.append(replace(answer, nil_cluster=id))
    return sorted(answers, key=lambda answer: answer.position)
