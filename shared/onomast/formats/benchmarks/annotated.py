"""Telling a NIF or CoNLL file, which holds both documents and their gold, and reading it."""

import io

from onomast.formats.benchmarks.conll import is_conll, read_conll
from onomast.formats.benchmarks.mentions import Annotated
from onomast.formats.benchmarks.nif import documents_in, is_nif, parse
from onomast.formats.faults import Fault, FileError
from onomast.formats.files import as_text, lines, opening
from onomast.formats.limits import LARGEST_BENCHMARK, LONGEST_FIELD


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
