"""Logs on stderr: readable on a terminal, JSON otherwise, and never with a password."""

import logging
import os
import sys
from typing import Any

import structlog

from onomast.errors import InputError
from onomast_workers.outages import redact

_LEVELS = ("debug", "info", "warning", "error")


class _Stderr(logging.Handler):
    """Looks the stream up each time, since a progress bar replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            sys.stderr.write(self.format(record) + "\n")
            sys.stderr.flush()
        except (OSError, ValueError):
            # A full disk or a closed pipe under the log is no reason to fail a batch.
            return


def configure(default_level: str = "info") -> None:
    level = (os.environ.get("ONOMAST_LOG_LEVEL") or default_level).lower()
    if level not in _LEVELS:
        raise InputError(f"ONOMAST_LOG_LEVEL is {level!r}. Choose from {', '.join(_LEVELS)}.")
    number = logging.getLevelNamesMapping()[level.upper()]
    shared: list[Any] = [structlog.processors.add_log_level, structlog.processors.TimeStamper(fmt="iso")]
    renderer: Any = (
        structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer()
    )
    formatter = structlog.stdlib.ProcessorFormatter
    last: list[Any] = [
        formatter.remove_processors_meta,
        structlog.processors.format_exc_info,
        _redact,
        renderer,
    ]
    handler = _Stderr()
    handler.setFormatter(formatter(foreign_pre_chain=shared, processors=last))
    logging.basicConfig(handlers=[handler], level=max(number, logging.WARNING), force=True)
    logging.captureWarnings(True)
    logging.getLogger("onomast").setLevel(number)
    structlog.configure(
        processors=[*shared, formatter.wrap_for_formatter],
        logger_factory=lambda *_: logging.getLogger("onomast"),
        wrapper_class=structlog.make_filtering_bound_logger(number),
    )


def _redact(_logger: Any, _method: str, event: dict[str, Any]) -> dict[str, Any]:
    return {key: redact(value) if isinstance(value, str) else value for key, value in event.items()}
