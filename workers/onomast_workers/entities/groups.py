"""Documents grouped by a kept field: `--by topic`, `--by date:month`."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from onomast.arrays import Counts, Indexes, Rows, offsets, ranges
from onomast.errors import InputError, quoted
from onomast_workers.entities.dates import ORDERS, PERIODS, clock_remover, look_like_dates, periods_of
from onomast_workers.store.entities.index import Value
from onomast_workers.store.entities.mentions import numbered

Group = str | int | float | bool | None
"""None holds the documents that have no value."""

_SAMPLE = 20


class By(NamedTuple):
    field: str
    period: str | None = None
    order: str | None = None

    @classmethod
    def read(cls, text: str, fields: Sequence[str]) -> "By":
        """FIELD, FIELD:PERIOD or FIELD:PERIOD:ORDER. A field's own name may have a colon."""
        field = max((each for each in fields if f"{text}:".startswith(f"{each}:")), key=len, default=None)
        if field is None:
            if not fields:
                raise InputError(
                    f"No field was kept, so there is no {quoted(text)} to group by. "
                    "Link the documents with --keep FIELD."
                )
            cure = f"For a date, give --by FIELD:{text}." if text in PERIODS else "--keep keeps others."
            raise InputError(
                f"{quoted(text)} is not a kept field. They are {', '.join(map(quoted, fields))}. {cure}"
            )
        _, *more = text[len(field) :].lower().split(":")
        if not set(more[:1]) <= PERIODS.keys() or not set(more[1:]) <= ORDERS.keys() or len(more) > 2:
            raise InputError(
                f"Cannot group by {quoted(text)}. After the field give one of {', '.join(PERIODS)}, "
                f"and after that, if it is needed, one of {', '.join(ORDERS)}: --by {field}:month."
            )
        return cls(field, *more)


class Groups:
    """Dates and numbers ascend. Other values go by how many documents have them. None is last."""

    def __init__(self, by: By, values: Sequence[Value], value: Indexes) -> None:
        """`value` has each document's index in `values`."""
        self.by = by
        if by.period:
            day_of = clock_remover()
            values, day = numbered([day_of(each) if isinstance(each, str) else each for each in values])
            value = day[value]
        self._value = value
        members = [_members(each) for each in values]
        flat: list[Group] = list(chain.from_iterable(members))
        ptr = offsets([len(each) for each in members])
        used = np.repeat(np.bincount(value, minlength=len(values)), np.diff(ptr))
        self.note: str | None = None
        """What a reader should know of the grouping."""
        if by.period:
            flat = self._periods(flat, used, by.period)
        labels, label = numbered(flat)
        self.in_order = bool(by.period) or _are_ordered(labels)
        sizes = np.bincount(label, used, len(labels)).tolist()
        order = _order(labels, None if self.in_order else sizes)
        self.labels = [labels[index] for index in order if sizes[index]]
        rank = np.empty(len(labels), np.int32)
        rank[[index for index in order if sizes[index]]] = np.arange(len(self.labels))
        groups = Rows(ptr, rank[label])
        if len(flat) > len(values):
            # Two dates of a list may be in one month.
            pairs = groups.owners * (len(labels) + 1) + np.where(used > 0, groups.data, 0)
            groups = groups.where(np.sort(np.unique(pairs, return_index=True)[1]))
        self._of_value = groups

    def of(self, documents: Indexes) -> tuple[Indexes, Indexes]:
        """An index into `documents` and a group, for each group that each of them is in."""
        value, groups = self._value[documents], self._of_value
        if len(groups.data) == len(groups):
            return np.arange(len(documents)), groups.data[value]
        lengths = groups.lengths[value]
        return np.repeat(np.arange(len(documents)), lengths), groups.data[ranges(groups.ptr[value], lengths)]

    @cached_property
    def sizes(self) -> Counts:
        """Each group's documents."""
        return np.bincount(self.of(np.arange(len(self._value)))[1], minlength=len(self.labels))

    def _periods(self, values: list[Group], used: Counts, period: str) -> list[Group]:
        texts = [
            "" if value is None or not n else str(value)
            for value, n in zip(values, used.tolist(), strict=True)
        ]
        periods = periods_of(texts, self.by.field, period, self.by.order)
        if unread := [index for index, found in enumerate(periods) if found is None and texts[index]]:
            example = quoted(texts[unread[0]])
            if not any(periods):
                raise InputError(
                    f"No value of {quoted(self.by.field)}, such as {example}, is a date that tells the "
                    f"{period}. Dates are read in forms such as 2024-01-15, 15 Jan 2024 and 1/15/2024."
                )
            count = int(used[unread].sum())
            self.note = (
                f"{count:,} {'document is' if count == 1 else 'documents are'} counted as undated, since "
                f"{quoted(self.by.field)} has a value such as {example}, which tells no {period}."
            )
        return list(periods)


def are_dates(values: Sequence[Value]) -> bool:
    step = max(len(values) // _SAMPLE, 1)
    sample = [each for value in values[::step] for each in _members(value) if each is not None]
    return look_like_dates([str(each) for each in sample])


def _members(value: Value) -> Sequence[Group]:
    if isinstance(value, str):
        return (value.strip() or None,)
    if isinstance(value, tuple):
        return [each.strip() for each in value if each.strip()] or (None,)
    return (value,)


def _number(label: Group) -> float | None:
    try:
        return float(label) if label is not None else None
    except ValueError:
        return None


def _are_ordered(labels: Sequence[Group]) -> bool:
    """Numbers, or text that starts with a year."""
    return all(each is None or str(each)[:4].isdigit() or _number(each) is not None for each in labels)


def _order(labels: Sequence[Group], sizes: Sequence[float] | None) -> list[int]:
    known = [index for index, label in enumerate(labels) if label is not None]
    known.sort(key=lambda index: str(labels[index]))
    if sizes:
        known.sort(key=lambda index: -sizes[index])
    elif all(_number(labels[index]) is not None for index in known):
        known.sort(key=lambda index: _number(labels[index]) or 0)
    return known + [index for index, label in enumerate(labels) if label is None]
