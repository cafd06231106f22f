"""The record of how a wiki's text became a KB's keys and terms."""

from msgspec import Struct


class Ending(Struct, frozen=True, array_like=True):
    """In the wiki's links, a word of the anchor ends in `written` where the title's word ends in `base`."""

    written: str
    base: str
    share: float
    """Of the anchors' words that end in `written`."""


class TextAnalysis(Struct, frozen=True):
    """A KB is read as it was built, whatever a later release would do with the same dump."""

    folding: int
    """A version in `folding.FOLDINGS`."""
    stemmer: str
    """A name that `stemming.stem_words` knows."""
    stop_words: tuple[str, ...]
    capital_titles: bool = True
    """Whether the wiki gives every title a capital first letter."""
    endings: tuple[Ending, ...] = ()
    alphabet: str = "abcdefghijklmnopqrstuvwxyz"
    """The folded letters that the speller tries."""
