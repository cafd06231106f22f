"""What Wikimedia asks of the programs that use its servers."""

import re
import time
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

from onomast.errors import InputError, quoted
from onomast.versions import release

UNKNOWN_CLIENT_RATE = 10.0
"""Requests a minute that Wikimedia allows a client whose contact it does not recognise."""

_PROJECTS = (
    *("wikipedia", "wikimedia", "wiktionary", "wikibooks", "wikinews", "wikiquote", "wikisource"),
    *("wikiversity", "wikivoyage", "wikidata", "wikifunctions", "mediawiki", "wikimediafoundation"),
)
_DOMAINS = tuple(f"{project}.org" for project in _PROJECTS)
# Reserved for documentation, tests and private networks, so nobody can be reached there.
_UNREACHABLE = (
    *("example.com", "example.org", "example.net", "example.edu"),
    *("example", "test", "invalid", "localhost", "local", "internal"),
)
_DOMAIN = r"((?:[a-z0-9](?:[a-z0-9-]*[a-z0-9])?\.)+[a-z][a-z0-9-]*[a-z0-9])"
_EMAIL_OR_URL = re.compile(rf"(?:[\w+-]@|\bhttps?://){_DOMAIN}", re.IGNORECASE)
_LONGEST_CONTACT = 200


def is_wikimedia(url: str) -> bool:
    return _is_under(urlsplit(url).hostname or "", _DOMAINS)


def is_reachable(contact: str) -> bool:
    """Whether it holds an email address or a full URL, on a domain that can be someone's own."""
    return any(not _is_under(domain, _UNREACHABLE) for domain in _EMAIL_OR_URL.findall(contact))


def checked_contact(contact: str, url: str | None) -> str:
    """The operator's contact, fit to be sent to `url`. With None, it is only fit for a header."""
    contact = contact.strip()
    if not (0 < len(contact) <= _LONGEST_CONTACT and contact.isascii() and contact.isprintable()):
        raise InputError(
            f"--contact goes into the User-Agent header, so it must be 1 to {_LONGEST_CONTACT} printable "
            "ASCII characters. Give an email address or a URL at which the wiki's operators can reach you."
        )
    if url and is_wikimedia(url) and not is_reachable(contact):
        raise InputError(
            f"--contact {quoted(contact)} will not do for {urlsplit(url).hostname}. Wikimedia wants your own "
            "email address, or a full URL that starts with https://, and no example domain. "
            f"It allows other clients only {UNKNOWN_CLIENT_RATE:g} requests a minute."
        )
    return contact


def user_agent(contact: str | None, library: str) -> str:
    """`library` is the HTTP client with its version, as in aiohttp/3.12."""
    return f"Onomast/{release()} ({contact}) {library}" if contact else f"Onomast/{release()} {library}"


def retry_after_seconds(header: str | None) -> float:
    """Retry-After is a number of seconds or a date. Anything else asks for no wait."""
    if not header:
        return 0.0
    try:
        if header.strip().isdecimal():
            return float(header)
        return max(parsedate_to_datetime(header).timestamp() - time.time(), 0.0)
    except (ValueError, OverflowError):
        return 0.0


def _is_under(host: str, domains: tuple[str, ...]) -> bool:
    return f".{host.lower().rstrip('.')}".endswith(tuple(f".{domain}" for domain in domains))
