"""The `onomast` command. Commands import what is heavy themselves, so that start-up stays quick."""

import atexit
import gc
import io
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from onomast.errors import InputError
from onomast_workers.cli.phrases import outlive_terminal
from onomast_workers.outages import Outage, is_disk_full, redact

app = typer.Typer(
    help="Link names in documents to Wikipedia entities, or to clusters of unknown ones.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _show_version(asked: bool) -> None:
    if asked:
        from onomast.versions import code_version

        print(f"onomast {code_version()}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def _commands() -> None:
    """One line a command, in the order of the help page."""
    from onomast_workers.cli import collection, controls, kb, link
    from onomast_workers.cli.demo import demo
    from onomast_workers.cli.doctor import doctor
    from onomast_workers.cli.entities import entities
    from onomast_workers.cli.explain import explain
    from onomast_workers.cli.export import export
    from onomast_workers.cli.forget import forget
    from onomast_workers.cli.kb_lists import match
    from onomast_workers.cli.score import score
    from onomast_workers.cli.serve import serve
    from onomast_workers.cli.status import status
    from onomast_workers.cli.train import train
    from onomast_workers.cli.upgrade import upgrade
    from onomast_workers.cli.worker import worker

    app.command()(demo)
    app.add_typer(kb.app, name="kb")
    app.command()(link.link)
    app.command()(entities)
    app.command()(match)
    app.command()(score)
    app.command()(train)
    app.command()(explain)
    app.add_typer(collection.app, name="collection")
    app.command()(forget)
    app.command()(upgrade)
    command: Callable[..., None]
    for command in (link.submit, worker, serve, doctor):
        app.command(rich_help_panel="A cluster")(command)
    for command in (
        status,
        export,
        entities,
        controls.retry,
        controls.pause,
        controls.resume,
        controls.cancel,
        controls.delete,
    ):
        app.command(rich_help_panel="Jobs")(command)


def main() -> None:
    """Exit 2 is bad usage or input. Exit 3 is work that could not be finished now, and can be resumed."""
    outlive_terminal()
    if sys.platform == "win32":
        _fail("Onomast runs on Linux and macOS. On Windows, install it inside WSL.", 2)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # It gets the bytes that a file would, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    # Otherwise Python takes a third of a second to take numba and SQLAlchemy apart.
    atexit.register(gc.freeze)
    _commands()
    try:
        app(prog_name="onomast")
    except InputError as error:
        _fail(str(error), 3 if is_disk_full(error) else 2)
    except Outage as error:
        _fail(str(error), 3)
    except OSError as error:
        if is_disk_full(error):
            _fail(f"The disk is full ({error}). Make room and run the same command again.", 3)
        _fail(str(error), 2)


def _fail(message: str, status: int) -> None:
    print(f"onomast: {redact(message)}", file=sys.stderr)
    sys.exit(status)
