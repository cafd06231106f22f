"""A TCP proxy on loopback, to stand for the network between a process and one of the tests' servers."""

import asyncio
import threading
from contextlib import suppress


class Proxy:
    def __init__(self, server):
        self._server_port = server.port
        self._fault = None
        self._connections = []
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        self._listener = self._call(asyncio.start_server(self._serve, "127.0.0.1", 0))
        self.port = self._listener.sockets[0].getsockname()[1]
        return self

    def __exit__(self, *_):
        self.cut()
        self._loop.call_soon_threadsafe(self._listener.close)
        self._call(self._drain())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def before(self, url):
        """The same URL by way of the proxy."""
        return url.replace(f":{self._server_port}/", f":{self.port}/")

    def cut(self):
        """Connections are reset, and so are new ones until `heal`."""
        self._call(self._set("cut"))

    def silence(self):
        """Connections stay open, and swallow all that is sent either way, even a close."""
        self._call(self._set("silent"))

    def heal(self):
        """For new connections only. A silent one stays silent for good, as when a firewall forgets it."""
        self._call(self._set(None))

    def _call(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _drain(self):
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)

    async def _set(self, fault):
        self._fault = fault
        for connection in self._connections:
            connection.suffer(fault)

    async def _serve(self, reader, writer):
        connection = _Connection(writer)
        self._connections.append(connection)
        try:
            upstream, to_server = await asyncio.open_connection("127.0.0.1", self._server_port)
        except OSError:
            connection.suffer("cut")
        else:
            connection.writers.append(to_server)
            connection.suffer(self._fault)
            await asyncio.gather(connection.carry(reader, to_server), connection.carry(upstream, writer))
        self._connections.remove(connection)
        connection.suffer("cut")


class _Connection:
    def __init__(self, writer):
        self.writers = [writer]
        self._silent = False

    def suffer(self, fault):
        self._silent |= fault == "silent"
        for writer in self.writers if fault == "cut" else ():
            writer.transport.abort()

    async def carry(self, reader, writer):
        with suppress(OSError):
            while chunk := await reader.read(1 << 16):
                if not self._silent:
                    writer.write(chunk)
                    await writer.drain()
        if not self._silent:
            writer.close()
