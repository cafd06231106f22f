"""The type that a page gives evidence of."""

import pytest

from onomast.kb.base import KnowledgeBase
from onomast.kb.types import FINE_LABELS, ORGANISATION, OTHER, PERSON, UNTYPED
from onomast.languages.english import ENGLISH
from onomast.languages.known import language_of
from onomast.languages.subjects import PageFacts, gives_surname_apart
from tests.library.kb.wikis import built


@pytest.mark.parametrize(
    ("name", "lead", "expected"),
    [
        ("Vexmoor", "Vexmoor (it is said as Vexmer) is a market town on the Kel.", "GPE"),
        ("Ann Quill", "Ann Quill is an Orvan film and television actor and baker.", "PER"),
        ("Ann Quill", "Ann Quill (born 3 May 1950) is an Orvan fell-runner.", "PER"),
        ("Ann Quill", "Ann Quill (1 May 1775 – 17 June 1868) was a heroine of the war.", "PER"),
        ("Ann Quill", "Ann Quill was an Orvan newspaper publisher and politician.", "PER"),
        ("Ann Quill", "Ann Quill is a country and blues guitarist.", "PER"),
        ("Vexmoor", "Vexmoor is a university and market town on the Kel.", "GPE"),
        ("Kel County", "Kel County is located in the north of Orvany.", "GPE"),
        ("Salt", "Salt is a 2004 drama film directed by a painter.", "WORK"),
        ("OBC", "OBC is an Orvan television and radio network.", "ORG"),
        ("Kel Otters", "The Kel Otters football team represents Kel University.", "ORG"),
        ("Grey Fells", "The Grey Fells are a group of hills in Orvany.", "LOC"),
        ("Ness", "The Ness is a shallow body of water.", "LOC"),
        ("Ness", "Ness is one of nine provinces in Orvany.", "GPE"),
        ("Orvan Navy", "The Orvan Navy is the branch of the forces that fights at sea.", "ORG"),
        ("Vexa", "Vexa is an Orvan producer of salt. It was founded in 1901.", "ORG"),
        ("Vexa", "Vexa is a text editor. It runs anywhere.", None),
        ("Ann Quill", "Ann Quill is a producer. It was she who made Salt.", "PER"),
        ("Quill Books", "Quill Books is an Orvan publishing house.", "ORG"),
        ("2002 Kel 500", "The 2002 Kel 500 was held on 26 May.", "EVENT"),
        ("Salt War", "The Salt War (1610–1650) was a conflict between two towns.", "EVENT"),
        ("USS Kel", "USS Kel was an escort carrier.", "UKN"),
        ("River", "A river is a stream of fresh water.", "UKN"),
        ("Pitcher", "In baseball, the pitcher is the player who throws.", "UKN"),
        ("Bishop of Kel", "The Bishop of Kel is the senior cleric of Orvany.", "UKN"),
        ("Orvans", "Orvans are the people of Orvany.", "UKN"),
        ("List of towns", "This is a list of towns.", "UKN"),
        ("Ann Church", "Ann Church won in 1990. Her coach was a painter.", None),
    ],
)
def test_an_english_lead_says_what_its_subject_is(name, lead, expected):
    assert ENGLISH.subjects.type_of(PageFacts(name, lead=lead)) == expected


@pytest.mark.parametrize(
    ("name", "qualifier", "expected"),
    [
        ("Ness", "band", "ORG"),
        ("Ness", "1995 film", "WORK"),
        ("Labour Party", "United Kingdom", "ORG"),
        ("Ness", "United States", None),
        ("Ann Quill", "rugby union", None),
        ("Kel River", "", "LOC"),
        ("University of Orvany", "", "ORG"),
        ("Battle of Saltby", "", "EVENT"),
        ("2013–14 Orvan League", "", "EVENT"),
        ("Political party", "", None),
        ("Ann Hill", "", None),
        ("Sport in Kel County", "", None),
    ],
)
def test_a_title_alone_says_only_what_is_safe(name, qualifier, expected):
    assert ENGLISH.subjects.type_of(PageFacts(name, qualifier)) == expected


def test_the_description_comes_first_then_the_infobox_the_lead_and_the_categories(tmp_path):
    lead = "'''Ness''' is a river."
    pages = {
        "A": f"{{{{Short description|Orvan rock band}}}}{{{{Infobox film}}}}{lead}",
        "B": f"{{{{Infobox film|name=B}}}}{lead}",
        "C": f"{lead} [[Category:Towns in Orvany]]",
        "D": "Much happened here. [[Category:Towns in Orvany]] [[Category:Kel River]]",
        "E": "Much happened. [[Category:1950 births]]",
        "F": "Much happened.",
        "G": "",
    }
    kb = KnowledgeBase(built(tmp_path, pages).path)
    entities = kb.find_titles(list(pages))
    assert [FINE_LABELS[x] for x in kb.fine_types(entities[:5])] == ["ORG", "WORK", "LOC", "GPE", "PER"]
    assert kb.fine_types(entities[5:]).tolist() == [UNTYPED] * 2
    assert kb.types(entities[[0, 1, 4, 5, 6]]).tolist() == [ORGANISATION, OTHER, PERSON, OTHER, UNTYPED]
    assert kb.descriptions(entities[:2]) == ["Orvan rock band", None]


@pytest.mark.parametrize(
    ("name", "lead", "expected"),
    [
        (
            "Anna Penna",
            "Anna Penna (Roma, 3 maggio 1901 – Milano, 4 giugno 1980) è stata una pittrice.",
            "PER",
        ),
        ("Anna Penna", "Anna Penna (* 3. Mai 1950 in Kel) ist eine Malerin.", "PER"),
        ("Guerra del sale", "La guerra del sale (1610-1650) fu un conflitto.", None),
        ("Kel", "Kel (1.200 abitanti) è un comune.", None),
    ],
)
def test_in_any_language_the_dates_of_a_life_mark_a_person(name, lead, expected):
    assert language_of("it").subjects.type_of(PageFacts(name, lead=lead)) == expected


def test_so_does_a_surname_that_the_page_gives_apart():
    assert gives_surname_apart("Anna Penna", "{{ORDINA:Penna, Anna}}")
    assert gives_surname_apart("Anna Penna", "{{Bio|Nome = Anna|Cognome = Penna}}")
    assert not gives_surname_apart("Monte Penna", "{{Montagna|nome = Monte Penna}}")
