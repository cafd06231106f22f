"""Telling a web page's headline and article from its menus, teasers, comments and footer.

The article is the element whose paragraphs hold the most prose, widened for as long as that adds much more.
Within it, parts that are named as furniture are left out, and so are blocks that are only links, unless
they stand in a list inside <article> or <main>.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from onomast.text.html import HEADINGS, Element, Page, is_inline
from onomast.text.runs import PARTED, Run

_FURNITURE_TAGS = frozenset({"aside", "button", "dialog", "footer", "label", "menu", "nav", "title"})
_FURNITURE_ROLES = frozenset(
    {
        "banner",
        "complementary",
        "contentinfo",
        "dialog",
        "alertdialog",
        "menu",
        "menubar",
        "navigation",
        "search",
    }
)
_COMMENTS = re.compile(
    r"(?:(?:article|entry|fb|post|reader|story|user)-)?(?:comments?|commentlist|disqus|respond)\b"
)
_FURNITURE_NAMES = re.compile(
    r"\b(?:ads?|advert\w*|bio|breadcrumbs?|byline|comments?|commentlist|consent|cookies?|copyright|disqus|footer"
    r"|gdpr|masthead|modal|nav|navbar|navbox|newsletters?|outbrain|pager|pagination|popup|promo|recirc\w*"
    r"|respond|sidebar|signup|subscribe|taboola|teasers?|toolbar)\b"
)
_DOUBTFUL_NAMES = re.compile(
    r"\b(?:author|banner|credits?|menu|navigation|popular|promo\w*|recommend\w*|related\w*|share\w*|sharing"
    r"|sponsor\w*|subscri\w+|tags|trending)\b"
)
"""Reports have sections of such names too, as in "shareholders" and "credit-risk"."""
# These say what a story is about or has, and not what the element is.
_LABELS = re.compile(r"(?<!\S)(?:tag|category|topic|has|with|no)-\S*")
_BETWEEN_WORDS = re.compile(r"_|(?<=[a-z])(?=[A-Z])")
_SENTENCE_END = re.compile(r"[.!?։۔।。][\"'”’»)\]]*$")
_WORD = re.compile(r"\w+")

_FURNITURE_WEIGHT = 0.2
"""What prose counts for inside furniture. Some sites give their article's wrappers such names too."""
_SHORTEST_PROSE = 80
"""Characters outside links that make a block prose, if it does not end as a sentence."""
_DECLARED = ("article", "main")
_LEAST_GAIN = 1.2
_WRAPPER_WEIGHTS = (1.0, 0.5, 0.25)
"""What a paragraph counts for in its parent, its grandparent and so on."""


@dataclass(slots=True, eq=False)
class _Block:
    runs: range
    element: Element
    text: str
    linked: int
    """Characters inside links."""
    has_own_words: bool

    @property
    def is_links(self) -> bool:
        """A sentence may be mostly linked names."""
        sentence = self.has_own_words and _SENTENCE_END.search(self.text[-8:])
        return 2 * self.linked > len(self.text) and not sentence and self.element.tag not in ("td", "th")

    @property
    def is_entry(self) -> bool:
        """An item of a list or a few words, such as a name. A longer link on its own is a teaser."""
        return self.text.count(" ") < 6 or self.element.tag == "li"

    @property
    def prose(self) -> int:
        own = len(self.text) - self.linked
        if self.is_links or self.element.tag in HEADINGS:
            return 0
        if own >= _SHORTEST_PROSE or (self.has_own_words and _SENTENCE_END.search(self.text[-8:])):
            return own
        return own // 2 if self.element.tag in ("td", "li", "dd", "p") else 0


def article_runs(text: str, page: Page) -> Iterator[Run]:
    """All the runs if the page has no article, as an index has none."""
    blocks = list(_blocks(text, page))
    declared = _descendants(page, {each for each in page.elements if each.tag in _DECLARED})
    prose = _mostly_prose(page, blocks)
    furniture = {
        each
        for each in page.elements
        if _is_furniture(each, is_declared=each in declared, is_prose=each in prose)
    }
    core = _core(page, blocks, furniture)
    if core is None:
        yield from page.runs
        return
    path = list(_ancestry(core))
    furniture -= set(path)
    excluded = _descendants(page, furniture)
    usable = [block for block in blocks if block.element not in excluded]
    inside = _descendants(page, _story(page, path, usable, prose))
    body = [
        block
        for block in usable
        if block.element in inside and (not block.is_links or (block.is_entry and block.element in declared))
    ]
    chosen = set(body)
    if body and (headline := _headline(blocks, body, excluded)):
        # A standfirst stands between the two.
        between = range(headline.runs.stop, body[0].runs.start)
        chosen |= {headline, *(b for b in usable if b.runs.start in between and b.prose >= _SHORTEST_PROSE)}
    else:
        headline = None
    last = -1
    for block in filter(chosen.__contains__, blocks):
        for at in block.runs:
            if block is headline or page.owners[at] not in excluded:
                yield page.runs[at] if at == last + 1 else page.runs[at]._replace(gap=PARTED)
                last = at


def _blocks(text: str, page: Page) -> Iterator[_Block]:
    for first, stop in zip(page.blocks, [*page.blocks[1:], len(page.runs)], strict=False):
        pieces = [" ".join(text[run.start : run.end].split()) for run in page.runs[first:stop]]
        owners = page.owners[first:stop]
        linked = sum(len(piece) + 1 for piece, owner in zip(pieces, owners, strict=True) if owner.linked)
        worded = any(
            not owner.linked and _WORD.search(piece) for piece, owner in zip(pieces, owners, strict=True)
        )
        element = next(each for each in _ancestry(owners[0]) if not is_inline(each.tag))
        whole = " ".join(pieces)
        yield _Block(range(first, stop), element, whole, min(linked, len(whole)), worded)


