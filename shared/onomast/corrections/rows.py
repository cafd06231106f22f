"""A corrections file: its rows, and reading and writing it as a table or as JSON Lines."""

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, TextIO, get_args

import msgspec
from msgspec import Struct

from onomast.clustering import nil_id
from onomast.corrections.names import WORD, name_key, spelling
from onomast.errors import InputError, quoted
from onomast.formats.faults import Fault, FileError, place
from onomast.formats.queries import QUERY_COLUMNS
from onomast.formats.tables.reader import read_table
from onomast.formats.tables.rows import Columns, FieldError, Row, offset_field, text_field
from onomast.formats.tables.sheets import as_text_cell
from onomast.kb.base import Entity
from onomast.records import Ids
from onomast.text.spans import LONGEST_NAME

NIL, IGNORE = "NIL", "IGNORE"
LABEL = "NIL:"
"""Mentions whose links are this and one label make a NIL cluster by themselves."""
DOUBTFUL = 0.5
"""An answer with a lower confidence is in doubt."""
MOST_ROWS = 200_000

Only = Literal["", "found", "doubtful", "NIL"]
Place = int | tuple[str | None, str | None] | None
"""A row's documents: a `doc_key`, or a `doc_id` and a `doc_hash` of which one may be None, or all."""

_NOT_UTF8 = 'these bytes are not UTF-8 text. Save the file as UTF-8, which Excel calls "CSV UTF-8".'
_NIL_ID = re.compile(r"NIL([0-9]{1,15})")
_COLUMNS = Columns(
    {
        "name": QUERY_COLUMNS.names["name"],
        "link": ("link", "entity", "entity_id"),
        "doc_id": QUERY_COLUMNS.names["doc_id"],
        "start": (*QUERY_COLUMNS.names["start"], "offset"),
        "near": ("near",),
        **{
            name: (name,)
            for name in ("field", "only", "before", "after", "doc_hash", "page_id", "wikidata_id")
        },
    },
    required=("name", "link"),
)


class Target(Struct, frozen=True, array_like=True):
    """A correction's entity, as some KB had it."""

    entity: Entity
    reference_link: str | None
    wikidata_link: str | None

    def link_by(self, ids: Ids | None) -> str | None:
        return {"reference": self.reference_link, "wikidata": self.wikidata_link}.get(
            ids or "", self.entity.link
        )


class Correction(Struct, frozen=True, omit_defaults=True):
    name: str
    link: str
    doc_id: str | None = None
    start: int | None = None
    near: tuple[str, ...] = ()
    """Words in lower case, of which one must be close to the name."""
    field: str | None = None
    """The text field that `start` counts in, where a document has several."""
    only: Only = ""
    """Only names that were found, or only those in doubt, or only the id of an answer that is NIL anyway."""
    before: str = ""
    after: str = ""
    """The words around one mention, in lower case. They find it wherever it has moved in its document."""
    doc_hash: str | None = None
    page_id: int | None = None
    wikidata_id: str | None = None
    """What the link meant when the row was written. The fields after these are in no file."""
    target: Target | None = None
    doc_key: int | None = None
    """In a store, its document. `doc_id` is then only for showing."""
    id: str = ""
    """In a store, of the correction that it belongs to."""

    @property
    def place(self) -> Place:
        if self.doc_key is not None:
            return self.doc_key
        return (self.doc_id, self.doc_hash) if self.doc_id or self.doc_hash else None

    @property
    def is_anchored(self) -> bool:
        return bool(self.before or self.after)

    @property
    def gives_a_cluster(self) -> bool:
        return self.link.startswith(LABEL) or nil_number(self.link) is not None

    @property
    def subject(self) -> tuple[Any, ...]:
        """Two rows with one subject concern the same mentions."""
        around = self.before, self.after
        return spelling(self.name), self.place, self.start, self.near, self.field, self.only, around

    @property
    def merge(self) -> tuple[int, int] | None:
        """Where the name is a NIL id: the numbers of the cluster that goes and of the one that stays."""
        gone, kept = nil_number(self.name), nil_number(self.link)
        return None if gone is None or kept is None else (gone, kept)

    @property
    def nil_numbers(self) -> tuple[int, ...]:
        """Of the NIL ids that it names."""
        return tuple(number for number in map(nil_number, (self.name, self.link)) if number is not None)

    @property
    def names_an_entity(self) -> bool:
        return not is_keyword(self.link)


class CorrectionsFile(Struct, frozen=True):
    label: str
    rows: tuple[Correction, ...]
    lines: tuple[int, ...]

    def place(self, index: int) -> str:
        return place(self.label, self.lines[index])


def nil_number(link: str) -> int | None:
    return int(match[1]) if (match := _NIL_ID.fullmatch(link)) else None


def is_keyword(link: str) -> bool:
    return link in (NIL, IGNORE) or link.startswith(LABEL) or nil_number(link) is not None


def plain_link(link: str) -> str:
    """NIL, IGNORE and NIL ids may be typed in lower case."""
    if link[: len(LABEL)].upper() == LABEL:
        return LABEL + link[len(LABEL) :].strip()
    if (number := nil_number(link.upper())) is not None:
        return nil_id(number)
    return link.upper() if is_keyword(link.upper()) else link


