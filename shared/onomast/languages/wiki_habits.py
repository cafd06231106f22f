"""How editors write a wiki's pages, as far as that holds in any language."""

import re
from collections.abc import Callable, Collection, Mapping
from types import MappingProxyType

Arguments = Mapping[str, str]
"""A template's arguments by name. Those without one are "1", "2" and so on."""
Renderer = Callable[[Arguments], str]
"""Gives the wikitext that a template shows."""

_DISAMBIGUATION = {
    "ar": "توضيح", "az": "dəqiqləşdirmə", "be": "неадназначнасць", "bg": "пояснение",
    "bn": "দ্ব্যর্থতা নিরসন", "bs": "čvor", "ca": "desambiguació", "cs": "rozcestník", "cy": "gwahaniaethu",
    "da": "flertydig", "de": "begriffsklärung", "el": "αποσαφήνιση", "eo": "apartigilo",
    "es": "desambiguación|desambig", "et": "täpsustus|täpsustuslehekülg", "eu": "argipen",
    "fa": "ابهام\u200cزدایی", "fi": "täsmennyssivu", "fr": "homonymie|patronymie|toponymie|sigle",
    "gl": "homónimos", "he": "פירושונים", "hi": "बहुविकल्पी शब्द|बहुविकल्पी", "hr": "razdvojba",
    "hu": "egyért", "id": "disambiguasi", "is": "aðgreining", "it": "disambigua", "ko": "동음이의",
    "la": "discretiva", "lv": "nozīmju atdalīšana", "mk": "појаснување", "ms": "nyahkekaburan",
    "nb": "peker|pekerside", "nl": "dp|dpintro", "nn": "fleirtyding", "no": "peker|pekerside",
    "pl": "ujednoznacznienie", "pt": "desambiguação|desambig", "ro": "dezambiguizare",
    "ru": "неоднозначность|многозначность|однофамильцы", "sk": "rozlišovacia stránka", "sl": "razločitev",
    "sq": "kthjellim", "sr": "вишезначна одредница", "sv": "förgrening|gren", "tr": "anlam ayrımı",
    "uk": "неоднозначність|багатозначність", "vi": "trang định hướng|định hướng",
}  # fmt: skip
"""A language that is missing here still has page_props, the common names and the shape of such a page."""
_COMMON_DISAMBIGUATION = ("disambig", "disambiguation", "disamb")
_LANGUAGE_CODE = re.compile(r"[a-z]{2,3}(?:-[a-z]+)*")


def link(target: str, label: str) -> str:
    """A label that is already a link, or is empty, stays as it is."""
    return f"[[{target}|{label}]]" if target and label and "[" not in target + label else label


def argument(*names: str) -> Renderer:
    """Shows the first of those arguments that is given."""
    return lambda arguments: next(filter(None, map(arguments.get, names)), "")


def _interlanguage_link(arguments: Arguments) -> str:
    """The title in this wiki comes first. An older form puts the other wiki's language before it."""
    first, second = arguments.get("1", ""), arguments.get("2", "")
    title = second if _LANGUAGE_CODE.fullmatch(first) and not _LANGUAGE_CODE.fullmatch(second) else first
    return link(title, arguments.get("lt") or title)


def _flag(arguments: Arguments) -> str:
    return link(arguments.get("1", ""), argument("name", "1")(arguments))


def _sort_name(arguments: Arguments) -> str:
    name = f"{arguments.get('1', '')} {arguments.get('2', '')}".strip()
    target = arguments.get("3") or (f"{name} ({arguments['dab']})" if arguments.get("dab") else name)
    return name if arguments.get("nolink") else link(target, name)


class WikiHabits:
    """Template names are in lower case, with spaces for underscores."""

    link_trail = r"(?:[^\W\d_]|[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u0df3])*"
    """The letters after a link that belong to its anchor, as in `[[cat]]s`. Vowel signs are letters."""
    renderers: Mapping[str, Renderer] = MappingProxyType(
        {
            **dict.fromkeys(("nowrap", "nobr", "nobold", "noitalic", "lang-"), argument("1", "text")),
            **dict.fromkeys(("lang", "langx"), argument("2", "text")),
            **dict.fromkeys(("transl", "translit", "transliteration"), argument("3", "2")),
            **dict.fromkeys(("nihongo", "nihongo foot", "nihongo3"), argument("1", "3", "2")),
            **dict.fromkeys(
                ("ill", "illm", "interlanguage link", "interlanguage link multi"), _interlanguage_link
            ),
            **dict.fromkeys(("flag", "flagcountry", "flag country"), _flag),
            "flagu": argument("name", "1"),
            "sortname": _sort_name,
        }
    )
    """The templates that show a name. Many wikis have copied these. "lang-" stands for all that begin so."""
    description_template = "short description"

    def __init__(self, code: str) -> None:
        local = _DISAMBIGUATION.get(code.partition("-")[0], "").split("|")
        self._disambiguation = frozenset(filter(None, [*_COMMON_DISAMBIGUATION, *local]))

    def is_infobox(self, template: str) -> bool:
        return False

    def is_set_index(self, templates: Collection[str]) -> bool:
        """A list of things that share a name. It is no entity, though page_props does not mark it."""
        return False

    def says_disambiguation(self, qualifier: str, templates: Collection[str], opening: str) -> bool:
        """By the qualifier of a page's title, its templates or the start of its text."""
        return not self._disambiguation.isdisjoint([qualifier.lower(), *templates])
