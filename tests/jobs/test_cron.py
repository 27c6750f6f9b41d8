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
