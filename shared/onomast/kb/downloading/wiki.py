"""Downloading a wiki's articles and its page_props, each against its published checksum."""

import fcntl
import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from onomast.errors import InputError, quoted
from onomast.kb.downloading.runs import RemoteFile, XmlDumps, newest_run
from onomast.kb.downloading.server import DumpServer
from onomast.languages.known import language_code, require_spaces
from onomast.progress import Progress, silent

_WIKI = re.compile(r"[a-z][a-z_]{1,30}wiki")
_HASHES = {40: ("sha1", "SHA-1"), 64: ("sha256", "SHA-256")}
"""By the length of a checksum."""
_STEPS_PER_FILE = 1000


@dataclass(frozen=True)
class Download:
    dumps: list[Path]
    page_props: Path | None
    notes: list[str]
    """What the user should know."""


def is_wiki_name(text: str) -> bool:
    """Such as simplewiki or enwiki."""
    return _WIKI.fullmatch(text) is not None


def download_wiki(
    wiki: str, folder: Path, server: DumpServer, *, page_props: bool = True, progress: Progress = silent
) -> Download:
    """Fetch into `folder` what it lacks of the newest complete run."""
    if not is_wiki_name(wiki):
        raise InputError(f"{quoted(wiki)} is not a wiki's name. Try simplewiki or enwiki.")
    require_spaces(language_code(wiki.removesuffix("wiki")), wiki)
    notes: list[str] = []
    dumps = XmlDumps(server, wiki)
    run = newest_run(server, dumps, wiki, notes)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f".{wiki}.lock").open("w") as lock:
        # Two builds would append to one file. The second waits, and then finds the dump there.
        fcntl.flock(lock, fcntl.LOCK_EX)
        articles = _fetch(server, run.files, folder, "Downloading", progress)
        if not page_props:
            return Download(articles, None, notes)
        try:
            if table := dumps.page_props(run.date):
                [path] = _fetch(server, [table], folder, "Downloading Wikidata ids", progress)
                return Download(articles, path, notes)
            cause = f"{server.url} has no page_props file of {wiki}."
        except InputError as error:
            cause = str(error)
    advice = "The build goes on without Wikidata ids. `onomast kb wikidata` can add them later."
    return Download(articles, None, [*notes, f"{cause} {advice}"])


def _fetch(
    server: DumpServer, files: list[RemoteFile], folder: Path, step: str, progress: Progress
) -> list[Path]:
    for number, file in enumerate(files):

        def received(have: int, size: int, before: int = number * _STEPS_PER_FILE) -> None:
            progress(step, before + _STEPS_PER_FILE * have // size, _STEPS_PER_FILE * len(files))

        path, partial = folder / file.name, folder / f"{file.name}.partial"
        if path.exists():
            if wrong := _mismatch(path, file):
                raise InputError(f"{path} {wrong}. Move or delete it, and run the command again.")
        else:
            server.fetch(f"{file.folder}/{file.name}", partial, received)
            if wrong := _mismatch(partial, file):
                partial.unlink()
                raise InputError(
                    f"{file.name} {wrong}, so it was deleted. Run the command again, or try another mirror."
                )
            partial.replace(path)
        received(1, 1)
    return [folder / file.name for file in files]


def _mismatch(path: Path, file: RemoteFile) -> str | None:
    algorithm, name = _HASHES.get(len(file.checksum), _HASHES[40])
    with path.open("rb") as stream:
        matches = hashlib.file_digest(stream, algorithm).hexdigest() == file.checksum
    return None if matches else f"does not match its published {name} checksum"
