"""The English nouns that say what kind of thing a page is about. An underscore joins two words."""

from onomast.records import EntityType

_KINDS: dict[EntityType, str] = {
    "GPE": """administrative_division administrative_unit arrondissement barangay borough caliphate canton
        capital census-designated_place city city-state civil_parish collectivity colony commune comune
        constituency country county county_seat dependency district duchy electorate emirate empire
        federal_subject governorate hamlet island_country kingdom locality metropolis metropolitan_area
        microstate municipality nation neighborhood neighbourhood oblast parish place polity prefecture
        principality protectorate province raion regency region republic seaport settlement state subdivision
        suburb sultanate territory town township unincorporated_area unincorporated_community urban_area
        village voivodeship ward""",
    "ORG": """academy administration agency air_force airline airways alliance armed_force army assembly
        association athletic_conference athletic_program authority automaker band bank battalion board brewery
        brigade broadcaster brokerage bureau business carmaker carrier chain channel charity chipmaker choir
        club coalition college commission committee company confederation conglomerate congress conservatory
        consortium constructor cooperative corporation corps council court denomination department developer
        diocese distributor drugmaker duo ensemble enterprise faculty federation firm fleet foundation
        franchise fraternity governing_body government hospital imprint inc infantry_division institute
        institution insurer laboratory league legislature lender library lower_house ltd maker manufacturer
        military_unit militia ministry museum navy network networking_service newspaper operator orchestra
        organisation organization parliament party planemaker plc police police_force provider publisher
        publishing_house quartet radio_station record_label refiner regiment regulator retailer school
        seminary senate service_branch society squadron startup steelmaker studio subsidiary supplier team
        television_station think_tank trio union university upper_house watchdog website wholesaler""",
    "PER": """activist actor actress admiral ambassador archbishop architect artist astronaut athlete attorney
        author aviator banker baron bassist biography bishop boxer businessman businessperson businesswoman
        cartoonist catcher celebrity character chef chemist choreographer cleric coach comedian commander
        commentator composer conductor consort cornerback countess cricketer critic cyclist dancer daughter
        defenceman defender designer diplomat director dramatist driver drummer duchess duke economist editor
        educator emperor empress engineer entertainer entrepreneur executive explorer fencer filmmaker
        financier footballer founder general goalkeeper golfer governor guitarist gymnast historian hurler
        illustrator industrialist infielder inventor investor jockey journalist judge jurist king lawyer
        leader legislator linebacker linguist luger lyricist manager mathematician mayor midfielder minister
        missionary monarch monk musician nobleman noblewoman novelist officeholder officer official
        outfielder painter people performer person personality pharaoh philanthropist philosopher
        photographer physician physicist pianist pitcher player playwright poet politician pope presenter
        president priest prince princess producer professor protagonist quarterback queen rabbi racer rapper
        referee rower royalty ruler runner sailor saint scholar scientist screenwriter sculptor senator
        singer singer-songwriter skater skier soldier son songwriter sportsman sportsperson sportswoman
        sprinter statesman sultan superhero supervillain surgeon swimmer teacher theologian translator
        violinist vocalist wife wrestler writer""",
    "LOC": """abbey air_base airfield airport archipelago arena atoll auditorium avenue ballpark basilica
        basin bay beach boulevard bridge building campus canal canyon cape castle cathedral cave cemetery
        chapel church circuit coast coastline continent crater creek cricket_ground dam desert estuary
        expressway fjord football_ground forest fort fortress freeway garden glacier golf_course gulf harbor
        harbour highway hill historic_district historic_site hotel inlet island lagoon lake landmark
        lighthouse mall mansion monastery monument mosque motorway mountain mountain_pass mountain_range
        nature_reserve nrhp ocean palace park peak peninsula plateau power_plant power_station prison
        protected_area racecourse railway_line railway_station reservoir resort ridge river road route sea
        shrine skyscraper speedway square stadium station strait stratovolcano stream street subregion
        synagogue temple theater theatre tower trail tributary tunnel valley velodrome venue volcano
        waterfall""",
    "WORK": """album anime anthem anthology artwork autobiography ballad ballet book cartoon comedy comic
        comic_strip compilation concerto cvg documentary drama ep episode essay film game hymn journal
        magazine manga memoir miniseries mixtape movie musical novel novella opera painting play poem
        radio_program sculpture serial series show single sitcom song soundtrack story symphony telenovela
        television television_program television_programme television_season thriller tragedy treatise""",
    "EVENT": """accident attack battle bombing bowl_game campaign ceremony championship championship_game
        championship_series competition conflict confrontation contest coup crisis cup cyclone disaster
        earthquake edition election eruption event expedition festival final football_game football_match
        games hurricane incident invasion marathon massacre olympics pageant pandemic pay-per-view prix
        protest race rebellion referendum revolt revolution riot scandal season siege spaceflight staging
        tour tournament typhoon uprising war""",
    "UKN": """acid aircraft aircraft_carrier airliner algorithm alphabet animal asteroid automobile award
        battleship beverage bird boat breed calendar car chembox compound computer concept condition console
        constellation cruiser culture currency day degree demographics destroyer device dialect discipline
        disease dish disorder drug drugbox economy element engine enzyme ethnic_group family fish flag food
        form format frigate fruit function gene genre genus geography given_name helicopter history horse
        insect instrument kind language letter list locomotive mammal material measure medal medication metal
        method mineral molecule month moth number operating_system philosophy plant politics position practice
        principle prize process protein protocol racehorse rank religion rifle roller_coaster ship smartphone
        software species speciesbox sport standard study style submarine substance surname syndrome tank
        taxobox technique term theorem theory tool tree type u-boat vehicle virus weapon word year""",
}
_VAGUE: dict[EntityType, str] = {
    "GPE": "community seat",
    "ORG": """body branch conference division force group office railroad railway rugby_league rugby_union
        side unit""",
    "LOC": "area complex facility house residence site",
}


