"""Redis as the broker."""

import ssl
from queue import Empty
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import msgspec
import redis
from kombu.transport import redis as transport
from redis.backoff import NoBackoff
from redis.retry import Retry

from onomast_workers.brokers.addresses import redis_name
from onomast_workers.brokers.base import Broker
from onomast_workers.outages import Outage, Refused, redact

_TIMEOUT = 10


class Channel(transport.Channel):  # type: ignore[misc]
    """kombu's own wraps a message in base64 and then JSON, which costs a quarter as much as linking it."""

    body_encoding = None

    def _put(self, queue: str, message: dict[str, Any], **_: Any) -> None:
        with self.conn_or_acquire() as client:
            client.lpush(queue, msgspec.msgpack.encode(message))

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
    def __init__(self, url: str, namespace: str) -> None:
        name = redis_name(url)
        parts = urlsplit(url)
        bare = parts._replace(query="").geturl()
        tls = _tls(dict(parse_qsl(parts.query))) if parts.scheme == "rediss" else {}
        timeouts: dict[str, Any] = {"socket_timeout": _TIMEOUT, "socket_connect_timeout": _TIMEOUT / 2}
        self._client = redis.Redis.from_url(bare, retry=Retry(NoBackoff(), 1), **timeouts, **tls)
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
                "max_retries": 0,
                "priority_steps": [0],
                # Redelivery is the store's work, so Redis need not keep a second copy of each message.
                "ack_emulation": False,
            },
            # Without the control channel, a worker never notices that Redis was restarted.
            worker_enable_remote_control=True,
        )

    def depth(self, stage: str, route: str) -> int:
        return int(self._command("LLEN", self.queue_name(stage, route)))

    def check(self) -> None:
        self._command("PING")

    def eviction_policy(self) -> str:
        return str(self._command("INFO", "memory").get("maxmemory_policy", "noeviction"))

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
        kind = Refused if isinstance(error, redis.AuthenticationError) else Outage
        return kind(redact(f"Cannot use the broker {self.name}: {error}"))


def _tls(options: dict[str, str]) -> dict[str, Any]:
    """kombu's own default is to trust any certificate."""
    verify = options.pop("ssl_cert_reqs", "required").lower().removeprefix("cert_") != "none"
    mode = ssl.CERT_REQUIRED if verify else ssl.CERT_NONE
    return {**options, "ssl_cert_reqs": mode, "ssl_check_hostname": verify}
