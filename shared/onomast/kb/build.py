"""Building a KB folder from a dump."""

import hashlib
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import msgspec

from onomast.errors import InputError
from onomast.kb.building import checkpoints, destination, phases
from onomast.kb.building.checkpoints import once
from onomast.kb.building.dump import Site
from onomast.kb.building.first_pass import SoFar, read_dump
from onomast.kb.building.needs import Needs, require_room
from onomast.kb.building.reference import Entry, read_reference, reference_files
from onomast.kb.building.source import LocalFiles, Source, stamp
from onomast.kb.building.work import Numbered, Totals, Work
from onomast.kb.integrity import vouch_for
from onomast.kb.manifest import Manifest, Revision, locked, seal_file, write_manifest
from onomast.kb.page_props import check_page_props, read_page_props
from onomast.kb.trainer import Trainer
from onomast.kb.wikidata import store_properties
from onomast.pool import Pool, open_pool
from onomast.progress import Progress, silent


def build_kb(
    dumps: Sequence[Path] | Source,
    out: Path,
    *,
    reference_kb: Path | None = None,
    page_props: Path | None = None,
    train: Trainer | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
    foresee: Callable[[Needs], None] | None = None,
) -> list[str]:
    """Build beside `out`, and rename the finished folder into place. Until then an earlier KB stays whole.

    All that can be checked is checked before a file is downloaded or read, and then `foresee` is told what
    the build will take. Returns what the user should know of the result.
    """
    source, progress = LocalFiles(dumps) if isinstance(dumps, Sequence) else dumps, progress or silent
    destination.check_destination(out, [*source.places, reference_kb, page_props])
    if page_props:
        check_page_props(page_props, source.url_prefix)
    reference = read_reference(reference_kb) if reference_kb else []
    needs = Needs.within_memory(sum(file.articles for file in source.files), workers)
    inputs = [*(reference_files(reference_kb) if reference_kb else []), *filter(None, [page_props])]
    out = out.resolve()
    work = Work(out.with_name(f".{out.name}.building"))
    work.path.mkdir(parents=True, exist_ok=True)
    with locked(work.path):
        destination.recover(work, out)
        checkpoints.start_or_resume(work, [*source.stamps, *map(stamp, inputs)])
        with _cleared_if_refused(work, source):
            if not checkpoints.is_done(work, "read"):
                _require_room(work, source, needs)
                if foresee:
                    foresee(needs)
            page_props = page_props or source.page_props(progress)
            with open_pool(needs.readers, progress) as pool:
                _make_tables(work, pool, source, reference, page_props)
        del reference
        for spent in (work.blocks, work.scratch.path):
            shutil.rmtree(spent, ignore_errors=True)
        notes = once(work, "wikidata", list[str], partial(_add_wikidata, work, page_props, progress))
        if train:
            train(work.kb, workers=needs.workers, progress=progress)
        notes += destination.install(work, out)
        shutil.rmtree(work.path)
    return [*source.notes, *notes]


def _add_wikidata(work: Work, page_props: Path | None, progress: Progress) -> list[str]:
    if not page_props:
        return []
    progress("Reading Wikidata ids", 0, 1)
    coverage = store_properties(work.kb, read_page_props(page_props))
    progress("Reading Wikidata ids", 1, 1)
    return [] if coverage.ids else [f"{page_props} has no Wikidata id for any article of the dump."]


@contextmanager
def _cleared_if_refused(work: Work, source: Source) -> Iterator[None]:
    """A mended file starts a build afresh anyway. What was read of a download is worth keeping."""
    try:
        yield
    except InputError:
        was_downloaded = not isinstance(source, LocalFiles) and work.so_far.exists()
        if not (checkpoints.is_done(work, "read") or was_downloaded):
            shutil.rmtree(work.path)
        raise


def _require_room(work: Work, source: Source, needs: Needs) -> None:
    downloads = source.to_download(SoFar.load(work).files)
    written = sum(file.stat().st_size for file in work.blocks.glob("*"))
    cure = " With --delete-dumps, only two of the dump's files are held at a time." if downloads else ""
    require_room([(work.path.parent, needs.disk - written), *downloads.items()], cure)


def _make_tables(
    work: Work, pool: Pool, source: Source, reference: list[Entry], page_props: Path | None
) -> None:
    totals = once(work, "read", Totals, partial(read_dump, work, pool, source, page_props))
    numbered = once(
        work, "number", Numbered, partial(phases.number_everything, work, pool, totals, reference)
    )
    once(work, "links", type(None), partial(phases.count_links, work, pool, totals))
    once(work, "words", type(None), partial(phases.count_words, work, pool, totals))
    once(work, "seal", type(None), partial(_seal, work, pool, source, totals.site, numbered, bool(reference)))


def _seal(
    work: Work, pool: Pool, source: Source, site: Site, numbered: Numbered, has_reference: bool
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
    # The analysis decides answers as much as the tables do.
    settings = msgspec.json.encode([site.url_prefix, site.language, numbered.analysis])
    manifest = Manifest(
        tables=hashlib.sha256(b"".join([*digests, settings])).hexdigest(),
        dumps=[file.name for file in source.files],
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
