"""What the tasks call. aiohttp is imported only for jobs that ask, to keep other workers quick to start."""

from collections.abc import Sequence

from onomast.records import Miss
from onomast_workers.lookups.protocol import Endpoint, search_text
from onomast_workers.store import lookups
from onomast_workers.store.database import Store
from onomast_workers.store.records import lock_job

_NAMES_OFFERED = 100


def suggestions(
    store: Store, job: int, endpoint: Endpoint | None, misses: Sequence[Miss], *, ask: bool
) -> dict[str, str]:
    """Record a batch's misses, and give the suggestions that there are for them by now."""
    askable = [miss for miss in misses if search_text(miss.name)]
    if not askable:
        return {}
    names = list(dict.fromkeys(miss.name for miss in sorted(askable, key=lambda miss: -miss.count)))
    with store.write() as connection:
        # A worker that wakes from a freeze may still believe that its job is ranking.
        ask = lock_job(connection, job).phase in ("rank", "settle") and ask
        if endpoint is None:
            lookups.note_names(connection, job, names)
            return {}
        lookups.note_misses(connection, job, askable, pending=ask)
        lookups.take_cached(connection, job, endpoint.url, names)
    if ask:
        from onomast_workers.lookups.asker import asker

        asker().ask_now(store, job, endpoint, names[:_NAMES_OFFERED])
    with store.write() as connection:
        lock_job(connection, job)
        return lookups.hand_out(connection, job, askable)


def drain(store: Store, job: int, endpoint: Endpoint) -> None:
    """Have this process work on the job's backlog for a few seconds, without waiting for it to do so."""
    from onomast_workers.lookups.asker import asker

    asker().drain(store, job, endpoint)
