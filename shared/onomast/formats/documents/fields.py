"""Making documents of a user's records: which field is the id, which hold the text, and which are kept."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache
from typing import Any

from msgspec import Struct

from onomast.errors import InputError, quoted
from onomast.formats.documents.prose import UnreadProse, reads_as_text, strings_of
from onomast.formats.faults import Fault, document_fault, undecoded_at
from onomast.formats.outputs.kinds import as_field_value
from onomast.formats.queries import QUERY_COLUMNS, QueryFields, as_query
from onomast.formats.tables.rows import Columns, FieldError, Row, plain_heading, text_field
from onomast.records import Document, FieldValue, IdKind, Part, Syntax
from onomast.text.html import WHOLE_PAGE

Record = Mapping[str, Any]
_Finder = Callable[..., str | None]
"""Takes names, and gives the key of a record that stands for the first of them that has one."""

_ID_NAMES = ("doc_id", "id", "document_id")
_TEXT_NAMES = ("text", "content", "contents", "body")
_BETWEEN_PARTS = "\n\n"
_ABSENT: Any = object()

_HEADINGS_SHOWN = 12
# A feed or a CMS puts HTML into a field. Prose that mentions a tag seldom has these.
_HTML = re.compile(
    r"\A\s*<(?:!doctype html|(?:html|body|div|p|h[1-6]|article|section|span|ul|table|figure)[\s>])"
    r"|[\w.!?\"”>]</(?:p|a|b|i|em|strong|div|span|li)>|<br\s?/?>",
    re.I,
)


class Choices(Struct, frozen=True, kw_only=True):
    """How documents are read. The field names are those that the user typed."""

    id_field: str | None = None
    text_fields: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    whole_page: bool = False
    quotes: bool = True
    """Without it, the quotes in a TSV are ordinary characters."""
    find_names: bool = False
    """The spans that documents carry are ignored."""
    context: int = 0
    """Characters to export on each side of a name."""
    is_foreign: Callable[[Document], bool] | None = None
    """With it, the documents in another language than the KB's are counted."""

    @property
    def header(self) -> Columns:
        """What shows a table's row to be its header."""
        id_names = (self.id_field,) if self.id_field else _ID_NAMES
        return Columns({"id": id_names, "text": self.text_fields or _TEXT_NAMES}, required=("text",))


class Seen(Struct):
    """What the records so far have shown. After the first few it seldom changes."""

    asked: set[str] = set()
    """The fields that the user named and some record had."""
    headings: dict[str, None] = {}
    text_field: str | None = None
    """That in which records had their text."""
    enveloped: int = 0
    """By how many the records of the JSON file that is being read outnumber its values."""


class Placed(Struct, frozen=True):
    """A document, and where it stood."""

    document: Document
    file: str
    """The path under the folder. With the line, it orders a corpus that has no query file."""
    place: str
    spans: tuple[QueryFields | Fault, ...] | None = None


def field_names(given: Iterable[str]) -> tuple[str, ...]:
    """Each may be several names with commas between them."""
    names = (name.strip() for each in given for name in each.split(","))
    return tuple(dict.fromkeys(str(as_field_value(name)) for name in names if name))


def html_syntax(text: str, whole_page: bool) -> Syntax:
    """A fragment has no menus to leave out."""
    return "article" if not whole_page and WHOLE_PAGE.search(text) else "html"


def field_syntax(text: str, whole_page: bool) -> Syntax | None:
    """A field has no extension to go by."""
    return html_syntax(text, whole_page) if "<" in text and _HTML.search(text) else None


