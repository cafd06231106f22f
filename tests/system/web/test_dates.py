"""Kept fields read as dates."""

from datetime import date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onomast_workers.entities.dates import (
    PERIODS,
    AmbiguousDates,
    clock_remover,
    every_period,
    look_like_dates,
    periods_of,
)

LAYOUTS = [
    *("%Y-%m-%d", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%d %H:%M:%S-08:00", "%Y/%m/%d %H:%M", "%Y年%m月%d日"),
    *("%Y%m%d", "%Y%m%d%H%M%S", "%Y%m%dT%H%M%SZ", "%e-%b-%Y %H:%M:%S.79", "%d%b%Y", "%d-%b-%y"),
    *("%a, %d %b %Y %H:%M:%S +0100", "%a %b %d %H:%M:%S +0000 %Y", "%d/%b/%Y:%H:%M:%S -0700"),
    *("%B %-dth, %Y", "%A %-d %B %Y at %-I:%M %p EST", "%b. %-d, %Y, %-I %p"),
]
moments = st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1))


def days(values, order=None):
    return periods_of(values, "date", "day", order)


@given(moments)
def test_a_date_is_read_in_every_layout_that_tells_its_order(moment):
    written = [moment.strftime(layout) for layout in LAYOUTS]
    assert dict(zip(written, days(written), strict=True)) == dict.fromkeys(written, moment.date().isoformat())


@given(st.lists(moments, max_size=4))
def test_taking_out_the_time_changes_no_day(column):
    written = [moment.strftime(layout) for moment in column for layout in LAYOUTS]
    assert days(list(map(clock_remover(), written))) == days(written)


@given(
    st.lists(moments, min_size=1),
    st.sampled_from(["%d/%m/%Y", "%-m/%-d/%y %H:%M", "%d-%m-%y", "%y-%m-%d", "%d.%m.%Y %H.%M"]),
)
def test_three_numbers_are_read_rightly_or_refused_with_the_order_that_reads_them(column, layout):
    written, meant = [each.strftime(layout) for each in column], [each.date().isoformat() for each in column]
    try:
        assert days(written) == meant
    except AmbiguousDates as error:
        assert meant in [days(written, order) for order in error.orders]


def test_one_telling_date_decides_the_whole_column():
    assert days(["10/2/17 12:41", "10/16/17 22:59"]) == ["2017-10-02", "2017-10-16"]
    assert days(["10/2/2017", "16/10/2017"]) == ["2017-02-10", "2017-10-16"]
    assert days(["03.04.2024", "12.25.2024"]) == ["2024-03-04", "2024-12-25"]


@pytest.mark.parametrize("mark", "/.-")
@pytest.mark.parametrize("clock", ["", " 9 a.m.", " 09:30:00.5"])
def test_a_given_order_always_decides(mark, clock):
    written = f"11{mark}03{mark}05{clock}"
    assert [days([written], order)[0] for order in ("dmy", "mdy", "ymd")] == [
        "2005-03-11",
        "2005-11-03",
        "2011-03-05",
    ]
    assert days([f"3{mark}4{mark}2024{clock}", "24-Mar-05"], "mdy") == ["2024-03-04", "2005-03-24"]
    assert days(["24-Mar-05"], "ymd") == ["2024-03-05"]


@pytest.mark.parametrize("written", ["3/4/2024 9 a.m.", "24/03/05", "24.03.05"])
def test_a_date_that_can_be_read_in_two_ways_is_asked_about(written):
    with pytest.raises(AmbiguousDates):
        periods_of([written], "date", "month")


def test_an_ambiguous_column_is_refused_with_both_meanings_unless_the_period_is_the_same():
    with pytest.raises(AmbiguousDates, match=r"3 April 2024 or 4 March 2024.*--by date:month:dmy.*:mdy"):
        periods_of(["03/04/2024", "05/05/2024"], "date", "month")
    with pytest.raises(AmbiguousDates):
        periods_of(["03.04.2024"], "date", "month")
    assert periods_of(["03/04/2024"], "date", "year") == ["2024"]


def test_a_column_in_two_orders_is_refused_with_a_date_of_each():
    with pytest.raises(AmbiguousDates, match=r'two ways: "25/12/2024" has the day first, and "12/31/2024"'):
        days(["01/02/2024", "25/12/2024", "12/31/2024"])


def test_unix_times_and_rough_dates_give_what_they_tell():
    values = ["1710000000", "1710000000000", "March 2024", "03/2024", "2024-03", "2024"]
    assert periods_of(values, "date", "month") == ["2024-03"] * 5 + [None]
    assert days(values)[1:3] == ["2024-03-09", None]


@given(st.lists(st.text("0123456789-/.:T marZ+", max_size=24) | st.text()), st.sampled_from(list(PERIODS)))
def test_no_text_gives_a_traceback(values, period):
    assert len(periods_of(values, "date", period, "dmy")) == len(values)


@pytest.mark.parametrize("text", ["", "n/a", "2024-13-01", "31 Feb 2024", "Mar 24", "45123", "Smith 2024"])
def test_what_is_no_date_has_no_period(text):
    assert periods_of([text], "date", "year") == [None]


def test_ids_do_not_look_like_dates():
    assert look_like_dates([" 2-MAR-1987 00:44:03.70", "20240115", "unknown"])
    assert not look_like_dates(["1987", "1710000000", "sport"])


@given(st.dates(date(1990, 1, 1), date(2030, 1, 1)), st.integers(0, 800), st.sampled_from(list(PERIODS)))
def test_no_period_is_missed_between_the_first_and_the_last(first, length, period):
    labels = sorted({PERIODS[period](first + timedelta(n)) for n in range(length + 1)})
    assert every_period([labels[-1], labels[0]], period, 801) == labels
