"""`onomast upgrade`: what an earlier release stored, brought to this one."""

from pathlib import Path
from typing import TYPE_CHECKING

from onomast.errors import InputError
from onomast_workers.cli.options import Kb, StoreUrl, Workers
from onomast_workers.cli.phrases import say

if TYPE_CHECKING:
    from onomast_workers.store.database import Store


def upgrade(kb: Kb = None, store_url: StoreUrl = None, workers: Workers = None) -> None:
    """Bring a KB and a store from an earlier release to this one. It needs no dump, and is safe to repeat."""
    from onomast_workers.store.database import Store, parse_url
    from onomast_workers.store.migrating import check_upgradable

    with Store(parse_url(store_url)) as store:
        has_store = not store.path or store.path.exists()
        if not has_store and (store_url or not kb):
            raise InputError(
                f"There is no store at {store.path}. Run this where you ran `onomast link`, or give --store. "
                "To upgrade a KB alone, give only --kb."
            )
        # Older workers need the old KB too, so nothing is changed while any of them runs.
        if has_store:
            check_upgradable(store)
        if kb:
            _upgrade_kb(kb, workers)
        if has_store:
            _upgrade_store(store, kb)


def _upgrade_kb(kb: Path, workers: int | None) -> None:
    from onomast.kb.upgrade import upgrade_kb
    from onomast.training.retrain import retrain
    from onomast_workers.cli.kb_progress import progress_display

    with progress_display() as progress:
        done = upgrade_kb(kb, train=retrain, workers=workers, progress=progress)
    say(*done)


def _upgrade_store(store: "Store", kb: Path | None) -> None:
    from onomast_workers.store import indexing
    from onomast_workers.store.migrating import migrate
    from onomast_workers.store.records import list_jobs
    from onomast_workers.store.upgrading import convert, kbs_in_use, name_kb

    done = migrate(store)
    with store.write() as connection:
        say(*(done or [f"The store {store.name} has the current format.", *convert(connection)]))
        if kb:
            name_kb(connection, kb.absolute())
        paths = kbs_in_use(connection)
    for job in list_jobs(store):
        indexing.ensure(store, job)
    say(*filter(None, map(_kb_problem, paths)))


def _kb_problem(path: Path) -> str | None:
    from onomast.kb.manifest import MANIFEST, read_manifest

    try:
        if (path / MANIFEST).exists():
            read_manifest(path)
    except (InputError, OSError) as error:
        return f"A KB that this store's jobs used was left as it is. {error}"
    return None
