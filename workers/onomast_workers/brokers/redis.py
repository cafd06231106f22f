"""Redis as the broker."""

import secrets
import ssl
from contextlib import suppress
from queue import Empty
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import msgspec
import redis
from kombu.exceptions import OperationalError
from kombu.transport import redis as transport
from redis.backoff import NoBackoff
from redis.exceptions import NoPermissionError, OutOfMemoryError
from redis.retry import Retry

from onomast_workers.brokers.addresses import redis_name
from onomast_workers.brokers.base import Broker
from onomast_workers.outages import BrokerOutage, BrokerRefused, redact
from onomast_workers.timing import Timing

_RIGHTS = (
    "Its user needs the queues' keys and Celery's control channel: "
    "ACL SETUSER NAME ~* &* +@connection +@list +@pubsub +@transaction"
)
_FULL = "It is full. Raise its maxmemory, or remove what else it holds."
_BRISK_SECONDS = 2


class BrokerFull(BrokerOutage):
    pass


class Channel(transport.Channel):  # type: ignore[misc]
    """kombu's own wraps a message in base64 and then JSON, which adds a fifth or more to a job's CPU time."""

    body_encoding = None

    def _put(self, queue: str, message: dict[str, Any], **_: Any) -> None:
        with self.conn_or_acquire() as client:
            client.lpush(queue, msgspec.msgpack.encode(message))

    def _queue_bind(self, exchange: str, routing_key: str, _pattern: str, queue: str) -> None:
        """Nothing reads our bindings, and writing them would keep a worker from joining a full Redis."""
        if self.typeof(exchange).type == "fanout":
            self._fanout_queues[queue] = (exchange, routing_key.replace("#", "*"))

    def _size(self, queue: str) -> int:
        """kombu asks in a transaction, which a full Redis refuses."""
        with self.conn_or_acquire() as client:
            return int(client.llen(queue))

    def _brpop_read(self, **options: Any) -> bool:
        try:
            if not (popped := self.client.parse_response(self.client.connection, "BRPOP", **options)):
                raise Empty
            queue = popped[0].decode()
            self._queue_cycle.rotate(queue)
            self.connection._deliver(msgspec.msgpack.decode(popped[1]), queue)
            return True
        except self.connection_errors:
            self.client.connection.disconnect()
            raise
        finally:
            self._in_poll = None


class Transport(transport.Transport):  # type: ignore[misc]
    Channel = Channel


class RedisBroker(Broker):
    def __init__(self, url: str, namespace: str, *, brisk: bool = False) -> None:
        name = redis_name(url)
        parts = urlsplit(url)
        bare = parts._replace(query="").geturl()
        tls = _tls(dict(parse_qsl(parts.query))) if parts.scheme == "rediss" else {}
        silence = Timing.from_environment().silence
        timeouts: dict[str, Any] = {"socket_timeout": silence * 2 / 3, "socket_connect_timeout": silence / 3}
        if brisk:
            timeouts = dict.fromkeys(timeouts, _BRISK_SECONDS)
        # A connection that was opened before a restart fails once.
        retry = Retry(NoBackoff(), 1, supported_errors=(redis.ConnectionError,))
        self._client = redis.Redis.from_url(bare, retry=retry, **timeouts, **tls)
        super().__init__(
            name=name,
            address=url,
            namespace=namespace,
            broker_url=bare,
            broker_transport=f"{__name__}:Transport",
            broker_use_ssl=tls or False,
            broker_transport_options={
                **timeouts,
                "socket_keepalive": True,
                # A worker that waits for a message drops a silent connection after two of these.
                "health_check_interval": round(silence / 3),
                "max_retries": 0,
                "priority_steps": [0],
                # Redelivery is the store's work, so Redis need not keep a second copy of each message.
                "ack_emulation": False,
            },
            # Without the control channel, a worker never notices that Redis was restarted.
            worker_enable_remote_control=True,
            control_queue_expires=None,
        )

    def depth(self, stage: str, route: str) -> int:
        return int(self._command("LLEN", self.queue_name(stage, route)))

    def check(self) -> None:
        """A full Redis answers a PING."""
        self._push_and_pop(self.queue_name("check", secrets.token_hex(4)))

    def eviction_policy(self) -> str | None:
        """None if this user may not ask."""
        try:
            return str(self._client.info("memory").get("maxmemory_policy", "noeviction"))
        except redis.ResponseError:
            return None
        except (redis.RedisError, OSError) as error:
            raise self._outage(error) from None

    def check_rights(self) -> None:
        """Do all that a coordinator and a worker need, on a queue that no job has."""
        from onomast_workers.queues import QUEUES

        for stage in QUEUES:
            queue = self.queue_name(stage, f"check-{secrets.token_hex(4)}")
            self._command("LLEN", queue)
            # A full Redis is no lack of rights, and only workers can empty it.
            with suppress(BrokerFull):
                self._push_and_pop(queue)
        try:
            with self._client.pubsub() as subscriber:
                database = self.name.rpartition("/")[2]
                subscriber.psubscribe(f"/{database}.{self.app.control.mailbox.exchange.name}")
                subscriber.get_message(timeout=Timing.from_environment().silence)
        except (redis.RedisError, OSError) as error:
            raise self._outage(error) from None

    def _push_and_pop(self, queue: str) -> None:
        self._command("LPUSH", queue, "")
        self._command("BRPOP", queue, "1")

    def close(self) -> None:
        self._client.close()
        super().close()

    def _command(self, *words: str) -> Any:
        client: Any = self._client
        try:
            return client.execute_command(*words)
        except (redis.RedisError, OSError) as error:
            raise self._outage(error) from None

    def _outage(self, error: Exception) -> Exception:
        if isinstance(error, OperationalError) and isinstance(error.__cause__, Exception):
            error = error.__cause__
        said = redact(f"Cannot use the broker {self.name}: {str(error).rstrip('.')}.")
        if isinstance(error, redis.AuthenticationError):
            return BrokerRefused(said)
        if isinstance(error, NoPermissionError):
            return BrokerRefused(f"{said} {_RIGHTS}")
        return BrokerFull(f"{said} {_FULL}") if isinstance(error, OutOfMemoryError) else BrokerOutage(said)


def _tls(options: dict[str, str]) -> dict[str, Any]:
    """kombu's own default is to trust any certificate."""
    verify = options.pop("ssl_cert_reqs", "required").lower().removeprefix("cert_") != "none"
    mode = ssl.CERT_REQUIRED if verify else ssl.CERT_NONE
    return {**options, "ssl_cert_reqs": mode, "ssl_check_hostname": verify}
