import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from onomast.arrays import KeyIndex, Rows, distinct, offsets, pick, ranges, run_starts

NUMBERS = st.lists(st.integers(0, 9))
LISTS = st.lists(NUMBERS, max_size=8)
KEYS = st.lists(st.integers(0, 2**64 - 1) | st.sampled_from([0, 1, 2**63 - 1, 2**63, 2**64 - 1]))


def array(values):
    return np.array(values, np.int64)


def rows_of(lists):
    return Rows(offsets([len(row) for row in lists]), array([value for row in lists for value in row]))


def lists_of(rows):
    return [rows[row].tolist() for row in range(len(rows))]


@given(KEYS, KEYS)
def test_an_index_finds_exactly_its_keys(held, others):
    held = sorted(set(held))
    found = KeyIndex.of(np.array(held, np.uint64)).find(np.array(held + others, np.uint64))
    assert found.tolist() == [held.index(key) if key in held else -1 for key in held + others]


def test_an_index_finds_thousands_of_keys_in_one_call():
    keys = np.random.default_rng(0).integers(0, 2**64, 5_001, dtype=np.uint64)
    held = np.sort(keys[::2])
    places = {key: place for place, key in enumerate(held.tolist())}
    assert KeyIndex.of(held).find(keys).tolist() == [places.get(key, -1) for key in keys.tolist()]


@given(LISTS, st.data(), st.none() | st.integers(0, 4))
def test_taken_rows_are_cut_copies_and_row_minus_one_is_empty(lists, data, limit):
    wanted = data.draw(st.lists(st.integers(-1, len(lists) - 1)))
    taken = rows_of(lists).take(array(wanted), limit)
    assert lists_of(taken) == [lists[row][:limit] if row >= 0 else [] for row in wanted]


@given(LISTS, LISTS)
def test_stacked_rows_follow_one_another(first, second):
    assert lists_of(Rows.stacked([rows_of(first), rows_of(second)])) == first + second


@given(NUMBERS)
def test_grouping_keeps_the_order_within_a_row(owners):
    rows = Rows.grouped(array(owners), np.arange(len(owners)), 10)
    assert lists_of(rows) == [[at for at, owner in enumerate(owners) if owner == row] for row in range(10)]
    assert rows.owners.tolist() == sorted(owners)


@given(st.lists(st.text()))
def test_strings_come_back(strings):
    assert Rows.of_strings(strings).strings() == strings


@given(NUMBERS)
def test_runs_and_distinct_values_are_those_of_a_set(values):
    assert distinct(array(values)).tolist() == sorted(set(values))
    assert run_starts(array(sorted(values))).tolist() == [
        sorted(values).index(v) for v in sorted(set(values))
    ]


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 5))))
def test_ranges_list_every_index(spans):
    found = ranges(array([start for start, _ in spans]), array([length for _, length in spans]))
    assert found.tolist() == [at for start, length in spans for at in range(start, start + length)]


def test_picking_id_minus_one_gives_the_default_and_not_the_last_value():
    assert pick(array([5, 6]), array([1, -1, 0]), 9).tolist() == [6, 9, 5]


def test_picking_from_nothing_gives_the_default_in_the_ids_shape():
    assert pick(np.empty(0, np.int32), np.full((2, 3), -1), 7).tolist() == [[7] * 3] * 2
