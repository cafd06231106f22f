"""The entities of a job or a collection, one entity in full, and the names that need a second look."""

import re
from collections import Counter
from contextlib import AbstractContextManager
from functools import partial
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, field

from onomast.arrays import Indexes, run_starts
from onomast.errors import InputError, quoted
from onomast.formats.answers import pick_format
from onomast.formats.outputs.tabular import write_table
from onomast.records import Answer
from onomast.text.markup import FILLER, readable
from onomast_workers.entities.census import EntityRow, ranked
from onomast_workers.entities.dates import every_period
from onomast_workers.entities.groups import Group, Groups
from onomast_workers.entities.scopes import View, scope_of
from onomast_workers.entities.table import EntityTable, Filters
from onomast_workers.store.scopes import jobs_in_view
from onomast_workers.web.downloads import File
from onomast_workers.web.results import as_shown
from onomast_workers.web.site import Limit, OfJob, Parameters, Site, Whole

NO_VALUE = "(none)"
"""As `value`, the documents that have none."""

_GROUPS_A_PAGE = 12
_NAMES_LISTED = 20
_NAMES_OF_ONE = 200
_NEIGHBOURS = 12
_MOST_PERIODS = 400
_MOST_BARS = 20
_MENTIONS_A_DOCUMENT = 3
_EXAMPLES = 3
_ANSWERS_LISTED = 5
_AROUND = 140
_REACH = 3000
_LONGEST_VALUE = 200
_SPACES = re.compile(r"[\s\x00-\x1f]+")

Text = Annotated[str, Meta(max_length=1000)]


class OfScope(Parameters, frozen=True, kw_only=True):
    job: str | None = None
    collection: str | None = None

    def view(self, site: Site) -> AbstractContextManager[View]:
        return site.scopes.view(scope_of(site.store, self.job, self.collection))


class Filtered(OfScope, frozen=True, kw_only=True):
    type: Text | None = None
    by: Text | None = None
    beside: Text | None = field(default=None, name="with")
    search: Text = ""
    kind: Literal["linked", "nil"] | None = None
    only_own: bool = False
    value: str | None = None

    @property
    def filters(self) -> Filters:
        return Filters(self.type, self.by, self.beside, self.search, self.kind, self.only_own)


class Listing(Filtered, frozen=True, kw_only=True):
    limit: Limit = 50
    after: Whole = 0


class Export(Filtered, frozen=True, kw_only=True):
    top: Annotated[int, Meta(ge=1, le=2**31)] | None = None
    format: Literal["csv", "jsonl", "parquet"] = "csv"


class OfEntity(OfScope, frozen=True, kw_only=True):
    link: Text


class Chart(OfEntity, frozen=True, kw_only=True):
    by: Text


class Mentions(OfEntity, frozen=True, kw_only=True):
    by: Text | None = None
    value: str | None = None
    beside: Text | None = field(default=None, name="with")
    limit: Annotated[int, Meta(ge=1, le=100)] = 10
    after: Whole = 0


class Review(OfJob, frozen=True):
    limit: Annotated[int, Meta(ge=1, le=100)] = 10
    after: Whole = 0
    name: Text | None = None
    """In place of `after`, the page that has this name in its middle."""


def summary(site: Site, asked: OfScope) -> dict[str, Any]:
    with asked.view(site) as view:
        census = view.census
        return {
            "version": view.version,
            "jobs": sum(job.state != "deleted" for job in jobs_in_view(view.connection, view.scope).values()),
            "has_own": any(label.own_id for label in census.found.labels),
            "documents": len(census.found.documents),
            "mentions": len(census.subject),
            "entities": int(np.count_nonzero(census.sizes)),
            "fields": [view.field(name)._asdict() for name in view.fields],
        }


