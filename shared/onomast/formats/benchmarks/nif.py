"""NIF, the RDF in which GERBIL and ELEVANT exchange texts and their mentions, as Turtle."""

import codecs
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any
from urllib.parse import quote, unquote

from onomast.errors import quoted
from onomast.formats.benchmarks.mentions import Annotated, Mention
from onomast.formats.extras import optional
from onomast.formats.faults import Fault, FileError, place
from onomast.garbage import without_cycle_collection
from onomast.records import Answer, Document

OWN_ENTITY = "urn:onomast:entity:"
"""Before the id of an entity that has no address."""

_PREFIXES = {
    "nif": "http://persistence.uni-leipzig.org/nlp2rdf/ontologies/nif-core#",
    "itsrdf": "http://www.w3.org/2005/11/its/rdf#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    "dbo": "http://dbpedia.org/ontology/",
}
_NIF, _ITS, _XSD, _DBO = _PREFIXES.values()
_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_NIL = "http://aksw.org/notInWiki/"
_OWN_DOCUMENT = "urn:onomast:document:"
_STRUCTURES = {_NIF + each for each in ("Context", "Paragraph", "Section", "Sentence", "Title", "Word")}
_CLASSES = {
    "PER": "Person",
    "ORG": "Organisation",
    "GPE": "PopulatedPlace",
    "LOC": "Place",
    "WORK": "Work",
    "EVENT": "Event",
}
_OPENING = re.compile(r"(?:#[^\n]*+\s*+)*+(?:@prefix\s|@base\s|PREFIX\s|BASE\s|<\w+:[^>\s]*+>\s)")
_OFFSET = re.compile(r"[0-9]{1,12}")

_Node = dict[str, list[Any]]
"""A subject's values, by predicate."""


def is_nif(lower_name: str, head: str) -> bool:
    return lower_name.endswith((".ttl", ".nif", ".nt")) or (_OPENING.match(head) is not None and _NIF in head)


def _rdf(label: str = "-o") -> Any:
    return optional("pyoxigraph", "nif", label)


def parse(content: bytes, label: str) -> Iterator[Any]:
    """Real benchmarks have addresses that are not quite valid, so those are not checked."""
    rdf = _rdf(label)
    try:
        turtle = content.removeprefix(codecs.BOM_UTF8)
        yield from rdf.parse(turtle, rdf.RdfFormat.TURTLE, base_iri="urn:onomast:/", lenient=True)
    except SyntaxError as error:
        reason = f"it is not NIF in Turtle ({quoted(error.msg, 200)}). Mend it, or export it again."
        raise FileError(Fault(place(label, error.lineno or 1), "format", reason)) from None


@without_cycle_collection()
def documents_in(statements: Iterable[Any], label: str) -> list[Annotated]:
    nodes: dict[Any, _Node] = defaultdict(lambda: defaultdict(list))
    for subject, predicate, value, _ in statements:
        nodes[subject][predicate.value].append(value)
    texts = {
        key: _values(node, _NIF + "isString")[0] for key, node in nodes.items() if _NIF + "isString" in node
    }
    if not texts:
        raise FileError(Fault(label, "no-text", "it holds no NIF context. Give each text as nif:isString."))
    mentions: dict[Any, dict[tuple[int, int], Mention]] = {key: {} for key in texts}
    for key, node in nodes.items():
        # From NIF 2.1 on, what is said of a mention may stand in nodes of its own.
        about = [node, *(nodes[unit] for unit in node[_NIF + "annotationUnit"] if unit in nodes)]
        entities, types = (
            tuple(value for each in about for value in _values(each, _ITS + predicate))
            for predicate in ("taIdentRef", "taClassRef")
        )
        context = next(iter(node[_NIF + "referenceContext"]), None)
        if context is None or (not (entities or types) and _STRUCTURES.intersection(_values(node, _TYPE))):
            continue
        start, end, name = _extent(node, texts.get(context), f"{label}, mention {quoted(key.value, 200)}")
        same = mentions[context].get((start, end), Mention(start, end, name, (), ()))
        mentions[context][start, end] = Mention(
            start, end, name, same.entities + entities, same.types + types, (*same.nodes, key)
        )
    return [
        Annotated(_document_id(key.value), text, sorted(mentions[key].values()), label, key)
        for key, text in texts.items()
    ]


def _values(node: _Node, predicate: str) -> list[str]:
    return [getattr(each, "value", "") for each in node[predicate]]


