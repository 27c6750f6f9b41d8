"""Times as people and programs write them, to microseconds since 1970. No zone means UTC."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Literal

from tastemap.errors import InputError
from tastemap.files.cells import is_nothing, plain, shown
from tastemap.files.options import DateOrder
from tastemap.records import to_microseconds

SECOND = 10**6
SPREADSHEET_DAY_OF_1970 = 25_569
EPOCH_UNITS = {10**11: "1000000", 10**14: "1000", 10**17: "1", 10**20: "0.001"}
"""Microseconds in one unit of a number below each size: s, ms, µs and ns do not overlap."""

SmallNumbers = Literal["epoch seconds", "spreadsheet days", "years"]

MONTHS = "january february march april may june july august september october november december"
ZONE_HOURS = {
    **{"z": 0, "ut": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9},
    **{"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7},
}  # CST, IST and BST each name several zones, so they are refused

_NUMBER = re.compile(r"-?\d{1,20}([.,]\d+)?(e\+?\d\d?)?")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:t?(\d\d)(\d\d)(\d\d)?z?)?")
_CLOCK = re.compile(
    r"(?:(?<=\d)t|\b)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:([ap])\.?m\b\.?)?"
    rf" ?({'|'.join(sorted(ZONE_HOURS, key=len, reverse=True))})?"
    r" ?(?:([+-])(\d\d?):?(\d\d)?(?: utc| \(.*\))?)?"
)
_FILLER = re.compile(r"(?<=\d)(st|nd|rd|th)\b|\b(of|at|(mon|tue|wed|thu|fri|sat|sun)[a-z]*)\b")
_YEAR_LAST = re.compile(r"(?:[a-z]+,? )?(\d\d?)([./ -]) ?(\d\d?)\2 ?\d\d")


@dataclass(frozen=True)
class TimeStyle:
    """What one value cannot tell, and its column can."""

    order: DateOrder | None = None
    small_numbers: SmallNumbers = "epoch seconds"

    def __str__(self) -> str:
        if self.order:
            return "day before month" if self.order == "dmy" else "month before day"
        return "dates or epoch" if self.small_numbers == "epoch seconds" else self.small_numbers


def time_style(cells: Iterable[str], order: DateOrder | None) -> TimeStyle:
    proofs: dict[DateOrder, str] = {}
    doubtful = None
    dotted = True
    low, high = float("inf"), float("-inf")
    for text in (plain(cell).lower() for cell in cells):
        if date := _YEAR_LAST.match(text):
            first, second = int(date[1]), int(date[3])
            dotted &= date[2] == "."
            if min(first, second) <= 12 < max(first, second) <= 31:
                proofs.setdefault("dmy" if first > 12 else "mdy", text)
            elif first != second and max(first, second) <= 12:
                doubtful = doubtful or text
        elif _NUMBER.fullmatch(text) and (number := float(text.replace(",", "."))):
            low, high = min(low, number), max(high, number)

    if not order and len(proofs) == 1:
        (order,) = proofs
    elif not order and (proofs or (doubtful and not dotted)):
        cause = (
            f"the dates mix day first ({shown(proofs['dmy'])}) and month first "
            f"({shown(proofs['mdy'])})"
            if proofs
            else f"the date {shown(doubtful)} is ambiguous: the day or the month may come first"
        )
        raise InputError(f"{cause}; pass --date-order dmy or --date-order mdy")
    elif not order and doubtful:
        order = "dmy"  # no country writes month.day.year
    if 20_000 <= low <= high < 80_000:
        return TimeStyle(order, "spreadsheet days")
    return TimeStyle(order, "years" if 1900 <= low <= high < 2100 else "epoch seconds")


def to_time(cell: str, style: TimeStyle) -> int:
    text = plain(cell).lower()
    try:
        if compact := _COMPACT.fullmatch(text):
            text = "{}-{}-{} {}:{}:{}".format(*compact.groups("00"))
        elif _NUMBER.fullmatch(text):
            return _from_number(Decimal(text.replace(",", ".")), style.small_numbers)
        if clock := _CLOCK.search(text):
            date = f"{text[: clock.start()]} {text[clock.end() :]}"
            return _midnight(date, style.order) + _time_of_day(*clock.groups(""))
        return _midnight(text, style.order)
    except ValueError:
        raise ValueError("is not a date or time") from None


def lacks_zone(cell: str) -> bool:
    """Whether a time might be local: it is neither an epoch nor given with its zone."""
    text = plain(cell).lower()
    if _COMPACT.fullmatch(text):
        return not text.endswith("z")
    if _NUMBER.fullmatch(text):
        return float(text.replace(",", ".")) < 80_000  # a spreadsheet's day
    clock = _CLOCK.search(text)
    return not (clock and (clock[6] or clock[7])) and not is_nothing(cell)


def looks_like_time(cell: str) -> bool:
    """A date, or a number too large for any usual rating scale."""
    if _NUMBER.fullmatch(text := cell.strip().lower()):
        return float(text.replace(",", ".")) >= 20_000
    for order in ("dmy", "mdy"):
        try:
            to_time(cell, TimeStyle(order))
        except ValueError:
            continue
        return True
    return False


def _from_number(number: Decimal, small_numbers: SmallNumbers) -> int:
    if number and small_numbers == "spreadsheet days":
        return round((number - SPREADSHEET_DAY_OF_1970) * 86_400) * SECOND
    if number and small_numbers == "years":
        return _midnight(f"{int(number)}-1-1", None)
    for size, microseconds in EPOCH_UNITS.items():
        if abs(number) < size:
            return int(number * Decimal(microseconds))
    raise ValueError


@lru_cache(maxsize=2**16)
def _midnight(date: str, order: DateOrder | None) -> int:
    parts = re.findall(r"\d+|[^\W\d年月日]+|[:+]", _FILLER.sub(" ", date))
    first, second, third = parts
    if first.isalpha():
        month, day, year = parts
    elif len(first) == 4:
        year, month, day = parts
    else:
        day, month = (second, first) if order == "mdy" and second.isdigit() else (first, second)
        year = third
    if len(year) == 2:
        year = ("19" if int(year) >= 69 else "20") + year  # as POSIX reads it
    if len(year) != 4 or len(day) > 2 or (month.isdigit() and len(month) > 2):
        raise ValueError
    if month.isalpha():
        (number,) = (n for n, name in enumerate(MONTHS.split(), 1) if name.startswith(month))
        month = str(number)
    return to_microseconds(datetime(int(year), int(month), int(day), tzinfo=UTC))


def _time_of_day(*parts: str) -> int:
    hour, minute, second, fraction, half, zone, sign, zone_hour, zone_minute = parts
    hours, minutes, seconds = int(hour), int(minute), int(second or 0)
    if hours > (12 if half else 23) or minutes > 59 or seconds > 60 or int(zone_hour or 0) > 14:
        raise ValueError
    if half:
        hours = hours % 12 + (12 if half == "p" else 0)
    if sign:
        minutes -= int(sign + "1") * (int(zone_hour) * 60 + int(zone_minute or 0))
    else:
        hours -= ZONE_HOURS.get(zone, 0)
    return ((hours * 60 + minutes) * 60 + seconds) * SECOND + int(fraction[:6].ljust(6, "0"))