def _ancestry(element: Element | None) -> Iterator[Element]:
    while element:
        yield element
        element = element.parent


def _descendants(page: Page, tops: set[Element]) -> set[Element]:
    found = set(tops)
    for element in page.elements:
        if element.parent in found:
            found.add(element)
    return found


def _mostly_prose(page: Page, blocks: list[_Block]) -> set[Element]:
    """A <section> may as well hold a table or a list, so long as that is not mostly links."""
    body = [block for block in blocks if block.element.tag not in HEADINGS]
    prose = _totals(page, ((block, 2 * block.prose - len(block.text)) for block in body))
    unlinked = _totals(page, ((block, len(block.text) - 2 * block.linked) for block in body))
    return {each for each in page.elements if (unlinked if each.tag == "section" else prose)[each] > 0}


def _totals(page: Page, amounts: Iterable[tuple[_Block, float]]) -> dict[Element | None, float]:
    """Over all the blocks within each element."""
    totals: dict[Element | None, float] = defaultdict(float)
    for block, amount in amounts:
        totals[block.element] += amount
    for element in reversed(page.elements):
        totals[element.parent] += totals[element]
    return totals


def _is_furniture(element: Element, *, is_declared: bool, is_prose: bool) -> bool:
    """`is_declared`, it lies in <main> or <article>. There an id is often made of a section's heading."""
    tag, attributes = element.tag, element.attributes
    if tag in _FURNITURE_TAGS or attributes.get("role") in _FURNITURE_ROLES:
        return True
    if tag == "header" and not is_declared:
        return True
    if tag in ("html", "body", "main", "a") or tag in HEADINGS or not attributes:
        return False
    classes, id = (
        _BETWEEN_WORDS.sub("-", _LABELS.sub("", attributes.get(key) or "")).lower() for key in ("class", "id")
    )
    if is_prose and is_declared and not _COMMENTS.match(id):
        id = ""
    names = f"{classes} {id}"
    return bool(_FURNITURE_NAMES.search(names) or (not is_prose and _DOUBTFUL_NAMES.search(names)))


def _core(page: Page, blocks: list[_Block], furniture: set[Element]) -> Element | None:
    """The element that holds the most prose in paragraphs of its own."""
    weights: dict[Element | None, float] = {None: 1.0}
    for element in page.elements:
        weights[element] = weights[element.parent] * (_FURNITURE_WEIGHT if element in furniture else 1)
    scores: dict[Element, float] = defaultdict(float)
    for block in blocks:
        if block.element.tag != "title" and (prose := block.prose * weights[block.element]):
            is_paragraph = block.element.tag in ("p", "li", "dd", "pre")
            holders = _ancestry(block.element.parent if is_paragraph else block.element)
            for holder, weight in zip(holders, _WRAPPER_WEIGHTS, strict=False):
                scores[holder] += prose * weight
    declared = {each for each in page.elements if each.tag in _DECLARED}
    # A story of two lines can be shorter than the small print under it.
    inside = _descendants(page, declared - _descendants(page, furniture))
    return max(scores, key=lambda element: scores[element] * (2 if element in inside else 1), default=None)


def _story(page: Page, path: list[Element], blocks: list[_Block], prose: set[Element]) -> set[Element]:
    """The elements of the article. Pictures and advertisements cut many a one into several."""
    worth = _totals(page, ((block, block.prose or -len(block.text) * block.is_links) for block in blocks))
    best = path[0]
    for element in path:
        gain = 1 if element.tag == "article" else _LEAST_GAIN
        if worth[element] >= worth[best] * gain or worth[element] == worth[best]:
            best = element
        if element.tag == "main" or (element.tag == "article" and best is element):
            break
    # What stands beside it belongs to the story if it is prose, however short. Within <article> or <main>
    # it need only be no box of teasers.
    above = path[path.index(best) :]
    wrappers = set(above[1 : next((at + 1 for at, each in enumerate(above) if each.tag in _DECLARED), 0)])
    teasers = _totals(page, ((block, block.is_links and not block.is_entry) for block in blocks))
    beside = {
        each
        for each in page.elements
        if (each.parent in wrappers and (each in prose or not teasers[each]))
        or (each.parent is best.parent and (each in prose or each.tag in HEADINGS))
    }
    return {best, *(each for each in beside - set(path) if each.tag != "article" or not teasers[each])}


def _headline(blocks: list[_Block], body: list[_Block], excluded: set[Element]) -> _Block | None:
    """The heading that is most like the page's title, or else the nearest <h1>, or else that title."""
    title = next((block for block in blocks if block.element.tag == "title"), None)
    wanted = set(_WORD.findall(title.text.lower())) if title else set()
    first_prose = next((block for block in body if block.prose >= _SHORTEST_PROSE), body[-1])

    def fitness(block: _Block) -> tuple[int, bool, int]:
        words = set(_WORD.findall(block.text.lower()))
        shared = len(words & wanted)
        likeness = shared if shared > 2 and 2 * shared > len(words) else 0
        return (
            likeness,
            block.element.tag == "h1" and not (block.is_links and block.element in excluded),
            block.runs.start,
        )

    headings = [b for b in blocks if b.element.tag in HEADINGS and b.runs.start <= first_prose.runs.start]
    best = max(headings, key=fitness, default=None)
    return best if best and any(fitness(best)[:2]) else title
