"""`onomast serve`: the coordinator, with the dashboard, the API and the metrics beside it."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from onomast_workers.brokers.addresses import redis_name
from onomast_workers.cli.options import BrokerUrl, Contact, Kb, LookupUrl, LookupWait, StoreUrl
from onomast_workers.cli.phrases import say
from onomast_workers.outages import BrokerOutage, Refused
from onomast_workers.timing import LOOKUP_WAIT, Timing

if TYPE_CHECKING:
    from onomast_workers.store.database import Store

_LOOPBACK = "127.0.0.1"


def serve(
    host: Annotated[str, typer.Option(help="Any address but loopback needs a token.")] = _LOOPBACK,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8642,
    token: Annotated[
        str | None, typer.Option(envvar="ONOMAST_TOKEN", help="What the dashboard and the API ask for.")
    ] = None,
    kb: Kb = None,
    workers: Annotated[
        int | None,
        typer.Option(
            min=1, max=1024, help="With no broker, its own worker processes. By default one a core."
        ),
    ] = None,
    store_url: StoreUrl = None,
    broker_url: BrokerUrl = None,
    contact: Contact = None,
    lookup_url: LookupUrl = None,
    lookup_wait: LookupWait = LOOKUP_WAIT,
) -> None:
    """Coordinate jobs, and serve the dashboard, /api, /metrics and /healthz. With no broker, run them too.

    --kb and the job options are for the jobs that come through the API.
    """
    import structlog

    from onomast_workers import logs
    from onomast_workers.cli.service import once_reachable, run_until_stopped
    from onomast_workers.jobs.producer import JobOptions, Plan
    from onomast_workers.store.database import Store
    from onomast_workers.web.server import serving

    logs.configure()
    options = JobOptions(contact=contact, lookup_url=lookup_url, lookup_wait=lookup_wait)
    options.check()
    if kb and contact:
        Plan(kb, options)  # The contact must suit the KB's wiki.
    name = redis_name(broker_url) if broker_url else ""
    with (
        once_reachable(lambda: Store.open(store_url)) as store,
        _driver(store, broker_url, workers) as tick,
        serving(
            store, host=host, port=port, token=token, kb=kb, broker=name, options=options, coordinates=True
        ) as url,
    ):
        structlog.get_logger().info("serve.started", url=url, store=store.name, broker=name or "embedded")
        run_until_stopped(tick)


@contextmanager
def dashboard_of_one_run(
    store: "Store", kb: Path, broker_url: str | None, workers: int | None
) -> Iterator[None]:
    """On a terminal it outlasts the run, so that the answers can be looked through."""
    from onomast_workers.cli.service import run_until_stopped
    from onomast_workers.web.server import serving

    name = redis_name(broker_url) if broker_url else ""
    with serving(
        store, host=_LOOPBACK, port=0, token=os.environ.get("ONOMAST_TOKEN"), kb=kb, broker=name
    ) as url:
        say(f"The dashboard is at {url}")
        yield
        if sys.stderr.isatty() and sys.stdin.isatty():
            say(f"The dashboard stays at {url} until you press Ctrl-C.")
            with _driver(store, broker_url, workers) as tick:
                run_until_stopped(tick)


@contextmanager
def _driver(store: "Store", broker_url: str | None, workers: int | None) -> Iterator[Callable[[], float]]:
    """What moves the store's jobs on."""
    from onomast_workers.brokers.opening import open_broker
    from onomast_workers.cli.service import once_reachable
    from onomast_workers.jobs.coordinator import Coordinator
    from onomast_workers.processes.embedded import EmbeddedService

    timing = Timing.from_environment()
    if not broker_url:
        with closing(EmbeddedService(store, workers=workers)) as service:
            once_reachable(service.announce)
            yield service.tick
        return
    with (
        closing(open_broker(broker_url, once_reachable(lambda: store.token), brisk=True)) as broker,
        closing(Coordinator(store, broker, timing, adopts=True)) as coordinator,
    ):

        def first_tick() -> None:
            """A wrong password ends the command. A broker that is down is for the dashboard to show."""
            try:
                coordinator.tick()
            except BrokerOutage as error:
                if isinstance(error, Refused):
                    raise

        once_reachable(first_tick)
        yield coordinator.tick
