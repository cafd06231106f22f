"""How hard the wiki may be pressed. The defaults are Wikimedia's rules for a client without a login."""

import math
import os
import random

from msgspec import Struct
from msgspec.structs import fields

from onomast.errors import InputError


class Policy(Struct, frozen=True, kw_only=True):
    """Each field can be set by ONOMAST_LOOKUP_ and its name in capitals."""

    rate: float = 180.0
    """Requests a minute, for all workers together."""
    concurrency: int = 1
    """Requests at once, for all workers together."""
    timeout: float = 10.0
    """Seconds for a whole request."""
    slow_reply: float = 1.0
    """Seconds. A request that takes longer is a sign that the wiki is busy."""
    slow_pause: float = 5.0
    """Seconds for which nobody asks after such a request."""
    attempts: int = 4
    backoff: float = 2.0
    """Seconds before a name's second attempt, at most. It doubles with each further one."""
    breaker_failures: int = 5
    """Failures in a row that open the breaker."""
    breaker_pause: float = 30.0
    """Seconds between single probes while the breaker is open."""

    @classmethod
    def from_environment(cls) -> "Policy":
        values = {}
        for field in fields(cls):
            variable = f"ONOMAST_LOOKUP_{field.name.upper()}"
            if not (text := os.environ.get(variable)):
                continue
            try:
                value = field.type(text)
            except ValueError:
                value = 0
            if not 0 < value < math.inf:
                kind = "a whole number" if field.type is int else "a number"
                raise InputError(f"{variable} is {text!r}. It must be {kind} above 0.")
            values[field.name] = value
        return cls(**values)

    @property
    def lease(self) -> float:
        """Seconds after which a request whose worker has died no longer counts as under way."""
        return self.timeout + 5

    def delay(self, failures: int) -> float:
        """Seconds before a name is asked again. The jitter keeps names that failed together apart."""
        return min(self.backoff * 2.0 ** min(failures - 1, 20), 300.0) * random.uniform(0.5, 1.0)
