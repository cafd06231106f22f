"""Writing answers: TAC's formats of three years, JSON Lines, CSV, Parquet and NIF."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from msgspec.structs import astuple

from onomast.errors import InputError, quoted
from onomast.formats.benchmarks.nif import nif_of
from onomast.formats.extras import optional
from onomast.formats.outputs.saving import saved
from onomast.formats.outputs.tabular import TABLE_FORMATS, Kinds, as_utf8, write_table, write_text_table
from onomast.records import LEAST_CONFIDENCE, Answer, Candidate, Document, FieldKind, Reading
from onomast.text.excerpts import Excerpts, part_at

FORMATS = ("tac2012", "tac2013", "tac2014", *TABLE_FORMATS, "nif")

Sourced = tuple[Answer, Document | None]
"""An answer with its document, where that is needed and exists."""

_BY_EXTENSION = {
    **dict.fromkeys((".tab", ".tsv"), "tac2013"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    ".csv": "csv",
    ".parquet": "parquet",
    **dict.fromkeys((".ttl", ".nif"), "nif"),
}
_MISLEADING = (".json", ".xml", ".xls", ".xlsx", ".gz", ".bz2", ".xz", ".zst", ".zip")
_COLUMNS: dict[str, FieldKind] = {
    "query_id": "text", "doc_id": "text", "start": "integer", "end": "integer", "name": "text",
    "title": "text", "page_id": "integer", "url": "text", "kb_id": "text", "nil_cluster": "text",
    "confidence": "number", "error": "text", "type": "text", "wikidata_id": "text", "description": "text",
    "link": "text",
}  # fmt: skip
_LAST_COLUMNS: dict[str, FieldKind] = {"own_id": "text"}
"""They follow the kept fields, so that those keep their places."""
_TAKEN = frozenset({*_COLUMNS, *_LAST_COLUMNS, "candidates", "field", "context"})
# TAC admits no other types. What is neither a person nor a place is most often an organisation.
_TAC_TYPES = {"PER": "PER", "GPE": "GPE", "LOC": "GPE"}


def pick_format(out: Path | None, requested: str | None, raw: bool) -> str:
    """`--format` wins, then the output's extension. Raw text otherwise gets JSON Lines, which has offsets."""
    extension = out.suffix.lower() if out else ""
    if requested is None and extension in _MISLEADING:
        raise InputError(
            f"{out}: no format is written as {extension}. "
            "Use .tab, .jsonl, .csv, .parquet or .ttl, or give --format."
        )
    if requested is not None and requested.lower() not in FORMATS:
        raise InputError(f"--format {quoted(requested)} is not a format. Choose from {', '.join(FORMATS)}.")
    format = requested.lower() if requested else _BY_EXTENSION.get(extension, "jsonl" if raw else "tac2013")
    if format == "parquet":
        optional("pyarrow.parquet", "parquet")
    elif format == "nif":
        optional("pyoxigraph", "nif")
    return format


def as_record(answer: Answer) -> dict[str, Any]:
    """An answer as JSON Lines has it, before anything is added from its document."""
    linked = answer.link is not None
    return {
        "query_id": answer.query_id,
        "doc_id": answer.doc_id,
        "start": answer.start,
        "end": answer.end,
        "name": answer.name,
        "title": answer.title if linked else None,
        "page_id": answer.page_id if linked else None,
        "url": answer.url if linked else None,
        "kb_id": answer.kb_id if linked else None,
        "nil_cluster": answer.nil_cluster,
        "confidence": round(_confidence(answer), 4),
        "candidates": list(map(_candidate_record, answer.candidates)),
        "error": answer.error,
        "type": answer.type,
        "wikidata_id": answer.wikidata_id if linked else None,
        "description": answer.description if linked else None,
        "link": answer.link,
        "own_id": answer.own_id if linked else None,
    }


def _candidate_record(candidate: Candidate) -> dict[str, Any]:
    title, kb_id, score, link, page_id = astuple(candidate)
    if link is None and page_id is None:  # A release before 0.3.0 stored it, and did not round its score.
        return {"title": title, "kb_id": kb_id, "score": round(score, 4)}
    return {"title": title, "kb_id": kb_id, "score": score, "link": link, "page_id": page_id}


