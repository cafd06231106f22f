"""The languages that have code of their own. Any other gets the plain `Language`."""

from onomast.languages.english import ENGLISH
from onomast.languages.language import Language

LANGUAGES: dict[str, Language] = {"en": ENGLISH}


def language_of(code: str) -> Language:
    return LANGUAGES.get(code) or Language(code)