def listing(site: Site, asked: Listing) -> dict[str, Any]:
    """With `by` and no `value`, a page is some groups, each with its first `limit` entities."""
    with asked.view(site) as view:
        table = EntityTable(view, asked.filters)
    groups = table.groups
    beside = None if table.beside is None else table.census.label(table.beside)
    common = {"with": beside and {"link": beside.link, "title": beside.title}, "note": groups and groups.note}
    if groups and asked.value is None:
        present = np.flatnonzero(np.bincount(groups.of(table.census.found.document[table.rows])[1]))
        shown = present[asked.after : asked.after + _GROUPS_A_PAGE].tolist()
        cells = table.cells(slice(shown[0], shown[-1] + 1) if shown else slice(0))
        sizes, cells = np.bincount(cells.group), ranked(cells, asked.limit)
        listed = [
            {
                "value": groups.labels[group],
                "documents": int(groups.sizes[group]),
                "total": int(sizes[group]),
                "entities": list(map(_brief, table.census.table(cells.take(cells.group == group)))),
            }
            for group in shown
        ]
        return common | {"groups": listed, **_paging(len(present), asked.after + _GROUPS_A_PAGE)}
    cells = table.cells(_among(groups, asked.value))
    end = min(asked.after, len(cells.group)) + asked.limit
    rows = table.census.table(ranked(cells, end).take(slice(asked.after, end)))
    return common | {"entities": list(map(_brief, rows)), **_paging(len(cells.group), end)}


def export(site: Site, asked: Export) -> File:
    with asked.view(site) as view:
        table = EntityTable(view, asked.filters)
    format = pick_format(None, asked.format, raw=True)
    write = partial(
        write_table,
        table.records(asked.top, _among(table.groups, asked.value)),
        table.columns(),
        format=format,
    )
    return File(f"{asked.job or asked.collection}-entity-table", asked.format, write)


def entity(site: Site, asked: OfEntity) -> dict[str, Any]:
    with asked.view(site) as view:
        census = view.census
        subject = view.find(asked.link)
        rows = np.flatnonzero(census.subject == subject)
        (row,) = census.table(census.cells(rows))
        job, *_, [latest] = view.source(rows[-1:])
    neighbours = census.table(
        ranked(census.cells(census.rows(beside=subject)), _NEIGHBOURS, by_documents=True)
    )
    return _brief(row, _NAMES_OF_ONE) | {
        "url": latest.url,
        "job": job.id,
        "occurs_with": list(map(_brief, neighbours)),
    }


def chart(site: Site, asked: Chart) -> dict[str, Any]:
    """Periods come in order, with the empty ones. Of other values, those with the most mentions."""
    with asked.view(site) as view:
        census, groups, subject = view.census, view.groups(asked.by), view.find(asked.link)
    cells = census.cells(np.flatnonzero(census.subject == subject), groups)
    largest = np.argsort(-cells.mentions, kind="stable")[: _MOST_PERIODS if groups.by.period else _MOST_BARS]
    shown = cells.take(np.sort(largest) if groups.in_order else largest)
    columns = shown.group.tolist(), shown.mentions.tolist(), shown.documents.tolist()
    sizes = {groups.labels[group]: (n, documents) for group, n, documents in zip(*columns, strict=True)}
    labels = list(sizes)
    if groups.by.period:
        for span in (groups.labels, labels):
            if whole := every_period([str(each) for each in span if each], groups.by.period, _MOST_PERIODS):
                labels = [*whole, *([None] if None in sizes else [])]
                break
    bars = [(label, *sizes.get(label, (0, 0))) for label in labels]
    return {
        "bars": [{"value": label, "mentions": n, "documents": documents} for label, n, documents in bars],
        "left_out": len(cells.group) - len(shown.group),
        "note": groups.note,
    }


def mentions(site: Site, asked: Mentions) -> dict[str, Any]:
    """Document by document."""
    with asked.view(site) as view:
        census = view.census
        its = np.zeros(len(census.sizes), bool)
        its[view.find(asked.link)] = True
        rows = census.rows(its, view.find(asked.beside) if asked.beside else None)
        if asked.value is not None:
            groups = view.groups(asked.by) if asked.by else None
            index, group = groups.of(census.found.document[rows]) if groups else (rows, rows)
            rows = rows[index[group == _among(groups, asked.value).start]]
        bounds = [*run_starts(census.found.document[rows]).tolist(), len(rows)]
        total, end = len(bounds) - 1, asked.after + asked.limit
        listed = [
            _in_context(view, rows[bounds[n] : bounds[n + 1]], _MENTIONS_A_DOCUMENT)
            for n in range(asked.after, min(end, total))
        ]
    return {"documents": listed, **_paging(total, end)}


