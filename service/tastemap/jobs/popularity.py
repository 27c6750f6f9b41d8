"""Popularity from the live ratings: for trending, and for every list until there is a model."""

import threading
import time
from datetime import datetime, timedelta

import numpy as np

from tastemap.learning.liking import LikingCurve, fit_liking_curve
from tastemap.records import Floats
from tastemap.store.database import Database
from tastemap.store.ratings import rating_tallies

CHEAP_SECONDS = 0.1  # a count this quick is redone after every change
REST_FACTOR = 20  # a slower one may take up a twentieth of the time


class LivePopularity:
    """Over the last `days`, or all time. Counted again on a change, but never so often it hurts."""

    def __init__(self, database: Database, days: int | None = None) -> None:
        self.database, self.days = database, days
        self._lock = threading.Lock()
        self._counted_at: tuple[int, datetime | None] | None = None
        self._popularity: Floats = np.zeros(0, np.float32)
        self._rest_until = 0.0

    def read(self, changes: int, curve: LikingCurve | None, now: datetime) -> Floats:
        """Per item key. `changes` goes up with each write of ratings.

        Without the model's `curve`, the scale is read off the ratings.
        """
        since = now.replace(second=0, microsecond=0) - timedelta(self.days) if self.days else None
        with self._lock:
            started = time.monotonic()
            if self._counted_at != (changes, since) and started >= self._rest_until:
                self._popularity = self._count(curve, since)
                self._counted_at, cost = (changes, since), time.monotonic() - started
                self._rest_until = started + cost * REST_FACTOR * (cost > CHEAP_SECONDS)
            return self._popularity

    def _count(self, curve: LikingCurve | None, since: datetime | None) -> Floats:
        with self.database.read() as connection:
            given, people = rating_tallies(connection, since)
        likings = (curve or fit_liking_curve(given.values))(given.values)
        return np.bincount(given.items, likings * people).astype(np.float32)
