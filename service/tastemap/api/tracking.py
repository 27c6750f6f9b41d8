"""Records the lists that have a placement."""

import logging
import time
from datetime import datetime

from fastapi import Request

from tastemap import limits
from tastemap.api.access import has_api_key, require_api_key
from tastemap.api.treatment import Shown, Treatment
from tastemap.config import Config
from tastemap.store.batching import list_writer
from tastemap.store.database import Database
from tastemap.store.schema import KEY, SCORE
from tastemap.store.state import read_secret
from tastemap.store.tracking import TrackedList, new_list_id

log = logging.getLogger(__name__)

HOUR_SECONDS = 3600


class Tracker:
    """Concurrent lists share one commit, and none is answered before it."""

    def __init__(self, database: Database, config: Config) -> None:
        self.database, self.config = database, config
        self._write = list_writer(database)
        self._secret = b""
        self._hour, self._public_lists = 0.0, 0

    def open(self) -> None:
        with self.database.read() as connection:
            self._secret = read_secret(connection)

    def admit(self, request: Request, last_position: int) -> bool:
        """Whether to record this list. Anyone may hold the read key, so its share is bounded."""
        if last_position > limits.PUBLIC_POSITIONS:
            require_api_key(request, f"Tracking past position {limits.PUBLIC_POSITIONS}")
        return has_api_key(request) or self._within_allowance()

    def _within_allowance(self) -> bool:
        if self._hour != (hour := time.time() // HOUR_SECONDS):
            self._hour, self._public_lists = hour, 0
        self._public_lists += 1
        if self._public_lists == self.config.public_lists_per_hour + 1:
            log.warning("TASTEMAP_PUBLIC_LISTS_PER_HOUR is used up: such lists go untracked")
        return self._public_lists <= self.config.public_lists_per_hour

    async def record(
        self, request: Request, placement: str, offset: int, treatment: Treatment, shown: Shown
    ) -> str:
        """Gives the list's id."""
        now, viewer, model_order = (
            datetime.now(self.config.timezone),
            treatment.viewer,
            shown.model_order,
        )
        row = TrackedList(
            list_id=new_list_id(now),
            day=now.date().isoformat(),
            placement=placement,
            model_id=shown.document["model_id"] or 0,
            experiment_id=treatment.experiment_id,
            variant=treatment.variant.name if treatment.variant else "",
            viewer=viewer.digest(self._secret) if viewer else None,
            first_position=offset + 1,
            length=len(shown.keys),
            item_keys=shown.keys.astype(KEY).tobytes(),
            model_keys=model_order[0].astype(KEY).tobytes() if model_order else None,
            model_scores=model_order[1].astype(SCORE).tobytes() if model_order else None,
        )
        await self._write((row, has_api_key(request)))
        return row.list_id
