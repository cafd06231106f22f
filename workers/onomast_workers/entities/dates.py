"""Reading a kept field as dates, so that documents can be grouped by month and the like.

A date counts as it is written, whatever its time zone. Whether 03/04/2024 is in March or April is decided
by the whole column, and never guessed.
"""

import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from onomast.errors import InputError, quoted

PERIODS: dict[str, Callable[[date], str]] = {
    "year": lambda day: f"{day.year:04d}",
    "quarter": lambda day: f"{day.year:04d}-Q{(day.month + 2) // 3}",
    "month": lambda day: day.isoformat()[:7],
    "week": lambda day: "{:04d}-W{:02d}".format(*day.isocalendar()),
    "day": date.isoformat,
}
"""Each period's label for a day. Labels sort by time."""
ORDERS = {"dmy": "the day", "mdy": "the month", "ymd": "the year"}
"""What comes first in a date that is three numbers."""

_NUMBERS_NEEDED = {"year": 1, "quarter": 2, "month": 2, "week": 3, "day": 3}
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTH_NUMBERS = {month[:n]: number for number, month in enumerate(_MONTHS, 1) for n in (3, 4, 9)}
_LONGEST = 80
_CLOCK = re.compile(
    r"(?:(?<=\d{8})T\d{4,6}|(?:(?<=\d)T|(?<![\d:])|(?<=\d{4}):)\d\d?:\d\d(?::\d\d)?)(?:[.,]\d+)?"
    r"(?: ?[AaPp]\.?[Mm]\.?)?(?: ?(?:Z|UTC|GMT))?(?: ?[+-]\d\d(?::?\d\d)?\b)?"
)
_HOUR = re.compile(r"\b\d\d?(?:\.\d\d)? ?[ap]\.?m\b\.?|(?<=\d{4}) \d\d?[.h]\d\d(?:\.\d\d)?$")
_UNIX_TIME = re.compile(r"(\d{9,10})(?:\d{3})?(?:\.\d*)?", re.ASCII)
_PACKED = re.compile(r"([12]\d{3})(\d\d)(?:(\d\d)(?:\d{6})?)?", re.ASCII)
_FILLER_WORDS = re.compile(
    r"(?:mon|tue|wed|thu|fri|sat|sun)\w*|st|nd|rd|th|of|at|on|z|utc|[a-z]{1,3}t|[年月日]"
)
_WORDS = re.compile(r"[^\W\d_]+")
_NUMBERS = re.compile(r"[0-9]+")
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)


class _Meaning(NamedTuple):
    day: date
    numbers: int
    """How many of year, month and day were written. The others are 1."""


class AmbiguousDates(InputError):
    def __init__(self, cause: str, orders: Sequence[str], by: str) -> None:
        cures = ", or ".join(
            f"--by {shlex.quote(f'{by}:{each}')} if {ORDERS[each]} comes first" for each in orders
        )
        super().__init__(f"{cause} Give {cures}.")
        self.cause = cause
        self.orders = orders


def periods_of(values: Sequence[str], field: str, period: str, order: str | None = None) -> list[str | None]:
    """Each value's period. None is no date, or too rough a date for the period."""
    days = [_CLOCK.sub(" ", value) if len(value) <= _LONGEST else "" for value in values]
    by_order = {day: _meanings(day) for day in dict.fromkeys(days)}

    def labels(order: str) -> dict[str, str | None]:
        found = ((day, each.get(order) or each.get("")) for day, each in by_order.items())
        return {day: _label(meaning, period) for day, meaning in found}

    if order is None:
        order = _only_order(by_order, labels, f"{field}:{period}")
    by_day = labels(order)
    return [by_day[day] for day in days]


def clock_remover() -> Callable[[str], str]:
    """A function that takes the time of day out of a date, so that one day's values can be read once.

    Values that differ only in their digits have it in one place, which is looked for once.
    """
    places: dict[bytes, tuple[int, int] | None] = {}

    def without_clock(value: str) -> str:
        if (layout := value.encode(errors="surrogatepass").translate(_ZEROS)) not in places:
            clock = _CLOCK.search(value) if len(value) <= _LONGEST else None
            places[layout] = clock.span() if clock and clock[0] != value.strip() else None
        return f"{value[: place[0]]} {value[place[1] :]}" if (place := places[layout]) else value

    return without_clock


def look_like_dates(values: Sequence[str]) -> bool:
    """Most of them do. A bare number is more often an id or a count, unless it is a day such as 20240115."""

    def is_date(value: str) -> bool:
        by_order = _meanings(_CLOCK.sub(" ", value)) if len(value) <= _LONGEST else {}
        return bool(by_order) and (not value.isdigit() or len(value) in (8, 14))

    return sum(map(is_date, values)) > len(values) / 2


