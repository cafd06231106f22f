"""The one pass over the dump's text: a block of pages becomes a file of arrays that later phases read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from onomast.arrays import Array, Keys, Rows, offsets
from onomast.garbage import without_cycle_collection
from onomast.kb import layout
from onomast.kb.building import wikitext
from onomast.kb.building.block_text import text_arrays
from onomast.kb.building.dump import Block, Page, read_pages
from onomast.kb.building.page_marks import PageMarks
from onomast.kb.building.prose import Prose, prose_of
from onomast.kb.building.wikitext import Article
from onomast.kb.titles import bare_title, is_name, normal_title, qualifier_of, split_title, stored_title
from onomast.kb.types import OTHER, PERSON, UNTYPED, TypeCodes, coarse, type_code
from onomast.languages.folding import exact_keys, name_keys, without_parentheses
from onomast.languages.known import language_of
from onomast.languages.language import Language
from onomast.languages.subjects import PageFacts, gives_surname_apart

ARTICLE, REDIRECT, DISAMBIGUATION = range(3)
LOWER_CASE, UPPER_CASE = 1, 2

_EMPTY = Article("", [], [], [], [])


@dataclass(frozen=True)
class Scanned:
    prose: list[Prose]
    """Those whose key is under the bound."""
    frequent_words: list[str]
    words: int
    distinct_words: int
    links: int
    texts: int
    """Articles that have any text."""


def case_of(name: str) -> int:
    return LOWER_CASE if name.islower() else UPPER_CASE if name.isupper() else 0


def _name_arrays(pages: Sequence[Page], articles: Sequence[Article]) -> dict[str, Array]:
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
        if article.bold:
            names += [(index, name, layout.BOLD) for name in article.bold]
    return {
        "name_page": np.array([name[0] for name in names], np.int32),
        "name_key": name_keys([name[1] for name in names]),
        "name_source": np.array([name[2] for name in names], np.uint8),
        "hint_page": np.array([hint[0] for hint in hints], np.int32),
        "hint_key": name_keys([hint[1] for hint in hints]),
    }


def _edge_words(pages: Sequence[Page], types: TypeCodes, language: Language) -> tuple[Keys, Keys]:
    """The first and last word of each title that is shaped like a person's name, else 0."""
    named, first, last = [], [], []
    for index, (page, kind) in enumerate(zip(pages, types.tolist(), strict=True)):
        if page.redirect is not None:
            continue
        words = bare_title(page.title).split()
        if len(words) == 1 and kind == PERSON and language.is_learnt:
            # Some wikis title a person "Quill, Ann".
            words = [*without_parentheses(page.title).partition(", ")[2].split(), *words]
        if 2 <= len(words) <= 4 and words[-1][0].isalpha() and not words[-1][0].islower():
            named.append(index)
            first.append(words[0])
            last.append(words[-2 if len(words) > 2 and words[-1] in language.generations else -1])
    keys = np.zeros((2, len(pages)), np.uint64)
    keys[:, named] = name_keys(first), name_keys(last)
    return keys[0], keys[1]


def _type_of(page: Page, article: Article, language: Language) -> int:
    qualifier = qualifier_of(page.title)
    name = page.title.removesuffix(f" ({qualifier})") if qualifier else page.title
    surname_apart = language.is_learnt and gives_surname_apart(name, page.text)
    facts = PageFacts(
        name, qualifier, article.lead, article.categories, article.description, article.infobox, surname_apart
    )
    return type_code(language.subjects.type_of(facts))


def _string_arrays(**columns: Sequence[str]) -> dict[str, Array]:
    rows = {name: Rows.of_strings(strings) for name, strings in columns.items()}
    return {f"{name}_{part}": getattr(rows[name], part) for name in rows for part in ("ptr", "data")}


@without_cycle_collection()
def scan_block(block: Block, path: Path, bound: int, marks: PageMarks) -> Scanned:
    """Write the block's arrays to `path`. An article whose title's key is under `bound` joins the sample."""
    pages, site = list(read_pages(block)), block.site
    language, page_ids = language_of(site.language), np.array([page.id for page in pages], np.int64)
    title_keys = exact_keys([stored_title(page.title, site.capital_titles) for page in pages])
    kinds, types = [ARTICLE] * len(pages), [UNTYPED] * len(pages)
    articles, prose = [_EMPTY] * len(pages), list[Prose]()
    listed: list[tuple[int, str]] = []
    for index, (page, marked) in enumerate(zip(pages, marks.of(page_ids), strict=True)):
        if page.redirect is not None:
            kinds[index] = REDIRECT
            continue
        article = wikitext.parse(page.text, site, page.title) if page.text else _EMPTY
        if wikitext.is_disambiguation(page.title, page.text, article, language, marked):
            kinds[index] = DISAMBIGUATION
            listed += [(index, target) for target in article.listed_targets()]
            continue
        articles[index], types[index] = article, _type_of(page, article, language)
        if article.targets and (key := int(title_keys[index])) < bound:
            prose += filter(None, [prose_of(key, article, language)])

    fine_types = np.array(types, np.uint8)
    has_text = np.array([article is not _EMPTY for article in articles], bool)
    # Given names are learnt against the pages that have text and show no sign of a person.
    coarse_types = np.where(has_text & (fine_types == UNTYPED), OTHER, coarse(fine_types)).astype(np.uint8)
    anchors = [anchor for article in articles for anchor in article.anchors]
    categories = [category for article in articles for category in article.categories]
    redirects = [normal_title(page.redirect, site.capital_titles) if page.redirect else "" for page in pages]
    first_words, last_words = _edge_words(pages, coarse_types, language)
    arrays, frequent_words = text_arrays(pages, articles, language)
    arrays |= _name_arrays(pages, articles)
    arrays |= _string_arrays(
        titles=[page.title if page.redirect is None else "" for page in pages],
        descriptions=[article.description for article in articles],
        category_title=categories,
    )
    arrays |= {
        "page_id": page_ids,
        "title_key": title_keys,
        "kind": np.array(kinds, np.uint8),
        "type": coarse_types,
        "fine_type": fine_types,
        "first_word": first_words,
        "last_word": last_words,
        "redirect_key": exact_keys(redirects),
        "listed_page": np.array([entry[0] for entry in listed], np.int32),
        "listed_target": exact_keys([entry[1] for entry in listed]),
        "link_ptr": offsets([len(article.targets) for article in articles]),
        "link_target": exact_keys([target for article in articles for target in article.targets]),
        "link_name": name_keys([anchor if is_name(anchor) else "" for anchor in anchors]),
        "link_case": np.array([case_of(anchor) for anchor in anchors], np.uint8),
        "category_ptr": offsets([len(article.categories) for article in articles]),
        "category_key": exact_keys(categories),
    }
    np.savez(path, allow_pickle=False, **arrays)
    texts = int(has_text.sum())
    return Scanned(
        prose, frequent_words, len(arrays["tokens"]), len(arrays["word_keys"]), len(anchors), texts
    )
