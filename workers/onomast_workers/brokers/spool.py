"""The embedded broker: kombu's file transport in a private folder."""

import os
import time
from pathlib import Path
from queue import Empty
from typing import Any

import msgspec
from kombu.transport import filesystem, virtual

from onomast_workers.brokers.base import Broker
from onomast_workers.outages import DiskFull, Outage, is_disk_full


class Channel(filesystem.Channel):  # type: ignore[misc]
    """kombu's own lets a reader take a half-written file, and moves each through the shared TMPDIR."""

    supports_fanout = False
    body_encoding = None
    do_restore = False
    get_table = virtual.Channel.get_table

    def _put(self, queue: str, payload: dict[str, Any], **_: Any) -> None:
        partial = Path(self.data_folder_out, f"{time.time_ns():020}-{os.getpid()}")
        try:
            partial.write_bytes(msgspec.msgpack.encode(payload))
            partial.rename(f"{partial}.{queue}.msg")
        except OSError:
            partial.unlink(missing_ok=True)
            raise

    def _get(self, queue: str) -> Any:
        for name in _messages(self.data_folder_in, queue):
            path = Path(self.data_folder_in, name)
            try:
                with path.open("rb") as file:
                    # Of the readers that opened it, it belongs to the one whose unlink succeeds.
                    path.unlink()
                    return msgspec.msgpack.decode(file.read())
            except FileNotFoundError:
                continue
        raise Empty


class Transport(filesystem.Transport):  # type: ignore[misc]
    Channel = Channel


class SpoolBroker(Broker):
    def __init__(self, folder: Path) -> None:
        """The folder's own name is the broker's."""
        self._folder = folder
        super().__init__(
            name=folder.name,
            address=str(folder),
            namespace="spool",
            broker_url="filesystem://localhost",
            broker_transport=f"{__name__}:Transport",
            broker_transport_options={
                "data_folder_in": str(folder),
                "data_folder_out": str(folder),
                "polling_interval": 0.03,
            },
            worker_enable_remote_control=False,
        )

    def depth(self, stage: str, route: str) -> int:
        return len(_messages(str(self._folder), self.queue_name(stage, route)))

    def check(self) -> None:
        if not self._folder.is_dir():
            raise Outage(f"The folder {self._folder} was removed while in use.")

    def _outage(self, error: Exception) -> Exception:
        if is_disk_full(error):
            return DiskFull(f"The disk that holds {self._folder.parent} is full. Make room on it.")
        return Outage(f"Cannot queue work in {self._folder}: {error}")


def _messages(folder: str, queue: str) -> list[str]:
    ending = f".{queue}.msg"
    return sorted(name for name in os.listdir(folder) if name.endswith(ending))  # noqa: PTH208
