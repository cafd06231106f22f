"""Bringing a KB that an earlier release built to the current format, without its dump."""

import hashlib
import shlex
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from msgspec.structs import replace

from onomast.arrays import Rows
from onomast.errors import InputError
from onomast.kb import layout, tables
from onomast.kb.articles import articles_of
from onomast.kb.base import KnowledgeBase
from onomast.kb.earlier_formats import newer_own_files, read_format1, table_files
from onomast.kb.integrity import check_folders, digests_of, vouch_for
from onomast.kb.layout import Folder
from onomast.kb.manifest import (
    REVISION_DRAFT,
    Manifest,
    folder_name,
    format_of,
    locked,
    read_manifest,
    seal_file,
    write_manifest,
)
from onomast.kb.own import read_own_entities
from onomast.kb.own_tables import write_own_tables
from onomast.kb.titles import qualifier_of
from onomast.kb.trainer import Trainer
from onomast.kb.types import OTHER, UNTYPED, TypeCodes, type_code
from onomast.languages.english import ENGLISH
from onomast.progress import Progress, silent
from onomast.versions import KB_FORMAT

_DAMAGED = "damaged"
"""Stands for the digest of a file that was found wrong, so that it never passes a check."""


def upgrade_kb(
    path: Path, *, workers: int | None = None, progress: Progress | None = None, train: Trainer | None = None
) -> list[str]:
    """Returns sentences for the user.

    New tables are written beside the old, and the manifest is swapped last. Training then adds a revision.
    So after a kill the folder is a whole KB of one format or the other, and a second run does what is left.
    """
    said: list[str] = []
    if format_of(path) < KB_FORMAT:
        with locked(path):
            if format_of(path) < KB_FORMAT:
                said += _upgrade_tables(path, progress or silent)
    manifest = read_manifest(path)
    if train and manifest.outdated_models and manifest.outdated_models == manifest.revisions[0].models:
        said.append(_train(path, train, workers, progress))
    if not said:
        return [f"{path} is already a KB of format {KB_FORMAT}."]
    return [*said, *_left_to_a_rebuild(path, manifest)] if manifest.built_as == 1 else said


def _train(kb: Path, train: Trainer, workers: int | None, progress: Progress | None) -> str:
    if not (kb / layout.HELD_OUT).exists():
        return (
            f"{kb} keeps its old models, since it was copied without its {layout.HELD_OUT}/ folder. "
            "For the new ones, upgrade the whole KB and copy it again."
        )
    trained = train(kb, workers=workers, progress=progress)
    with locked(kb):
        write_manifest(kb, replace(read_manifest(kb), outdated_models=None))
    return f"Trained {len(trained)} models. Jobs that began with the old ones still have them."


def _left_to_a_rebuild(kb: Path, manifest: Manifest) -> Iterator[str]:
    yield (
        "Only a rebuild from a dump can add types from short descriptions, infoboxes and first sentences, "
        "names from templates, the disambiguation pages that were missed, and the finer folding of "
        "scripts other than Latin."
    )
    wiki, _, site = (urlsplit(manifest.url_prefix).hostname or "").partition(".")
    if site == "wikipedia.org" and wiki not in ("en", "simple"):
        yield f"It is of {wiki}.{site} but was read as English. A rebuild gives it its own language."
    if not manifest.revisions[0].wikidata:
        yield f"Wikidata ids need no rebuild: run `onomast kb wikidata {kb} WIKI-DATE-page_props.sql.gz`."


def _upgrade_tables(kb: Path, progress: Progress) -> Iterator[str]:
    is_first, whole = format_of(kb) == 1, (kb / layout.HELD_OUT).exists()
    progress("Upgrading the KB", 0, 2)
    manifest = _from_format1(kb, whole) if is_first else read_manifest(kb, oldest=2)
    progress("Upgrading the KB", 1, 2)
    files = manifest.files | _add_own_tables(kb, manifest)
    # Jobs could not run while the KB waited for its upgrade, so their revisions' days start again.
    current, *older = manifest.revisions
    revisions = [current, *(replace(revision, replaced_at=time.time()) for revision in older)]
    write_manifest(kb, replace(manifest, format=KB_FORMAT, files=files, revisions=revisions))
    progress("Upgrading the KB", 2, 2)
    yield f"Upgraded {kb} to format {KB_FORMAT}. Its own entities and fingerprints are kept."
    if is_first and not whole:
        yield f"Its tables were not checked, since their digest covers {layout.HELD_OUT}/, which it lacks."
    if current.own:
        folder = shlex.quote(str(kb))
        yield (
            "Your own entities are as they were. To match them to their Wikipedia articles, run "
            f"`onomast kb export {folder} -o exported.csv` and then `onomast kb add {folder} exported.csv`."
        )
    if current.models and not (is_first or manifest.outdated_models):
        yield f"It keeps its models. `onomast kb retrain {shlex.quote(str(kb))}` fits this release's."


