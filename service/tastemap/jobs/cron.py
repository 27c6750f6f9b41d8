"""Five-field cron as Debian reads it: a fixed time fires once, also when the clocks change."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from tastemap.errors import InputError

NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_RANGE_TO_SUNDAY = re.compile(r"(?<!sun)(?<!0)-(sun|0)\b")  # as in sat-sun


class Cron:
    def __init__(self, expression: str, timezone: ZoneInfo) -> None:
        text = expression.strip().lower()
        self._expression = _RANGE_TO_SUNDAY.sub("-7", NICKNAMES.get(text, text))
        self._timezone = timezone
        try:
            if len(self._expression.split()) != 5:
                raise CronSimError("It needs five fields, or a name such as @daily")
            self.next_after(datetime.now(UTC))
        except (CronSimError, StopIteration) as error:
            reason = str(error) or "It never comes round"
            raise InputError(f"TASTEMAP_RETRAIN_CRON={expression!r}: {reason}.") from None

    def next_after(self, moment: datetime) -> datetime:
        ticks = CronSim(self._expression, moment.astimezone(self._timezone))
        # In the hour that repeats, the library may answer with a time from its first pass.
        return next(tick for local in ticks if (tick := local.astimezone(UTC)) > moment)
