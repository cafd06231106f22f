"""CoNLL: a token on each line, with a tag in IOB1, IOB2 or BIOES, or with AIDA's entity."""

import re
from collections.abc import Callable, Iterable
from urllib.parse import quote

from onomast.errors import quoted
from onomast.formats.benchmarks.mentions import Annotated, Mention
from onomast.formats.faults import Fault, FileError, place, undecodable, undecoded_at

_START = "-DOCSTART-"
_TAG = re.compile(r"O|([BIESLU])-(\S+)")
_TAGGED_LINE = re.compile(rf"(?:\S+[ \t]+){{1,5}}(?:{_TAG.pattern})\s*")
_COMMENT = re.compile(r"#(?: [\w ]+=|(?!.*\s(?:O|[BIESLU]-\S+)\s*$)\s)")
"""A "#" with a tag after it is a token."""
_AIDA_ID = re.compile(rf"{_START} \((.+)\)")
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")
_FEWEST_LINES = 5

_Sentence = list[tuple[int, str]]
"""Its lines, each with its number."""
_Token = tuple[str, str | None, tuple[tuple[str, ...], tuple[str, ...]]]
"""Its text, its place in a name, and that name's entities and types."""


def is_conll(lower_name: str, head: str) -> bool:
    if lower_name.endswith((".conll", ".conll03", ".iob", ".iob2", ".bio")) or head.startswith(_START):
        return True
    if not (head[:1] == "#" or _TAGGED_LINE.fullmatch(head[:200].partition("\n")[0])):
        return False
    filled = [line for line in head.split("\n")[:-1] if line.strip() and not _COMMENT.match(line)]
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
        elif not is_aida and not documents[-1][1][-1] and _COMMENT.match(line):
            continue
        elif line.strip():
            is_aida |= line.split("\t")[1:2] in (["B"], ["I"]) and line.count("\t") > 2
            documents[-1][1][-1].append((number, line.rstrip()))
        else:
            documents[-1][1].append([])
    if len(documents) == 1:
        documents = [(None, [sentence]) for sentence in documents[0][1]]
    filled = [(id, list(filter(None, sentences))) for id, sentences in documents if any(sentences)]
    rows = (_cells(line) for _, sentences in filled for sentence in sentences for _, line in sentence)
    is_numbered = all(len(cells) > 2 and cells[0].isdecimal() for cells in rows)
    as_token = _aida_token if is_aida else _numbered_token if is_numbered else _tagged_token
    return [
        _document(id or f"{name}:{number}", sentences, as_token, label)
        for number, (id, sentences) in enumerate(filled, 1)
    ]


def _document(
    id: str, sentences: list[_Sentence], as_token: Callable[[str], _Token | None], label: str
) -> Annotated:
    """A space parts its tokens, and a blank line its sentences."""
    pieces: list[str] = []
    mentions: list[Mention] = []
    end = 0
    for sentence in sentences:
        gap, inside = "\n\n" * bool(pieces), None
        for number, line in sentence:
            if not (read := as_token(line)):
                last = quoted(line.split()[-1])
                reason = f"the line ends with {last}, and no tag. Write O, or a tag such as B-PER."
                raise FileError(Fault(place(label, number), "field", reason))
            token, mark, about = read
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


def _cells(line: str) -> list[str]:
    """Between tabs, a token may hold a space."""
    return [cell.strip() for cell in line.split("\t" if "\t" in line else None)]


def _tagged_token(line: str) -> _Token | None:
    cells, tag = _cells(line), _TAG.fullmatch(line.split()[-1])
    return (cells[0] if len(cells) > 1 else "", tag[1], ((), (tag[2],))) if tag else None


def _numbered_token(line: str) -> _Token | None:
    """The first tag counts. Nested names and notes may follow it."""
    _, token, *rest = _cells(line)
    tag = next(filter(None, map(_TAG.fullmatch, rest)), None)
    return (token, tag[1], ((), (tag[2],))) if tag else None


def _aida_token(line: str) -> _Token:
    """After the token come B or I, the whole name, the entity's title, and perhaps its address."""
    token, mark, _, title, address = [*line.split("\t"), "", "", "", ""][:5]
    if title in ("", "--NME--"):
        address = "--NME--"
    elif not address.startswith("http"):
        unescaped = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), title)
        address = f"http://en.wikipedia.org/wiki/{quote(unescaped, errors='replace')}"
    return token, mark if mark in ("B", "I") else None, ((address,), ())
