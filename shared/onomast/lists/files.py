"""The user's own entities, as CSV or JSON Lines."""

import csv
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO, get_args

import msgspec
from msgspec.structs import replace

from onomast.errors import InputError, quoted
from onomast.formats.faults import Fault, id_problem, place
from onomast.formats.gold import is_nil
from onomast.formats.tables.reader import read_table
from onomast.formats.tables.rows import Columns, FieldError, Row, text_field
from onomast.formats.tables.sheets import as_text_cell
from onomast.records import EntityType, OwnEntity
from onomast.text.spans import LONGEST_NAME

_COLUMNS = Columns(
    {
        "id": ("id", "entity_id"),
        "name": ("name", "label"),
        "aliases": ("aliases", "alias", "other_names"),
        "description": ("description", "text"),
        "type": ("type", "entity_type"),
        "same_as": ("same_as", "wikipedia", "wikipedia_title", "wikidata", "wikidata_id"),
        "exported": ("exported",),
    },
    required=("id", "name"),
)
_TYPES: dict[str, EntityType] = {
    **{type.lower(): type for type in get_args(EntityType)},
    **dict.fromkeys(("person", "people"), "PER"),
    **dict.fromkeys(("organisation", "organization", "company"), "ORG"),
    **dict.fromkeys(("place", "location", "city", "country"), "GPE"),
}
_EDITABLE = ("name", "aliases", "description", "type", "same_as")
# Commas are common inside names, so they separate nothing.
_BETWEEN_ALIASES = re.compile(r"[|;\r\n]")


def as_exported(entity: OwnEntity) -> OwnEntity:
    return replace(entity, exported="-".join(["x", *(_checksum(entity, field) for field in _EDITABLE)]))


def unedited_fields(entity: OwnEntity) -> list[str]:
    """Those that are still as a collection's download had them."""
    checksums = zip(_EDITABLE, entity.exported.split("-")[1:], strict=False)
    return [field for field, checksum in checksums if checksum == _checksum(entity, field)]


def _checksum(entity: OwnEntity, field: str) -> str:
    """Blind to white space, which spreadsheets change."""
    value = getattr(entity, field) or ""
    text = "".join((value if isinstance(value, str) else "|".join(value)).split())
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"


def read_entities(path: Path, *, encoding: str = "utf-8") -> Iterator[OwnEntity]:
    """Any bad row is an InputError, so read them all before changing a KB."""
    label = str(path)
    seen: dict[str, int] = {}
    for record in read_table(path, _COLUMNS, encoding):
        if isinstance(record, Fault):
            raise InputError(str(record))
        line, row = record
        try:
            entity = _entity(row)
        except FieldError as error:
            raise InputError(f"{place(label, line)}: {error}") from None
        if seen.setdefault(entity.id, line) != line:
            raise InputError(
                f"{place(label, line)}: the id {quoted(entity.id)} is already used on line "
                f"{seen[entity.id]}. Keep one row, with the other names as its aliases."
            )
        yield entity


def write_entities(entities: Iterable[OwnEntity], stream: TextIO, format: str) -> None:
    if format == "jsonl":
        stream.writelines(msgspec.json.encode(entity).decode() + "\n" for entity in entities)
        return
    if format != "csv":
        raise InputError(f"Entities cannot be written as {quoted(format)}. Choose csv or jsonl.")
    writer = csv.writer(stream)
    writer.writerow(_COLUMNS.names)
    for entity in entities:
        aliases = "|".join(entity.aliases)
        if aliases.startswith("[") or any(map(_BETWEEN_ALIASES.search, entity.aliases)):
            aliases = msgspec.json.encode(entity.aliases).decode()
        cells = (entity.id, entity.name, aliases, entity.description, entity.type, entity.same_as or "")
        writer.writerow([*map(as_text_cell, cells), entity.exported])


def _entity(row: Row) -> OwnEntity:
    id, name = text_field(row, "id"), " ".join(text_field(row, "name").split())
    if problem := id_problem("row", id):
        raise FieldError(problem)
    if is_nil(id):
        raise FieldError(f"the id {id} would be read as a NIL cluster in answers. Choose another.")
    if not name:
        raise FieldError(f"entity {quoted(id)} has no name. Give it one.")
    aliases = _aliases(row)
    if max(map(len, (name, *aliases))) > LONGEST_NAME:
        raise FieldError(f"a name is longer than the limit of {LONGEST_NAME:,} characters. Shorten it.")
    type = _TYPES.get(text_field(row, "type").lower(), "UKN")
    description, same_as, exported = (text_field(row, x) for x in ("description", "same_as", "exported"))
    return OwnEntity(id, name, aliases, description, type, same_as or None, exported)


def _aliases(row: Row) -> tuple[str, ...]:
    names = row.get("aliases")
    if not isinstance(names, list):
        cell = text_field(row, "aliases")
        names = _list_in(cell) or _BETWEEN_ALIASES.split(cell)
    return tuple(dict.fromkeys(filter(None, (text_field({"alias": name}, "alias") for name in names))))


def _list_in(cell: str) -> list[str] | None:
    """The names in a cell such as ["A", "B"]."""
    if not (cell.startswith(('["', "['", "[]")) and cell.endswith("]")):
        return None
    try:
        return msgspec.json.decode(cell, type=list[str]) or [""]
    except msgspec.DecodeError:
        raise FieldError(f"the aliases {quoted(cell)} are no JSON list. Write them as A|B.") from None