class Selector:
    """It remembers what it has seen, to tell of fields that no record had and of prose that was not read."""

    def __init__(self, choices: Choices, seen: Seen | None = None) -> None:
        self.choices = choices
        self.seen = seen or Seen()
        self.unread = UnreadProse()
        self._texts = tuple(dict.fromkeys(choices.text_fields))
        self._asked = {
            **dict.fromkeys(choices.keep, "--keep"),
            **dict.fromkeys(self._texts, "--text-field"),
            **({} if choices.id_field is None else {choices.id_field: "--id-field"}),
        }
        self._others = lru_cache(256)(self._other_keys)

    def wanted(self, headings: Iterable[str]) -> set[str]:
        """Those of a table's columns that `document` reads."""
        find = _finder_of(tuple(headings))
        asked = [(each,) for name in self._asked for each in (name, name.partition(".")[0])]
        return {
            key
            for names in (*asked, *self.choices.header.names.values(), ("spans",))
            if (key := find(*names))
        }

    def has_text(self, record: Record) -> bool:
        return bool(self._text_fields(record, _finder_of(tuple(record))))

    def has_prose(self, record: Record) -> bool:
        texts = self._text_fields(record, _finder_of(tuple(record)))
        return any(reads_as_text("", text) for _, text in strings_of([value for _, value in texts]))

    def id_of(self, record: Record, file: str, number: int) -> str:
        """Without one, the record's number in its file is what joins an answer back to it."""
        return self._id(record, _finder_of(tuple(record))) or f"{file}:{number}"

    def given_id(self, record: Record) -> str:
        """That under --id-field, or ""."""
        return self._id(record, _finder_of(tuple(record))) if self.choices.id_field else ""

    def document(self, record: Record, file: str, where: str, number: int) -> Placed | Fault:
        """`number` counts the file's records from 1."""
        find = _finder_of(tuple(record))
        try:
            given = self._id(record, find)
        except FieldError as error:
            return Fault(where, "id", f"a document: {error}")
        id = given or f"{file}:{number}"
        self.note(record)
        try:
            document = self._joined(id, "given" if given else "row", record, find)
        except FieldError as error:
            return Fault(where, error.code, f"document {quoted(id)} {error}", id)
        except RecursionError:
            reason = f"document {quoted(id)} has a value that is nested too deeply. Make it flatter."
            return Fault(where, "json", reason, id)
        if fault := document_fault(document, where):
            return fault
        spans = None if self.choices.find_names else record.get(find("spans") or "spans")
        if spans is None:
            return Placed(document, file, where)
        if not isinstance(spans, list):
            reason = f'the spans of {quoted(id)} are no list. Write [{{"start": 0, "end": 5}}].'
            return Fault(where, "field", reason, id)
        return Placed(document, file, where, tuple(span_query(span, id, where) for span in spans))

    def kept(self, record: Record, find: _Finder | None = None) -> dict[str, FieldValue]:
        find = find or _finder_of(tuple(record))
        values = ((name, self._get(record, name, find)) for name in self.choices.keep)
        return {name: None if value is _ABSENT else as_field_value(value) for name, value in values}

    def note_headings(self, headings: Iterable[str]) -> None:
        for heading in headings:
            if len(self.seen.headings) > _HEADINGS_SHOWN:
                break
            if heading.strip():
                self.seen.headings[heading.strip()] = None

    def note(self, record: Record) -> None:
        """Look for prose in the fields that are not read."""
        if keys := self._others(tuple(record)):
            self.unread.note(record, keys)

    def unread_fields(self) -> tuple[str, ...]:
        read = {plain_heading(name) for name in (*self._texts, self.choices.id_field or "")}
        fields = [each for each in self.unread.fields() if plain_heading(each) not in read - {""}]
        return (*fields[:_HEADINGS_SHOWN], *["…"] * (len(fields) > _HEADINGS_SHOWN))

    def check(self) -> None:
        """Once all is read. A misspelt name would otherwise give an empty column, or half the text."""
        for name, option in self._asked.items():
            if name not in self.seen.asked:
                known = (
                    f"The fields are {listed(self.seen.headings)}."
                    if self.seen.headings
                    else "Only tables, JSON, Parquet and mail have fields."
                )
                raise InputError(f"{option} {quoted(name)}: no document has that field. {known}")

    def _other_keys(self, keys: tuple[str, ...]) -> list[str]:
        self.note_headings(keys)
        find = _finder_of(keys)
        texts = map(find, self._texts) if self._texts else [find(*_TEXT_NAMES)]
        read = {*texts, find(*self.choices.header.names["id"]), find("spans")}
        return [key for key in keys if key not in read]

    def _id(self, record: Record, find: _Finder) -> str:
        if self.choices.id_field is not None:
            value = self._get(record, self.choices.id_field, find)
            return "" if value is _ABSENT else _as_id(value)
        return _as_id(record[key]) if (key := find(*_ID_NAMES)) else ""

    def _get(self, record: Record, name: str, find: _Finder) -> Any:
        """`user.name` is a field of that name, or else the field `name` of the object `user`."""
        first, dot, rest = name.partition(".")
        if (key := find(name)) is not None:
            value = record[key]
        elif not dot or (key := find(first)) is None or (value := _within(record[key], rest)) is _ABSENT:
            return _ABSENT
        self.seen.asked.add(name)
        return value

    def _text_fields(self, record: Record, find: _Finder) -> list[tuple[str, Any]]:
        if not self._texts:
            key = find(*_TEXT_NAMES)
            return [] if key is None else [(key, record[key])]
        values = ((name, self._get(record, name, find)) for name in self._texts)
        return [(name, value) for name, value in values if value is not _ABSENT]

    def _textless(self, record: Record, find: _Finder) -> str:
        names = self._texts or [find(*_TEXT_NAMES) or self.seen.text_field or "text"]
        lack = f"has no string under {' or '.join(map(quoted, names))}."
        if self.seen.text_field is None:
            return f"{lack} {advice([record])}"
        other = next((path for path, value in strings_of(record) if reads_as_text(path, value)), None)
        if other is None:
            return f"{lack} Give it a text, or leave it out."
        options = " ".join(f"--text-field {quoted(name)}" for name in (other, *names))
        return f"{lack} To link what it has, name every text field, as in {options}."

    def _joined(self, id: str, kind: IdKind, record: Record, find: _Finder) -> Document:
        fields, texts = self.kept(record, find) if self.choices.keep else {}, {}
        for name, value in self._text_fields(record, find):
            if isinstance(value, str) or (self._texts and type(value) is int):  # A title such as 1984.
                texts[name] = str(value)
            elif isinstance(value, list) and all(isinstance(each, str | None) for each in value):
                texts[name] = _BETWEEN_PARTS.join(filter(None, value))
            elif as_field_value(value) is not None:
                raise FieldError(f"has no string under {quoted(name)}. {advice([record])}", "no-text")
        if not texts:
            raise FieldError(self._textless(record, find), "no-text")
        self.seen.text_field = self.seen.text_field or next(iter(texts))
        text = _BETWEEN_PARTS.join(texts.values())
        if undecoded_at(text) is not None:
            raise FieldError("holds a NUL character or half of a surrogate pair. Take that out.", "encoding")
        parts, start, syntax = [], 0, None
        for name, part in texts.items():
            syntax = syntax or field_syntax(part, self.choices.whole_page)
            if len(self._texts) > 1:
                parts.append(Part(name, start, start + len(part)))
                start += len(part) + len(_BETWEEN_PARTS)
        return Document(id, text, syntax is not None, syntax, tuple(parts), fields, kind)


