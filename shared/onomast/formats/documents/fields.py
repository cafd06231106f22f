"""Making documents of a user's records: which field is the id, which hold the text, and which are kept."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

from msgspec import Struct

from onomast.errors import InputError, quoted
from onomast.formats.faults import Fault, document_problem, undecoded_at
from onomast.formats.outputs.kinds import as_field_value
from onomast.formats.queries import QUERY_COLUMNS, as_query
from onomast.formats.tables.rows import Columns, FieldError, Row, text_field
from onomast.records import Document, FieldValue, Part, Query, Syntax

Record = Mapping[str, Any]

_ID_NAMES = ("doc_id", "id", "document_id")
_TEXT_NAMES = ("text", "content", "contents", "body")
_BETWEEN_PARTS = "\n\n"
_ABSENT: Any = object()

_RECORDS_SAMPLED = 2_000
_FIRST_RECORDS_SAMPLED = 5
"""Of each file, however many have been sampled before it."""
_HEADINGS_SHOWN = 12
_TITLES = frozenset({"title", "headline", "subject", "summary", "abstract"})
_WORD = re.compile(r"(?<!\S)[^\W\d_]{2,}[.,;:!?]?(?!\S)")
_CLOCK = re.compile(r"\d:\d\d")
# A feed or a CMS puts HTML into a field. Prose that mentions a tag seldom has these.
_HTML = re.compile(
    r"\A\s*<(?:!doctype html|(?:html|body|div|p|h[1-6]|article|section|span|ul|table|figure)[\s>])"
    r"|[\w.!?\"”>]</(?:p|a|b|i|em|strong|div|span|li)>|<br\s?/?>",
    re.I,
)
_WHOLE_PAGE = re.compile(r"<(?:!doctype\s+html|html|head|body)[\s>]", re.I)


class Choices(Struct, frozen=True, kw_only=True):
    """How documents are read. The field names are those that the user typed."""

    id_field: str | None = None
    text_fields: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    whole_page: bool = False
    context: int = 0
    """Characters to export on each side of a name."""
    is_foreign: Callable[[Document], bool] | None = None
    """With it, the documents in another language than the KB's are counted."""


class Found(Struct, frozen=True):
    document: Document
    file: str
    """The path under the folder. With the line, it orders a corpus that has no query file."""
    place: str
    spans: tuple[Query | Fault, ...] | None = None


def field_names(given: Iterable[str]) -> tuple[str, ...]:
    """Each may be several names with commas between them."""
    names = (name.strip() for each in given for name in each.split(","))
    return tuple(dict.fromkeys(str(as_field_value(name)) for name in names if name))


def html_syntax(text: str, whole_page: bool) -> Syntax:
    """A fragment has no menus to leave out."""
    return "article" if not whole_page and _WHOLE_PAGE.search(text) else "html"


def field_syntax(text: str, whole_page: bool) -> Syntax | None:
    """A field has no extension to go by."""
    return html_syntax(text, whole_page) if "<" in text and _HTML.search(text) else None