def needs_documents(reading: Reading, format: str) -> bool:
    return format == "nif" or (
        format in TABLE_FORMATS and bool(reading.kept or reading.in_parts or reading.context)
    )


def _without_texts(requested: str) -> str:
    if (format := pick_format(None, requested, raw=False)) == "nif":
        raise InputError("NIF holds the documents too, so `onomast link` and `onomast export` write it.")
    return format


def write_answers(answers: Iterable[Answer], stream: TextIO, format: str) -> None:
    """In any format but Parquet, which is no text: `save_answers` writes that."""
    format = _without_texts(format)
    if format == "parquet":
        raise InputError("Parquet cannot be written to a text stream. Use save_answers.")
    if format in TABLE_FORMATS:
        records = records_of(((answer, None) for answer in answers), Reading(), format)
        write_text_table(records, columns_of(Reading()), stream, format)
    else:
        stream.writelines(_tac_line(answer, format) for answer in answers)


def write_sourced(answers: Iterable[Sourced], reading: Reading, stream: BinaryIO, format: str) -> None:
    """Answers with the kept fields, context and field names that their documents add."""
    if format == "nif":
        placed = ((a, document) for a, document in answers if document and _is_located(a, document))
        for document, its in groupby(placed, key=itemgetter(1)):
            stream.write(nif_of(document, (answer for answer, _ in its)))
    elif format in TABLE_FORMATS:
        write_table(records_of(answers, reading, format), columns_of(reading), stream, format)
    else:
        with as_utf8(stream) as text:
            write_answers((answer for answer, _ in answers), text, format)


def save_answers(answers: Iterable[Answer], path: Path, format: str) -> None:
    format = _without_texts(format)
    with saved(path) as stream:
        write_sourced(((answer, None) for answer in answers), Reading(), stream, format)


def kept_columns(fields: Iterable[str], taken: Iterable[str] = ()) -> dict[str, str]:
    """Each kept field's column. `title` becomes `doc_title`, since an answer has a title of its own."""
    columns = {field: field for field in fields}
    # SQL takes names that differ only in case for one.
    used = {*_TAKEN, *taken}
    for field in sorted(columns, key=lambda field: field.lower() in _TAKEN):
        while columns[field].lower() in used:
            columns[field] = f"doc_{columns[field]}"
        used.add(columns[field].lower())
    return columns


def columns_of(reading: Reading) -> Kinds:
    columns = dict(_COLUMNS)
    if reading.in_parts:
        columns["field"] = "text"
    if reading.context:
        columns["context"] = "text"
    kept = {column: reading.kept[field] for field, column in kept_columns(reading.kept).items()}
    return columns | kept | (_LAST_COLUMNS if reading.own_ids else {})


def records_of(answers: Iterable[Sourced], reading: Reading, format: str) -> Iterator[dict[str, Any]]:
    kept, excerpts = kept_columns(reading.kept), Excerpts(reading.context)
    for answer, document in answers:
        record = as_record(answer)
        if not reading.own_ids:
            del record["own_id"]
        if format == "csv":
            record["confidence"] = f"{record['confidence']:.4f}"
        if reading.in_parts:
            record["field"] = None
        if reading.context:
            record["context"] = None
        start, end = answer.start, answer.end
        if document and start is not None and end is not None and _is_located(answer, document):
            if part := part_at(document, start):
                record |= {"field": part.field, "start": start - part.start, "end": end - part.start}
            if reading.context:
                record["context"] = excerpts.around(document, start, end)
        for field, column in kept.items():
            record[column] = document.fields.get(field) if document else None
        yield record


def _is_located(answer: Answer, document: Document) -> bool:
    """A rejected query keeps the offsets that the user gave it, which may be anywhere."""
    return not answer.error or document.text[answer.start : answer.end] == answer.name


def _confidence(answer: Answer) -> float:
    return min(max(answer.confidence, LEAST_CONFIDENCE), 1.0)


def _tac_line(answer: Answer, format: str) -> str:
    line = f"{answer.query_id}\t{answer.link or answer.nil_cluster or 'NIL'}"
    if format == "tac2012":
        return line + "\n"
    if format == "tac2014":
        line += f"\t{_TAC_TYPES.get(answer.type, 'ORG')}"
    # The official scorer compares confidences as strings, hence the fixed decimals.
    return f"{line}\t{_confidence(answer):.4f}\n"
