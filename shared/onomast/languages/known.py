"""The languages that have code of their own, and those that cannot be read."""

from functools import lru_cache

from onomast.errors import InputError
from onomast.languages.analysis import TextAnalysis
from onomast.languages.english import English
from onomast.languages.language import Language

LANGUAGES: dict[str, type[Language]] = {"en": English}

_WITHOUT_SPACES = {
    "blk": "Pa'O", "bo": "Tibetan", "dz": "Dzongkha", "gan": "Gan Chinese", "ii": "Nuosu", "ja": "Japanese",
    "km": "Khmer", "lo": "Lao", "lzh": "Classical Chinese", "mnw": "Mon", "my": "Burmese", "rki": "Arakanese",
    "shn": "Shan", "tdd": "Tai Nüa", "th": "Thai", "wuu": "Wu Chinese", "yue": "Cantonese", "zh": "Chinese",
}  # fmt: skip
_ROMANISED = ("zh-min-nan",)


def language_code(name: str) -> str:
    """From a dump's `xml:lang`, or from what stands before "wiki" in a wiki's name."""
    code = name.strip().lower().replace("_", "-")
    return "en" if code in ("simple", "en-simple") else code


@lru_cache(32)
def language_of(code: str, analysis: TextAnalysis | None = None) -> Language:
    """With a KB's `analysis`, the language has the stop words and endings of that KB."""
    return LANGUAGES.get(code.partition("-")[0], Language)(code, analysis)


def require_spaces(code: str, wiki: str) -> None:
    """Names are found word by word, so a script that does not part its words would give a useless KB."""
    if code not in _ROMANISED and (name := _WITHOUT_SPACES.get(code.partition("-")[0])):
        raise InputError(
            f"{wiki} is in {name}, which puts no spaces between words. Onomast finds words by their spaces, "
            "so it cannot build a KB in that language."
        )