class Selector:
    """It remembers what it has seen, to tell of fields that no record had and of prose that was not read."""

    def __init__(self, choices: Choices) -> None:
        self.choices = choices
        self._texts = tuple(dict.fromkeys(choices.text_fields))
        self._asked = {
            **dict.fromkeys(choices.keep, "--keep"),
            **dict.fromkeys(self._texts, "--text-field"),
            **({} if choices.id_field is None else {choices.id_field: "--id-field"}),
        }
        self._missing = set(self._asked)
        self._headings: dict[str, None] = {}
        self._sampled = 0
        self._filled: Counter[str] = Counter()
        self._prose: Counter[str] = Counter()
        self._usual_text: str | None = None
        """The field in which other records had their text, if the user named none."""
        self._key = lru_cache(4096)(_key)
        self.header = Columns(
            {
                "id": (choices.id_field,) if choices.id_field else _ID_NAMES,
                "text": self._texts or _TEXT_NAMES,
            },
            required=("text",),
        )
        """What shows a table's row to be its header."""

    def wanted(self, headings: Iterable[str]) -> set[str]:
        """Those of a table's columns that `document` reads."""
        keys = tuple(headings)
        asked = [(each,) for name in self._asked for each in (name, name.partition(".")[0])]
        groups: list[tuple[str, ...]] = [*asked, *self.header.names.values(), ("spans",)]
        return {key for names in groups if (key := self._key(keys, names))}

    def has_text(self, record: Record) -> bool:
        return bool(self._text_fields(record))

    def id_of(self, record: Record, file: str, number: int) -> str:
        """Without one, the record's number in its file is what joins an answer back to it."""
        if self.choices.id_field is None and (key := self._key(tuple(record), _ID_NAMES)):
            return _as_id(record[key]) or f"{file}:{number}"
        return self.given_id(record) or f"{file}:{number}"

    def given_id(self, record: Record) -> str:
        """That under --id-field, or ""."""
        value = _ABSENT if self.choices.id_field is None else self._get(record, self.choices.id_field)
        return "" if value is _ABSENT else _as_id(value)

    def document(self, record: Record, file: str, where: str, number: int) -> Found | Fault:
        """`number` counts the file's records from 1."""
        try:
            id = self.id_of(record, file, number)
        except FieldError as error:
            return Fault(where, f"a document: {error}")
        if number <= _FIRST_RECORDS_SAMPLED or self._sampled < _RECORDS_SAMPLED:
            self.sample(record)
        fields = self.kept(record)
        try:
            document = self._joined(id, record, fields)
        except FieldError as error:
            return Fault(where, f"document {quoted(id)} {error}", id)
        if problem := document_problem(document):
            return Fault(where, problem, id)
        spans = record.get(self._key(tuple(record), ("spans",)) or "spans")
        if spans is None:
            return Found(document, file, where)
        if not isinstance(spans, list):
            return Fault(
                where, f'the spans of {quoted(id)} are no list. Write [{{"start": 0, "end": 5}}].', id
            )
        return Found(document, file, where, tuple(_span(span, id, where) for span in spans))

    def kept(self, record: Record) -> dict[str, FieldValue]:
        values = ((name, self._get(record, name)) for name in self.choices.keep)
        return {name: None if value is _ABSENT else as_field_value(value) for name, value in values}

    def note_headings(self, headings: Iterable[str]) -> None:
        for heading in headings:
            if len(self._headings) <= _HEADINGS_SHOWN and heading.strip():
                self._headings[heading.strip()] = None

    def sample(self, record: Record) -> None:
        self._sampled += 1
        self.note_headings(record)
        keys = tuple(record)
        read = {self._key(keys, (name,)) for name in self._texts} or {self._key(keys, _TEXT_NAMES)}
        read.add(self._key(keys, self.header.names["id"]))
        for key, value in record.items():
            if key not in read and isinstance(value, str) and value.strip():
                self._filled[key] += 1
                self._prose[key] += _reads_as_text(key, value)

    def unread_fields(self) -> tuple[str, ...]:
        """Those that mostly hold sentences or titles."""
        unread = [key for key, count in self._filled.items() if 2 * self._prose[key] >= count]
        return tuple(str(as_field_value(key.strip())) for key in unread[:_HEADINGS_SHOWN])

    def check(self) -> None:
        """Once all is read. A misspelt name would otherwise give an empty column, or half the text."""
        for name, option in self._asked.items():
            if name in self._missing:
                known = (
                    f"The fields are {listed(self._headings)}."
                    if self._headings
                    else "Only tables, JSON, Parquet and mail have fields."
                )
                raise InputError(f"{option} {quoted(name)}: no document has that field. {known}")

    def advice(self, records: Iterable[Record]) -> str:
        """How to name the text of records in which it was not found."""
        lengths: Counter[str] = Counter()
        for record in records:
            lengths.update({key: value.count(" ") for key, value in record.items() if isinstance(value, str)})
        if not (likeliest := (+lengths).most_common(1)):
            return "Name the field that holds it with --text-field."
        return f"Name the field that holds it, as in --text-field {quoted(likeliest[0][0].strip())}."

    def _get(self, record: Record, name: str) -> Any:
        """`user.name` is a field of that name, or else the field `name` of the object `user`."""
        value: Any = record
        for step in [name] if self._key(tuple(record), (name,)) is not None else name.split("."):
            if not isinstance(value, Mapping) or (key := self._key(tuple(value), (step,))) is None:
                return _ABSENT
            value = value[key]
        self._missing.discard(name)
        return value

    def _text_fields(self, record: Record) -> list[tuple[str, Any]]:
        if not self._texts:
            key = self._key(tuple(record), _TEXT_NAMES)
            return [] if key is None else [(key, record[key])]
        return [(name, value) for name in self._texts if (value := self._get(record, name)) is not _ABSENT]

    def _textless(self, record: Record) -> str:
        names = self._texts or [key for key, _ in self._text_fields(record)] or [self._usual_text or "text"]
        lack = f"has no string under {' or '.join(map(quoted, names))}."
        if self._usual_text is None:
            return f"{lack} {self.advice([record])}"
        others = [key for key, value in record.items() if _reads_as_text(key, value)]
        if not others:
            return f"{lack} Give it a text, or leave it out."
        options = " ".join(f"--text-field {quoted(name)}" for name in (others[0], *names))
        return f"{lack} To link what it has, name every text field, as in {options}."

    def _joined(self, id: str, record: Record, fields: dict[str, FieldValue]) -> Document:
        texts = {}
        for name, value in self._text_fields(record):
            if isinstance(value, str) or (self._texts and type(value) is int):  # A title such as 1984.
                texts[name] = str(value)
            elif as_field_value(value) is not None:
                raise FieldError(f"has no string under {quoted(name)}. Put its text there.")
        if not texts:
            raise FieldError(self._textless(record))
        self._usual_text = self._usual_text or next(iter(texts))
        text = _BETWEEN_PARTS.join(texts.values())
        if undecoded_at(text) is not None:
            raise FieldError("holds a NUL character or half of a surrogate pair. Take that out.")
        parts, start = [], 0
        for name, part in texts.items() if len(self._texts) > 1 else ():
            parts.append(Part(name, start, start + len(part)))
            start += len(part) + len(_BETWEEN_PARTS)
        syntax = next(
            filter(None, (field_syntax(part, self.choices.whole_page) for part in texts.values())), None
        )
        return Document(id, text, syntax is not None, syntax, tuple(parts), fields)


