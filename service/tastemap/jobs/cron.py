"""Five-field cron with its standard meaning, as an APScheduler trigger.

APScheduler's own reading differs: its weekday 0 is Monday, and it needs both the day of the month
and the weekday to match, where cron takes either.
"""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from apscheduler.triggers.combining import OrTrigger
from apscheduler.triggers.cron import CronTrigger

from tastemap.errors import InputError

WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_PART = re.compile(r"(?:\*|(?P<first>\w+)(?:-(?P<last>\w+))?)(?:/(?P<step>[1-9]\d*))?")


class Cron:
    def __init__(self, expression: str, timezone: ZoneInfo) -> None:
        try:
            self._trigger = _trigger(expression.lower().split(), timezone)
            if not self._trigger.get_next_fire_time(None, datetime.now(UTC)):
                raise ValueError("it never comes round")
        except ValueError as error:
            raise InputError(f"TASTEMAP_RETRAIN_CRON={expression!r}: {error}.") from None

    def next_after(self, moment: datetime) -> datetime:
        tick: datetime = self._trigger.get_next_fire_time(None, moment + timedelta(seconds=1))
        return tick.astimezone(UTC)


def _trigger(fields: list[str], timezone: ZoneInfo) -> OrTrigger:
    if len(fields) != 5:
        raise ValueError("it needs five fields: minute, hour, day, month and weekday")
    minute, hour, day, month, weekday = fields
    shared = {
        "minute": _joined(_values(minute, 0, 59)),
        "hour": _joined(_values(hour, 0, 23)),
        "month": _joined(_values(month, 1, 12, MONTHS)),
        "timezone": timezone,
    }
    by_day = {"day": _joined(_values(day, 1, 31))}
    by_weekday = {"day_of_week": _joined({(n - 1) % 7 for n in _values(weekday, 0, 7, WEEKDAYS)})}
    either = not day.startswith("*") and not weekday.startswith("*")
    rules = [by_day, by_weekday] if either else [by_day | by_weekday]
    return OrTrigger([CronTrigger(**shared, **rule) for rule in rules])


def _values(field: str, low: int, high: int, names: tuple[str, ...] = ()) -> set[int]:
    def number(word: str) -> int:
        return names.index(word) + low if word in names else int(word) if word.isdigit() else -1

    values: set[int] = set()
    for part in field.split(","):
        if not (match := _PART.fullmatch(part)):
            raise ValueError(f"{part!r} is not a number, a range or *")
        first = number(match["first"]) if match["first"] else low
        last = high if match["step"] or not match["first"] else first
        if match["last"]:
            last = number(match["last"]) or (7 if names is WEEKDAYS and first else 0)  # sat-sun
        if not low <= first <= last <= high:
            raise ValueError(f"{part!r} is not within {low} to {high}")
        values.update(range(first, last + 1, int(match["step"] or 1)))
    return values


def _joined(values: set[int]) -> str:
    return ",".join(map(str, sorted(values)))
