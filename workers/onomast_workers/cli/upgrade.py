"""`onomast upgrade`: what an earlier release stored, brought to this one."""

from contextlib import suppress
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
    from onomast_workers.store.upgrades import check_upgradable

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
    """All of it can be done again, and then changes nothing."""
    from onomast_workers.corrections.pipelines import Pipelines
    from onomast_workers.corrections.targets import anchor_all
    from onomast_workers.store.collections import adoptions, profiles, records
    from onomast_workers.store.entities import index
    from onomast_workers.store.jobs.restart import hold_earlier_jobs
    from onomast_workers.store.records import list_jobs
    from onomast_workers.store.upgrades import migrate

    say(*(migrate(store) or [f"The store {store.name} has the current format."]))
    with store.write() as connection:
        names = records.collection_names(connection)
        collections = [records.get_collection(connection, name, lock=True) for name in names]
        for collection in collections:
            adoptions.locate_kb(connection, collection, kb)
            if profiles.reanalyse(connection, collection):
                say(f"Collection {collection.name} now has this release's text analysis, and all its ids.")
        say(*hold_earlier_jobs(connection))
    jobs = list_jobs(store)
    for scope in [
        *(job.key for job in jobs if job.complete_generation),
        *(each.scope for each in collections),
    ]:
        index.refresh(store, scope)
        # If the KB is not to be had now, the first correction or job does it.
        with suppress(InputError):
            anchor_all(store, scope, Pipelines(store, kb))
    say(*filter(None, map(_kb_problem, sorted({Path(job.kb_path) for job in jobs}))))


def _kb_problem(path: Path) -> str | None:
    from onomast.kb.manifest import MANIFEST, read_manifest

    try:
        if (path / MANIFEST).exists():
            read_manifest(path)
    except (InputError, OSError) as error:
        return f"A KB that this store's jobs used was left as it is. {error}"
    return None
