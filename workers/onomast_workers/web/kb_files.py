"""The server's KB, at the paths that a static web server would give its folder. `kb pull` reads these."""

import asyncio
from pathlib import Path
from typing import get_args

from aiohttp import web

from onomast.kb import layout
from onomast.kb.manifest import MANIFEST, Part, read_manifest


def add_kb_files(app: web.Application, kb: Path) -> None:
    async def send(request: web.Request) -> web.StreamResponse:
        name = request.path.removeprefix("/")
        # Only a name that the manifest lists reaches the file system.
        if name != MANIFEST and name not in (await asyncio.to_thread(read_manifest, kb)).files:
            raise web.HTTPNotFound
        return web.FileResponse(kb / name)

    folders = "|".join((layout.TABLES, *layout.VIEWS, *get_args(Part)))
    app.add_routes([web.get(f"/{MANIFEST}", send), web.get(f"/{{folder:{folders}}}/{{name:.+}}", send)])
