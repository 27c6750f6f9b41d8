"""Popularity from the live rows: for trending, and for every list until there is a model."""

import threading
import time
from datetime import datetime, timedelta
from itertools import islice

import numpy as np
from sqlalchemy import Connection

from tastemap.models.scale import Scale
from tastemap.models.scale_reading import read_scale
from tastemap.ranking.lists import Popularity
from tastemap.records import Ratings
from tastemap.store.database import Database
from tastemap.store.histories import unrated_interactions
from tastemap.store.ratings import rating_blocks, rating_tallies, read_declared_scale

CHEAP_SECONDS = 0.1  # a count this quick is redone after every change
REST_FACTOR = 20  # a slower one may take up a twentieth of the time
SCALE_BLOCKS = 2  # a few thousand users


def live_scale(database: Database, connection: Connection) -> Scale:
    """Until there is a model, read off the first users' ratings."""
    blocks = islice(rating_blocks(database, connection, dated=False), SCALE_BLOCKS)
    return read_scale(Ratings.joined(blocks), read_declared_scale(connection))


class LivePopularity:
    """Over the last `days`, or all time. Counted after each change, or less often if slow."""

    def __init__(self, database: Database, days: int | None = None) -> None:
        self.database, self.days = database, days
        self._lock = threading.Lock()
        self._counted_for: tuple[int, datetime | None, Scale | None] | None = None
        self.latest = Popularity()
        self._rest_until = 0.0

    def read(self, changes: int, scale: Scale | None, now: datetime) -> Popularity:
        """`changes` goes up with each write of ratings. `scale` is the model's, if any."""
        since = self._since(now)
        with self._lock:
            started = time.monotonic()
            if self.is_due(changes, scale, now):
                self.latest = self._count(scale, since)
                self._counted_for, cost = (changes, since, scale), time.monotonic() - started
                self._rest_until = started + cost * REST_FACTOR * (cost > CHEAP_SECONDS)
            return self.latest

    def is_due(self, changes: int, scale: Scale | None, now: datetime) -> bool:
        is_outdated = self._counted_for != (changes, self._since(now), scale)
        return is_outdated and time.monotonic() >= self._rest_until

    def _since(self, now: datetime) -> datetime | None:
        return now.replace(second=0, microsecond=0) - timedelta(self.days) if self.days else None

    def _count(self, scale: Scale | None, since: datetime | None) -> Popularity:
        with self.database.read() as connection:
            given, people = rating_tallies(connection, since)
            scale = scale or live_scale(self.database, connection)
            acted = Ratings.joined(unrated_interactions(self.database, connection, since))
        people = people * ~scale.is_stray(given.values)
        items = np.append(given.items, acted.items)
        preferences = np.append(
            scale.preferences(given.values) * people, scale.preferences_of(acted)
        )
        return Popularity(
            np.bincount(items, preferences).astype(np.float32),
            np.bincount(items, np.append(people, np.ones(len(acted)))).astype(np.int64),
        )
