"""The error that users are meant to read."""


class InputError(Exception):
    """Bad usage or input. The message names the place, the cause and the way out."""


class TooManyNames(InputError):
    """A document is past the limit, which shows only once its names have been found."""


def quoted(text: str, longest: int = 80) -> str:
    """A user's text for a message: in quotes, on one line, with no control characters, and cut if long."""
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text[:longest])
    return f'"{shown}…"' if len(text) > longest else f'"{shown}"'
