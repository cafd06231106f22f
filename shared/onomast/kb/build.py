"""Building a KB folder from a dump."""

import hashlib
import os
import shutil
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import msgspec

from onomast.errors import InputError
from onomast.kb.building import checkpoints, destination, phases
from onomast.kb.building.checkpoints import once
from onomast.kb.building.dump import Site, read_site, xml_size
from onomast.kb.building.reference import Entry, read_reference, reference_files
from onomast.kb.building.work import Numbered, Totals, Work
from onomast.kb.integrity import vouch_for
from onomast.kb.manifest import Manifest, Revision, locked, seal_file, write_manifest
from onomast.kb.page_props import check_page_props, read_page_props
from onomast.kb.trainer import Trainer
from onomast.kb.wikidata import store_properties
from onomast.languages.known import require_spaces
from onomast.pool import Pool, open_pool
from onomast.progress import Progress, silent, usable_cores

DISK_PER_XML_BYTE = 1.3
"""What a build of real articles holds on disk at its peak. The largest phase checks again, by its rows."""
_BYTES_PER_WORKER = 16 << 20
"""A smaller dump is read sooner than another process starts."""


def build_kb(
    dumps: Sequence[Path],
    out: Path,
    *,
    reference_kb: Path | None = None,
    page_props: Path | None = None,
    train: Trainer | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> list[str]:
    """Build beside `out`, and rename the finished folder into place. Until then an earlier KB stays whole.

    Returns what the user should know of the result.
    """
    sites, progress = _open_dumps(dumps), progress or silent
    destination.check_destination(out, [*dumps, reference_kb, page_props])
    if page_props:
        check_page_props(page_props, next(iter(sites.values())).url_prefix)
    reference = read_reference(reference_kb) if reference_kb else []
    inputs = [*sites, *(reference_files(reference_kb.resolve()) if reference_kb else [])]
    inputs += [page_props.resolve()] if page_props else []
    out, size = out.resolve(), sum(map(xml_size, sites))
    work = Work(out.with_name(f".{out.name}.building"))
    work.path.mkdir(parents=True, exist_ok=True)
    with locked(work.path):
        destination.recover(work, out)
        checkpoints.start_or_resume(work, inputs)
        with open_pool(min(workers or usable_cores(), 1 + size // _BYTES_PER_WORKER), progress) as pool:
            try:
                _make_tables(work, pool, sites, reference, page_props)
            except InputError:
                if not checkpoints.is_done(work, "read"):
                    pool.close()
                    shutil.rmtree(work.path)
                raise
        del reference
        for spent in (work.blocks, work.scratch.path):
            shutil.rmtree(spent, ignore_errors=True)
        notes = once(work, "wikidata", list[str], partial(_add_wikidata, work, page_props, progress))
        if train:
            train(work.kb, workers=workers, progress=progress)
        notes += destination.install(work, out)
        shutil.rmtree(work.path)
    return notes


def _add_wikidata(work: Work, page_props: Path | None, progress: Progress) -> list[str]:
    if not page_props:
        return []
    progress("Reading Wikidata ids", 0, 1)
    coverage = store_properties(work.kb, read_page_props(page_props))
    progress("Reading Wikidata ids", 1, 1)
    return [] if coverage.ids else [f"{page_props} has no Wikidata id for any article of the dump."]


def _open_dumps(dumps: Sequence[Path]) -> dict[Path, Site]:
    """Every file's header is read first, so that a wrong one does not show only after hours."""
    for path in dumps:
        if not (path.is_file() and os.access(path, os.R_OK)):
            raise InputError(
                f"{path} is not a readable file. Give a dump's files, or a wiki's name such as simplewiki."
            )
    sites = {path: read_site(path) for path in sorted({path.resolve() for path in dumps})}
    wikis = {site.url_prefix: path for path, site in sites.items()}
    if len(wikis) != 1:
        found = ", ".join(f"{path} is of {prefix}" for prefix, path in wikis.items()) or "none was given"
        raise InputError(f"A KB is built from the dump of one wiki: {found}.")
    for path, site in sites.items():
        require_spaces(site.language, str(path))
    return sites


def _make_tables(
    work: Work, pool: Pool, sites: Mapping[Path, Site], reference: list[Entry], page_props: Path | None
) -> None:
    if not checkpoints.is_done(work, "read"):
        work.require_room(DISK_PER_XML_BYTE * sum(map(xml_size, sites)))
    totals = once(work, "read", Totals, partial(phases.read_dump, work, pool, sites, page_props))
    numbered = once(
        work, "number", Numbered, partial(phases.number_everything, work, pool, totals, reference)
    )
    once(work, "links", type(None), partial(phases.count_links, work, pool, totals))
    once(work, "words", type(None), partial(phases.count_words, work, pool, totals))
    once(work, "seal", type(None), partial(_seal, work, pool, sites, numbered, bool(reference)))


def _seal(
    work: Work, pool: Pool, sites: Mapping[Path, Site], numbered: Numbered, has_reference: bool
) -> None:
    files = sorted(work.kb.glob("*/*"))
    digests = pool.run("Writing", [partial(seal_file, file) for file in files])
    counts = {
        "entities": len(work.tables.array("page_id")),
        "redirects": int(work.tables.array("redirects").sum()),
        "names": len(work.tables.index("names")),
        "terms": len(work.views[0].array("idf")),
        "reference_entities": numbered.reference_entities,
    }
    for view, prefix in zip(work.views, ("", "training_"), strict=True):
        counts[f"{prefix}links"] = int(view.array("entity_links").sum())
        counts[f"{prefix}words"] = int(view.array("word_count").sum(dtype=float))
    site = next(iter(sites.values()))
    # The analysis decides answers as much as the tables do.
    settings = msgspec.json.encode([site.url_prefix, site.language, numbered.analysis])
    manifest = Manifest(
        tables=hashlib.sha256(b"".join([*digests, settings])).hexdigest(),
        dumps=[path.name for path in sites],
        url_prefix=site.url_prefix,
        language=site.language,
        analysis=numbered.analysis,
        counts=counts,
        has_reference=has_reference,
        revisions=[Revision()],
        files={file.relative_to(work.kb).as_posix(): x.hex() for file, x in zip(files, digests, strict=True)},
    )
    write_manifest(work.kb, manifest)
    vouch_for(work.kb, manifest, manifest.files)
