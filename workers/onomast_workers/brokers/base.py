"""A Celery application on some broker, with the settings that every broker shares."""

import os
from abc import ABC, abstractmethod
from typing import Any

import msgspec
from celery import Celery
from kombu import Exchange, Queue
from kombu.serialization import register

from onomast_workers.queues import Ticket

_SERIALIZER = "onomast"
register(_SERIALIZER, msgspec.msgpack.encode, msgspec.msgpack.decode, "application/x-onomast", "binary")


class Broker(ABC):
    def __init__(self, *, name: str, address: str, namespace: str, **settings: Any) -> None:
        self.name = name
        """What jobs and heartbeats call it. It holds no password."""
        self.address = address
        """What a worker process needs to open it."""
        self._namespace = namespace
        # Celery lets these override its settings, and they would be meant for some other program.
        for variable in [each for each in os.environ if each.startswith("CELERY_")]:
            del os.environ[variable]
        self.app = Celery("onomast", set_as_current=False, fixups=[])
        self.app.conf.update(
            accept_content=[_SERIALIZER, "json"],
            task_serializer=_SERIALIZER,
            task_ignore_result=True,
            # A worker holds no message but the one that it runs, so an empty queue is evidence of a loss.
            task_acks_late=True,
            worker_prefetch_multiplier=1,
            task_publish_retry_policy={"max_retries": 1, "interval_start": 0},
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            worker_cancel_long_running_tasks_on_connection_loss=False,
            worker_disable_rate_limits=True,
            worker_redirect_stdouts=False,
            **settings,
        )

    def queue(self, stage: str, route: str) -> Queue:
        name = self.queue_name(stage, route)
        return Queue(name, Exchange("onomast"), routing_key=name)

    def queue_name(self, stage: str, route: str) -> str:
        return f"{stage}.{route}.{self._namespace}"

    def send_batch(self, stage: str, route: str, ticket: Ticket, *payload: Any) -> None:
        self._publish(stage, route, (ticket, *payload))

    def send_lookups(self, route: str, job_id: str) -> None:
        self._publish("lookups", route, (job_id,))

    @abstractmethod
    def depth(self, stage: str, route: str) -> int:
        """How many messages wait in a queue."""

    @abstractmethod
    def check(self) -> None:
        """Raise `Outage` if the broker would not take a message now."""

    def check_rights(self) -> None:
        """Raise `Refused` if a worker would lack a right that it needs."""
        self.check()

    def close(self) -> None:
        self.app.close()

    def _publish(self, stage: str, route: str, arguments: tuple[Any, ...]) -> None:
        try:
            # Celery would otherwise spell out the arguments, documents and all, for its logs.
            options = {"argsrepr": "(...)", "ignore_result": True, "declare": [], "exchange": ""}
            self.app.send_task(stage, arguments, queue=self.queue(stage, route), **options)
        except Exception as error:
            raise self._outage(error) from None

    @abstractmethod
    def _outage(self, error: Exception) -> Exception: ...
