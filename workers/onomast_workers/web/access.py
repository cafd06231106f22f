"""Who may use the server.

Without a token it listens on loopback only, and the danger is another site in the operator's browser: the
Host check stops DNS rebinding and the Origin check stops forged requests. With a token there is no cookie,
so a browser holds no authority that another site, under whatever host name, could borrow.
"""

import hmac
import ipaddress
import time
from urllib.parse import urlsplit

from aiohttp import web

from onomast.errors import InputError

SHORTEST_TOKEN = 16
TICKET_SECONDS = 60

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Access:
    def __init__(self, host: str, token: str | None) -> None:
        if not token and not _is_loopback(host):
            raise InputError(
                f"--host {host!r} would show the store's documents to the network. "
                "Set ONOMAST_TOKEN or --token (`openssl rand -hex 24` makes one), or keep to 127.0.0.1."
            )
        if token and (len(token) < SHORTEST_TOKEN or not all("!" <= c <= "~" for c in token)):
            raise InputError(
                f"The token must be {SHORTEST_TOKEN} or more ASCII characters with no space. "
                "`openssl rand -hex 24` makes one."
            )
        self._token = (token or "").encode()

    def check(self, request: web.Request) -> None:
        if not self._token and not _is_loopback(_split(f"//{request.host}")[0]):
            raise web.HTTPForbidden(text="Without a token, this server answers to localhost only.")
        origin = request.headers.get("Origin")
        if origin is not None and _split(origin)[1] != request.host.lower():
            raise web.HTTPForbidden(text="Requests from other sites are refused.")
        # The page and its files hold no data, so a link to them may come from anywhere.
        if request.path in ("/", "/healthz") or request.path.startswith("/static/"):
            return
        if request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
            raise web.HTTPForbidden(text="Requests from other sites are refused.")
        if self._token and not (self._has_token(request) or self._has_ticket(request)):
            raise web.HTTPUnauthorized(
                text="Send the server's token as `Authorization: Bearer TOKEN`.",
                headers={"WWW-Authenticate": "Bearer"},
            )

    def ticket(self, path: str) -> str:
        """Leave to GET one path for a minute. A browser cannot send a header with a download."""
        until = str(int(time.time()) + TICKET_SECONDS)
        return f"{until}.{self._signature(until, path)}"

    def _has_token(self, request: web.Request) -> bool:
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        return scheme.lower() == "bearer" and hmac.compare_digest(_raw(given.strip()), self._token)

    def _has_ticket(self, request: web.Request) -> bool:
        until, _, signature = request.query.get("ticket", "").partition(".")
        genuine = hmac.compare_digest(_raw(signature), _raw(self._signature(until, request.path)))
        return genuine and request.method == "GET" and time.time() < int(until)

    def _signature(self, until: str, path: str) -> str:
        return hmac.new(self._token, _raw(f"{len(until)} {until} {path}"), "sha256").hexdigest()


def _raw(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _split(url: str) -> tuple[str, str]:
    """Its host name, and that name with the port."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return "", ""
    return parts.hostname or "", parts.netloc.lower()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
