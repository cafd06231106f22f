"""The error that users are meant to read."""


class InputError(Exception):
    """Bad usage or input. The message names the place, the cause and the way out."""