def listed(headings: Iterable[str]) -> str:
    names = [quoted(heading.strip(), 40) for heading in headings if heading.strip()]
    return ", ".join(names[:_HEADINGS_SHOWN]) + (" and more" if len(names) > _HEADINGS_SHOWN else "")


def _key(keys: tuple[str, ...], names: tuple[str, ...]) -> str | None:
    """The key that stands for the first of the names that has one. An exact spelling wins."""
    for name in names:
        if name in keys:
            return name
        if (at := Columns({"": (name,)}, ()).match(list(keys)).get("")) is not None:
            return keys[at]
    return None


def _as_id(value: Any) -> str:
    if not isinstance(value, str | dict):
        value = as_field_value(value)
    # pandas makes floats of a column of whole numbers that has a gap.
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    return text_field({"id": value}, "id")


def _reads_as_text(key: str, value: object) -> bool:
    """A title or a sentence, and no date, code or address."""
    if not isinstance(value, str) or not value.strip():
        return False
    if key.lower() in _TITLES:
        return True
    words = len(_WORD.findall(value, 0, 200))
    return words > 4 or (words > 2 and not _CLOCK.search(value, 0, 200))


def _span(span: object, doc_id: str, where: str) -> Query | Fault:
    row: Row
    if isinstance(span, dict):
        values = list(span.values())
        row = {field: values[at] for field, at in QUERY_COLUMNS.match(list(span)).items()}
        row.setdefault("name", span.get("text"))
    elif isinstance(span, list) and len(span) >= 2:
        row = {"start": span[0], "end": span[1]}
    elif isinstance(span, str):
        row = {"name": span}
    else:
        reason = f'the span {quoted(str(span))} is not understood. Write {{"start": 0, "end": 5}} or [0, 5].'
        return Fault(where, reason)
    if row.get("id") is None:
        extent = row.get("name") if row.get("start") is None else f"{row['start']}-{row.get('end')}"
        row["id"] = f"{doc_id}:{extent}"
    if any(isinstance(value, str) and undecoded_at(value) is not None for value in row.values()):
        return Fault(
            where, f"a span of {quoted(doc_id)} holds a NUL or half a surrogate pair. Take that out."
        )
    return as_query(row | {"doc_id": doc_id}, 0, where)
