"""Requests to a server of files: one at a time, with retries, and resumed from the last byte."""

import hashlib
import os
import re
import shutil
import sys
import time
import urllib.request
from collections.abc import Callable
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from typing import TypeVar
from urllib.error import HTTPError
from urllib.parse import urlsplit

from onomast.errors import InputError
from onomast.wikimedia import checked_contact, retry_after_seconds, user_agent

WIKIMEDIA = "https://dumps.wikimedia.org"

_TIMEOUT_SECONDS = 60
_FRUITLESS_ATTEMPTS = 5
_LONGEST_WAIT_SECONDS = 900
_LONGEST_LISTING = 20_000_000
_ABSENT = (HTTPStatus.NOT_FOUND, HTTPStatus.GONE)
_BUSY = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
_HASHES = {40: ("sha1", "SHA-1"), 64: ("sha256", "SHA-256")}
"""By the length of a checksum."""
_Result = TypeVar("_Result")

Received = Callable[[int, int], None]
"""Is told how many bytes of a file have arrived, and how many it has."""


class RefusedError(InputError):
    """Asking again would not help."""

    def __init__(self, url: str, error: HTTPError, advice: str) -> None:
        super().__init__(f"Cannot download {url} ({error}). {advice}")
        self.status = error.code


class UnreachableError(InputError):
    """Asking again later may help."""


class _PassingError(Exception):
    """Another attempt may go better."""

    def __init__(self, cause: object, wait: float = 0) -> None:
        super().__init__(str(cause) or type(cause).__name__)
        self.wait = wait


class FileServer:
    """Paths are relative to its address. `pause` is the seconds before a retry; it doubles if none helps.

    The token is sent only once the server has asked for one, and never to where it redirects.
    """

    def __init__(
        self,
        url: str = WIKIMEDIA,
        contact: str | None = None,
        *,
        token: str | None = None,
        pause: float = 2.0,
        advice: str = "Try another mirror.",
    ) -> None:
        if not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", url):
            raise InputError("A server's address must be http:// or https://, with no password or query.")
        self.url, self._pause, self._advice = url.rstrip("/"), pause, advice
        library = f"Python-urllib/{sys.version_info.major}.{sys.version_info.minor}"
        self._agent = user_agent(contact and checked_contact(contact, url), library)
        self._token, self._wants_token = token, False

    def text(self, path: str) -> str | None:
        """A listing or a status file. None if the server has no such file."""

        def whole(response: HTTPResponse) -> str:
            content = _read(response.read, _LONGEST_LISTING)
            if response.length and len(content) < _LONGEST_LISTING:
                raise _PassingError("the connection closed early")
            return content.decode(errors="replace")

        try:
            return self._ask(path, whole)
        except RefusedError as refusal:
            if refusal.status in _ABSENT:
                return None
            raise

    def size(self, path: str) -> int:
        """0 if the server does not say."""
        return self._ask(path, lambda response: response.length or 0)

    def download(self, path: str, target: Path, checksum: str, received: Received) -> None:
        """Through TARGET.partial, from which a later call carries on."""
        partial = target.with_name(f"{target.name}.partial")
        self._complete(path, partial, received)
        if wrong := mismatch(partial, checksum):
            partial.unlink()
            raise InputError(f"{self.url}/{path} {wrong}, so it was deleted. Run the command again.")
        partial.replace(target)

    def _ask(self, path: str, read: Callable[[HTTPResponse], _Result]) -> _Result:
        fruitless = 0
        while True:
            try:
                with self._open(path) as response:
                    return read(response)
            except _PassingError as problem:
                fruitless += 1
                self._wait(problem, fruitless, "Check the address and the network.")

    def _complete(self, path: str, partial: Path, received: Received) -> None:
        partial.touch()
        furthest, fruitless = partial.stat().st_size, 0
        while True:
            try:
                return self._append(path, partial, received)
            except _PassingError as problem:
                size = partial.stat().st_size
                furthest, fruitless = max(size, furthest), 0 if size > furthest else fruitless + 1
                advice = f"The same command will carry on from the {size:,} bytes in {partial}."
                self._wait(problem, fruitless, advice)

    def _wait(self, problem: _PassingError, fruitless: int, advice: str) -> None:
        host = urlsplit(self.url).netloc
        if problem.wait > _LONGEST_WAIT_SECONDS:
            raise UnreachableError(
                f"{host} asks for a wait of {problem.wait / 60:,.0f} minutes. {advice}"
            ) from None
        if fruitless == _FRUITLESS_ATTEMPTS:
            raise UnreachableError(f"The download from {host} keeps failing ({problem}). {advice}") from None
        time.sleep(max(problem.wait, self._pause * 2**fruitless))

    def _open(self, path: str, start: int = 0) -> HTTPResponse:
        url = f"{self.url}/{path}"
        headers = {"User-Agent": self._agent} | ({"Range": f"bytes={start}-"} if start else {})
        try:
            request = urllib.request.Request(url, headers=headers)
            if self._wants_token:
                request.add_unredirected_header("Authorization", f"Bearer {self._token}")
            response: HTTPResponse = urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS)
        except HTTPError as error:
            error.close()
            asks = error.code == HTTPStatus.UNAUTHORIZED and error.headers["WWW-Authenticate"] == "Bearer"
            if asks and self._token and not self._wants_token:
                self._wants_token = True
                return self._open(path, start)
            if error.code < HTTPStatus.INTERNAL_SERVER_ERROR and error.code not in _BUSY:
                advice = "Give the server's token in ONOMAST_TOKEN." if asks else self._advice
                raise RefusedError(url, error, advice) from None
            raise _PassingError(error, retry_after_seconds(error.headers.get("Retry-After"))) from None
        except (OSError, HTTPException, ValueError) as error:
            raise _PassingError(error) from None
        return response

    def _append(self, path: str, partial: Path, received: Received) -> None:
        have = partial.stat().st_size
        try:
            response = self._open(path, have)
        except RefusedError as refusal:
            if refusal.status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return  # Nothing lies past what we have. The checksum has the last word.
            raise
        have = have if response.status == HTTPStatus.PARTIAL_CONTENT else 0
        total = None if response.length is None else have + response.length
        with response, partial.open("ab" if have else "wb") as out:
            if total and total - have > (free := shutil.disk_usage(partial.parent).free):
                raise InputError(
                    f"The download needs {total - have:,} more bytes, and {partial.parent} has {free:,} "
                    "free. Make room."
                )
            while chunk := _read(response.read1, 1 << 20):
                have += out.write(chunk)
                received(have, total or 2 * have)
            out.flush()
            os.fsync(out.fileno())
        if total not in (None, have):
            raise _PassingError("the connection closed early")


def mismatch(path: Path, checksum: str) -> str | None:
    algorithm, name = _HASHES.get(len(checksum), _HASHES[40])
    with path.open("rb") as stream:
        matches = hashlib.file_digest(stream, algorithm).hexdigest() == checksum
    return None if matches else f"does not match its published {name} checksum"


def _read(read: Callable[[int], bytes], size: int) -> bytes:
    try:
        return read(size)
    except (OSError, HTTPException) as error:
        raise _PassingError(error) from None