def read_corrections(path: Path) -> CorrectionsFile:
    """Any bad row is an InputError. The links are not yet checked against a KB."""
    label, rows, lines = str(path), list[Correction](), list[int]()
    for line, row in _records(path):
        try:
            rows.append(correction_of(row))
        except FieldError as error:
            raise InputError(f"{place(label, line)}: {error}") from None
        lines.append(line)
        if len(rows) > MOST_ROWS:
            raise InputError(
                f"{label} has more than the limit of {MOST_ROWS:,} corrections. "
                "Give new names to the KB with `onomast kb add`, or leave out the rows of other corpora."
            )
    return CorrectionsFile(label, tuple(rows), tuple(lines))


def holds_corrections(path: Path) -> bool:
    """Whether a file of labels goes by name. Gold goes by query id."""
    columns = Columns({**_COLUMNS.names, "id": QUERY_COLUMNS.names["id"]}, _COLUMNS.required)
    try:
        _, first = next(_records(path, columns), (0, Row()))
    except InputError:
        return False
    return "id" not in first and first.keys() >= set(columns.required)


def _records(path: Path, columns: Columns = _COLUMNS) -> Iterator[tuple[int, Row]]:
    """Always UTF-8, as it is downloaded. In the corpus's encoding its names could silently match nothing."""
    if path.is_file() and not path.stat().st_size:
        return
    try:
        for record in read_table(path, columns):
            if isinstance(record, Fault):
                raise FileError(record)
            yield record
    except FileError as error:
        fault = error.fault
        raise InputError(
            f"{fault.place}: {_NOT_UTF8 if fault.code == 'encoding' else fault.reason}"
        ) from None


def correction_of(row: Row) -> Correction:
    name, doc_id = " ".join(text_field(row, "name").split()), text_field(row, "doc_id")
    # JSON's null says NIL, as it does in answers. An empty cell says nothing.
    link = NIL if row.get("link", "") is None else plain_link(text_field(row, "link"))
    start = offset_field(row, "start")
    if not name_key(name):
        raise FieldError("the correction has no name. Write the name as the documents have it.")
    if max(len(name), len(link)) > LONGEST_NAME:
        raise FieldError(f"its name or link is longer than the limit of {LONGEST_NAME:,} characters.")
    if link in ("", LABEL):
        raise FieldError(f"{quoted(name)} has no link. Write a title, an id, {NIL} or {IGNORE}.")
    only = {each.lower(): each for each in get_args(Only)}.get(text_field(row, "only").lower())
    if only is None:
        raise FieldError(
            f"its only is {quoted(text_field(row, 'only'))}. Write found, doubtful, NIL or nothing."
        )
    correction = Correction(
        *(name, link, doc_id or None, start, _near(row)),
        field=(text_field(row, "field") or None) if start is not None else None,
        only=only,
        before=" ".join(map(name_key, WORD.findall(text_field(row, "before")))),
        after=" ".join(map(name_key, WORD.findall(text_field(row, "after")))),
        doc_hash=text_field(row, "doc_hash").lower() or None,
        page_id=offset_field(row, "page_id"),
        wikidata_id=text_field(row, "wikidata_id") or None,
    )
    if start is not None and correction.place is None:
        raise FieldError(f"{quoted(name)} has a start and no doc_id. Name its document, or clear the start.")
    if correction.is_anchored and start is None:
        raise FieldError(f"{quoted(name)} has words before or after it and no start. Give that, or use near.")
    if only == "NIL" and not correction.gives_a_cluster:
        raise FieldError(f"{quoted(name)} is only for NIL answers, so its link must be a NIL id or label.")
    if nil_number(name) is not None and (correction.merge is None or doc_id or correction.near):
        raise FieldError(
            f"{name} is a NIL cluster, which can only be merged into another. "
            "Give that one's id as the link and nothing else, or correct the cluster's names."
        )
    return correction


def _near(row: Row) -> tuple[str, ...]:
    listed = row.get("near")
    parts = listed if isinstance(listed, list) else [listed]
    given = " ".join(text_field({"near": part}, "near") for part in parts).strip()
    words = tuple(sorted({name_key(word) for word in WORD.findall(given)}))
    if given and not words:
        raise FieldError(f"its near is {quoted(given)}, which holds no word. Write words, or nothing.")
    return words


def as_cells(row: Correction) -> dict[str, Any]:
    """The columns that are set, as JSON has them."""
    return {column: value for column in _COLUMNS.names if (value := getattr(row, column)) or value == 0}


def write_corrections(rows: Iterable[Correction], stream: TextIO, format: str) -> None:
    """Of rows with one subject only the last is written, since that one wins."""
    latest: dict[Any, dict[str, Any]] = {}
    for row in rows:
        latest.pop(row.subject, None)
        latest[row.subject] = as_cells(row)
    if format == "jsonl":
        stream.writelines(msgspec.json.encode(cells).decode() + "\n" for cells in latest.values())
        return
    writer = csv.writer(stream)
    writer.writerow(_COLUMNS.names)
    for cells in latest.values():
        cells["near"] = " ".join(cells.get("near", ()))
        writer.writerow(as_text_cell(str(cells.get(column, ""))) for column in _COLUMNS.names)
