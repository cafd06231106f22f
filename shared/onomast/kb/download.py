"""Fetching a wiki's latest dump from Wikimedia or a mirror, resumably and against its published checksum."""

import fcntl
import hashlib
import os
import re
import shutil
import time
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from onomast.errors import InputError, quoted
from onomast.progress import Progress, silent
from onomast.versions import code_version

WIKIMEDIA = "https://dumps.wikimedia.org"

_WIKI = re.compile(r"[a-z][a-z_]{1,30}wiki")
_TIMEOUT_SECONDS = 60
_FRUITLESS_ATTEMPTS = 5
_LONGEST_CHECKSUM_LIST = 20_000_000


def is_wiki_name(text: str) -> bool:
    """Such as simplewiki or enwiki."""
    return _WIKI.fullmatch(text) is not None


def download_dump(
    wiki: str,
    folder: Path,
    *,
    base_url: str = WIKIMEDIA,
    progress: Progress = silent,
    pause: float = 2.0,
) -> Path:
    """The latest dump's path in `folder`. `pause` is the seconds before a retry; it doubles if none helps."""
    if not is_wiki_name(wiki):
        raise InputError(f"{quoted(wiki)} is not a wiki's name. Try simplewiki or enwiki.")
    if not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", base_url):
        raise InputError(
            f"The dump server must be an address such as {WIKIMEDIA}, with no password or query."
        )
    root = f"{base_url.rstrip('/')}/{wiki}"
    name, date, checksum = _latest(root, wiki)
    path = folder / name
    folder.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(name + ".partial")
    with path.with_name(f".{wiki}.lock").open("w") as lock:
        # Two builds would append to one file. The second waits, and then finds the dump there.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if path.exists():
            return path
        # The dated address keeps its bytes, while "latest" may move on between two attempts.
        _fetch(f"{root}/{date}/{name}", partial, progress, pause)
        with partial.open("rb") as stream:
            matches = hashlib.file_digest(stream, "sha1").hexdigest() == checksum
        if not matches:
            partial.unlink()
            raise InputError(
                f"{name} does not match its published SHA-1 checksum, so it was deleted. "
                "Run the command again, or try another mirror."
            )
        return partial.replace(path)


def _open(url: str, headers: dict[str, str] | None = None) -> HTTPResponse:
    request = Request(
        url, headers={"User-Agent": f"onomast/{code_version()} (dump download)"} | (headers or {})
    )
    response: HTTPResponse = urlopen(request, timeout=_TIMEOUT_SECONDS)
    return response


def _latest(root: str, wiki: str) -> tuple[str, str, str]:
    """The newest dump's file name, date and SHA-1."""
    url = f"{root}/latest/{wiki}-latest-sha1sums.txt"
    try:
        with _open(url) as response:
            listing = response.read(_LONGEST_CHECKSUM_LIST).decode("ascii", "replace")
    except (OSError, HTTPException, ValueError) as error:
        hint = "Check the wiki's name." if getattr(error, "code", None) == 404 else "Check the network."
        raise InputError(
            f"Cannot read {url} ({error}). {hint} A dump that you already have is built by giving its path."
        ) from None
    for kind in ("pages-articles", "pages-articles-multistream"):
        if line := re.search(
            rf"^([0-9a-f]{{40}})\s+({wiki}-([0-9]{{8}})-{kind}\.xml\.bz2)\s*$", listing, re.M
        ):
            return line[2], line[3], line[1]
    raise InputError(f"{url} lists no pages-articles dump. Download one yourself, and give its path.")


def _fetch(url: str, partial: Path, progress: Progress, pause: float) -> None:
    partial.touch()
    furthest, fruitless = partial.stat().st_size, 0
    while problem := _attempt(url, partial, progress):
        size = partial.stat().st_size
        furthest, fruitless = max(size, furthest), 0 if size > furthest else fruitless + 1
        if fruitless == _FRUITLESS_ATTEMPTS:
            raise InputError(
                f"The download from {urlsplit(url).netloc} keeps failing ({problem}). "
                f"The same command will carry on from the {size:,} bytes in {partial}."
            )
        time.sleep(pause * 2**fruitless)


def _attempt(url: str, partial: Path, progress: Progress) -> str | None:
    """Append what is missing. Returns why that stopped short, if another attempt might help."""
    have = partial.stat().st_size
    try:
        response = _open(url, {"Range": f"bytes={have}-"} if have else None)
    except HTTPError as error:
        error.close()
        if error.code == 416:  # Nothing lies past what we have. The checksum has the last word.
            return None
        if error.code < 500 and error.code not in (408, 429):
            raise InputError(f"Cannot download {url} ({error}). Try another mirror.") from None
        return str(error)
    except (OSError, HTTPException) as error:
        return str(error)
    have = have if response.status == 206 else 0
    total = None if response.length is None else have + response.length
    with response, partial.open("ab" if have else "wb") as out:
        if total and total - have > (free := shutil.disk_usage(partial.parent).free):
            raise InputError(
                f"The dump needs {total - have:,} more bytes, and {partial.parent} has {free:,} free. "
                "Make room."
            )
        while True:
            try:
                chunk = response.read1(1 << 20)
            except (OSError, HTTPException) as error:
                return str(error) or type(error).__name__
            if not chunk:
                break
            have += out.write(chunk)
            progress("Downloading", have, total or 2 * have)
        out.flush()
        os.fsync(out.fileno())
    return None if total in (None, have) else "the connection closed early"
