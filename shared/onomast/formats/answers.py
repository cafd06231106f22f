"""Writing answers: TAC's formats of three years, JSON Lines and CSV."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO

import msgspec

from onomast.errors import InputError, quoted
from onomast.formats.saving import saved
from onomast.formats.tables import as_text_cell
from onomast.records import LEAST_CONFIDENCE, Answer

FORMATS = ("tac2012", "tac2013", "tac2014", "jsonl", "csv")

_BY_EXTENSION = {".tab": "tac2013", ".tsv": "tac2013", ".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv"}
_MISLEADING = (".json", ".xml", ".xls", ".xlsx", ".parquet", ".gz", ".bz2", ".xz", ".zip")
_CSV_COLUMNS = (
    *("query_id", "doc_id", "start", "end", "name", "title", "page_id", "url", "kb_id"),
    *("nil_cluster", "confidence", "error"),
)
_encode = msgspec.json.Encoder().encode


def pick_format(out: Path | None, requested: str | None, raw: bool) -> str:
    """`--format` wins, then the output's extension. Raw text otherwise gets JSON Lines, which has offsets."""
    if requested is not None:
        if requested.lower() not in FORMATS:
            raise InputError(
                f"--format {quoted(requested)} is not a format. Choose from {', '.join(FORMATS)}."
            )
        return requested.lower()
    extension = out.suffix.lower() if out else ""
    if extension in _MISLEADING:
        raise InputError(
            f"{out}: no format is written as {extension}. Use .tab, .jsonl or .csv, or give --format."
        )
    return _BY_EXTENSION.get(extension, "jsonl" if raw else "tac2013")


def as_record(answer: Answer) -> dict[str, Any]:
    """An answer as JSON Lines has it."""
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
        "candidates": [
            {"title": c.title, "kb_id": c.kb_id, "score": round(c.score, 4)} for c in answer.candidates
        ],
        "error": answer.error,
    }


def write_answers(answers: Iterable[Answer], stream: TextIO, format: str) -> None:
    format = pick_format(None, format, raw=False)
    if format == "jsonl":
        stream.writelines(_encode(as_record(answer)).decode() + "\n" for answer in answers)
    elif format == "csv":
        writer = csv.writer(stream)
        writer.writerow(_CSV_COLUMNS)
        for record in map(as_record, answers):
            cells = (record[column] for column in _CSV_COLUMNS)
            writer.writerow(as_text_cell(cell) if isinstance(cell, str) else _number(cell) for cell in cells)
    else:
        stream.writelines(_tac_line(answer, format) for answer in answers)


def save_answers(answers: Iterable[Answer], path: Path, format: str) -> None:
    with saved(path) as stream:
        text = io.TextIOWrapper(stream, encoding="utf-8", newline="")
        write_answers(answers, text, format)
        text.detach()


def _confidence(answer: Answer) -> float:
    return min(max(answer.confidence, LEAST_CONFIDENCE), 1.0)


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value)


def _tac_line(answer: Answer, format: str) -> str:
    line = f"{answer.query_id}\t{answer.link or answer.nil_cluster or 'NIL'}"
    if format == "tac2012":
        return line + "\n"
    if format == "tac2014":
        # TAC admits no unknown type. What is neither a person nor a place is most often an organisation.
        line += "\tORG" if answer.type == "UKN" else f"\t{answer.type}"
    # The official scorer compares confidences as strings, hence the fixed decimals.
    return f"{line}\t{_confidence(answer):.4f}\n"
