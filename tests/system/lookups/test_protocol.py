import json
import time
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onomast.errors import InputError
from onomast_workers.jobs.producer import JobOptions
from onomast_workers.lookups.policy import Policy
from onomast_workers.lookups.protocol import Endpoint, Reply, read_reply, search_text


def body(value):
    return json.dumps(value).encode()


@pytest.mark.parametrize(
    ("name", "sent"),
    [
        ("Ann Quil", "Ann Quil"),
        ('"Weird Al" Yankovik', "Weird Al Yankovik"),
        ("intitle:Yahoo!", "intitle Yahoo"),
        ("-M*A*S*H~2", "M A S H 2"),
        ("Crate AND Barrel OR NOT", "Crate and Barrel or not"),
        ("Jean-Luc\nPicard", "Jean-Luc Picard"),
        ("?!", ""),
        ("a" * 301, ""),
    ],
)
def test_a_name_is_sent_without_search_syntax(name, sent):
    assert search_text(name) == sent


@given(st.text('"*?~\\:!-&| \nANDORTé'))
def test_no_search_syntax_survives(name):
    sent = search_text(name)
    assert not set(sent) & set('"*?~\\:!')
    assert not any(word.startswith("-") or word in ("AND", "OR", "NOT") for word in sent.split())
    assert search_text(sent) == sent


@pytest.mark.parametrize(
    ("query", "reply"),
    [
        ({"searchinfo": {"totalhits": 0, "suggestion": "ann quill"}}, Reply("suggested", "ann quill")),
        ({"searchinfo": {"totalhits": 3}}, Reply("no_suggestion")),
        ({"search": []}, Reply("no_suggestion")),
    ],
)
def test_a_search_result_is_an_answer_with_or_without_a_suggestion(query, reply):
    assert read_reply(200, None, body({"batchcomplete": True, "query": query})) == reply


@given(st.integers(100, 599), st.none() | st.text(), st.binary())
def test_anything_but_a_search_result_is_a_failure(status, retry_after, content):
    reply = read_reply(status, retry_after, content)
    assert reply.error and reply.suggestion is None
    assert 0 <= reply.pause <= 3600


def test_lag_pauses_for_at_least_five_seconds():
    lagged = body({"error": {"code": "maxlag", "info": "Waiting for a replica"}})
    assert [read_reply(200, header, lagged).pause for header in (None, "1", "40")] == [5, 5, 40]


def test_retry_after_may_be_a_date():
    assert 50 < read_reply(503, formatdate(time.time() + 100, usegmt=True), b"").pause <= 100


def test_lookups_are_off_without_a_contact():
    assert Endpoint.checked(None, None) is None


@pytest.mark.parametrize(
    ("wiki", "api"),
    [
        ("https://de.wikipedia.org/wiki/", "https://de.wikipedia.org/w/api.php"),
        ("https://wiki.example.org/index.php?title=", "https://wiki.example.org/api.php"),
    ],
)
def test_lookups_go_to_the_kbs_own_wiki_by_default(wiki, api):
    assert JobOptions(contact=" me@uni-kiel.de ").endpoint(wiki) == Endpoint(api, "me@uni-kiel.de")
    url = "http://127.0.0.1/api.php"
    assert JobOptions(contact="me", lookup_url=url).endpoint(wiki).url == url


@pytest.mark.parametrize(
    ("url", "contact", "said"),
    [
        ("http://127.0.0.1/api.php", None, "needs --contact"),
        (None, "me\r\nCookie: x", "printable ASCII"),
        (None, " ", "printable ASCII"),
        (None, "me@example.org", "no example domain"),
        ("127.0.0.1/api.php", "me", "http or https"),
        ("http://me:hunter2@127.0.0.1/api.php", "me", "no user name"),
        ("http://127.0.0.1:port/api.php", "me", "http or https"),
    ],
)
def test_unusable_options_are_refused(url, contact, said):
    with pytest.raises(InputError, match=said) as refusal:
        Endpoint.checked(url, contact)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("value", ["0", "-1", "fast", "nan", "inf"])
def test_an_unusable_limit_is_refused_by_name(monkeypatch, value):
    monkeypatch.setenv("ONOMAST_LOOKUP_RATE", value)
    with pytest.raises(InputError, match="ONOMAST_LOOKUP_RATE"):
        Policy.from_environment()


def test_backoff_doubles_with_jitter_up_to_a_cap():
    for failures, most in ((1, 2), (2, 4), (3, 8), (5000, 300)):
        delays = {Policy().delay(failures) for _ in range(20)}
        assert len(delays) > 1
        assert most / 2 <= min(delays) <= max(delays) <= most
