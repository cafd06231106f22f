"""Telling a NIF or CoNLL file, which holds both documents and their gold, and reading it."""

import io
from collections.abc import Iterator

from onomast.formats.benchmarks.conll import is_conll, read_conll
from onomast.formats.benchmarks.mentions import Annotated
from onomast.formats.benchmarks.nif import documents_in, is_nif, parse
from onomast.formats.benchmarks.notation import ARTICLE, WIKIDATA, as_type
from onomast.formats.faults import Fault, FileError
from onomast.formats.files import as_text, lines, opening
from onomast.formats.limits import LARGEST_BENCHMARK, LONGEST_FIELD
from onomast.formats.tables.rows import Row


def is_annotated(lower_name: str, head: str) -> bool:
    return is_nif(lower_name, head) or is_conll(lower_name, head)


def annotated_documents(stream: io.BufferedReader, name: str, label: str, encoding: str) -> list[Annotated]:
    """It is read whole: RDF's statements come in any order, and CoNLL may mark only a document's end."""
    as_nif = is_nif(name.lower(), opening(stream, encoding))
    content = stream.read(LARGEST_BENCHMARK + 1)
    if len(content) > LARGEST_BENCHMARK:
        reason = f"it is larger than the limit of {LARGEST_BENCHMARK:,} bytes for NIF and CoNLL. Split it."
        raise FileError(Fault(label, "too-large", reason))
    if as_nif:
        return documents_in(parse(content, label), label)
    text = as_text(io.BufferedReader(io.BytesIO(content)), encoding)
    return read_conll(lines(text, label, LONGEST_FIELD), name, label, encoding)


def gold_rows(documents: list[Annotated]) -> Iterator[tuple[int, Row]]:
    """Each as a document with its own spans. An address that is no wiki's stands for a NIL cluster."""
    has_links = any(mention.entities for document in documents for mention in document.mentions)
    nils: dict[object, str] = {}
    for number, document in enumerate(documents, 1):
        spans = []
        for mention in document.mentions:
            types = sorted(mention.types, key=lambda each: as_type(each) == "UKN")
            span: Row = {"start": mention.start, "end": mention.end, "type": next(iter(types), None)}
            for address in reversed(mention.entities):
                if WIKIDATA.fullmatch(address):
                    span["wikidata_id"] = address
                elif ARTICLE.fullmatch(address):
                    span["title"] = address
            if has_links and not span.keys() & {"title", "wikidata_id"}:
                cluster = next((each for each in mention.entities if ":" in each), len(nils))
                span["link"] = nils.setdefault(cluster, f"NIL{len(nils) + 1:04}")
            spans.append(span)
        yield number, {"doc_id": document.id, "spans": spans}
