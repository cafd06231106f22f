"""`onomast kb pull`, and the options of the commands whose --kb may be an address."""

from pathlib import Path
from typing import Annotated

import typer

from onomast_workers.cli.phrases import counted, megabytes

KbOrAddress = Annotated[
    str | None,
    typer.Option(
        "--kb", envvar="ONOMAST_KB", metavar="KB", help="A KB's folder, or an address to keep a copy from."
    ),
]
Token = Annotated[
    str | None, typer.Option(envvar="ONOMAST_TOKEN", help="For an `onomast serve` that asks for one.")
]


def pull(
    url: Annotated[
        str, typer.Argument(metavar="URL", help="An `onomast serve`, or a KB's folder on a web server.")
    ],
    kb: Annotated[Path, typer.Argument(metavar="KB", help="The copy's folder.")],
    token: Token = None,
) -> None:
    """Fetch what linking needs of a KB, or bring a copy up to date. The same command carries on."""
    from onomast.kb.pull import pull_kb, source_at
    from onomast_workers.cli.kb_progress import progress_display

    with progress_display() as progress:
        pulled = pull_kb(source_at(url, token), kb, progress=progress)
    fetched = f"Fetched {counted(pulled.files, 'file')}, {megabytes(pulled.size)}." if pulled.files else ""
    print(f"{fetched or 'Nothing to fetch.'} {kb} has the fingerprint {pulled.fingerprint}.")