def listed(headings: Iterable[str]) -> str:
    names = [quoted(heading.strip(), 40) for heading in headings if heading.strip()]
    return ", ".join(names[:_HEADINGS_SHOWN]) + (" and more" if len(names) > _HEADINGS_SHOWN else "")


def advice(records: Iterable[Record]) -> str:
    """How to name the text of records in which it was not found."""
    spaces: Counter[str] = Counter()
    for path, value in strings_of(list(records)):
        spaces[path] += value.count(" ")
    if not (likeliest := (+spaces).most_common(1)):
        return "Name the field that holds it with --text-field."
    return f"Name the field that holds it, as in --text-field {quoted(likeliest[0][0].strip())}."


@lru_cache(256)
def _finder_of(keys: tuple[str, ...]) -> _Finder:
    """Case, spaces and punctuation do not count, but an exact spelling wins."""
    exact, by_plain = set(keys), {plain_heading(key): key for key in reversed(keys)}

    @cache
    def find(*names: str) -> str | None:
        found = (name if name in exact else by_plain.get(plain_heading(name)) for name in names)
        return next((key for key in found if key is not None), None)

    return find


def _within(value: Any, path: str) -> Any:
    """What an object holds under a path such as `a.b`. Of a list of objects, what each of them holds."""
    for step in path.split("."):
        members = value if isinstance(value, list) else [value]
        keyed = ((each, _finder_of(tuple(each))(step)) for each in members if isinstance(each, Mapping))
        if not (found := [each[key] for each, key in keyed if key is not None]):
            return _ABSENT
        flat = [one for each in found for one in (each if isinstance(each, list) else [each])]
        value = flat if isinstance(value, list) else found[0]
    return value


def _as_id(value: Any) -> str:
    if not isinstance(value, str | dict | list):
        value = as_field_value(value)
    # pandas makes floats of a column of whole numbers that has a gap.
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    return text_field({"id": value}, "id")


def span_query(span: object, doc_id: str, where: str) -> QueryFields | Fault:
    """One with no id gets that of a name found there."""
    row: Row
    if isinstance(span, dict):
        row = {"name": span.get("text")} | QUERY_COLUMNS.of(span)
    elif isinstance(span, list) and len(span) >= 2:
        row = {"start": span[0], "end": span[1]}
    elif isinstance(span, str):
        row = {"name": span}
    else:
        reason = f'the span {quoted(str(span))} is not understood. Write {{"start": 0, "end": 5}} or [0, 5].'
        return Fault(where, "field", reason)
    if row.get("id") is None:
        extent = row.get("name") if row.get("start") is None else f"{row['start']}-{row.get('end')}"
        row["id"] = f"{doc_id}:{extent}"
    return as_query(row | {"doc_id": doc_id}, where)
