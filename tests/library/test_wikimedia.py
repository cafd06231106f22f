import pytest

from onomast.errors import InputError
from onomast.wikimedia import checked_contact, is_wikimedia

API = "https://de.wikipedia.org/w/api.php"


@pytest.mark.parametrize(
    "contact",
    ["ops@counterexample.org", "Ann <a.b+c@mail.uni-kiel.de>", "https://meta.wikimedia.org/wiki/User:Ann"],
)
def test_an_email_address_or_a_full_url_will_do_for_wikimedia(contact):
    assert checked_contact(f" {contact} ", API) == contact


@pytest.mark.parametrize(
    "contact",
    [
        *("Ann", "@ann", "ann@host", "www.uni-kiel.de", "https://", "http://127.0.0.1/"),
        *("you@example.org", "you@Mail.Example.COM.", "https://example.net/me", "ann@corp.test"),
    ],
)
def test_any_other_contact_is_refused_for_wikimedia_alone(contact):
    with pytest.raises(InputError, match="10 requests a minute"):
        checked_contact(contact, API)
    assert checked_contact(contact, "http://127.0.0.1/api.php") == contact


def test_wikimedias_hosts_are_told_from_their_lookalikes():
    assert all(map(is_wikimedia, [API, "https://DUMPS.wikimedia.org./x", "http://wikidata.org:80"]))
    assert not any(map(is_wikimedia, ["https://notwikipedia.org", "https://wikipedia.org.example/"]))
