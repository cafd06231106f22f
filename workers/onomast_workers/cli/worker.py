"""`onomast worker`: supervised worker processes for a cluster."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from onomast.errors import InputError, quoted
from onomast_workers.brokers.addresses import redis_name
from onomast_workers.cli.kb_pull import KbOrAddress, Token
from onomast_workers.cli.options import BrokerUrl, StoreUrl, Workers, required_kb
from onomast_workers.timing import Timing

if TYPE_CHECKING:
    from onomast_workers.processes.children import Child
    from onomast_workers.processes.kb_copy import KbCopy

_KB_POLL_SECONDS = 3


def worker(
    kb: KbOrAddress = None,
    queues: Annotated[
        str | None, typer.Option(help="The queues to serve, with commas between. By default all.")
    ] = None,
    workers: Workers = None,
    store_url: StoreUrl = None,
    broker_url: BrokerUrl = None,
    token: Token = None,
) -> None:
    """Serve a cluster's queues until stopped. On SIGTERM each process finishes its task first."""
    from onomast_workers.lookups.policy import Policy
    from onomast_workers.processes.children import spare_children
    from onomast_workers.processes.kb_copy import KbCopy, is_address

    copy = KbCopy(kb, token) if kb and is_address(kb) else None
    folder, timing = copy.path if copy else required_kb(Path(kb) if kb else None), Timing.from_environment()
    Policy.from_environment()
    if not broker_url:
        raise InputError(
            "A worker needs a broker: give --broker redis://HOST or set ONOMAST_BROKER. "
            "With none, `onomast link` and `onomast serve` start workers of their own."
        )
    redis_name(broker_url)
    with spare_children(workers) as spares:
        _supervise(spares, _queues(queues), folder, copy, timing, store_url, broker_url)


def _supervise(
    spares: list["Child"],
    queues: list[str],
    kb: Path,
    copy: "KbCopy | None",
    timing: Timing,
    store_url: str | None,
    broker_url: str,
) -> None:
    import structlog

    from onomast_workers import logs
    from onomast_workers.brokers.opening import open_broker
    from onomast_workers.cli.service import in_background, once_reachable, run_until_stopped
    from onomast_workers.processes.supervisor import Supervisor
    from onomast_workers.store.database import Store

    logs.configure()
    with (
        once_reachable(lambda: Store.open(store_url)) as store,
        closing(open_broker(broker_url, once_reachable(lambda: store.token))) as broker,
    ):
        once_reachable(broker.check_rights)
        if copy:
            once_reachable(lambda: copy.update(store))
            in_background(lambda: copy.update(store), every=_KB_POLL_SECONDS)
        supervisor = Supervisor(store, broker, kb, timing, workers=len(spares), queues=queues, spares=spares)

        in_background(supervisor.check_broker, every=timing.heartbeat)

        def tick() -> float:
            supervisor.tick()
            return 0.2

        try:
            run_until_stopped(tick)
        finally:
            supervisor.stop(gently=True)
    structlog.get_logger().info("worker.stopped")


def _queues(given: str | None) -> list[str]:
    from onomast_workers.queues import QUEUES

    if given is None:
        return list(QUEUES)
    names = given.replace(",", " ").lower().split()
    for name in names or [""]:
        if name not in QUEUES:
            raise InputError(
                f"--queues names {quoted(name)}, which is no queue. Choose from {', '.join(QUEUES)}."
            )
    return [queue for queue in QUEUES if queue in names]
