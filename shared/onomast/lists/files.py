"""The user's own entities in a table: reading any list, and writing one that reads back."""

import re
import zlib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TextIO, get_args

import msgspec
from msgspec.structs import replace

from onomast.errors import InputError, quoted
from onomast.formats.faults import Fault, id_problem, place
from onomast.formats.gold import is_nil
from onomast.formats.outputs.tabular import write_text_table
from onomast.formats.tables.reader import read_table
from onomast.formats.tables.rows import FieldError, Row, text_field
from onomast.kb.titles import page_url
from onomast.languages.folding import words_of
from onomast.lists.columns import Fields, Layout, layout_of
from onomast.records import NO_ARTICLE, Article, EntityType, FieldKind, OwnEntity
from onomast.text.spans import LONGEST_NAME

COLUMNS: dict[str, FieldKind] = dict.fromkeys(
    ("id", "name", "aliases", "description", "type", "same_as"), "text"
)
_TYPES: dict[str, EntityType] = {
    **{type.lower(): type for type in get_args(EntityType)},
    **dict.fromkeys(("person", "people", "individual"), "PER"),
    **dict.fromkeys(("organisation", "organization", "company", "business", "firm"), "ORG"),
    **dict.fromkeys(("place", "location", "city", "country"), "GPE"),
}
_EDITABLE = ("name", "aliases", "description", "type", "same_as")
# Commas are common inside names, so they separate nothing.
_BETWEEN_ALIASES = re.compile(r"[|;\r\n]")
_PAGE_ID = "?curid="


class Listed(NamedTuple):
    line: int
    row: Row
    """As the file has it."""
    layout: Layout
    entity: OwnEntity
    """Its name is its id, where the file has no ids."""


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


def read_list(path: Path, fields: Fields, encoding: str, *, ids: bool) -> Iterator[Listed]:
    """Any bad row is an InputError. Ids are looked for only with `ids`, and a name may be empty."""
    label, layouts = str(path), dict[tuple[str, ...], Layout]()
    if fields.type and not _type_named(fields.type):
        raise InputError(f"{quoted(fields.type)} is no type. Choose person, company, place, work or event.")
    for record in read_table(path, fields.header, encoding, as_written=True):
        if isinstance(record, Fault):
            raise InputError(str(record))
        line, row = record
        if (headings := tuple(row)) not in layouts:
            # A JSON record may leave out a field that the first one has.
            every = list(dict.fromkeys([*headings, *next(iter(layouts), ())]))
            layouts[headings] = layout_of(every, fields, label, ids=ids)
        try:
            entity = _entity(row, layouts[headings], fields)
        except FieldError as error:
            raise InputError(f"{place(label, line)}: {error}") from None
        yield Listed(line, row, layouts[headings], entity)


def read_entities(
    path: Path, *, encoding: str = "utf-8", fields: Fields | None = None
) -> Iterator[OwnEntity]:
    """Any bad row is an InputError, so read them all before changing a KB."""
    return (
        each.entity for each in with_sound_ids(read_list(path, fields or Fields(), encoding, ids=True), path)
    )


def with_sound_ids(rows: Iterable[Listed], path: Path) -> Iterator[Listed]:
    """A row that only repeats an earlier one is left out."""
    seen: dict[str, tuple[int, OwnEntity]] = {}
    for each in rows:
        line, earlier = seen.setdefault(each.entity.id, (each.line, each.entity))
        if problem := _problem(each, line, earlier):
            raise InputError(f"{place(str(path), each.line)}: {problem}")
        if earlier is each.entity:
            yield each


