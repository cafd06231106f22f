"""What `Linker` returns: a list of answers that a notebook can show, and that pandas can take."""

import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import Any

from onomast.records import Answer, Document
from onomast.text.markup import readable, without_fillers

_DOCUMENTS_SHOWN, _CHARACTERS_SHOWN = 10, 10_000
# The classes keep Jupyter's MathJax from reading "$5 to $6" as a formula.
_BLOCK = '<div class="tex2jax_ignore mathjax_ignore" style="white-space: pre-wrap; line-height: 1.9">{}</div>'
_NAME = (
    '<mark style="background: {colour}; color: inherit; padding: 0.15em 0.3em; border-radius: 0.3em" '
    'title="{hint}">{name} <small>{entity}</small></mark>'
)
_BLANK_LINES = re.compile(r"\n\s*\n\s*")
_LINKED, _NIL = "rgba(60, 140, 255, 0.22)", "rgba(128, 128, 128, 0.22)"


class Answers(list[Answer]):
    """A plain list in every other way. It keeps its first few documents, to show the names in their text."""

    def __init__(self, answers: Iterable[Answer] = (), documents: Sequence[Document] = ()) -> None:
        super().__init__(answers)
        self._documents, self._more = documents[:_DOCUMENTS_SHOWN], len(documents[_DOCUMENTS_SHOWN:])

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame` with a row for each answer, and the keys of JSON Lines as its columns."""
        import pandas

        from onomast.formats.answers import as_record

        columns = list(as_record(Answer("", "", "", None, None, 0, 0.0)))
        table = pandas.DataFrame(list(map(as_record, self)), columns=columns)
        return table.astype({"start": "Int64", "end": "Int64", "page_id": "Int64", "confidence": float})

    def _repr_html_(self) -> str | None:
        blocks = [
            f"<b>{escape(document.id)}</b>\n" * (len(self._documents) > 1) + "".join(self._marked(document))
            for document in self._documents
        ]
        if self._more:
            blocks.append(f"<i>And {self._more:,} more documents. to_pandas() gives every answer.</i>")
        return "".join(map(_BLOCK.format, blocks)) or None

    def _marked(self, document: Document) -> Iterator[str]:
        """Of names that overlap, the first is marked."""
        text, done, room = readable(document), 0, _CHARACTERS_SHOWN

        def prose(start: int, end: int) -> str:
            piece = without_fillers(text[start:end])
            return _BLANK_LINES.sub("\n\n", piece) if document.markup or document.syntax else piece

        located = [x for x in self if x.doc_id == document.id and x.start is not None and not x.error]
        for answer in sorted(located, key=lambda answer: answer.start or 0):
            start, end = answer.start or 0, answer.end or 0
            if start < done:
                continue
            before, name = prose(done, start), prose(start, end)
            if len(before) > room:
                break
            yield escape(before) + _name(escape(name), answer)
            done, room = end, max(room - len(before) - len(name), 0)
        rest = prose(done, len(text))
        yield escape(rest[:room]) + " …" * (len(rest) > room)


def _name(name: str, answer: Answer) -> str:
    entity = escape(answer.title or "" if answer.link else answer.nil_cluster or "NIL")
    if address := web_address(answer.url):
        entity = f'<a href="{escape(address)}" target="_blank" rel="noopener">{entity}</a>'
    hint = escape(f"{answer.type}, confidence {answer.confidence:.2f}. {answer.description or ''}".strip())
    return _NAME.format(colour=_LINKED if answer.link else _NIL, hint=hint, name=name, entity=entity)


def web_address(url: str | None) -> str | None:
    """A KB may come from someone else, and its addresses must not become scripts."""
    return url if url and url.startswith(("https://", "http://")) else None
