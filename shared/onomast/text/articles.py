"""Telling a web page's headline and article from its menus, teasers, comments and footer.

The article is the element whose paragraphs hold the most prose, widened for as long as that adds much more.
Within it, parts that are named as furniture and blocks that are only links are left out.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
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
_FURNITURE_NAMES = re.compile(
    r"\b(?:ads?|advert\w*|author|banner|bio|breadcrumbs?|byline|comments?|commentlist|consent|cookies?|copyright"
    r"|credits?|disqus|footer|gdpr|masthead|menu|modal|nav|navbar|navbox|navigation|newsletters?|outbrain|pager"
    r"|pagination|popular|popup|promo\w*|recirc\w*|recommend\w*|related\w*|respond|share\w*|sharing|sidebar"
    r"|signup|sponsor\w*|subscri\w+|taboola|tags|teasers?|toolbar|trending)\b"
)
# These say what a story is about or has, and not what the element is.
_LABELS = re.compile(r"(?<!\S)(?:tag|category|topic|has|with|no)-\S*")
_BETWEEN_WORDS = re.compile(r"_|(?<=[a-z])(?=[A-Z])")
_SENTENCE_END = re.compile(r"[.!?։۔।。][\"'”’»)\]]*$")
_WORD = re.compile(r"\w+")

_FURNITURE_WEIGHT = 0.2
"""What prose counts for inside furniture. Some sites give their article's wrappers such names too."""
_SHORTEST_PROSE = 80
"""Characters outside links that make a block prose, if it does not end as a sentence."""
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
    furniture = {element for element in page.elements if _is_furniture(element)}
    core = _core(page, blocks, furniture)
    if core is None:
        yield from page.runs
        return
    path = list(_ancestry(core))
    furniture -= set(path)
    excluded = _descendants(page, furniture)
    usable = [block for block in blocks if block.element not in excluded]
    inside = _descendants(page, {_widest(page, path, usable)})
    body = [block for block in usable if block.element in inside and not block.is_links]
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


def _is_furniture(element: Element) -> bool:
    tag, attributes = element.tag, element.attributes
    if tag in _FURNITURE_TAGS or attributes.get("role") in _FURNITURE_ROLES:
        return True
    if tag == "header" and not any(each.tag in ("article", "main") for each in _ancestry(element)):
        return True
    if tag in ("html", "body", "main", "a") or tag in HEADINGS or not attributes:
        return False
    names = _LABELS.sub("", f"{attributes.get('class') or ''} {attributes.get('id') or ''}")
    return _FURNITURE_NAMES.search(_BETWEEN_WORDS.sub("-", names).lower()) is not None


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
    declared = [each for each in page.elements if each.tag in ("article", "main")]
    # A story of two lines can be shorter than the small print under it.
    inside = _descendants(page, set(declared) - _descendants(page, furniture))
    return max(scores, key=lambda element: scores[element] * (2 if element in inside else 1), default=None)


def _widest(page: Page, path: list[Element], blocks: list[_Block]) -> Element:
    """Pictures and advertisements cut many an article into several elements."""
    worth: dict[Element | None, float] = defaultdict(float)
    for block in blocks:
        worth[block.element] += block.prose or -len(block.text) * (1 if block.is_links else 0)
    for element in reversed(page.elements):
        worth[element.parent] += worth[element]
    best = path[0]
    for element in path:
        if worth[element] >= worth[best] * (1 if element.tag == "article" else _LEAST_GAIN) or (
            worth[element] == worth[best]
        ):
            best = element
        if element.tag == "main" or (element.tag == "article" and best is element):
            break
    return best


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
