"""Checking a broker's URL, without the cost of importing Celery."""

from urllib.parse import parse_qsl, urlsplit

from onomast.errors import InputError
from onomast_workers.outages import keep_secret

_TLS_OPTIONS = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile", "ssl_cert_reqs")
_BAD = (
    "--broker is not a Redis URL. Use redis://[:PASSWORD@]HOST[:PORT][/NUMBER], or rediss:// for TLS, "
    "and percent-encode any of / ? # ; [ ] in the password."
)


def redis_name(url: str) -> str:
    """The URL with its defaults filled in, and without its password."""
    keep_secret(url)
    try:
        parts = urlsplit(url)
        port, database = parts.port or 6379, int(parts.path.strip("/") or 0)
    except ValueError:
        raise InputError(_BAD) from None
    if parts.scheme not in ("redis", "rediss") or not parts.hostname or parts.fragment or ";" in url:
        raise InputError(_BAD)
    allowed = _TLS_OPTIONS if parts.scheme == "rediss" else ()
    if "@" in parts.query:
        raise InputError(_BAD)
    if any(option not in allowed for option, _ in parse_qsl(parts.query, keep_blank_values=True)):
        raise InputError(f"--broker takes options only with rediss://, and only {', '.join(_TLS_OPTIONS)}.")
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    return f"{parts.scheme}://{host}:{port}/{database}"
