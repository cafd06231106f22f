"""Running the dashboard, the API and /metrics beside whatever the main thread does."""

import asyncio
import gc
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aiohttp import web

from onomast.errors import InputError, quoted
from onomast_workers.entities.scopes import Scopes
from onomast_workers.jobs.producer import JobOptions
from onomast_workers.store.database import Store
from onomast_workers.web.access import Access
from onomast_workers.web.health import add_health
from onomast_workers.web.kb_files import add_kb_files
from onomast_workers.web.routes import application
from onomast_workers.web.site import Site


@contextmanager
def serving(
    store: Store,
    *,
    host: str,
    port: int,
    token: str | None,
    kb: Path | None,
    broker: str,
    options: JobOptions | None = None,
    coordinates: bool = False,
) -> Iterator[str]:
    """Yields the server's URL. Port 0 takes any free one."""
    site = Site(store, kb, broker, options or JobOptions(), Scopes(store))
    app = application(site, Access(host, token))
    add_health(app, site, coordinates=coordinates)
    if kb:
        add_kb_files(app, kb)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    # Otherwise each full collection walks every imported module, in the middle of some request.
    gc.freeze()
    with asyncio.Runner() as owner:
        loop = owner.get_loop()
        loop.run_until_complete(runner.setup())
        try:
            loop.run_until_complete(_listen(runner, host, port))
            thread = threading.Thread(target=loop.run_forever, name="web", daemon=True)
            thread.start()
            try:
                yield _url(host, runner.addresses[0][1])
            finally:
                loop.call_soon_threadsafe(loop.stop)
                thread.join()
        finally:
            loop.run_until_complete(runner.cleanup())


async def _listen(runner: web.AppRunner, host: str, port: int) -> None:
    try:
        await web.TCPSite(runner, host, port).start()
    except (OSError, OverflowError, UnicodeError) as error:
        code = getattr(error, "errno", None) or 0
        cause = os.strerror(code) if code > 0 else str(error)
        raise InputError(f"Cannot listen on {quoted(host)}, port {port}: {cause}. Choose another.") from None


def _url(host: str, port: int) -> str:
    shown = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{shown}]:{port}" if ":" in shown else f"http://{shown}:{port}"
