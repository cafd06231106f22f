"""Stemming: by Snowball where it has the language, and otherwise by keeping a word's first letters."""

import Stemmer

from onomast.errors import InputError

PREFIX = "prefix"
_PREFIX_LETTERS = 6
_SNOWBALL = {
    "ar": "arabic", "ca": "catalan", "cs": "czech", "da": "danish", "de": "german", "el": "greek",
    "en": "english", "eo": "esperanto", "es": "spanish", "et": "estonian", "eu": "basque", "fa": "persian",
    "fi": "finnish", "fr": "french", "ga": "irish", "hi": "hindi", "hu": "hungarian", "hy": "armenian",
    "id": "indonesian", "it": "italian", "lt": "lithuanian", "nb": "norwegian", "ne": "nepali",
    "nl": "dutch", "nn": "norwegian", "no": "norwegian", "pl": "polish", "pt": "portuguese",
    "ro": "romanian", "ru": "russian", "sr": "serbian", "st": "sesotho", "sv": "swedish", "ta": "tamil",
    "tr": "turkish", "yi": "yiddish",
}  # fmt: skip


def stemmer_for(language: str) -> str:
    name = _SNOWBALL.get(language.partition("-")[0], PREFIX)
    return name if name in Stemmer.algorithms() else PREFIX


def stem_words(stemmer: str, words: list[str]) -> list[str]:
    if stemmer == PREFIX:
        return [word[:_PREFIX_LETTERS] for word in words]
    if stemmer not in Stemmer.algorithms():
        raise InputError(f"The KB was built with a stemmer for {stemmer}. Upgrade PyStemmer, which lacks it.")
    stems: list[str] = Stemmer.Stemmer(stemmer, 0).stemWords(words)
    return stems