def every_period(labels: Iterable[str], period: str, most: int) -> list[str] | None:
    """From the first label to the last, with those between. None if they are more than `most`."""
    ordered = sorted(labels)
    if not ordered:
        return []
    step = {"year": 365, "quarter": 89, "month": 28, "week": 7, "day": 1}[period]
    # A week's year can begin in the December before.
    day, found = date(int(ordered[0][:4]), 1, 1) - timedelta(3), dict[str, None]()
    while len(found) <= most and (label := PERIODS[period](day)) <= ordered[-1]:
        if label >= ordered[0]:
            found[label] = None
        day += timedelta(step)
    return list(found) if len(found) <= most else None


def _label(meaning: _Meaning | None, period: str) -> str | None:
    return PERIODS[period](meaning.day) if meaning and meaning.numbers >= _NUMBERS_NEEDED[period] else None


def _only_order(
    by_order: dict[str, dict[str, _Meaning]], labels: Callable[[str], dict[str, str | None]], by: str
) -> str:
    """The order that fits every date of three numbers. Several may, if they give the same periods."""
    open_days = {day: each for day, each in by_order.items() if each and "" not in each}
    fitting = [order for order in ORDERS if all(order in each for each in open_days.values())]
    if not open_days:
        return ""
    if not fitting:
        tally = {order: sum(order in each for each in open_days.values()) for order in ORDERS}
        usual = max(tally, key=tally.__getitem__)
        odd = next(day for day, each in open_days.items() if usual not in each)
        common = min(
            (day for day in open_days if usual in open_days[day]), key=lambda day: len(open_days[day])
        )
        raise AmbiguousDates(
            f"The dates are written in two ways: {quoted(common.strip())} has {ORDERS[usual]} first, and "
            f"{quoted(odd.strip())} does not. Those that do not fit your choice will count as undated.",
            [order for order in ORDERS if tally[order]],
            by,
        )
    outcomes = [labels(order) for order in fitting]
    if doubtful := next((day for day in open_days if len({each[day] for each in outcomes}) > 1), None):
        meanings = " or ".join(
            f"{(day := open_days[doubtful][each].day).day} {day:%B %Y}" for each in fitting
        )
        cause = f"The date {quoted(doubtful.strip())} can be {meanings}, and no other date tells which."
        raise AmbiguousDates(cause, fitting, by)
    return fitting[0]


def _meanings(text: str) -> dict[str, _Meaning]:
    """What a date without its time can mean, by order. Under "" is what it means if none is given."""
    text = _HOUR.sub("", text.strip().lower())
    if unix := _UNIX_TIME.fullmatch(text):
        return {"": _Meaning(datetime.fromtimestamp(int(unix[1]), UTC).date(), 3)}
    packed = _PACKED.fullmatch(text)
    numbers = [each for each in packed.groups() if each] if packed else _NUMBERS.findall(text)
    words = [
        word for word in _WORDS.findall(text) if word in _MONTH_NUMBERS or not _FILLER_WORDS.fullmatch(word)
    ]
    options: dict[str, Sequence[str]] = {}
    if words:
        if len(words) == 1 and words[0] in _MONTH_NUMBERS and numbers:
            year, *day = numbers if len(numbers[0]) == 4 else numbers[::-1]
            # "Mar 24" may be a day or a year.
            month = str(_MONTH_NUMBERS[words[0]])
            options = {"": (year, month, *day)} if day or len(year) == 4 else {}
            if len(numbers) == 2 and text.startswith(numbers[0]):
                options["ymd"] = (numbers[0], month, numbers[1])
    elif numbers and len(numbers[0]) == 4:
        options = {"": numbers}
    elif len(numbers) == 2 and len(numbers[1]) == 4:
        options = {"": numbers[::-1]}
    elif len(numbers) == 3:
        first, second, third = numbers
        options = {"dmy": (third, second, first), "mdy": (third, first, second), "ymd": numbers}
    return {order: meaning for order, parts in options.items() if (meaning := _meaning(parts))}


def _meaning(parts: Sequence[str]) -> _Meaning | None:
    """The parts are a year, and perhaps a month and a day. Two digits are a year from 1969 to 2068."""
    if len(parts[0]) not in (2, 4) or len(parts) > 3 or any(len(part) > 2 for part in parts[1:]):
        return None
    year, month, day = (*map(int, parts), 1, 1)[:3]
    if len(parts[0]) == 2:
        year += 1900 if year >= 69 else 2000
    try:
        return _Meaning(date(year, month, day), len(parts)) if 1000 <= year < 3000 else None
    except ValueError:
        return None
