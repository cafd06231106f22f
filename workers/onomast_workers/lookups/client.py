"""The event loop and the HTTP client, of which a process has one.

Celery has no asyncio pool. The loop has a thread of its own, so a request outlives the task that began it
and a slow wiki never keeps a worker from its next batch.
"""

import asyncio
import atexit
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

import aiohttp
import structlog

from onomast_workers.lookups.protocol import Endpoint, Reply, parameters, read_reply
from onomast_workers.outages import Outage
from onomast_workers.store.records import UnknownJob

LARGEST_REPLY = 64 * 1024

T = TypeVar("T")
log = structlog.get_logger()


async def _send_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """aiohttp repeats a GET at once after these errors, which would get round the rate limit."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise aiohttp.ClientConnectionResetError from error


def _report(future: Future[Any]) -> None:
    """Nobody waits for most of this work. Its name stays pending, and is asked again."""
    error = future.exception()
    if isinstance(error, Outage):
        log.warning("lookup.interrupted", error=str(error))
    elif error and not isinstance(error, UnknownJob) and threading.main_thread().is_alive():
        log.error("lookup.crashed", exc_info=error)


class Client:
    def __init__(self) -> None:
        self._pid = os.getpid()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="lookups", daemon=True).start()
        self._session = self.start(self._open()).result()
        atexit.register(self._close)

    @staticmethod
    async def _open() -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            # An idle connection that the wiki has dropped would count as a failure of the next name.
            connector=aiohttp.TCPConnector(force_close=True),
            middlewares=(_send_once,),
            cookie_jar=aiohttp.DummyCookieJar(),
            trust_env=True,
        )

    def start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        future.add_done_callback(_report)
        return future

    async def ask(self, endpoint: Endpoint, name: str, *, timeout: float) -> Reply:
        try:
            async with self._session.get(
                endpoint.url,
                params=parameters(name),
                headers={"User-Agent": endpoint.user_agent},
                timeout=aiohttp.ClientTimeout(total=timeout),
                # The operator agreed to send names to this address and no other.
                allow_redirects=False,
            ) as response:
                body = bytearray()
                while response.status == 200 and (chunk := await response.content.read(LARGEST_REPLY)):
                    body += chunk
                    if len(body) > LARGEST_REPLY:
                        return Reply("refused", error=f"The reply is over {LARGEST_REPLY:,} bytes.")
                return read_reply(response.status, response.headers.get("Retry-After"), bytes(body))
        except TimeoutError:
            return Reply("network_error", error=f"No reply within {timeout:g} s.")
        except aiohttp.ClientConnectorError as error:
            return Reply("network_error", error=str(error))
        except (aiohttp.ClientError, OSError) as error:
            # Some of these quote the proxy's URL, password included.
            return Reply("network_error", error=f"The connection failed ({type(error).__name__}).")

    def _close(self) -> None:
        if os.getpid() == self._pid:
            self.start(self._session.close()).result(timeout=5)
