"""The commands for a list of the user's own: `kb add`, `kb remove`, `kb export` and `match`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from onomast.errors import InputError, quoted
from onomast_workers.cli.destination import Destination
from onomast_workers.cli.kb_progress import progress_display
from onomast_workers.cli.options import Out
from onomast_workers.cli.phrases import counted, say

if TYPE_CHECKING:
    from onomast.lists.changes import Change
    from onomast.lists.columns import Fields, Layout
    from onomast.records import OwnEntity

MANY = 20_000
"""Rows. Fewer are done too soon for a display of progress."""
_SHOWN = 10
_PANEL = "The list's columns"

_Kb = Annotated[Path, typer.Argument(metavar="KB", help="The KB's folder.")]
_List = Annotated[
    Path,
    typer.Argument(
        help="CSV, Excel, JSON Lines or Parquet: name, and any of id, aliases, description, type, same_as."
    ),
]
_Format = Annotated[str | None, typer.Option(help="csv, jsonl or parquet. By default, from the extension.")]
IdField = Annotated[str | None, typer.Option(metavar="F", help="The column of ids.", rich_help_panel=_PANEL)]
NameFields = Annotated[
    list[str] | None,
    typer.Option(metavar="F", help="The column of names. Several are joined.", rich_help_panel=_PANEL),
]
AliasFields = Annotated[
    list[str] | None,
    typer.Option(metavar="F", help="A column of other names or tickers. Repeatable.", rich_help_panel=_PANEL),
]
DescriptionFields = Annotated[
    list[str] | None,
    typer.Option(
        metavar="F", help="A column that says what it is or does. Repeatable.", rich_help_panel=_PANEL
    ),
]
Type = Annotated[
    str | None,
    typer.Option(help="The type of rows that give none: person, company or place.", rich_help_panel=_PANEL),
]
Encoding = Annotated[str, typer.Option(help="The list's encoding.", rich_help_panel=_PANEL)]


def add(
    kb: _Kb,
    file: _List,
    id_field: IdField = None,
    name_field: NameFields = None,
    alias_field: AliasFields = None,
    description_field: DescriptionFields = None,
    type: Type = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Add entities of your own, and match them to their articles. An id that the KB has is updated."""
    from onomast.kb.manifest import read_manifest
    from onomast.lists.changes import add_entities

    read_manifest(kb)
    entities, has_same_as = read(
        file, fields(id_field, name_field, alias_field, description_field, type), encoding
    )
    with progress_display(quiet=len(entities) < MANY) as progress:
        change = add_entities(kb, entities, progress, has_same_as=has_same_as)
    show_added(kb, change)


def remove(
    kb: _Kb, ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Ids that `kb add` was given.")]
) -> None:
    """Remove entities of your own."""
    from onomast.lists.changes import remove_entities

    change = remove_entities(kb, ids)
    _show_total(kb, f"Removed {change.removed:,}", change.total)


def export(kb: _Kb, out: Out = None, format: _Format = None) -> None:
    """Write your own entities with their matches, in the form that `onomast kb add` reads."""
    from onomast.lists.matches import export_entities

    destination, format = Destination(out), _table_format(out, format)
    with destination.open() as stream:
        count = export_entities(kb, stream, format)
    if destination.path:
        say(f"Wrote {counted(count, 'entity', 'entities')} to {out}.")


