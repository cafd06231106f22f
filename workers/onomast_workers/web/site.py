"""What a server is started with, and the query parameters that its requests may carry."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from onomast_workers.entities.scopes import Scopes
from onomast_workers.jobs.producer import JobOptions
from onomast_workers.store.database import Store

Whole = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Limit = Annotated[int, Meta(ge=1, le=500)]


class Site(Struct, frozen=True):
    store: Store
    kb: Path | None
    broker: str
    options: JobOptions
    """What a job that is submitted over HTTP starts from. Only the operator can turn its lookups on."""
    scopes: Scopes


class Parameters(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A request's path variables and query string. A misspelt parameter is refused, not ignored."""


class Reply(Struct, frozen=True):
    """One that is not JSON."""

    body: bytes
    content_type: str


class OfJob(Parameters, frozen=True):
    job: str
