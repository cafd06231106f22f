"""`onomast kb`: building a knowledge base, and changing one."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from onomast.progress import Progress
from onomast_workers.cli.kb_pull import pull

if TYPE_CHECKING:
    from onomast.kb.base import KnowledgeBase
    from onomast.kb.building.needs import Needs

app = typer.Typer(help="Build, inspect and change a knowledge base (KB).", no_args_is_help=True)

_Kb = Annotated[Path, typer.Argument(metavar="KB", envvar="ONOMAST_KB", help="The KB's folder.")]
_Workers = Annotated[int | None, typer.Option(min=1, help="Processes to use.", show_default="one a core")]
_COUNTS = {
    "entities": "Entities",
    "redirects": "Redirects",
    "names": "Names",
    "links": "Links",
    "words": "Words",
}


@app.command()
def build(
    dumps: Annotated[
        list[str],
        typer.Argument(
            metavar="DUMP...",
            help="The files of one MediaWiki XML dump (plain, bz2 or gzip), or a wiki to download, "
            "such as simplewiki or enwiki.",
        ),
    ],
    out: Annotated[
        Path, typer.Option("--out", "-o", help="The KB's folder. An earlier KB there is replaced.")
    ],
    reference_kb: Annotated[
        Path | None,
        typer.Option(help="A TAC reference KB, as a file or a folder, whose ids answers will use."),
    ] = None,
    page_props: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The wiki's page_props.sql.gz, for Wikidata ids and disambiguation pages.",
            show_default="downloaded with a wiki",
        ),
    ] = None,
    train: Annotated[bool, typer.Option(help="Train the rankers on the dump's own links.")] = True,
    workers: _Workers = None,
    downloads: Annotated[Path, typer.Option(help="Where a downloaded dump is kept.")] = Path("dumps"),
    delete_dumps: Annotated[
        bool, typer.Option("--delete-dumps", help="Delete each downloaded file once it has been read.")
    ] = False,
    mirror: Annotated[
        str | None,
        typer.Option(metavar="URL", help="The server to download from.", show_default="Wikimedia's"),
    ] = None,
    contact: Annotated[
        str | None, typer.Option(help="Your email address or URL, which Wikimedia asks downloads to carry.")
    ] = None,
) -> None:
    """Build a KB from a Wikipedia dump. After an interruption, the same command carries on."""
    from onomast.kb.build import build_kb
    from onomast.kb.downloading.server import WIKIMEDIA, FileServer
    from onomast.kb.downloading.wiki import WikiDownload, is_wiki_name
    from onomast.training.retrain import retrain

    started = time.monotonic()
    wiki = None
    if len(dumps) == 1 and is_wiki_name(dumps[0]) and not Path(dumps[0]).is_file():
        server = FileServer(mirror or WIKIMEDIA, contact)
        wiki = WikiDownload(dumps[0], downloads, server, delete=delete_dumps)
    elif delete_dumps:
        raise typer.BadParameter("it is for a dump that the build downloads.", param_hint="--delete-dumps")
    with progress_display() as progress:
        notes = build_kb(
            wiki or [Path(dump) for dump in dumps],
            out,
            reference_kb=reference_kb,
            page_props=page_props,
            train=retrain if train else None,
            workers=workers,
            progress=progress,
            foresee=_foresee,
        )
    for note in notes:
        print(note, file=sys.stderr)
    print(f"Built {out} in {time.monotonic() - started:,.0f} s.")
    _show(out)


def _foresee(needs: "Needs") -> None:
    import structlog

    if sys.stderr.isatty():
        print(needs, file=sys.stderr)
    else:
        figures = {name: round(getattr(needs, name)) for name in ("disk", "memory", "seconds")}
        structlog.get_logger().info("kb.needs", **figures)


app.command()(pull)


@app.command()
def retrain(kb: _Kb, workers: _Workers = None) -> None:
    """Fit the KB's rankers again. It needs no dump."""
    from onomast.training.retrain import retrain

    with progress_display() as progress:
        retrain(kb, workers=workers, progress=progress)
    _show(kb)


@app.command()
def wikidata(
    kb: Annotated[Path, typer.Argument(metavar="KB", help="The KB's folder.")],
    file: Annotated[Path, typer.Argument(help="The wiki's WIKI-DATE-page_props.sql.gz.")],
) -> None:
    """Add Wikidata ids and short descriptions to a KB. It needs no rebuild."""
    from onomast.kb.base import KnowledgeBase
    from onomast.kb.wikidata import add_wikidata

    found = add_wikidata(kb, file)
    print(
        f"Of {found.entities:,} entities, {found.ids:,} have a Wikidata id and {found.descriptions:,} a "
        f"description in that file. The fingerprint of {kb} is now {KnowledgeBase(kb).fingerprint}."
    )
    if found.disambiguation_pages:
        print(
            f"The file marks {found.disambiguation_pages:,} of them as disambiguation pages. "
            "A rebuild with --page-props takes those out."
        )