def _by_noun(groups: dict[EntityType, str]) -> dict[str, EntityType]:
    return {noun.replace("_", " "): kind for kind, nouns in groups.items() for noun in nouns.split()}


VAGUE_NOUNS = _by_noun(_VAGUE)
"""They count only where the name itself says nothing."""
NOUNS = VAGUE_NOUNS | _by_noun(_KINDS)

COLLECTIVES = frozenset(
    """biggest body chain collection group grouping largest longest oldest one pair second series set smallest
    tallest""".split()  # noqa: SIM905
)
"""The noun after their "of" says more, as in "a group of islands"."""

NAME_HEADS = _by_noun(
    {
        "GPE": "county district governorate municipality oblast prefecture province township voivodeship",
        "ORG": """a.f.c academy agency airlines airways army association authority brigade bureau college
            commission committee company corporation corps council department f.c fc federation foundation
            hospital inc institute league library ltd ministry museum navy orchestra organisation
            organization party records regiment school society squadron team union university""",
        "LOC": """abbey airport arena avenue boulevard canal cathedral cemetery creek dam desert glacier
            highway island islands mosque mountain mountains national_park ocean peninsula railway_station
            reservoir river sea stadium state_park strait tunnel valley""",
        "EVENT": """championship championships cup earthquake election festival massacre olympics prix
            referendum season tournament war""",
    }
)
"""Nouns that end a name and are seldom a surname or the end of a work's title."""
NAME_OPENINGS = _by_noun(
    {
        "GPE": "duchy_of kingdom_of province_of republic_of",
        "ORG": "bank_of fc fk",
        "LOC": "gulf_of lake mount river",
        "EVENT": "battle_of hurricane siege_of typhoon",
        "UKN": "hmas hmcs hms list_of lists_of uss",
    }
)
