"""Numbers and sentences for people to read."""

import sys
from datetime import timedelta


def say(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr)


def counted(number: int, one: str, several: str = "") -> str:
    return f"{number:,} {one if number == 1 else several or one + 's'}"


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else str(timedelta(seconds=round(seconds)))


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"


def plain(text: str) -> str:
    """A user's text on one line, with nothing that a terminal would obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in " ".join(text.split()))
