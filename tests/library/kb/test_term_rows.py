import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from onomast.arrays import Rows, offsets
from onomast.kb.layout import COUNT_BITS, MAX_COUNT, MAX_TERMS
from onomast.kb.term_rows import coded, take_terms

entries = st.tuples(st.integers(0, MAX_TERMS - 1) | st.integers(0, 300), st.integers(1, MAX_COUNT))


def packed(rows):
    data = [term << COUNT_BITS | count for row in rows for term, count in row]
    return Rows(offsets([len(row) for row in rows]), np.array(data, np.uint32))


@given(st.lists(st.lists(entries), min_size=1), st.data())
def test_any_rows_come_back_as_they_were_whether_they_are_stored_coded_or_plain(rows, data):
    chosen = np.array(data.draw(st.lists(st.integers(-1, len(rows) - 1))), np.int64)
    expected = packed([rows[row] if row >= 0 else [] for row in chosen])
    for table in (coded(packed(rows)), packed(rows)):
        found = take_terms(table, chosen)
        assert (found.ptr.tolist(), found.data.tolist()) == (expected.ptr.tolist(), expected.data.tolist())


def test_a_near_term_that_stands_once_takes_one_byte():
    assert len(coded(packed([[(5, 1), (100, 1), (227, 1)]])).data) == 3
