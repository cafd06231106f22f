"""Lookups as an operator meets them: `link --contact`, and `retry`."""

import re

import pytest

from tests.system import corpora

# Too far from any name for the local speller, so only the wiki can lead to the entity.
GARBLED = "Korrwyn Obzervatoree"
DOCUMENTS = {
    "comet": (
        f"Astronomers at the {GARBLED} have found a new comet with the Meridian telescope, said Nora Pike.",
        [GARBLED, "Nora Pike"],
    ),
    "derby": ("Kelmouth Rovers signed the winger Casper Nyland.", ["Kelmouth Rovers", "Casper Nyland"]),
    "again": ("Casper Nyland scored at Harbour Park.", ["Casper Nyland", "Harbour Park"]),
}


@pytest.fixture
def link(operator, wiki, example_kb):
    wiki.suggestions = {GARBLED: "corvin observatory", "Casper Nyland": "casper nylon"}
    operator.env["ONOMAST_LOOKUP_BACKOFF"] = "0.05"
    files = corpora.write(operator.folder, DOCUMENTS)

    def run(*options, contact=True):
        asking = ["--contact", "me@example.org", "--lookup-url", wiki.url] * contact
        return operator.run(
            "link",
            *files.arguments,
            "--kb",
            example_kb,
            "--format",
            "jsonl",
            "--workers",
            1,
            *asking,
            *options,
        )

    return run


def suggested(output):
    """Whether the entity that only the wiki knows is among the garbled name's candidates."""
    return "Corvin Observatory" in [
        each["title"] for each in corpora.records(output)["comet-0"]["candidates"]
    ]


def test_only_unknown_names_are_asked_and_only_with_a_contact(link, wiki):
    asked = link()
    assert sorted(wiki.asked) == ["Casper Nyland", GARBLED]
    assert suggested(asked.stdout)
    assert corpora.records(asked.stdout)["derby-1"]["title"] is None

    private = link(contact=False)
    assert len(wiki.asked) == 2
    assert not suggested(private.stdout)
    assert "might have helped with 2 names" in private.stderr


def test_retry_repeats_only_the_failed_and_ends_as_a_calm_run_would(link, wiki, operator):
    wiki.faults[GARBLED].extend([503, "reset", "html", "cirrussearch-too-busy-error"])
    first = link()
    assert not suggested(first.stdout)
    assert f'Lookup failed: "{GARBLED}". cirrussearch-too-busy-error' in first.stderr

    wiki.requests.clear()
    job = re.search(r"onomast retry (\w+)", first.stderr)[1]
    operator.run("retry", job, "-o", "retried.jsonl", "--workers", 1)
    assert wiki.asked == [GARBLED]
    retried = (operator.folder / "retried.jsonl").read_text()
    assert suggested(retried)
    assert retried == link("--store", "sqlite:///calm.db").stdout
    assert "web suggestion" in operator.run("explain", job, "comet-0").stdout.lower()


def test_a_wiki_that_hangs_costs_only_the_wait(link, wiki, operator):
    wiki.fault = "hang"
    operator.env |= {"ONOMAST_LOOKUP_TIMEOUT": "100", "ONOMAST_LOOKUP_CONCURRENCY": "1"}
    done = link("--lookup-wait", 1)
    assert corpora.records(done.stdout)["derby-0"]["title"] == "Kelmouth Rovers"
    assert "1 failed, 1 unasked" in done.stderr
    assert f'Lookup unasked: "{GARBLED}"' in done.stderr
