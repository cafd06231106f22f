"""Telling the user what was left out of a corpus, why, and how to get it."""

from collections.abc import Iterator

from onomast.errors import quoted
from onomast.records import Omission, Reading

_SENTENCES: dict[Omission, tuple[str, str]] = {
    "scans": ("scanned PDF page{s} with no text", "Run OCR on such files, as ocrmypdf does"),
    "attachments": (
        "attachment{s} that could not be read whole",
        "Save them as files and link those, to be told what each needs",
    ),
    "sheets": ("sheet{s} with no text column", "Name the column with --text-field"),
    "furniture": ("web page{s}' menus, teasers, comments and footers", "--whole-page links those too"),
}


def omissions(reading: Reading) -> Iterator[str]:
    for kind, count, first in reading.left_out:
        what, remedy = _SENTENCES[kind]
        what = what.format(s="s") if count > 1 else what.replace("{s}'", "'s").format(s="")
        where = "" if kind == "furniture" else f", {'first ' * (count > 1)}at {quoted(first, 300)}"
        yield f"{count:,} {what}{where}. {remedy}"
