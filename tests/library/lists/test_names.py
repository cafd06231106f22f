import pytest
from hypothesis import given
from hypothesis import strategies as st

from onomast.names import people
from onomast.names.entries import Entry, Fit, other_forms, sought_under
from onomast.names.organisations import organisation_name
from onomast.names.people import person_name


def person(name):
    return Entry(name, (), person=True, organisation=False)


def company(name):
    return Entry(name, (), person=False, organisation=True)


def fit(entry, name):
    """As the linker finds it: a row that is not filed under the name is never compared."""
    return entry.fit(name) if entry.filed_under.intersection(sought_under(name)) else Fit.NONE


@pytest.mark.parametrize(
    ("listed", "written"),
    [
        ("Orrick, Thomas Richard", "Tom Orrick"),
        ("Orrick, Thomas Richard", "T. R. Orrick"),
        ("ORRICK Thomas", "Thomas R. Orrick"),
        ("Orrick, C. Scott", "Scott Orrick"),
        ("Orrick, Zachary (Zed) Martin", "Zed Orrick"),
        ("Orrick, Jerry Lee Jr.", "Jerry Orrick"),
        ("Dr. Ann Orrick, PhD", "Annie Orrick"),
        ("Hiroshi Kanemura", "Kanemura Hiroshi"),
        ("Ann Orrick", "ORRICK Ann"),
        ("Ángel Belmonte Sarria", "Angel Belmonte"),
        ("Evgenii Dolmatskii", "Yevgeny Dolmatsky"),
        ("Сергей Вальков", "Sergei Valkov"),
        ("Mohammed al-Qadri", "Muhammad El Kadri"),
        ("Jürgen Röhl", "Juergen Roehl"),
    ],
)
def test_a_person_is_known_under_another_form(listed, written):
    assert fit(person(listed), written) == Fit.VARIANT


@pytest.mark.parametrize(
    ("listed", "written"),
    [
        ("Robert Orrick", "Roberta Orrick"),
        ("Daniel Orrick", "Daniela Orrick"),
        ("Francesco Orrick", "Francesca Orrick"),
        ("Robert Orrick", "Bill Orrick"),
        ("Tim Orrick", "Tom Orrick"),
        ("Liang Wen", "Jiang Wen"),
        ("John A. Orrick", "John B. Orrick"),
        ("John Orrick", "John Orrick Jr."),
        ("John Orrick II", "John Orrick III"),
        ("James Martin", "Martin James"),
        ("Ann Miller", "Ann Muller"),
    ],
)
def test_a_near_name_is_another_persons(listed, written):
    assert fit(person(listed), written) == Fit.NONE


@pytest.mark.parametrize(
    ("name", "bare"),
    [
        ("Tarn Pumpen GmbH & Co. KG", "Tarn Pumpen"),
        ("Vidrios Tarn, S.A. de C.V.", "Vidrios Tarn"),
        ("Tarn Trans Sp. z o.o.", "Tarn Trans"),
        ("Public Joint Stock Company Tarn", "Tarn"),
        ("ООО Тарн", "Тарн"),
        ("PT Tarn Makmur", "Tarn Makmur"),
        ("The Tarn Group Holdings Pty Ltd", "Tarn"),
        ("Tarn Company (The)", "Tarn"),
        ("Limited", "Limited"),
    ],
)
def test_a_legal_form_of_any_country_comes_off(name, bare):
    assert organisation_name(name).bare == bare


@pytest.mark.parametrize(
    ("listed", "written", "expected"),
    [
        ("Tarn Corporation", "Tarn Inc.", Fit.FULL),
        ("Tarn Pumps Limited", "The Tarn Pumps Group", Fit.FULL),
        ("Tarn KGaA", "Tarn & Co.", Fit.VARIANT),
        ("Tarn Fund II LP", "Tarn Fund III LP", Fit.NONE),
        ("Tarn 12 Ltd", "Tarn 122 Ltd", Fit.NONE),
        ("Dell Ltd", "Del Ltd", Fit.NONE),
    ],
)
def test_how_a_company_s_name_fits(listed, written, expected):
    assert fit(company(listed), written) == expected


def test_a_short_name_keeps_its_number():
    assert company("Tarn Vexmoor Partners").short_names == ["Tarn", "Tarn Vexmoor"]
    assert company("Tarn Vexmoor Fund II").short_names == ["Tarn Fund II", "Tarn Vexmoor II"]


_words = st.sampled_from(
    ["Ann", "Bill", "W.", "ORRICK", "van", "Röhl", "Jr.", "al-Din", "(Zed)", ",", "Ltd", "&"]
)


@given(st.text(max_size=30) | st.lists(_words, max_size=7).map(" ".join))
def test_any_name_fits_itself_and_is_filed_where_it_is_sought(name):
    entry = Entry(name, (name.upper(),), person=True, organisation=True)
    assert fit(entry, name) > Fit.NONE
    assert name not in other_forms(name, False) or organisation_name(name).legal_form
    if parsed := person_name(name):
        assert people.fits(parsed, parsed)
        assert people.filed_under(parsed).intersection(people.sought_under(parsed))
