"""Numbers and sentences for people to read."""

import io
import os
import sys
from datetime import timedelta
from typing import Any

import typer

from onomast.errors import InputError


class _Dispensable(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return os.write(self.fileno(), data)
        except OSError:
            return len(data)


def outlive_terminal() -> None:
    """From now on, drop messages that stderr will not take. A closed terminal must not cost the answers."""
    stream = sys.__stderr__
    if sys.stderr is None:  # It was closed at the start, and `print` would take None for stdout.
        sys.stderr = io.TextIOWrapper(io.FileIO(os.devnull, "w"), "utf-8", "replace")
    elif stream is not None and stream is sys.stderr:
        stream.flush()
        raw = _Dispensable(stream.fileno(), "w", closefd=False)
        sys.stderr = io.TextIOWrapper(
            io.BufferedWriter(raw), stream.encoding, stream.errors, line_buffering=True
        )


def say(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr)


def ask(question: str) -> bool:
    """No, unless someone at a terminal says yes."""
    return sys.stdin is not None and sys.stdin.isatty() and typer.confirm(question, err=True)


def confirm(question: str, yes: bool) -> None:
    if not (yes or ask(question)):
        raise InputError("Nothing was changed. To go ahead without being asked, give --yes.")


def counted(number: int, one: str, several: str = "") -> str:
    return f"{number:,} {one if number == 1 else several or one + 's'}"


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else str(timedelta(seconds=round(seconds)))


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"


def plain(text: str) -> str:
    """A user's text on one line, with nothing that a terminal would obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in " ".join(text.split()))
