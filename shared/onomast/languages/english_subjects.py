"""What kind of thing an English page is about, by the nouns that describe it."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from onomast.languages.subjects import PageFacts, Subjects
from onomast.records import EntityType

_BASIC: dict[EntityType, str] = {
    "GPE": """borough capital city commune country county district hamlet municipality neighborhood
        neighbourhood parish place province region republic settlement state suburb territory town township
        village""",
    "ORG": """agency airline association band bank broadcaster club college company conglomerate corporation
        federation firm foundation franchise group institute institution league manufacturer museum network
        newspaper organisation organization party publisher retailer school society team union university""",
    "PER": """actor actress architect artist athlete author businessman coach composer cricketer economist
        footballer historian journalist lawyer mathematician musician novelist painter philosopher physicist
        player poet politician scientist singer songwriter writer""",
}
"""The nouns that decide the coarse type from a first sentence or a category."""
_MORE: dict[EntityType, str] = {
    "GPE": """arrondissement canton census-designated_place city-state civil_parish colony comune
        dependency duchy emirate empire governorate island_country kingdom locality metropolis nation oblast
        prefecture principality raion subdivision unincorporated_community voivodeship""",
    "ORG": """academy administration alliance army authority automaker battalion board body
        brewery brigade bureau business carrier chain channel charity choir coalition commission committee
        conservatory consortium cooperative corps council court denomination department duo enterprise
        ensemble faculty fleet force fraternity governing_body government hospital infantry_division
        inc laboratory legislature library militia military_unit ministry navy orchestra parliament
        political_party provider quartet radio_station record_label regiment seminary squadron studio
        subsidiary supplier television_station think_tank trio website""",
    "PER": """activist admiral ambassador archbishop astronaut attorney aviator baron bassist biography
        bishop boxer businessperson businesswoman cartoonist catcher chef chemist
        choreographer cleric comedian commentator conductor cornerback critic cyclist dancer defenceman
        defender designer diplomat director dramatist driver drummer duke editor educator emperor empress
        engineer entertainer entrepreneur executive explorer fencer filmmaker financier general goalkeeper
        golfer governor guitarist gymnast illustrator industrialist infielder inventor investor jockey judge
        jurist king leader legislator linebacker linguist lyricist manager mayor midfielder minister
        missionary monarch monk nobleman officeholder officer official outfielder people performer person
        personality philanthropist photographer physician pianist pitcher playwright pope presenter
        president priest prince princess producer professor quarterback queen rabbi racer rapper referee
        rower royalty ruler runner saint scholar screenwriter sculptor senator singer-songwriter skater
        skier soldier sportsperson sportsman sportswoman sprinter statesman surgeon swimmer teacher
        theologian translator violinist vocalist wrestler""",
    "LOC": """abbey airfield airport archipelago arena atoll avenue ballpark basilica basin bay beach
        boulevard bridge building campus canal canyon cape castle cathedral cave cemetery
        chapel church_building circuit coast continent crater creek dam desert estuary expressway fjord
        forest fort fortress freeway garden glacier gulf harbor harbour highway hill historic_district
        historic_site hotel house inlet island lagoon lake landmark lighthouse mall mansion monastery monument
        mosque motorway mountain mountain_range nature_reserve nrhp ocean palace park peak peninsula plateau
        power_station protected_area railway_line railway_station reservoir resort river road sea skyscraper
        square stadium station strait stratovolcano stream street subregion temple tower trail tributary
        tunnel valley velodrome venue volcano waterfall""",
    "WORK": """album anime anthem anthology artwork autobiography ballad ballet board_game book cartoon
        comedy comic comic_strip compilation concerto documentary drama ep episode essay film game_show hymn
        journal magazine manga memoir miniseries mixtape movie musical novel novella opera painting play poem
        radio_program sculpture serial show single sitcom song soundtrack story symphony telenovela
        television television_program television_programme television_season television_series thriller
        tragedy treatise tv_series animated_series drama_series comedy_series film_series book_series
        video_game role-playing_game adventure_game action_game computer_game""",
    "EVENT": """accident attack battle bombing campaign ceremony championship competition conflict contest
        coup crisis cup cyclone disaster earthquake edition election eruption event expedition festival
        football_game football_match games hurricane incident invasion marathon massacre olympics pandemic
        prix protest race rebellion referendum revolt revolution riot scandal season siege tour tournament
        typhoon uprising war""",
    "UKN": """acid aircraft airliner algorithm alphabet animal asteroid automobile award battleship beverage
        bird branch breed calendar car chembox compound concept condition constellation cruiser currency day
        destroyer device dialect discipline disease dish disorder drug drugbox element enzyme ethnic_group
        family fish flag food form format frigate fruit function gene genre genus given_name helicopter
        instrument insect kind language letter list locomotive mammal material measure medal medication
        metal method mineral molecule month moth number operating_system philosophy plant practice principle
        prize process protein protocol religion rifle ship software species speciesbox sport standard study
        style submarine substance surname syndrome taxobox technique term theorem theory tool tree type unit
        vehicle virus weapon word year""",
}
"""An underscore joins two words that say more than the second alone."""


def _by_noun(groups: dict[EntityType, str]) -> dict[str, EntityType]:
    return {noun.replace("_", " "): kind for kind, nouns in groups.items() for noun in nouns.split()}


_BASIC_NOUNS = _by_noun(_BASIC)
_NOUNS = _BASIC_NOUNS | _by_noun(_MORE)
_PROFESSION = re.compile(r"[a-z]+(?:ologist|onomer)")
_PERSON_CATEGORY = re.compile(r"Living people|\d+s? (?:BC )?(?:births|deaths)")
_LIFE_DATES = re.compile(r"\([^()]{0,120}?(?:\bborn\b|\b\d{4} ?[-–—] ?(?:\w+ \w+ ?,? )?\d{4} ?\))")
_DEFINITION = re.compile(r"\b(?:is|was|are|were) (?:an?|the) ([^.,;()]{1,120})")
_LONG_DEFINITION = re.compile(
    r"\b(?:is|was|are|were) (?:an?|(?:one of )?the) ((?:[^.;(]|(?<=[A-Z])\.){1,160})"
)
_COMMON_NOUN = re.compile(r"(?:In [^,.]{1,40}, an?|An?) [a-z]")
_PHRASE_END = re.compile(
    r" (?:in|of|on|from|for|by|at|with|to|that|which|who|and"
    r"|based|located|founded|established|headquartered)\b"
)
_WORD = re.compile(r"[\w-]+|,")
_LINK_MARKS = {1: None, 2: None}
_PREPOSITIONS = frozenset(
    "about across after against along among as at between by during for from in into near of off on over "  # noqa: SIM905
    "since that through to under when where which who whose with within".split()
)
_AFTER_HEAD = re.compile(r",|and|or|best|built|first|held|known|made|now|sung|written|\w+(?:ed|ing|ly)")


def _singular(word: str) -> str:
    if word.endswith("ies"):
        return word[:-1] if word[:-1] in _NOUNS else f"{word[:-3]}y"
    return word[:-2] if word.endswith(("ches", "sses", "shes")) else word.removesuffix("s")


def _noun_type(before: str, word: str) -> EntityType | None:
    single = _singular(word)
    for noun in (f"{before} {word}", f"{before} {single}", word, single):
        if noun in _NOUNS:
            return _NOUNS[noun]
    return "PER" if _PROFESSION.fullmatch(single) else None


def _head(phrase: str) -> tuple[str, EntityType | None]:
    """The noun that heads a phrase, and its type: "film" in "2004 drama film directed by a painter"."""
    before, word = "", ""
    for following in _WORD.findall(phrase.translate(_LINK_MARKS).lower()):
        if following in _PREPOSITIONS:
            break
        if _AFTER_HEAD.fullmatch(following) and following not in _NOUNS and _noun_type(before, word):
            break
        before, word = word, following
    return word, _noun_type(before, word)


@lru_cache(100_000)
def _category_type(category: str) -> EntityType | None:
    """Only a plural lists things of a kind: "Rivers of Orvany", but not "Kel River"."""
    word, kind = _head(category.partition("(")[0])
    return kind if word.endswith("s") or word == "people" else None


def _by_categories(categories: Sequence[str]) -> EntityType | None:
    if any(map(_PERSON_CATEGORY.fullmatch, categories)):
        return "PER"
    votes = Counter(filter(None, map(_category_type, categories)))
    for best, count in votes.most_common(1):
        if 2 * count > votes.total() and 4 * count >= len(categories):
            return best
    return None


def _by_first_sentence(lead: str) -> EntityType | None:
    if _COMMON_NOUN.match(lead.translate(_LINK_MARKS)):
        return "UKN"
    definition = _LONG_DEFINITION.search(lead, 0, 500)
    if not definition:
        return None
    kind = _head(definition[1])[1]
    return "PER" if kind in (None, "UKN") and _LIFE_DATES.search(lead, 0, definition.start()) else kind


def _basic_type(phrase: str) -> EntityType:
    words = _PHRASE_END.split(phrase, maxsplit=1)[0].lower().split()
    head = words[-1].strip("\x01\x02") if words else ""
    return _BASIC_NOUNS.get(head) or _BASIC_NOUNS.get(_singular(head), "UKN")


def _coarse_type(lead: str, categories: Sequence[str]) -> EntityType | None:
    definition = _DEFINITION.search(lead, 0, 400)
    kind = _basic_type(definition[1]) if definition else None
    if kind not in (None, "UKN"):
        return kind
    if definition and _LIFE_DATES.search(lead, 0, definition.start()):
        return "PER"
    votes = [vote for vote in map(_basic_type, categories) if vote != "UKN"]
    if 3 * len(votes) > len(categories):
        return Counter(sorted(votes, reverse=True)).most_common(1)[0][0]
    return "UKN" if categories else kind


class EnglishSubjects(Subjects):
    def types(self, page: PageFacts) -> tuple[EntityType | None, EntityType | None]:
        if any(map(_PERSON_CATEGORY.fullmatch, page.categories)):
            return "PER", "PER"
        if page.name.startswith(("List of ", "Lists of ")):
            return "UKN" if page.lead else None, "UKN"
        if page.lead or page.categories or page.description or page.infobox:
            infobox = page.infobox.lower().replace("infobox", "")
            stated = _head(page.description.partition("(")[0])[1] or _head(infobox)[1]
            # The description of "River" is "Natural flowing stream", and names no one place.
            if stated and not _COMMON_NOUN.match(page.lead):
                return stated if stated in _BASIC else "UKN", stated
        fine = _head(page.qualifier)[1] if page.qualifier else None
        if not (page.lead or page.categories):
            return None, fine
        fine = fine or _by_first_sentence(page.lead) or _by_categories(page.categories)
        return _coarse_type(page.lead, page.categories), fine

    def stored_type(self, qualifier: str, categories: Sequence[str]) -> EntityType | None:
        return _head(qualifier)[1] or _by_categories(categories)
