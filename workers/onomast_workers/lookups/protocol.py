"""What is sent to MediaWiki's search API, and what its replies mean."""

import re
from importlib.metadata import version
from typing import Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from onomast.errors import InputError
from onomast.wikimedia import checked_contact, retry_after_seconds, user_agent
from onomast_workers.lookups.policy import Policy

DEFAULT_URL = "https://en.wikipedia.org/w/api.php"
LONGEST_NAME = 300
LONGEST_PAUSE = 3600.0
LAG_PAUSE = 5.0

Outcome = Literal["suggested", "no_suggestion", "throttled", "server_error", "network_error", "refused"]

_SYNTAX = re.compile(r'["*?~\\:!|\x00-\x1f]|&&')
_OPERATORS = {"AND", "OR", "NOT"}
_PASSING_ERRORS: dict[str, Outcome] = {
    "maxlag": "throttled",
    "ratelimited": "throttled",
    "cirrussearch-too-busy-error": "throttled",
    "cirrussearch-backend-error": "server_error",
}


class Endpoint(Struct, frozen=True):
    url: str
    contact: str

    @classmethod
    def checked(cls, url: str | None, contact: str | None) -> "Endpoint | None":
        """The endpoint that the operator's options name, or None if they leave lookups off."""
        check_options(url, contact)
        if contact is None:
            return None
        url = _checked_url(url.strip() if url else DEFAULT_URL)
        return cls(url, checked_contact(contact, url))

    @property
    def user_agent(self) -> str:
        return user_agent(self.contact, f"aiohttp/{version('aiohttp')}")


def check_options(url: str | None, contact: str | None) -> None:
    """All that can be checked before the KB is known."""
    if contact is None:
        if url is not None:
            raise InputError("--lookup-url needs --contact: without it no name leaves this machine.")
        return
    checked_contact(contact, None if url is None else _checked_url(url.strip()))
    Policy.from_environment()  # A bad setting is refused now, and not by every batch.


def _checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    # The URL is not repeated in the message, since it may hold a password.
    if not usable or "@" in parts.netloc or not re.fullmatch(r"[^\s?#\x00]{1,500}", url):
        raise InputError(
            f"--lookup-url must be the http or https address of a MediaWiki API, such as {DEFAULT_URL}, "
            "with no user name, password or query."
        )
    return url


class Reply(Struct, frozen=True):
    outcome: Outcome
    suggestion: str | None = None
    error: str | None = None
    """None when the wiki answered the question, be it with no suggestion."""
    pause: float = 0.0
    """Seconds for which the wiki wants to hear from none of our workers."""


def search_text(name: str) -> str:
    """The name with nothing left that the wiki would read as search syntax; empty if it cannot be asked."""
    if len(name) > LONGEST_NAME or "\x00" in name:
        return ""
    words = (word.lstrip("-") for word in _SYNTAX.sub(" ", name).split())
    return " ".join(word.lower() if word in _OPERATORS else word for word in words if word)


def parameters(name: str) -> dict[str, str]:
    return {
        "action": "query",
        "list": "search",
        "srsearch": search_text(name),
        "srinfo": "suggestion|totalhits",
        "srprop": "",
        "srlimit": "1",
        "srnamespace": "0",
        "format": "json",
        "formatversion": "2",
        "maxlag": "5",
    }


class _SearchInfo(Struct, frozen=True):
    suggestion: str | None = None


class _Search(Struct):
    searchinfo: _SearchInfo = _SearchInfo()


class _Error(Struct):
    code: str
    info: str = ""


class _Body(Struct):
    query: _Search | None = None
    error: _Error | None = None


def read_reply(status: int, retry_after: str | None, body: bytes) -> Reply:
    pause = min(retry_after_seconds(retry_after), LONGEST_PAUSE)
    if status == 429:
        return Reply("throttled", error="HTTP 429", pause=pause or LAG_PAUSE)
    if status >= 500 or status == 408:
        return Reply("server_error", error=f"HTTP {status}", pause=pause)
    if status != 200:
        return Reply("refused", error=f"HTTP {status}. Check --lookup-url and --contact.", pause=pause)
    try:
        parsed = msgspec.json.decode(body, type=_Body)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        parsed = _Body()
    if parsed.error:
        code = parsed.error.code
        error = f"{code}: {parsed.error.info}"[:300].replace("\x00", " ")
        pause = max(pause, LAG_PAUSE) if code == "maxlag" else pause
        return Reply(_PASSING_ERRORS.get(code, "refused"), error=error, pause=pause)
    if not parsed.query:
        return Reply("server_error", error="The reply is not a MediaWiki search result.", pause=pause)
    suggestion = (parsed.query.searchinfo.suggestion or "").strip()
    return Reply("suggested", suggestion) if search_text(suggestion) else Reply("no_suggestion")
