"""Failures that are no document's fault, and keeping passwords out of what is said about them."""

import errno
import re
from urllib.parse import unquote

_IN_URL = re.compile(r"(://[^/:@\s]*:)(\S+)(@)")
_IN_QUERY = re.compile(r"(password=)([^&\s]+)()")
_passwords: set[str] = set()

# How a worker process tells its supervisor of an outage.
EXIT_DISK_FULL = 75
EXIT_DAMAGED = 76


class Outage(Exception):
    """The store, the broker or the disk cannot be used now. The work can go on once it can."""


class DiskFull(Outage):
    pass


class Refused(Outage):
    """A server answers, and does not let us in."""


class BrokerOutage(Outage):
    pass


class BrokerRefused(BrokerOutage, Refused):
    pass


class Permanent(Outage):
    """Waiting will not mend it, so the command ends and names the remedy."""


class Damaged(Permanent):
    """The store's files are corrupt."""


class CannotStart(Permanent):
    """Worker processes die before they take any work."""


def keep_secret(url: str) -> None:
    """Have `redact` hide this URL's password even where a library quotes it alone."""
    for found in (*_IN_URL.finditer(url), *_IN_QUERY.finditer(url)):
        _passwords.update((found[2], unquote(found[2])))


def redact(text: str) -> str:
    text = _IN_QUERY.sub(r"\1***", _IN_URL.sub(r"\1***\3", text))
    for password in sorted(_passwords, key=len, reverse=True):
        text = re.sub(rf"(?<=['\"]){re.escape(password)}(?=['\"])", "***", text)
    return text


def is_disk_full(error: BaseException | None) -> bool:
    """Looks through the errors that libraries wrap it in."""
    if error is None:
        return False
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return True
    return is_disk_full(error.__cause__ or error.__context__)
