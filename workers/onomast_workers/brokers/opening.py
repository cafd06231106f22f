"""The broker for an address. Only the one in use is imported."""

from pathlib import Path

from onomast_workers.brokers.base import Broker


def open_broker(address: str | Path, store_token: str, *, brisk: bool = False) -> Broker:
    """A process that sends only small messages may be `brisk`, and call a silent broker down sooner."""
    if isinstance(address, Path):
        from onomast_workers.brokers.spool import SpoolBroker

        return SpoolBroker(address)
    from onomast_workers.brokers.redis import RedisBroker

    return RedisBroker(address, store_token, brisk=brisk)
