"""Taking templates out of wikitext, and keeping their names, their links and the names that they show."""

import re
from dataclasses import dataclass, field

from onomast.languages.wiki_habits import Arguments, WikiHabits

_BRACES = re.compile(r"\{\{|\}\}")
_NAME = re.compile(r"\{\{\s*+(?:[Tt]emplate:)?([^{}|]{1,80}+)[|}]")
_ARGUMENT = re.compile(r"\|((?:\[\[[^\[\]]*+\]\]|[^|])*+)")
_NAMED = re.compile(r"([\w -]{1,30})=(.*)", re.DOTALL)
_LONGEST_SHOWN, _DEEPEST = 1000, 3
"""With these bounds, rendering takes time linear in the page."""


@dataclass(slots=True)
class Templates:
    """What a page's outermost templates said."""

    names: list[str] = field(default_factory=list)
    """In lower case, with spaces for underscores."""
    hidden: list[str] = field(default_factory=list)
    """The whole of each that shows no name, for the links in it."""
    description: str = ""


def without_templates(text: str, habits: WikiHabits, found: Templates, depth: int = 0) -> str:
    """The text with each template replaced by the name that it shows, or by nothing. Adds to `found`."""
    kept, position = [], 0
    for start, end in _outermost(text):
        kept.append(text[position:start])
        position = end
        written = _NAME.match(text, start, end)
        name = " ".join(written[1].replace("_", " ").lower().split()) if written else ""
        found.names.append(name)
        render = habits.renderers.get("lang-" if name.startswith("lang-") else name)
        describes = name == habits.description_template
        if not (render or describes) or end - start > _LONGEST_SHOWN or depth == _DEEPEST:
            found.hidden.append(text[start:end])
            continue
        inner = without_templates(text[start + 2 : end - 2], habits, Templates(), depth + 1)
        if render:
            kept.append(render(_arguments(inner)))
        else:
            found.description = found.description or _arguments(inner).get("1", "")
    return "".join([*kept, text[position:]])


def _outermost(text: str) -> list[tuple[int, int]]:
    """Braces that match nothing hide nothing."""
    spans: list[tuple[int, int]] = []
    opened: list[int] = []
    for braces in _BRACES.finditer(text):
        if braces[0] == "{{":
            opened.append(braces.start())
        elif opened:
            start = opened.pop()
            while spans and spans[-1][0] > start:
                spans.pop()
            spans.append((start, braces.end()))
    return spans


def _arguments(template: str) -> Arguments:
    arguments, place = {}, 0
    for argument in _ARGUMENT.findall(template):
        if named := _NAMED.match(argument):
            arguments[named[1].strip()] = named[2].strip()
        else:
            place += 1
            arguments[str(place)] = argument.strip()
    return arguments
