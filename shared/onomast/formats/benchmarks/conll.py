"""CoNLL: a token on each line, with a tag in IOB1, IOB2 or BIOES, or with AIDA's entity."""

import re
from collections.abc import Iterable
from urllib.parse import quote

from onomast.errors import quoted
from onomast.formats.benchmarks.mentions import Annotated, Mention
from onomast.formats.faults import Fault, FileError, place, undecodable, undecoded_at

_START = "-DOCSTART-"
_TAG = re.compile(r"O|([BIESLU])-(\S+)")
_TAGGED_LINE = re.compile(rf"(?:\S+[ \t]+){{1,5}}(?:{_TAG.pattern})\s*")
_AIDA_ID = re.compile(rf"{_START} \((.+)\)")
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")
_FEWEST_LINES = 5

_Sentence = list[tuple[int, str]]
"""Its lines, each with its number."""


def is_conll(lower_name: str, head: str) -> bool:
    if lower_name.endswith((".conll", ".conll03", ".iob", ".iob2", ".bio")) or head.startswith(_START):
        return True
    if not _TAGGED_LINE.fullmatch(head[:200].partition("\n")[0]):
        return False
    filled = [line for line in head.split("\n")[:-1] if line.strip()]
    return (
        len(filled) >= _FEWEST_LINES
        and all(map(_TAGGED_LINE.fullmatch, filled))
        and any(line.split()[-1] == "O" for line in filled)
    )


def read_conll(source: Iterable[str], name: str, label: str, encoding: str) -> list[Annotated]:
    """In a file that marks no documents, each sentence is one."""
    documents: list[tuple[str | None, list[_Sentence]]] = [(None, [[]])]
    is_aida = False
    for number, line in enumerate(source, 1):
        if undecoded_at(line) is not None:
            raise FileError(undecodable(place(label, number), encoding))
        if line.startswith(_START):
            given = _AIDA_ID.match(line)
            is_aida |= given is not None
            documents.append((given[1] if given else None, [[]]))
        elif line.strip():
            is_aida |= line.split("\t")[1:2] in (["B"], ["I"]) and line.count("\t") > 2
            documents[-1][1][-1].append((number, line.rstrip()))
        else:
            documents[-1][1].append([])
    if len(documents) == 1:
        documents = [(None, [sentence]) for sentence in documents[0][1]]
    filled = [(id, list(filter(None, sentences))) for id, sentences in documents if any(sentences)]
    return [
        _document(id or f"{name}:{number}", sentences, is_aida, label)
        for number, (id, sentences) in enumerate(filled, 1)
    ]


def _document(id: str, sentences: list[_Sentence], is_aida: bool, label: str) -> Annotated:
    """A space parts its tokens, and a blank line its sentences."""
    pieces: list[str] = []
    mentions: list[Mention] = []
    end = 0
    for sentence in sentences:
        gap, inside = "\n\n" * bool(pieces), None
        for number, line in sentence:
            token, mark, about = _aida_token(line) if is_aida else _tagged_token(line, label, number)
            start = end + len(gap)
            pieces += [gap, token]
            gap, end = " ", start + len(token)
            if mark in ("I", "E", "L") and about == inside:
                mentions[-1] = mentions[-1]._replace(end=end)
            elif mark:
                mentions.append(Mention(start, end, "", *about))
            inside = about if mark in ("B", "I") else None
    text = "".join(pieces)
    named = [each._replace(name=text[each.start : each.end]) for each in mentions]
    return Annotated(id, text, named, place(label, sentences[0][0][0]))


_Token = tuple[str, str | None, tuple[tuple[str, ...], tuple[str, ...]]]
"""Its text, its place in a name, and that name's entities and types."""


def _tagged_token(line: str, label: str, number: int) -> _Token:
    cells = line.split()
    if not (tag := _TAG.fullmatch(cells[-1])):
        reason = f"the line ends with {quoted(cells[-1])}, and no tag. Write O, or a tag such as B-PER."
        raise FileError(Fault(place(label, number), "field", reason))
    return cells[0] if len(cells) > 1 else "", tag[1], ((), (tag[2],))


def _aida_token(line: str) -> _Token:
    """After the token come B or I, the whole name, the entity's title, and perhaps its address."""
    token, mark, _, title, address = [*line.split("\t"), "", "", "", ""][:5]
    if title in ("", "--NME--"):
        address = "--NME--"
    elif not address.startswith("http"):
        unescaped = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), title)
        address = f"http://en.wikipedia.org/wiki/{quote(unescaped, errors='replace')}"
    return token, mark if mark in ("B", "I") else None, ((address,), ())