def match(
    file: _List,
    kb: Annotated[Path, typer.Option(envvar="ONOMAST_KB", help="The KB's folder.")],
    out: Out = None,
    format: _Format = None,
    id_field: IdField = None,
    name_field: NameFields = None,
    alias_field: AliasFields = None,
    description_field: DescriptionFields = None,
    type: Type = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Find the Wikipedia article of each row in a table of names. It changes nothing in the KB."""
    from onomast.kb.base import KnowledgeBase
    from onomast.kb.manifest import require_articles
    from onomast.lists.files import read_list
    from onomast.lists.matches import write_matches

    destination, format = Destination(out), _table_format(out, format)
    destination.keep_clear_of(file)
    wikipedia = KnowledgeBase(kb, own=False)
    require_articles(kb, wikipedia.manifest, "matching")
    chosen = fields(id_field, name_field, alias_field, description_field, type)
    listed = list(read_list(file, chosen, encoding, ids=bool(id_field)))
    if not any(each.entity.name for each in listed):
        raise InputError(f"{file} holds no names. Choose their column with --name-field.")
    say(*_unused(listed[0].layout, [x for x in listed[0].row if x.lower() != "id"]))
    with progress_display(quiet=len(listed) < MANY) as progress, destination.open() as stream:
        tally = write_matches(wikipedia, listed, stream, format, progress)
    say(
        f"Matched {tally.matched:,} of {counted(tally.rows, 'row')}, with {tally.doubtful:,} more doubtful. "
        "Correct same_as where you know better, and give the file to `onomast kb add`."
    )


def _table_format(out: Path | None, format: str | None) -> str:
    from onomast.formats.outputs.tabular import TABLE_FORMATS

    extension = out.suffix.lower().removeprefix(".") if out else ""
    chosen = (format or {"ndjson": "jsonl", "": "csv", "txt": "csv"}.get(extension, extension)).lower()
    if chosen not in TABLE_FORMATS:
        raise InputError(f"A list cannot be written as {quoted(chosen)}. Choose {', '.join(TABLE_FORMATS)}.")
    return chosen


def fields(
    id: str | None,
    names: list[str] | None,
    aliases: list[str] | None,
    descriptions: list[str] | None,
    type: str | None,
) -> "Fields":
    from onomast.lists.columns import Fields

    return Fields(id, names or (), aliases or (), descriptions or (), type)


def read(file: Path, chosen: "Fields", encoding: str) -> tuple[list["OwnEntity"], bool]:
    """The entities, and whether the file has a column for same_as. It says which columns it took."""
    from onomast.lists.files import read_list, with_sound_ids

    rows = with_sound_ids(read_list(file, chosen, encoding, ids=True), file)
    if (first := next(rows, None)) is None:
        raise InputError(f"{file} holds no entities. Give each a row, with its id and name.")
    entities = [first.entity, *(each.entity for each in rows)]
    say(*_columns_taken(first.layout, list(first.row)))
    return entities, first.layout.same_as is not None or any(each.same_as for each in entities)


def _columns_taken(layout: "Layout", headings: list[str]) -> Iterator[str]:
    if layout.id != "id" or layout.names != ["name"]:
        ids = f"ids are from {quoted(layout.id)}" if layout.id else "each name is its own id"
        yield f"Names are from {' and '.join(map(quoted, layout.names))}, and {ids}."
    yield from _unused(layout, headings)


def _unused(layout: "Layout", headings: list[str]) -> Iterator[str]:
    used = {
        *layout.names,
        *layout.aliases,
        *layout.descriptions,
        *layout[4:],
        layout.id,
        "confidence",
        "candidates",
    }
    if unused := [heading for heading in headings if heading not in used]:
        listed = ", ".join(map(quoted, unused[:_SHOWN])) + " and more" * (len(unused) > _SHOWN)
        yield f"Not used: {listed}. --description-field and --alias-field take more columns."


def show_added(kb: Path, change: "Change") -> None:
    from onomast.kb.articles import broken_matches
    from onomast.kb.manifest import read_manifest

    _show_total(kb, f"Added {change.added:,} and updated {change.updated:,}", change.total)
    if read_manifest(kb).dumps:
        print(
            *_matches(kb, change.given, {each.id for each in change.broken}),
            *broken_matches(change.broken),
            sep="\n",
        )


def _matches(kb: Path, given: Sequence["OwnEntity"], broken: set[str]) -> Iterator[str]:
    found = [(each, each.article) for each in given if each.article and each.id not in broken]
    sure = [(each, article) for each, article in found if not article.is_doubtful]
    told = sum(bool(each.same_as) for each, _ in sure)
    by_user = f", {told:,} of them by same_as" if told else ""
    yield (
        f"Matched {len(sure):,} of {len(given):,} to an article{by_user}, "
        f"with {len(found) - len(sure):,} more doubtful."
    )
    doubtful = sorted((pair for pair in found if pair[1].is_doubtful), key=lambda pair: -pair[1].confidence)
    for each, article in doubtful[:_SHOWN]:
        yield f"  {each.id}: {each.name} may be {quoted(article.title)} ({article.confidence:.2f})"
    firsts: dict[str, str] = {}
    shared = [
        (each, one, first)
        for each, one in sure
        if (first := firsts.setdefault(one.title, each.id)) != each.id
    ]
    for each, article, first in shared[:_SHOWN]:
        yield f"  {first} and {each.id} are both {quoted(article.title)}. Its mentions get one of the ids."
    if doubtful or shared:
        yield (
            f"`onomast kb export {kb} -o exported.csv` has them all. "
            "Set same_as to a title or to none, and add that file."
        )


def _show_total(kb: Path, change: str, total: int) -> None:
    from onomast.kb.base import KnowledgeBase

    held, fingerprint = counted(total, "entity", "entities"), KnowledgeBase(kb).fingerprint
    print(f"{change}. {kb} now holds {held} of your own, and its fingerprint is {fingerprint}.")
