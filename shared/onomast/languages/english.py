"""English: its closed classes of words, and how its names are shortened and turned about."""

import re
from functools import lru_cache
from types import MappingProxyType

from onomast.languages.english_nouns import NOUNS
from onomast.languages.english_phrases import MATCHES, PHRASES
from onomast.languages.english_subjects import EnglishSubjects
from onomast.languages.english_wiki import EnglishWikiHabits
from onomast.languages.folding import words_of
from onomast.languages.language import Language

_POSSESSIVE = re.compile(r"(?:['’ʼ\x92][sS]|(?<=[sS])['’ʼ\x92])$")
_APOSTROPHES = frozenset("'’ʼ\x92")
_COUNTING = (
    "one two three four five six seven eight nine ten",
    "first second third fourth fifth sixth seventh eighth ninth tenth",
)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


@lru_cache(1 << 15)
def _folded(word: str) -> str:
    return "".join(words_of(word))


class English(Language):
    has_title_case = True
    is_learnt = False
    habits_class = EnglishWikiHabits
    subjects = EnglishSubjects()
    generations = ("Jr.", "Sr.")
    stopwords = _words("""
        a about above after again against ah all also am among an and any are aren as at be because been
        before being below between both but by can could couldn d did didn do does doesn doing don down
        during each few for from further had hadn has hasn have haven having he her here hers herself hey
        him himself his how however i if in into is isn it its itself just ll m me might more most much must
        my myself no nor not now of off oh ok okay on once only onto or other our ours out over own re s
        same shall she should shouldn since so some such t than that the their theirs them themselves then
        there these they this those though through thus to too uh um under until up upon us ve very was wasn
        we were weren what when where whether which while who whom whose why will with within without would
        wouldn yeah yes yet you your yours yourself
    """)
    roles = _words("""
        adm admiral ambassador archbishop attorney aunt bishop brother capt captain cardinal ceo chairman
        chairwoman chancellor chief coach col colonel commander commissioner congressman congresswoman
        constable councillor councilman councilwoman countess dame deputy detective director doctor dr
        duchess emperor empress excellency father gen general gov governor highness imam inspector judge
        justice king lady leader lieutenant lord lt madam madame maj majesty manager marshal mayor minister
        miss mme monsieur mp mr mrs ms officer pastor pope premier president prince princess prof professor
        queen rabbi rep representative rev reverend secretary sen senator sergeant sgt sheikh sheriff sir
        sister speaker spokesman spokeswoman superintendent tsar uncle vice
    """)
    particles = _words("al bin da das de del della den der des di dos du el ibn la le ten ter van von y")
    abbreviations = _words("adm capt col dr ft gen gov lt maj mme mr mrs ms mt prof rep rev sen sgt st")
    company_suffixes = _words(
        "ag co company corp corporation gmbh inc incorporated kg limited llc llp lp ltd plc"
    )
    person_suffixes = _words("jr sr ii iii iv")
    organisations = company_suffixes | _words("""
        academy administration agency airlines airways alliance army assembly association authority bank
        board bureau center centre church club coalition college commission committee congress council court
        department faculty federation force foundation fund government group hospital institute institution
        journal laboratory league library ministry museum network news office orchestra organisation
        organization parliament party police press school senate service society team times trust union
        university
    """)
    places = _words("""
        airport avenue bay beach boulevard bridge building canyon castle city coast county creek desert
        district empire forest gulf hall highway hill hills island islands kingdom lake mount mountain
        mountains ocean palace park peninsula province region republic river road sea square stadium state
        station street temple town township valley village
    """)
    calendar = _words("""
        monday tuesday wednesday thursday friday saturday sunday january february march april may june july
        august september october november december feb apr jun jul aug sep sept oct nov dec yesterday
        today tonight tomorrow
    """)
    short_calendar = _words("""
        mon tue tues wed thu thur thurs fri sat sun jan feb mar apr jun jul aug sep sept oct nov dec am pm
        gmt utc bst cet est edt cst cdt pst pdt et
    """)
    interjections = _words("""
        aah aha alas amen aw aww bro btw bye congrats dude eh eww ffs ftw fw fwd fyi gosh haha hahaha hello
        hi hiya hm hmm hooray huh hurrah icymi idk imho imo lmao lmfao lol meh nah nope omg omfg ooh oops
        ouch pls plz rofl smh tbh thanks thx ugh whoa woah wow wtf xd xx xxx yay yep yup aint didnt doesnt
        dont isnt thats youre
    """)
    degrees = _words("bsc cbe cfa cpa dds dphil dvm esq frcs frs kbe llb llm mba mbe mph msc obe phd rn")
    locatives = _words("across around at from in into near outside throughout")
    verbs_of_speech = _words(
        "added announced argued asked explained noted replied said says stated thought told wrote"
    )
    articles = _words("the")
    determiners = _words("a an her his its my our the their")
    relatives = _words("which who whose")
    copulas = _words("is was")
    genitives = _words("of")
    purposives = _words("for")
    conjunctions = _words("and")
    possessives = _words("s")
    legal_forms = company_suffixes - {"company", "corporation"}
    connectors = _words("and at for in of on the")
    official_adjectives = _words("federal international national royal united")
    male_roles = _words("""
        brother chairman congressman councilman emperor father king lord monsieur mr pope prince sheikh sir
        spokesman tsar uncle
    """)
    female_roles = _words("""
        aunt chairwoman congresswoman councilwoman dame empress lady madam madame miss mme mrs ms princess
        queen sister spokeswoman
    """)
    male_nouns = male_roles | _words("""
        actor baron boy businessman cricketer duke earl footballer husband male man men nephew priest son
        tenor
    """)
    female_nouns = female_roles | _words("""
        actress countess daughter duchess female feminist girl heiress mother niece nun soprano wife woman
        women
    """)
    occupations = _words("""
        accountant actor actress architect artist attorney author baker banker barber barista bartender
        beekeeper bookkeeper bricklayer builder butcher carer caretaker carpenter cashier chef chemist cleaner
        clerk consultant contractor cook courier dentist designer dietitian doctor driver electrician engineer
        farmer firefighter fisherman florist footballer gardener grocer hairdresser handyman janitor
        journalist landlady landlord lawyer lecturer librarian locksmith mechanic midwife musician nanny
        neighbor neighbour nurse optician painter paramedic pastor pharmacist photographer physician
        physiotherapist pilot plasterer plumber policeman postman professor programmer realtor receptionist
        roofer salesman scientist shopkeeper singer solicitor student surgeon surveyor tailor teacher
        technician therapist tutor vet veterinarian waiter waitress welder
    """)
    kinds = MappingProxyType({noun: kind for noun, kind in NOUNS.items() if kind != "UKN" and noun.isalpha()})
    teams = _words("club fc franchise team")
    settlements = _words("capital city metropolis town village")
    numerals = MappingProxyType(
        {word: str(number) for series in _COUNTING for number, word in enumerate(series.split(), 1)}
        | dict.fromkeys(("jr", "jnr", "junior"), "jr")
        | dict.fromkeys(("sr", "snr", "senior"), "sr")
    )
    short_suffixes = MappingProxyType({"co": "Company", "corp": "Corporation", "ltd": "Limited"})
    sample_roles = (
        "President", "Senator", "Dr.", "Governor", "Professor", "Coach", "Prime Minister", "Captain",
        "Judge",
    )  # fmt: skip
    sample_suffixes = (
        "Inc", "Inc.", "Corp", "Corp.", "Co", "Co.", "Ltd", "Plc", "Co Inc", "Group", "Holdings", "LLC",
        "LLP", "L.P.", "AG", "S.A.", "N.V.", "GmbH", "GmbH & Co. KG", "S.A. de C.V.", "Pty Ltd",
        "& Co", "and Co", "& Co Inc", "Group Inc", "Holdings Ltd", "Inc", "Corp", "Technologies Inc",
        "International Inc", "Industries Ltd",
    )  # fmt: skip
    sample_greetings = ("Dear", "Hi", "Hello", "Thanks", "Congratulations", "Welcome", "Good morning")
    sample_particles = (
        "van",
        "van der",
        "van den",
        "von",
        "von der",
        "de",
        "de la",
        "da",
        "del",
        "dos",
        "bin",
    )
    sample_titles = (("Mr", "Mr.", "Lord"), ("Mrs", "Mrs.", "Ms", "Miss", "Lady"))
    sample_descriptions = (", a {},", " is a {}")
    sample_openings = ("{} said so.", "It is from {}.", "{} was there.")
    sample_matches = MATCHES
    sample_phrases = PHRASES

    def without_possessive(self, name: str) -> str:
        return name if _APOSTROPHES.isdisjoint(name[-2:]) else _POSSESSIVE.sub("", name)

    def without_article(self, name: str) -> str:
        return name[4:] if name[:4].lower() == "the " else name

    def with_article(self, name: str) -> str:
        return f"The {name}"

    @lru_cache(1 << 16)  # noqa: B019 (there is one English)
    def without_role(self, name: str) -> str:
        words = name.split(" ")
        if self.roles.isdisjoint(map(_folded, words)):
            return name
        for index in range(len(words) - 2, -1, -1):
            word, after = _folded(words[index]), _folded(words[index + 1])
            if after in self.heads:
                break
            opens_a_name = after not in self.suffixes and (after not in self.stopwords or len(after) == 1)
            if word in self.roles and opens_a_name:
                return " ".join(words[index + 1 :])
        return name

    def reordered(self, name: str) -> list[str]:
        head, _, rest = name.partition(" of ")
        return [f"{rest.removeprefix('the ')} {head}"] if rest and " of " not in rest else []

    def inflections(self, name: str) -> list[str]:
        return [name[:-1] if name[-1:] == "s" else f"{name}s"]


ENGLISH = English("en")
