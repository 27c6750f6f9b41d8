from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from tastemap.errors import InputError
from tastemap.jobs.cron import Cron

WEDNESDAY = datetime(2025, 1, 1, 12, tzinfo=UTC)


def ticks(expression, zone="UTC"):
    cron, moment, found = Cron(expression, ZoneInfo(zone)), WEDNESDAY, []
    for _ in range(3):
        moment = cron.next_after(moment)
        found.append(f"{moment:%a %d %H:%M}")
    return found


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("0 * * * *", ["Wed 01 13:00", "Wed 01 14:00", "Wed 01 15:00"]),
        ("*/25 * * * *", ["Wed 01 12:25", "Wed 01 12:50", "Wed 01 13:00"]),
        ("0 3 * * 0", ["Sun 05 03:00", "Sun 12 03:00", "Sun 19 03:00"]),
        ("0 3 * * 7", ["Sun 05 03:00", "Sun 12 03:00", "Sun 19 03:00"]),
        ("0 3 * * 1-5", ["Thu 02 03:00", "Fri 03 03:00", "Mon 06 03:00"]),
        ("0 3 * jan SAT-SUN", ["Sat 04 03:00", "Sun 05 03:00", "Sat 11 03:00"]),
        ("@daily", ["Thu 02 00:00", "Fri 03 00:00", "Sat 04 00:00"]),
        ("0 3 7 * 1", ["Mon 06 03:00", "Tue 07 03:00", "Mon 13 03:00"]),
    ],
)
def test_cron_has_its_standard_meaning(expression, expected):
    assert ticks(expression) == expected


def test_hours_are_in_the_configured_zone():
    assert ticks("0 3 * * *", "Asia/Tokyo")[0] == "Wed 01 18:00"


@pytest.mark.parametrize(
    "expression", ["hourly", "60 * * * *", "* * * * 8", "*/0 * * * *", "5-1 * * * *", "0 0 30 2 *"]
)
def test_a_bad_expression_is_refused_by_name(expression):
    with pytest.raises(InputError, match="TASTEMAP_RETRAIN_CRON"):
        Cron(expression, ZoneInfo("UTC"))


@pytest.mark.parametrize(
    ("expression", "start", "expected"),
    [
        ("30 2 * * *", "2025-10-25 12:00", ["26 00:30", "27 01:30"]),
        ("30 2 * * *", "2025-10-26 01:10", ["27 01:30", "28 01:30"]),
        ("30 2 * * *", "2025-03-29 12:00", ["30 01:00", "31 00:30"]),
        ("0 * * * *", "2025-10-25 23:30", ["26 00:00", "26 01:00"]),
    ],
)
def test_a_fixed_time_fires_once_when_the_clocks_change(expression, start, expected):
    cron = Cron(expression, ZoneInfo("Europe/Berlin"))
    first = cron.next_after(datetime.fromisoformat(f"{start}Z"))
    assert [f"{tick:%d %H:%M}" for tick in (first, cron.next_after(first))] == expected
