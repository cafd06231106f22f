"""English word lists for code that has no KB at hand."""

from onomast.languages.english import ENGLISH
from onomast.languages.language import STOPWORD

__all__ = ["COMPANY_SUFFIXES", "ORGANISATIONS", "PERSON_SUFFIXES", "ROLES", "STOPWORD", "word_classes"]

COMPANY_SUFFIXES, PERSON_SUFFIXES = ENGLISH.company_suffixes, ENGLISH.person_suffixes
ORGANISATIONS, ROLES, word_classes = ENGLISH.organisations, ENGLISH.roles, ENGLISH.word_classes
