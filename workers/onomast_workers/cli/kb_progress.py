"""Showing how far the work on a KB has come."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from onomast.progress import Progress, silent


@contextmanager
def progress_display(*, quiet: bool = False) -> Iterator[Progress]:
    """A bar for each step on a terminal. Elsewhere, a log record for each step and each half minute."""
    if quiet or not sys.stderr.isatty():
        yield silent if quiet else _logged()
        return
    from rich import progress as rich
    from rich.console import Console

    columns = (
        rich.BarColumn(),
        rich.TaskProgressColumn(),
        rich.TimeRemainingColumn(elapsed_when_finished=True),
    )
    steps: dict[str, rich.TaskID] = {}
    with rich.Progress(
        "{task.description}", *columns, console=Console(stderr=True), refresh_per_second=4
    ) as bars:

        def show(step: str, done: int, total: int) -> None:
            if step not in steps:
                steps[step] = bars.add_task(step, total=total, completed=done)
            bars.update(steps[step], completed=done, total=total)

        yield show


def _logged() -> Progress:
    import structlog

    from onomast_workers import logs

    logs.configure()
    begun: dict[str, tuple[float, int]] = {}
    logged_at: dict[str, float] = {}

    def log(step: str, done: int, total: int) -> None:
        now = time.monotonic()
        since, before = begun.setdefault(step, (now, done))
        if step not in logged_at or now - logged_at[step] > 30:
            logged_at[step], percent = now, 100 * done // max(total, 1)
            left = round((now - since) * (total - done) / (done - before)) if done > before else None
            structlog.get_logger().info("kb.progress", step=step, percent=percent, seconds_left=left)

    return log
