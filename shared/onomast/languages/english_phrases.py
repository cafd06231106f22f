"""How English speaks of each type of name outside an encyclopaedia. A name stands in each {}."""

from types import MappingProxyType

from onomast.languages.english_nouns import NOUNS
from onomast.records import EntityType

_PHRASES: dict[EntityType, str] = {
    "PER": """
        Mr. {} | Mr {} | Mrs. {} | Mrs {} | Ms. {} | Ms {} | Miss {} | Dr. {} | Sir {} | Aunt {} | Uncle {} |
        Dear {}, | my dear {}, | poor {} | little {} | ," said {}. | ," said {}, | ?" asked {}. |
        !" cried {}. | ," replied {}. | ," answered {}. | ," returned {}, | ," exclaimed {}. | {} replied |
        {} asked | {} smiled | {} laughed | {} nodded | {} looked | {} thought | {} knew | {} felt | {} sat |
        {} tweeted | {} thinks | {} told reporters | {} said he | {} said she | {} and his | {} and her |
        {} himself | {} herself | {}'s face | {}'s eyes | {}'s wife | {}'s mother | {}, who | {}, 43, |
        {} and I | my friend {} | thanks {} | thank you {} | happy birthday {} | congratulations to {} |
        {} et al. (2003) | ({} et al., 2011) | as {} et al. showed | {} and {} (1998) | Reporting by {} |
        interview with {} | \n{} \n{} \n | \n{}; |
    """,
    "ORG": """
        shares of {} | shares in {} | {} shares | {} stock | {} said it | {} said its | {} and its |
        {}'s shares | {}'s revenue | {}'s profit | {}'s business | {}'s customers | {}'s board |
        {}'s chief executive | {} Chief Executive | {} CEO | {} founder | {} boss | {} spokesman |
        {} spokeswoman | {} said it will | {} said it has | {} said it expects | {} agreed to buy |
        {} plans to | {} will pay | unit of {} | owned by {} | customers of {} | {} employees | {} staff |
        {} analysts | {} analyst | {} executives | {} users | {} customers | analyst at {} |
        strategist at {} | economist at {} | works for {} | spokesman for {} | stake in {} | bid for {} |
        merger with {} | companies such as {} | companies like {} | rivals {} and {} | rival {} | giant {} |
        startup {} | {} declined to comment | {} reported sales | {} sells | {} acquired | {} is buying |
        compiled by {} | ({}) -- |
    """,
    "GPE": """
        the {} company | the {} firm | the {} bank |
        flew to {} | flight to {} | trip to {} | back in {} | here in {} | lives in {} | arrived in {} |
        weather in {} | streets of {} | {} residents | {} police | {}-based | welcome to {} | {} said it |
        {} said its | {} and its | talks with {} | exports to {} | sanctions on {} | {}'s economy |
        {} warns {} | {} accuses {} of | {} and {} agreed | {} attacked {} | from {} to {} | {} urges {} to |
        {} said | {} says | {} denied | {} announced | between {} and {} | {} borders {} | {} or {} |
        {} is bigger than {} | {}, {} and | {} backs {} | prices in {} and {} | {} sends aid to {} |
        {} has more than {} | {} and {} | {}-{} border | {}-{} relations | \n{} \n{} \n | \n{}; {} \n |
        ; {} \n | \n{} 47 \n{} 12 \n |
    """,
}
_MATCHES = """
    {} beat {} 2-1 | {} beat {} | {} defeated {} 3-0 | {} lost to {} | {} drew 1-1 with {} | {} v {} |
    {} vs {} | {} won 2-0 | {} 2 {} 1 \n | {} 1-0 {} \n | {} 3, {} 2 \n |
    \n{} 12 8 2 2 26 \n{} 12 7 1 4 22 \n | \n{} 4 3 0 1 9 \n | 2-0 win over {} | match against {} | {} fans |
    {} striker | {} manager | {} captain | the {} captain | {} coach | {} midfielder | signed for {} |
    scored for {} | plays for {} | {} face {} in the | {} play {} on Saturday | {} host {} | {} edged {} 1-0 |
    {} crushed {} 5-0 | {} were held by {} | scored against {} | defeat by {} | losing to {} |
    victory over {} | at home to {} | the {} squad | the {} side | {} keeper | {} defender | {} were beaten |
    {} were knocked out | {} have signed | {} are top of the | on loan from {} | debut for {} | traded to {} |
    their game with {} |
"""


def _listed(phrases: str) -> tuple[str, ...]:
    return tuple(
        filter(None, (phrase.strip(" ") for phrase in phrases.replace("\n    ", " ").split("|")[:-1]))
    )


def _phrases(kind: EntityType) -> tuple[str, ...]:
    described = [f"the {noun} {{}}" for noun, its in NOUNS.items() if its == kind and kind != "UKN"]
    return (*_listed(_PHRASES.get(kind, "")), *described)


MATCHES = _listed(_MATCHES)
PHRASES = MappingProxyType({kind: _phrases(kind) for kind in dict.fromkeys(NOUNS.values())})
