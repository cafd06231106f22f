"""The arrays of the entity index."""

from hypothesis import given
from hypothesis import strategies as st

from onomast.records import Answer
from onomast_workers.store.entities.mentions import decode, encode, mentions_of, merged

mention = st.tuples(st.sampled_from("abcdef"), st.sampled_from([None, *"UVWXYZ"]))
part = st.dictionaries(st.integers(0, 5), st.lists(mention, max_size=4))


def arrays(documents):
    answers = [
        (number, Answer("q", "d", name, 0, 1, 10 * number + index, 1.0, link, link, link and ord(link)), 1)
        for number, mentions in documents.items()
        for index, (name, link) in enumerate(mentions)
    ]
    return decode(encode(mentions_of(dict.fromkeys(documents, True), answers)))


@given(st.lists(part, max_size=4))
def test_merged_parts_hold_each_documents_latest_mentions(parts):
    whole = merged([merged(list(map(arrays, parts[:2]))), *map(arrays, parts[2:])])
    found = {number: [] for number in whole.documents.tolist()}
    for document, name, entity in zip(whole.document, whole.name, whole.entity, strict=True):
        link = whole.labels[entity].link if entity >= 0 else None
        found[whole.documents[document]].append((whole.names[name], link))
    assert found == {number: mentions for each in parts for number, mentions in each.items()}
    assert (len(set(whole.names)), len(set(whole.labels))) == (len(whole.names), len(whole.labels))
