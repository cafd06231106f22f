"""The sample of articles that a build learns from: their paragraphs, and their links' words."""

import re

from msgspec import Struct

from onomast.kb.building.wikitext import Article
from onomast.languages.endings import WordPair, word_pairs
from onomast.languages.folding import exact_keys
from onomast.languages.language import Language
from onomast.text.tokens import LINK_END, LINK_START

_PROSE = re.compile(r"^[^\W_](?=[^\n|]{30,}+$)[^\n]*[.!?।۔؟։።]\W{0,3}$", re.MULTILINE)
_PROSE_CHARACTERS = 5000
_MARK = re.compile(f"[{LINK_START}{LINK_END}]")
_PAIRED_LINKS = 200


class Prose(Struct, frozen=True):
    """An article that could be trained on: its paragraphs, and their links as (start, end, target key)."""

    key: int
    text: str
    links: list[tuple[int, int, int]]
    word_pairs: list[WordPair]


def prose_of(key: int, article: Article, language: Language) -> Prose | None:
    """The first paragraphs of running text, if they hold a link."""
    pieces: list[str] = []
    links, length, seen, position = [], 0, 0, 0
    opening = article.text[: 8 * _PROSE_CHARACTERS]
    # An anchor may open a paragraph, so the pattern looks at a copy with letters for marks.
    for line in _PROSE.finditer(opening.replace(LINK_START, "x").replace(LINK_END, "x")):
        seen, position = seen + article.text.count(LINK_START, position, line.start()), line.start()
        paragraph = article.text[line.start() : line.end()]
        if length > _PROSE_CHARACTERS:
            break
        if "".join(_MARK.findall(paragraph)).replace(LINK_START + LINK_END, ""):
            continue  # an anchor runs over the line's end
        for index, piece in enumerate(_MARK.split(paragraph + "\n")):
            if index % 2:
                links.append((length, length + len(piece), article.targets[seen + index // 2]))
            pieces.append(piece)
            length += len(piece)
    if not links:
        return None
    targets = exact_keys([target for _, _, target in links]).tolist()
    keyed = [(start, end, target) for (start, end, _), target in zip(links, targets, strict=True)]
    paired = zip(article.anchors[:_PAIRED_LINKS], article.targets, strict=False) if language.is_learnt else ()
    return Prose(key, "".join(pieces), keyed, [pair for link in paired for pair in word_pairs(*link)])