@app.command()
def info(
    kb: _Kb, as_json: Annotated[bool, typer.Option("--json", help="Print a JSON object.")] = False
) -> None:
    """Show what a KB holds, and which ranker it uses."""
    if as_json:
        print(json.dumps(_facts(kb)))
    else:
        _show(kb)


@app.command()
def add(
    kb: Annotated[Path, typer.Argument(metavar="KB", help="The KB's folder.")],
    file: Annotated[
        Path,
        typer.Argument(help="CSV or JSON Lines: id, name, and any of aliases, description, type, same_as."),
    ],
    encoding: Annotated[str, typer.Option(help="The file's encoding.")] = "utf-8",
) -> None:
    """Add entities of your own. One whose id the KB has already is updated."""
    from onomast.errors import InputError
    from onomast.lists.changes import add_entities
    from onomast.lists.files import read_entities

    entities = list(read_entities(file, encoding=encoding))
    if not entities:
        raise InputError(f"{file} holds no entities. Give each a row, with its id and name.")
    change = add_entities(kb, entities)
    _show_change(kb, f"Added {change.added:,} and updated {change.updated:,}", change.total)


@app.command()
def remove(
    kb: Annotated[Path, typer.Argument(metavar="KB", help="The KB's folder.")],
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Ids that `kb add` was given.")],
) -> None:
    """Remove entities of your own."""
    from onomast.lists.changes import remove_entities

    change = remove_entities(kb, ids)
    _show_change(kb, f"Removed {change.removed:,}", change.total)


def _show_change(kb: Path, change: str, total: int) -> None:
    from onomast.kb.base import KnowledgeBase

    noun, fingerprint = "entity" if total == 1 else "entities", KnowledgeBase(kb).fingerprint
    print(f"{change}. {kb} now holds {total:,} {noun} of your own, and its fingerprint is {fingerprint}.")


def _facts(path: Path) -> dict[str, Any]:
    from onomast.kb.base import KnowledgeBase

    kb = KnowledgeBase(path)
    manifest = kb.manifest
    return {
        "format": manifest.format,
        "fingerprint": kb.fingerprint,
        "dumps": manifest.dumps,
        **{name: manifest.counts[name] for name in _COUNTS},
        "reference_entities": manifest.counts["reference_entities"] if manifest.has_reference else None,
        "own_entities": kb.size - kb.pages,
        "bytes": sum(file.stat().st_size for file in path.rglob("*") if file.is_file()),
        "ids": "reference" if manifest.has_reference else "wikipedia",
        **_ranker_facts(kb),
        "language": manifest.language,
        "stemmer": manifest.analysis.stemmer,
        "wikidata_ids": kb.wikidata_count,
    }


def _ranker_facts(kb: "KnowledgeBase") -> dict[str, str | None]:
    """Where the models cannot be used, the reason stands in the model's place."""
    from onomast.errors import InputError
    from onomast.linking.pipeline import Pipeline
    from onomast.records import Settings

    try:
        pipeline = Pipeline(kb, Settings())
    except InputError as error:
        return {"ranker": None, "model": str(error)}
    return {"ranker": pipeline.settings.ranker, "model": pipeline.description}


def _show(path: Path) -> None:
    facts = _facts(path)
    first, *others = facts["dumps"]
    mapped = facts["reference_entities"]
    rows = {
        "Dump": f"{first} and {len(others):,} more" if others else first,
        "Language": facts["language"],
        **{label: f"{facts[name]:,}" for name, label in _COUNTS.items()},
        "Wikidata ids": f"{facts['wikidata_ids']:,}" if facts["wikidata_ids"] else "none",
        "Own entities": f"{facts['own_entities']:,}",
        "Reference KB": "none" if mapped is None else f"holds {mapped:,} of the entities",
        "Ranker": facts["ranker"] or "none that works",
        "Model": facts["model"],
        "Size": f"{facts['bytes'] / 1e6:,.1f} MB, format {facts['format']}",
        "Fingerprint": facts["fingerprint"],
    }
    print("\n".join(f"{label:<14}{value}" for label, value in rows.items()))


@contextmanager
def progress_display() -> Iterator[Progress]:
    """A bar for each step on a terminal. Elsewhere, a log record for each step and each half minute."""
    if not sys.stderr.isatty():
        yield _logged()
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
