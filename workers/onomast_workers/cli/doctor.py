"""`onomast doctor`: can this host do its part, and if not, what mends it."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from onomast.errors import InputError
from onomast_workers.cli.kb_pull import KbOrAddress
from onomast_workers.cli.options import BrokerUrl, StoreUrl
from onomast_workers.cli.phrases import counted, megabytes
from onomast_workers.outages import DiskFull, Outage, Permanent, redact

_LEAST_ROOM = 100_000_000

Finding = tuple[str, str]
"""ok or note, and a sentence. A fault is raised."""


def doctor(
    kb: KbOrAddress = None,
    store_url: StoreUrl = None,
    broker_url: BrokerUrl = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Do not read the whole KB and store. For health checks.")
    ] = False,
) -> None:
    """Check the settings, the KB, the store and the broker, and name the fix for each fault."""
    checks: dict[str, Callable[[], Iterator[Finding]]] = {
        "settings": _settings,
        "KB": lambda: _kb(kb, quick),
        "store": lambda: _store(store_url, broker_url, quick),
        "broker": lambda: _broker(broker_url),
    }
    healthy = True
    for subject, check in checks.items():
        try:
            for verdict, sentence in check():
                print(f"{verdict:5} {subject}: {sentence}")
        except (InputError, Outage, OSError) as error:
            print(f"FAULT {subject}: {redact(str(error))}")
            healthy = False
    raise typer.Exit(0 if healthy else 1)


def _settings() -> Iterator[Finding]:
    from onomast.versions import code_version
    from onomast_workers import logs
    from onomast_workers.lookups.policy import Policy
    from onomast_workers.timing import Timing

    logs.configure()
    lease, rate = Timing.from_environment().lease, Policy.from_environment().rate
    yield "ok", f"Onomast {code_version()}, leases of {lease:g} s, {rate:g} web lookups a minute at most."


def _kb(given: str | None, quick: bool) -> Iterator[Finding]:
    if not given:
        yield "note", "not checked. Name it with --kb or ONOMAST_KB."
        return
    from onomast.kb.base import KnowledgeBase
    from onomast.kb.integrity import check_kb
    from onomast_workers.processes.kb_copy import KbCopy, is_address

    path = Path(given)
    if is_address(given):
        if not (copy := KbCopy(given, None)).exists:
            yield "note", "this user has no copy of it yet. The first worker fetches one."
            return
        path = copy.path
    if not quick:
        yield "ok", f"all {check_kb(path):,} files of {path} match their digests."
    yield "ok", f"{path} has the fingerprint {KnowledgeBase(path).fingerprint}."


def _store(url: str | None, broker_url: str | None, quick: bool) -> Iterator[Finding]:
    from onomast_workers.jobs.status import job_statuses
    from onomast_workers.store import upgrades
    from onomast_workers.store.database import Store, parse_url
    from onomast_workers.store.jobs.deletion import store_size
    from onomast_workers.store.queue.processes import count_of, live_processes
    from onomast_workers.store.records import list_jobs

    with Store(parse_url(url)) as store:
        if store.path:
            _check_folder(store.path.parent if url else Path.cwd())
        if store.path and broker_url:
            yield "note", "SQLite serves one host. Workers on others need --store postgresql://…"
        try:
            revision = None if store.path and not store.path.exists() else upgrades.revision(store)
        except (Permanent, DiskFull):
            raise
        except Outage as error:
            raise Outage(
                f"{error} Check that it is running, and the address and password in --store."
            ) from None
        if revision is None:
            yield (
                "note",
                f"{store.name} has no tables yet. The first link, submit, worker or serve makes them.",
            )
            return
        if problem := upgrades.format_problem(store):
            raise InputError(problem)
        if not quick:
            store.check_integrity()
        workers = counted(count_of(live_processes(store), "worker"), "live worker")
        yield "ok", f"{store.name} holds {megabytes(store_size(store))}, and has {workers}."
        for status in job_statuses(store, list_jobs(store, unfinished=True), with_lookups=False):
            yield from (("note", f"job {status.job.id}. {each}") for each in status.blockers)


def _check_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise InputError(f"The folder {folder} does not exist. Make it, or change --store.")
    if (free := shutil.disk_usage(folder).free) < _LEAST_ROOM:
        raise Outage(f"The disk of {folder} has only {megabytes(free)} free. Make room on it.")


def _broker(url: str | None) -> Iterator[Finding]:
    if not url:
        yield "ok", "none is named, so `link` and `serve` run workers of their own."
        return
    from onomast_workers.brokers.redis import RedisBroker

    with closing(RedisBroker(url, "doctor")) as broker:
        try:
            policy = broker.eviction_policy()
        except Outage as error:
            raise Outage(
                f"{error} Check that it is running, and the address and password in --broker."
            ) from None
        broker.check_rights()
        broker.check()
        if policy is None:
            yield "note", "its user may not run INFO. Check yourself that maxmemory-policy is noeviction."
        elif policy != "noeviction":
            raise InputError(
                f"{broker.name} may drop queues ({policy}). Set its maxmemory-policy to noeviction."
            )
        yield "ok", f"{broker.name} answers."
