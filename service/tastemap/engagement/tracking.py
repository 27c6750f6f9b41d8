"""Records the lists that have a placement."""

import logging
import time
from datetime import datetime

import numpy as np

from tastemap import limits
from tastemap.config import Config
from tastemap.engagement.experiments import Assignment
from tastemap.errors import needs_api_key
from tastemap.ranking.lists import RERANKED, ListQuery, Ranked
from tastemap.records import is_among
from tastemap.store.batching import list_writer
from tastemap.store.database import Database
from tastemap.store.schema import KEY, SCORE
from tastemap.store.state import read_secret
from tastemap.store.tracking import TrackedList, new_list_id

log = logging.getLogger(__name__)

HOUR_SECONDS = 3600


class HourlyQuota:
    """Anyone may hold the read key, so what it can make a worker store is bounded."""

    def __init__(self, size: int, warning: str) -> None:
        self._size, self._warning = size, warning
        self._hour, self._used = 0.0, 0

    def take(self, count: int = 1) -> bool:
        if self._hour != (hour := time.time() // HOUR_SECONDS):
            self._hour, self._used = hour, 0
        self._used += count
        if self._used - count <= self._size < self._used:
            log.warning(self._warning)
        return self._used <= self._size


class Tracker:
    """Concurrent lists share one commit, and none is answered before it."""

    def __init__(self, database: Database, config: Config) -> None:
        self.database, self.config = database, config
        self._write = list_writer(database)
        self._secret = b""
        self._public_lists = HourlyQuota(
            config.public_lists_per_hour,
            "TASTEMAP_PUBLIC_LISTS_PER_HOUR is used up: such lists go untracked",
        )

    def open(self) -> None:
        with self.database.read() as connection:
            self._secret = read_secret(connection)

    def admit(self, query: ListQuery, *, public: bool) -> bool:
        """Whether to record this list."""
        if not public:
            return True
        if query.offset + query.limit > limits.PUBLIC_POSITIONS:
            raise needs_api_key(f"Tracking past position {limits.PUBLIC_POSITIONS}")
        return self._public_lists.take()

    async def record(
        self,
        query: ListQuery,
        ranked: Ranked,
        model_id: int | None,
        assignment: Assignment,
        *,
        public: bool,
    ) -> str:
        """Gives the list's id."""
        now, (viewer, experiment_id, variant) = datetime.now(self.config.timezone), assignment
        # The reranker learns from first pages of the model's personal lists.
        order = ranked.model_order if query.method == "auto" and not query.offset else None
        if order and ranked.moved_by:  # a click on what a rule moved says little about taste
            unmoved = ~is_among(order[0], np.array([*ranked.moved_by]))
            order = order[0][unmoved], order[1][unmoved]
        row = TrackedList(
            list_id=new_list_id(now),
            day=now.date().isoformat(),
            placement=query.placement or "",
            model_id=model_id or 0,
            experiment_id=experiment_id,
            variant=variant.name if variant else "",
            viewer=viewer.digest(self._secret) if viewer else None,
            first_position=query.offset + 1,
            length=len(ranked.keys),
            item_keys=ranked.keys.astype(KEY).tobytes(),
            model_keys=order[0][:RERANKED].astype(KEY).tobytes() if order else None,
            model_scores=order[1][:RERANKED].astype(SCORE).tobytes() if order else None,
        )
        await self._write((row, not public))
        return row.list_id
