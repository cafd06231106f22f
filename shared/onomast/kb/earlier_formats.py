"""What is known of the KBs that earlier releases wrote: format 1 of 0.1.0, and format 2 of 0.2.0."""

from pathlib import Path

from msgspec import Struct

from onomast.kb import layout, tables
from onomast.kb.manifest import Manifest, Revision, decode_manifest, format_of, read_manifest
from onomast.languages.analysis import TextAnalysis
from onomast.languages.english import ENGLISH

_RANKERS = ("forest", "ixa-rf", "ixa-rf-rw", "jvn1", "jvn1-no-coref", "jvn1-prior", "jvn1-prior-no-coref")


class _Manifest(Struct):
    tables: str
    dumps: list[str]
    url_prefix: str
    counts: dict[str, int]
    has_reference: bool
    revisions: list[Revision]


def table_files(formats: range) -> list[str]:
    """The paths of the tables that those formats brought, in the order of their digest."""
    homes = {layout.TABLES: tables.FIXED} | dict.fromkeys(layout.VIEWS, tables.STATISTICS)
    files = [
        f"{folder}/{file}"
        for folder, declared in homes.items()
        for table in declared
        if table.since in formats
        for file in table.files
    ]
    return sorted([*files, *[f"{layout.HELD_OUT}/{layout.ARTICLES}"] * (1 in formats)])


def newer_own_files(manifest: Manifest) -> list[str]:
    """What format 3 adds to each revision's own entities."""
    folders = sorted({revision.own for revision in manifest.revisions if revision.own})
    files = [file for table in tables.OWN if table.since == 3 for file in table.files]
    return [f"own/{folder}/{file}" for folder in folders for file in files]


def read_any_format(kb: Path) -> Manifest:
    return read_format1(kb) if format_of(kb) == 1 else read_manifest(kb, oldest=2)


def read_format1(kb: Path) -> Manifest:
    """The manifest as it would be today, with empty digests. It read every wiki as English."""
    old = decode_manifest(kb, _Manifest)
    contents = {
        "models": [f"{ranker}{layout.MODEL_SUFFIX}" for ranker in _RANKERS],
        "own": [
            layout.OWN_SOURCE,
            *(file for table in tables.OWN if table.since == 1 for file in table.files),
        ],
    }
    folders = sorted({folder for revision in old.revisions for folder in revision.folders})
    parts = [f"{folder}/{file}" for folder in folders for file in contents[folder.partition("/")[0]]]
    return Manifest(
        tables=old.tables,
        dumps=old.dumps,
        url_prefix=old.url_prefix,
        language=ENGLISH.code,
        analysis=TextAnalysis(1, "english", tuple(sorted(ENGLISH.stopwords))),
        counts=old.counts,
        has_reference=old.has_reference,
        revisions=old.revisions,
        built_as=1,
        # An upgrade that was killed may have written the newer tables.
        files=dict.fromkeys([*table_files(range(1, 3)), *parts], ""),
    )
