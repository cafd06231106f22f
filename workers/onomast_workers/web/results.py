"""Reading a job's results: answers, NIL clusters, problems, documents and explanations."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Annotated, Any

from msgspec import Meta

from onomast.errors import InputError
from onomast.formats.answers import as_record
from onomast.records import Answer, Explanation
from onomast.text.markup import readable
from onomast_workers.jobs.explaining import explain
from onomast_workers.store import lookups
from onomast_workers.store.answers import pages
from onomast_workers.store.answers.pages import Kind, Listed, Order, Page
from onomast_workers.store.answers.problems import dead_letters_of, rejection_reasons
from onomast_workers.store.documents import load_item
from onomast_workers.store.records import Job, get_job
from onomast_workers.web.site import Limit, OfJob, Site, Whole

PART_CHARACTERS = 20_000
_SPACE = re.compile(r"\s")


class Limited(OfJob, frozen=True):
    limit: Limit = 50


class Paged(Limited, frozen=True):
    after: str | None = None


class Problems(Limited, frozen=True):
    after: Whole = 0


class Search(Paged, frozen=True):
    order: Order = "position"
    kind: Kind | None = None
    search: Annotated[str, Meta(max_length=200)] = ""
    only_own: bool = False


class OfCluster(Paged, frozen=True, kw_only=True):
    cluster: Whole


class OfDocument(OfJob, frozen=True):
    document: Whole
    at: Whole = 0


class OfQuery(OfJob, frozen=True):
    query_id: str
    position: Whole | None = None


def answers(site: Site, asked: Search) -> dict[str, Any]:
    job = get_job(site.store, asked.job)
    filters: dict[str, Any] = {name: getattr(asked, name) for name in ("order", "kind", "search", "only_own")}
    with site.store.snapshot() as connection:
        return _page(pages.answer_page(connection, job, limit=asked.limit, after=asked.after, **filters))


def clusters(site: Site, asked: Paged) -> dict[str, Any]:
    job = get_job(site.store, asked.job)
    with site.store.snapshot() as connection:
        found, following = pages.cluster_page(connection, job, limit=asked.limit, after=asked.after)
    listed = [
        each._asdict() | {"key": str(each.key), "members": list(map(_found, each.members))} for each in found
    ]
    return {"clusters": listed, "next": following}


def members(site: Site, asked: OfCluster) -> dict[str, Any]:
    job = get_job(site.store, asked.job)
    with site.store.snapshot() as connection:
        return _page(pages.member_page(connection, job, asked.cluster, limit=asked.limit, after=asked.after))


def problems(site: Site, asked: Problems) -> dict[str, Any]:
    """The three lists turn their pages together."""
    job = get_job(site.store, asked.job)
    end = min(asked.after, 2**62) + asked.limit
    with site.store.read() as connection:
        unsettled = lookups.unsettled(connection, job.key, end + 1)
    found: dict[str, Iterable[Any]] = {
        "dead_letters": (each._asdict() for each in dead_letters_of(site.store, job)),
        "lookups": (each._asdict() for each in unsettled),
        "rejections": rejection_reasons(site.store, job),
    }
    listed = {kind: list(islice(each, end - asked.limit, end + 1)) for kind, each in found.items()}
    following = str(end) if any(len(each) > asked.limit for each in listed.values()) else None
    return {**{kind: each[: asked.limit] for kind, each in listed.items()}, "next": following}


def document(site: Site, asked: OfDocument) -> dict[str, Any]:
    """The part of a document's prose that holds the offset `at`, with the answers that start in it."""
    job = get_job(site.store, asked.job)
    source = load_item(site.store, job, asked.document).document
    text = readable(source)
    start, end = part_around(text, asked.at)
    with site.store.read() as connection:
        mentions = pages.mentions_between(connection, job, asked.document, start, end)
    end = max([end, *(each.answer.end or 0 for each in mentions)])
    return {
        "id": source.id,
        "fields": source.fields,
        "characters": len(text),
        "start": start,
        "end": end,
        "text": text[start:end],
        "mentions": list(map(_found, mentions)),
    }


def part_around(text: str, at: int) -> tuple[int, int]:
    """Parts tile the text, and meet between words where there is a space near."""

    def edge(number: int) -> int:
        near = number * PART_CHARACTERS
        space = _SPACE.search(text, near, near + 200) if near else None
        return min(space.start() if space else near, len(text))

    at = max(min(at, len(text) - 1), 0)
    number = at // PART_CHARACTERS
    number -= at < edge(number)
    return edge(number), edge(number + 1)


def explanation(site: Site, asked: OfQuery) -> dict[str, Any]:
    explained = _explain(site, get_job(site.store, asked.job), asked)
    return {
        "answer": as_shown(explained.answer),
        **{name: getattr(explained, name) for name in ("ranker", "expansions", "verdict", "candidates")},
    }


def _explain(site: Site, job: Job, asked: OfQuery) -> Explanation:
    """The server's KB may be this host's copy of the job's, or another altogether."""
    if site.kb:
        with suppress(InputError):
            return explain(site.store, job, asked.query_id, site.kb, asked.position)
    return explain(site.store, job, asked.query_id, None, asked.position)


def _page(page: Page) -> dict[str, Any]:
    return {"answers": list(map(_found, page.found)), "next": page.next, "searched": page.searched}


def _found(found: Listed) -> dict[str, Any]:
    return as_shown(found.answer) | {"document": found.document}


def as_shown(answer: Answer) -> dict[str, Any]:
    # A position can pass 2**53, where JSON's readers lose digits.
    return as_record(answer) | {"position": str(answer.position), "corrected": answer.corrected}
