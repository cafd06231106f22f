"""The one pass over the dump's text: a block of pages becomes a file of arrays that later phases read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec import Struct

from onomast.arrays import Array, Rows, offsets
from onomast.kb import layout
from onomast.kb.building import wikitext
from onomast.kb.building.dump import Block, Page, read_pages
from onomast.kb.titles import normal_title, qualifier_of, split_title, stored_title
from onomast.kb.types import UNTYPED, type_code
from onomast.kernels import kernel
from onomast.languages.english import ENGLISH
from onomast.languages.folding import exact_keys, name_keys, words_of
from onomast.languages.stemming import stem_words
from onomast.languages.subjects import PageFacts
from onomast.text.tokens import CAPITAL, HYPHEN, LINK_END, LINK_START, SPACE, Tokens, tokenize

ARTICLE, REDIRECT, DISAMBIGUATION = range(3)
LOWER_CASE, UPPER_CASE = 1, 2
# A stored token is its word's number in the block, shifted past these bits.
IS_CAPITAL, IN_PHRASE, TOKEN_BITS = 1, 2, 2

_PROSE = re.compile(r"^[^\W_](?=[^\n|]{30,}+$)[^\n]*[.!?]\W{0,3}$", re.MULTILINE)
_PROSE_CHARACTERS = 5000
_MARK = re.compile(f"[{LINK_START}{LINK_END}]")
_EMPTY = wikitext.Article("", [], [], [], [])

_stem_keys: dict[int, int] = {}
_STEM_CACHE = 1_000_000


class Prose(Struct, frozen=True):
    """An article that could be trained on: its paragraphs, and their links as (start, end, target key)."""

    key: int
    text: str
    links: list[tuple[int, int, int]]


@dataclass(frozen=True)
class Scanned:
    prose: list[Prose]
    """Those whose key is under the bound."""
    words: int
    distinct_words: int
    links: int
    texts: int
    """Articles that have any text."""


def case_of(name: str) -> int:
    return LOWER_CASE if name.islower() else UPPER_CASE if name.isupper() else 0


def _prose(key: int, article: wikitext.Article) -> Prose | None:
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
    return Prose(key, "".join(pieces), [(s, e, t) for (s, e, _), t in zip(links, targets, strict=True)])


@kernel
def _number_words(keys: Array, slots: Array, numbers: Array, firsts: Array) -> int:
    """Number the distinct keys in order of appearance, with an open-addressed table."""
    count = 0
    for i in range(len(keys)):
        slot = int(keys[i] >> np.uint64(34)) % len(slots)
        while slots[slot] >= 0 and keys[firsts[slots[slot]]] != keys[i]:
            slot = (slot + 1) % len(slots)
        if slots[slot] < 0:
            slots[slot], firsts[count] = count, i
            count += 1
        numbers[i] = slots[slot]
    return count


def _vocabulary(text: str, tokens: Tokens) -> dict[str, Array]:
    numbers, firsts = np.empty(len(tokens), np.uint32), np.empty(len(tokens), np.int32)
    firsts = firsts[: _number_words(tokens.key, np.full(len(tokens) + 1, -1, np.int32), numbers, firsts)]
    keys = tokens.key[firsts].tolist()
    if len(_stem_keys) > _STEM_CACHE:
        _stem_keys.clear()
    new = firsts[[i for i, key in enumerate(keys) if key not in _stem_keys]]
    spans = zip(tokens.start[new].tolist(), tokens.end[new].tolist(), strict=True)
    stems = stem_words("english", words_of(" ".join([text[start:end] for start, end in spans])))
    _stem_keys.update(zip(tokens.key[new].tolist(), exact_keys(stems).tolist(), strict=True))
    flags = IS_CAPITAL * (tokens.shape & CAPITAL > 0) + IN_PHRASE * (tokens.gap & ~(SPACE | HYPHEN) == 0)
    return {
        "tokens": (numbers << TOKEN_BITS) | flags.astype(np.uint32),
        "word_keys": tokens.key[firsts],
        "word_powers": tokens.power[firsts],
        "word_stems": np.array([_stem_keys[key] for key in keys], np.uint64),
        "word_counts": np.bincount(numbers, minlength=len(firsts)),
    }


def _text_arrays(pages: Sequence[Page], articles: Sequence[wikitext.Article]) -> dict[str, Array]:
    """Tokens of each page's labels (title and categories) and then its text, and where its parts lie."""
    parts = []
    for page, article in zip(pages, articles, strict=True):
        lead = article.lead
        parts += ["|".join([page.title, *article.categories, ""]), lead, article.text[len(lead) :] + "|"]
    text = "".join(parts)
    tokens = tokenize(text)
    codes = np.frombuffer(text.encode("utf-32-le"), np.uint32)
    return _vocabulary(text, tokens) | {
        "parts": np.searchsorted(tokens.start, offsets([len(part) for part in parts])),
        "link_start": np.searchsorted(tokens.start, np.flatnonzero(codes == ord(LINK_START))),
        "link_end": np.searchsorted(tokens.start, np.flatnonzero(codes == ord(LINK_END))),
    }


