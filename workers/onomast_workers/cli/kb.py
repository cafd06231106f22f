"""`onomast kb`: building a knowledge base, and changing one."""

import json
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from onomast.errors import InputError
from onomast_workers.cli import kb_lists
from onomast_workers.cli.kb_progress import progress_display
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
    out: Annotated[
        Path, typer.Option("--out", "-o", help="The KB's folder. An earlier KB there is replaced.")
    ],
    dumps: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[DUMP]...",
            help="The files of one MediaWiki XML dump (plain, bz2 or gzip), or a wiki to download, "
            "such as simplewiki or enwiki.",
        ),
    ] = None,
    entities: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A list of your own entities. It needs no dump.")
    ] = None,
    language: Annotated[str, typer.Option(help="With a list and no dump: that of your documents.")] = "en",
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
    id_field: kb_lists.IdField = None,
    name_field: kb_lists.NameFields = None,
    alias_field: kb_lists.AliasFields = None,
    description_field: kb_lists.DescriptionFields = None,
    type: kb_lists.Type = None,
    encoding: kb_lists.Encoding = "utf-8",
) -> None:
    """Build a KB from a Wikipedia dump, your own list or both. An interrupted build carries on."""
    started, fields = (
        time.monotonic(),
        kb_lists.fields(id_field, name_field, alias_field, description_field, type),
    )
    listed, has_same_as = kb_lists.read(entities, fields, encoding) if entities else ([], False)
    if not dumps:
        from onomast.lists.alone import build_list_kb

        if not entities or reference_kb or page_props:
            raise InputError("Give a dump, or a wiki's name such as simplewiki, or only --entities FILE.")
        with progress_display(quiet=len(listed) < kb_lists.MANY) as progress:
            change = build_list_kb(listed, out, language, progress, has_same_as=has_same_as)
        kb_lists.show_added(out, change)
        print(f"Built {out} from the list alone. Next: onomast link --docs DOCS --kb {out} --only-own")
        return

    from onomast.kb.build import build_kb
    from onomast.kb.downloading.server import WIKIMEDIA, FileServer
    from onomast.kb.downloading.wiki import WikiDownload, is_wiki_name
    from onomast.lists.changes import match_after_a_build
    from onomast.training.retrain import retrain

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
        matched = match_after_a_build(out, listed, progress, has_same_as=has_same_as)
    if matched:
        kb_lists.show_added(out, matched)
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


for command in (kb_lists.add, kb_lists.remove, kb_lists.export):
    app.command()(command)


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
    from onomast.linking.pipeline import Pipeline
    from onomast.records import Settings

    try:
        pipeline = Pipeline(kb, Settings())
    except InputError as error:
        return {"ranker": None, "model": str(error)}
    return {"ranker": pipeline.settings.ranker, "model": pipeline.description}


def _show(path: Path) -> None:
    facts = _facts(path)
    first, *others = facts["dumps"] or ["none: it holds your list alone"]
    mapped = facts["reference_entities"]
    rows = {
        "Dump": f"{first} and {len(others):,} more" if others else first,
        "Language": facts["language"],
        **{label: f"{facts[name]:,}" for name, label in _COUNTS.items() if facts["dumps"]},
        "Wikidata ids": f"{facts['wikidata_ids']:,}" if facts["wikidata_ids"] else "none",
        "Own entities": f"{facts['own_entities']:,}",
        "Reference KB": "none" if mapped is None else f"holds {mapped:,} of the entities",
        "Ranker": facts["ranker"] or "none that works",
        "Model": facts["model"],
        "Size": f"{facts['bytes'] / 1e6:,.1f} MB, format {facts['format']}",
        "Fingerprint": facts["fingerprint"],
    }
    print("\n".join(f"{label:<14}{value}" for label, value in rows.items()))