def review(site: Site, asked: Review) -> dict[str, Any]:
    with site.scopes.view(scope_of(site.store, asked.job, None)) as view:
        census = view.census
        rank = None if asked.name is None else census.rank_of_doubt(asked.name)
        first = asked.after if rank is None else max(rank - asked.limit // 2, 0)
        total, doubts = census.doubts(first, asked.limit)
        listed = []
        for (name, rows), everywhere in zip(
            doubts, census.mentions_named([each.name for each in doubts]), strict=True
        ):
            usual = Counter(census.subject[rows].tolist()).most_common(_ANSWERS_LISTED)
            # The first example has the most frequent answer, since that is the one to accept or refuse.
            ordered = rows[np.argsort(census.subject[rows] != usual[0][0], kind="stable")]
            examples = ordered[run_starts(census.found.document[ordered])[:_EXAMPLES]]
            answers = [(census.label(subject), size) for subject, size in usual]
            listed.append(
                {
                    "name": name,
                    "doubtful": len(rows),
                    "mentions": everywhere,
                    "answers": [{"link": to.link, "title": to.title, "mentions": n} for to, n in answers],
                    "examples": [_in_context(view, examples[n : n + 1], 1) for n in range(len(examples))],
                }
            )
    at = None if rank is None else rank - first
    return {"names": listed, "first": first, "at": at, **_paging(total, first + asked.limit)}


def _paging(total: int, end: int) -> dict[str, Any]:
    return {"total": total, "next": str(end) if end < total else None}


def _brief(row: EntityRow, most: int = _NAMES_LISTED) -> dict[str, Any]:
    names = [{"name": name, "mentions": size} for name, size in list(row.names.items())[:most]]
    return msgspec.structs.asdict(row) | {"names": names}


def _among(groups: Groups | None, value: str | None) -> slice:
    if value is None:
        return slice(None)
    if groups is None:
        raise InputError("`value` needs `by`, which names its field.")
    for index, label in enumerate(groups.labels):
        if value == _as_parameter(label):
            return slice(index, index + 1)
    raise InputError(f"No document has {quoted(value)} as its {quoted(groups.by.field)}.")


def _as_parameter(label: Group) -> str:
    if isinstance(label, str):
        return label
    # As JSON has it, and so as a client has read it, but for 2.0, which JavaScript writes as 2.
    return NO_VALUE if label is None else msgspec.json.encode(label).decode().removesuffix(".0")


def _in_context(view: View, rows: Indexes, most: int) -> dict[str, Any]:
    """Mentions of one document. One that stands in the context of the mention before is not listed again."""
    job, number, document, answers = view.source(rows[:most])
    text = readable(document)
    shown: list[Answer] = []
    for answer in answers:
        if not shown or abs((answer.start or 0) - (shown[-1].end or 0)) > _AROUND:
            shown.append(answer)
    return {
        "job": job.id,
        "document": number,
        "id": document.id,
        "fields": {name: _short(value) for name, value in document.fields.items()},
        "total": len(rows),
        "mentions": [as_shown(each) | {"document": number} | _around(text, each) for each in shown],
    }


def _short(value: object) -> object:
    return f"{value[:_LONGEST_VALUE]}…" if isinstance(value, str) and len(value) > _LONGEST_VALUE else value


def _around(text: str, answer: Answer) -> dict[str, str]:
    """Whole words on each side, and a line a paragraph. The reach is long since markup has become spaces."""
    start, end = answer.start or 0, answer.end or 0
    before, after = (
        _SPACES.sub(_gap, side.replace(FILLER, ""))
        for side in (text[max(start - _REACH, 0) : start], text[end : end + _REACH])
    )
    if len(before) > _AROUND:
        before = "… " + before[-_AROUND:].split(" ", 1)[-1]
    if len(after) > _AROUND:
        after = after[:_AROUND].rsplit(" ", 1)[0] + " …"
    return {"before": before.lstrip(), "after": after.rstrip()}


def _gap(spaces: re.Match[str]) -> str:
    return "\n" if spaces[0].count("\n") > 1 else " "