def _name_arrays(pages: Sequence[Page], articles: Sequence[wikitext.Article]) -> dict[str, Array]:
    """The names that each page gives its subject, and its title hints."""
    names: list[tuple[int, str, int]] = []
    hints: list[tuple[int, str]] = []
    for index, (page, article) in enumerate(zip(pages, articles, strict=True)):
        source = layout.TITLE if page.redirect is None else layout.REDIRECT
        if "(" in page.title or "," in page.title:
            short, found = split_title(page.title)
            hints += [(index, hint) for hint in found]
            if ", " in page.title and page.redirect is None:
                names.append((index, short, layout.SHORT_TITLE))
        names.append((index, page.title, source if page.title[-1] == ")" else source | layout.EXACT))
        names += [(index, name, layout.BOLD) for name in article.bold]
    return {
        "name_page": np.array([name[0] for name in names], np.int32),
        "name_key": name_keys([name[1] for name in names]),
        "name_source": np.array([name[2] for name in names], np.uint8),
        "hint_page": np.array([hint[0] for hint in hints], np.int32),
        "hint_key": name_keys([hint[1] for hint in hints]),
    }


def _edge_words(pages: Sequence[Page]) -> tuple[Array, Array]:
    """The first and last word of each title that is shaped like a person's name, else 0."""
    first, last = [], []
    for page in pages:
        words = split_title(page.title)[0].split() if page.redirect is None else []
        fits = 2 <= len(words) <= 4 and words[-1][0].isupper()
        first.append(words[0] if fits else "")
        last.append(words[-2 if len(words) > 2 and words[-1] in ("Jr.", "Sr.") else -1] if fits else "")
    return name_keys(first), name_keys(last)


def scan_block(block: Block, path: Path, bound: int) -> Scanned:
    pages = list(read_pages(block))
    title_keys = exact_keys([stored_title(page.title) for page in pages])
    kinds, types = np.full(len(pages), ARTICLE, np.uint8), np.full(len(pages), UNTYPED, np.uint8)
    fine_types = types.copy()
    articles, prose = [_EMPTY] * len(pages), []
    listed: list[tuple[int, str]] = []
    for index, page in enumerate(pages):
        if page.redirect is not None:
            kinds[index] = REDIRECT
            continue
        article = wikitext.parse(page.text, block.site) if page.text else _EMPTY
        if wikitext.is_disambiguation(page.title, page.text, article):
            kinds[index] = DISAMBIGUATION
            listed += [(index, target) for target in article.listed_targets()]
            continue
        facts = PageFacts(page.title, qualifier_of(page.title), article.lead, article.categories)
        types[index], fine_types[index] = map(type_code, ENGLISH.subjects.types(facts))
        if page.text:
            articles[index] = article
            key = int(title_keys[index])
            if article.targets and key < bound and (found := _prose(key, article)):
                prose.append(found)

    anchors = [anchor for article in articles for anchor in article.anchors]
    categories = [category for article in articles for category in article.categories]
    titles = Rows.of_strings(page.title if page.redirect is None else "" for page in pages)
    category_titles = Rows.of_strings(categories)
    first_words, last_words = _edge_words(pages)
    arrays = _text_arrays(pages, articles) | _name_arrays(pages, articles)
    arrays |= {
        "page_id": np.array([page.id for page in pages], np.int64),
        "title_key": title_keys,
        "titles_ptr": titles.ptr,
        "titles_data": titles.data,
        "descriptions_ptr": np.zeros_like(titles.ptr),
        "descriptions_data": titles.data[:0],
        "fine_type": fine_types,
        "kind": kinds,
        "type": types,
        "first_word": first_words,
        "last_word": last_words,
        "redirect_key": exact_keys([normal_title(page.redirect) if page.redirect else "" for page in pages]),
        "listed_page": np.array([entry[0] for entry in listed], np.int32),
        "listed_target": exact_keys([entry[1] for entry in listed]),
        "link_ptr": offsets([len(article.targets) for article in articles]),
        "link_target": exact_keys([target for article in articles for target in article.targets]),
        "link_name": name_keys(anchors),
        "link_case": np.array([case_of(anchor) for anchor in anchors], np.uint8),
        "category_ptr": offsets([len(article.categories) for article in articles]),
        "category_key": exact_keys(categories),
        "category_title_ptr": category_titles.ptr,
        "category_title_data": category_titles.data,
    }
    np.savez(path, allow_pickle=False, **arrays)
    texts = sum(article is not _EMPTY for article in articles)
    return Scanned(prose, len(arrays["tokens"]), len(arrays["word_keys"]), len(anchors), texts)
