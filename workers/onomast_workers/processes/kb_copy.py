"""The copy of a KB that a worker keeps when its --kb is an address."""

import hashlib
from pathlib import Path

import structlog

from onomast.cache import cache_folder
from onomast.errors import InputError
from onomast.kb.downloading.server import UnreachableError
from onomast.kb.manifest import MANIFEST
from onomast.kb.pull import Pulled, pull_kb, source_at
from onomast_workers.outages import Outage
from onomast_workers.store.database import Store
from onomast_workers.store.queue.dispatch import wanted_fingerprints

log = structlog.get_logger()


def is_address(kb: str) -> bool:
    return kb.startswith(("http://", "https://"))


class KbCopy:
    """In the user's cache, where all of a host's workers with that address share it."""

    def __init__(self, url: str, token: str | None) -> None:
        self._server = source_at(url, token)
        self.path: Path = cache_folder() / "kbs" / hashlib.sha256(self._server.url.encode()).hexdigest()[:16]
        self._latest: Pulled | str | None = None

    @property
    def exists(self) -> bool:
        return (self.path / MANIFEST).exists()

    def update(self, store: Store) -> None:
        """An earlier copy serves while the source is away. Without one, that is an `Outage`."""
        try:
            pulled = pull_kb(self._server, self.path, in_use=wanted_fingerprints(store))
        except (InputError, OSError) as error:
            if not self.exists:
                raise Outage(str(error)) if isinstance(error, UnreachableError) else error from None
            if self._is_news(str(error)):
                log.warning("kb.not_pulled", error=str(error))
            return
        if self._is_news(Pulled(pulled.fingerprint, postponed=pulled.postponed)):
            event = "kb.postponed" if pulled.postponed else "kb.pulled"
            log.info(event, kb=pulled.fingerprint, files=pulled.files, bytes=pulled.size, path=str(self.path))

    def _is_news(self, outcome: Pulled | str) -> bool:
        earlier, self._latest = self._latest, outcome
        return outcome != earlier