def _problem(listed: Listed, first_line: int, first: OwnEntity) -> str | None:
    id = listed.entity.id
    if not listed.entity.name:
        which = f"entity {quoted(id)}" if id else "the row"
        return f"{which} has no name. Give it one, or choose the column of names with --name-field."
    if not id:
        column = quoted(listed.layout.id or "")
        return f"the row has no id under {column}. Give it one, or choose another column with --id-field."
    if is_nil(id):
        return f"the id {id} would be read as a NIL cluster in answers. Choose another."
    if first != listed.entity and listed.layout.id is None:
        return (
            f"{quoted(id)} is on line {first_line} too, and the file has no ids to tell the two apart. "
            "Add a column called id, or choose one with --id-field."
        )
    if first != listed.entity:
        return (
            f"the id {quoted(id)} is already used on line {first_line}. "
            "Keep one row, with the other names as its aliases."
        )
    return id_problem("row", id)


def _entity(row: Row, layout: Layout, fields: Fields) -> OwnEntity:
    def text(heading: str | None) -> str:
        return text_field(row, heading) if heading else ""

    name = " ".join(" ".join(map(text, layout.names)).split())
    aliases = tuple(dict.fromkeys(alias for heading in layout.aliases for alias in _aliases(row, heading)))
    if max(map(len, (name, *aliases))) > LONGEST_NAME:
        raise FieldError(f"a name is longer than the limit of {LONGEST_NAME:,} characters. Shorten it.")
    same_as = text(layout.same_as)
    return OwnEntity(
        text(layout.id) if layout.id else name,
        name,
        aliases,
        ". ".join(filter(None, map(text, layout.descriptions))),
        _type_named(text(layout.type)) or _type_named(fields.type or "person" * layout.is_of_people) or "UKN",
        NO_ARTICLE if same_as.lower() == NO_ARTICLE else same_as or None,
        text(layout.exported),
        _article(same_as, text(layout.page)),
    )


@lru_cache(256)
def _type_named(word: str) -> EntityType | None:
    return _TYPES.get(" ".join(words_of(word)))


def page_address(article: Article) -> str:
    """It opens the page whatever that is called by then, and lets another KB find it too."""
    return f"{page_url(article.wiki, article.title)}{_PAGE_ID}{article.page_id}"


def _article(title: str, address: str) -> Article | None:
    """None if `same_as` has been edited since the address was written."""
    url, _, page_id = address.rpartition(_PAGE_ID)
    if not (
        title and page_id.isdecimal() and len(page_id) < 19 and url.endswith(path := page_url("", title))
    ):
        return None
    wiki = url.removesuffix(path)
    return Article(title, int(page_id), wiki) if wiki[-1:] in ("", "/", "=") else None


def cells_of(entity: OwnEntity, format: str) -> dict[str, Any]:
    """Under `COLUMNS`."""
    cells = {column: getattr(entity, column) for column in COLUMNS}
    if format != "jsonl":
        joined = "|".join(entity.aliases)
        is_plain = not (joined.startswith("[") or any(map(_BETWEEN_ALIASES.search, entity.aliases)))
        cells["aliases"] = joined if is_plain else msgspec.json.encode(entity.aliases).decode()
    return cells


def write_entities(entities: Iterable[OwnEntity], stream: TextIO, format: str) -> None:
    if format not in ("csv", "jsonl"):
        raise InputError(f"Entities cannot be written as {quoted(format)}. Choose csv or jsonl.")
    rows = (cells_of(entity, format) | {"exported": entity.exported} for entity in entities)
    write_text_table(rows, COLUMNS | {"exported": "text"}, stream, format)


def _aliases(row: Row, heading: str) -> Iterator[str]:
    names = row.get(heading)
    if not isinstance(names, list):
        cell = text_field(row, heading)
        names = _list_in(cell) or _BETWEEN_ALIASES.split(cell)
    return filter(None, (text_field({"alias": name}, "alias") for name in names))


def _list_in(cell: str) -> list[str] | None:
    """The names in a cell such as ["A", "B"]."""
    if not (cell.startswith(('["', "['", "[]")) and cell.endswith("]")):
        return None
    try:
        return msgspec.json.decode(cell, type=list[str]) or [""]
    except msgspec.DecodeError:
        raise FieldError(f"the aliases {quoted(cell)} are no JSON list. Write them as A|B.") from None