def _from_format1(kb: Path, whole: bool) -> Manifest:
    manifest = read_format1(kb)
    files = _checked_tables(kb, manifest, whole) | _checked_parts(kb, manifest)
    new = [name for name in table_files(range(2, 3)) if (kb / name).parent.exists()]
    for name in new:
        # A copy made with hard links must not be written through.
        (kb / name).unlink(missing_ok=True)
    _add_tables(kb)
    files |= {name: seal_file(kb / name).hex() for name in new}
    manifest = replace(manifest, files=files, outdated_models=manifest.revisions[0].models)
    vouch_for(kb, manifest, {name: digest for name, digest in files.items() if digest != _DAMAGED})
    return manifest


def _add_own_tables(kb: Path, manifest: Manifest) -> dict[str, str]:
    """Each revision's own entities keep their folder and their twins. Returns the new files' digests."""
    digests, draft = {}, kb / REVISION_DRAFT
    for revision in {each.own: each for each in manifest.revisions if each.own}.values():
        folder, fingerprint = f"own/{revision.own}", manifest.fingerprint(revision)
        try:
            check_folders(kb, manifest, folder)
            wikipedia = KnowledgeBase(kb, fingerprint, own=False, manifest=manifest)
        except InputError:
            if revision.own == manifest.revisions[0].own:
                raise
            continue  # An earlier revision that is damaged stays so.
        entities, stored = read_own_entities(kb, manifest, fingerprint), Folder(kb / folder)
        articles = np.full(len(entities), -1)
        articles[stored.array("twin_rows")] = stored.array("twins")
        pairs = zip(entities, articles_of(wikipedia, articles), strict=True)
        write_own_tables(wikipedia, [replace(x, article=its) for x, its in pairs], articles, Folder(draft))
        for name in newer_own_files(replace(manifest, revisions=[revision])):
            digests[name] = seal_file((draft / Path(name).name).replace(kb / name)).hex()
    shutil.rmtree(draft, ignore_errors=True)
    return digests


def _checked_tables(kb: Path, manifest: Manifest, whole: bool) -> dict[str, str]:
    """Each table's digest. Together they must give the one digest that format 1 kept."""
    names = [name for name in table_files(range(1, 2)) if whole or not name.startswith(layout.HELD_OUT)]
    found = dict(zip(names, digests_of([kb / name for name in names]), strict=True))
    digests = {name: digest for name, digest in found.items() if digest}
    together = hashlib.sha256(bytes.fromhex("".join(digests.values())) + manifest.url_prefix.encode())
    if missing := sorted(found.keys() - digests.keys()):
        raise _refusal(kb, f"{missing[0]} is missing")
    if whole and together.hexdigest() != manifest.tables:
        raise _refusal(kb, "its tables do not match their digest")
    return digests


def _checked_parts(kb: Path, manifest: Manifest) -> dict[str, str]:
    """A revision's folder is named by its digest. Only damage to the current entities stops an upgrade."""
    files: dict[str, str] = {}
    for folder in sorted({folder for revision in manifest.revisions for folder in revision.folders}):
        names = list(manifest.files_in(folder))
        found = dict(zip(names, digests_of([kb / name for name in names]), strict=True))
        present = {name: digest for name, digest in found.items() if digest}
        by_file = {Path(name).name: bytes.fromhex(digest) for name, digest in present.items()}
        if folder_name(by_file) == Path(folder).name:
            files |= present
        elif folder == f"own/{manifest.revisions[0].own}":
            raise _refusal(kb, f"{folder} does not match its digest")
        else:
            files |= dict.fromkeys(names, _DAMAGED)
    return files


def _refusal(kb: Path, fault: str) -> InputError:
    return InputError(f"The KB {kb} is damaged: {fault}. Copy or build it again. Nothing was changed.")


def _add_tables(kb: Path) -> None:
    fixed = Folder(kb / layout.TABLES)
    titles = fixed.rows("titles").strings()
    for table in tables.FIXED:
        if table.since > 1:
            nothing = np.zeros(len(titles), table.dtype)
            empty_rows = Rows(np.zeros(len(titles) + 1, np.int64), nothing[:0])
            fixed.save(**{table.name: empty_rows if table.shape == "rows" else nothing})
    categories = fixed.rows("category_titles").strings()
    for view in (Folder(kb / name) for name in layout.VIEWS if (kb / name).exists()):
        view.save(fine_types=_fine_types(view, titles, categories))


def _fine_types(view: Folder, titles: list[str], category_titles: list[str]) -> TypeCodes:
    """A title's qualifier counts first, then the coarse type, and then the categories."""
    subjects, types, categories = ENGLISH.subjects, view.array("types"), view.rows("categories")
    # The coarse OTHER may be a river, a film or a war.
    fine = np.where(types >= OTHER, UNTYPED, types).astype(np.uint8)
    for entity in np.flatnonzero((fine == UNTYPED) & (categories.lengths > 0)).tolist():
        named = [category_titles[category] for category in categories[entity].tolist()]
        fine[entity] = type_code(subjects.stored_type("", named))
    for entity, title in enumerate(titles):
        if title.endswith(")") and (label := subjects.stored_type(qualifier_of(title), ())):
            fine[entity] = type_code(label)
    return fine