def _extent(node: _Node, text: str | None, where: str) -> tuple[int, int, str]:
    start, end, name = ([*_values(node, _NIF + key), ""][0] for key in ("beginIndex", "endIndex", "anchorOf"))
    if text is None or not (_OFFSET.fullmatch(start) and _OFFSET.fullmatch(end)):
        reason = "it needs nif:beginIndex, nif:endIndex, and a nif:referenceContext that has nif:isString."
        raise FileError(Fault(where, "field", reason))
    first, last = int(start), int(end)
    if name and text[first:last] != name and not text.isascii():
        # Programs in Java count UTF-16 units.
        at = len(text[:first].encode("utf-16-le")[: 2 * first].decode("utf-16-le", "ignore"))
        if text.startswith(name, at):
            return at, at + len(name), name
    return first, last, name or text[first:last]


def _document_id(iri: str) -> str:
    return (
        unquote(iri.removeprefix(_OWN_DOCUMENT).partition("#")[0]) if iri.startswith(_OWN_DOCUMENT) else iri
    )


def nif_of(document: Document, answers: Iterable[Answer]) -> bytes:
    """A document with its answers. Several of these, end to end, are one valid file."""
    context = _context(document)
    text = _string(context, "Context", 0, len(document.text))
    text.append((context, _NIF + "isString", document.text))
    return _turtle((), chain(text, *(_mention(context, document, answer) for answer in answers)))


def with_answers(
    statements: Iterable[Any], documents: Iterable[Annotated], answers: Iterable[Answer]
) -> bytes:
    """A request's own statements, with our entities in place of any that it gave."""
    by_id = {each.id: each for each in documents}
    nodes = {f"{id}:{m.start}-{m.end}": m.nodes for id, each in by_id.items() for m in each.mentions}
    ours: list[_Statement] = []
    for answer in answers:
        if answer.query_id in nodes:
            ours += [each for node in nodes[answer.query_id] for each in _entity(node, answer)]
        else:
            given = by_id[answer.doc_id]
            ours += _mention(given.node, Document(given.id, given.text), answer)
    return _turtle((each.triple for each in statements if not each.predicate.value.startswith(_ITS)), ours)


_Statement = tuple[Any, str, Any]
"""A node, a predicate, and a node or a literal's value."""


def _context(document: Document) -> Any:
    """An id that is an address stays one."""
    with suppress(ValueError):
        if document.id.startswith(("http:", "https:", "urn:", "file:")):
            return _rdf().NamedNode(document.id)
    return _rdf().NamedNode(f"{_OWN_DOCUMENT}{quote(document.id)}#char=0,{len(document.text)}")


def _string(node: Any, kind: str, start: int, end: int) -> list[_Statement]:
    rdf = _rdf()
    count = rdf.NamedNode(_XSD + "nonNegativeInteger")
    return [
        *((node, _TYPE, rdf.NamedNode(_NIF + each)) for each in (kind, "String", "RFC5147String")),
        (node, _NIF + "beginIndex", rdf.Literal(str(start), datatype=count)),
        (node, _NIF + "endIndex", rdf.Literal(str(end), datatype=count)),
    ]


def _mention(context: Any, document: Document, answer: Answer) -> list[_Statement]:
    """Its IRI has the usual fragment, unless that might be the context's or one in another context."""
    start, end = answer.start or 0, answer.end or 0
    base, _, fragment = _context(document).value.partition("#")
    is_usual = fragment in ("", f"char=0,{len(document.text)}") and fragment != f"char={start},{end}"
    node = _rdf().NamedNode(f"{base}#{'' if is_usual else f'{fragment};'}char={start},{end}")
    return [
        *_string(node, "Phrase", start, end),
        (node, _NIF + "anchorOf", document.text[start:end]),
        (node, _NIF + "referenceContext", context),
        *_entity(node, answer),
    ]


def _entity(node: Any, answer: Answer) -> list[_Statement]:
    rdf, kind = _rdf(), _CLASSES.get(answer.type)
    address = rdf.NamedNode(
        OWN_ENTITY + quote(answer.link) if answer.link else _NIL + (answer.nil_cluster or "NIL")
    )
    with suppress(ValueError):
        address = rdf.NamedNode(answer.url) if answer.link and answer.url else address
    return [
        (node, _ITS + "taIdentRef", address),
        (node, _ITS + "taConfidence", round(float(answer.confidence), 4)),
        *([(node, _ITS + "taClassRef", rdf.NamedNode(_DBO + kind))] if kind else []),
    ]


def _turtle(given: Iterable[Any], statements: Iterable[_Statement]) -> bytes:
    rdf = _rdf()
    triples = (
        rdf.Triple(
            node, rdf.NamedNode(predicate), rdf.Literal(value) if isinstance(value, str | float) else value
        )
        for node, predicate, value in statements
    )
    return bytes(rdf.serialize(chain(given, triples), format=rdf.RdfFormat.TURTLE, prefixes=_PREFIXES))
