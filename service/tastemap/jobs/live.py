"""The catalogue and the active model in memory, kept in step with the database."""

import logging
import threading
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Generic, TypeVar

import numpy as np
from sqlalchemy import Connection

from tastemap.errors import ConflictError
from tastemap.jobs.policy import Policy
from tastemap.learning.liking import fit_liking_curve
from tastemap.learning.settings import Settings
from tastemap.ranking.catalogue import Catalogue
from tastemap.ranking.fitted import Fitted
from tastemap.ranking.recommender import Recommender
from tastemap.records import Floats, Item
from tastemap.store import models
from tastemap.store.database import Database
from tastemap.store.items import read_items
from tastemap.store.ratings import rating_tallies
from tastemap.store.state import Versions, read_versions

log = logging.getLogger(__name__)
Value = TypeVar("Value")

CHEAP_SECONDS = 0.1  # a count this quick is redone after every change
REST_FACTOR = 20  # a slower one may take up a twentieth of the time
CACHED_WINDOWS = 8


class Live:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.recommender = Recommender(Catalogue())
        self.policy = Policy()
        self.versions = Versions(-1, -1, -1)
        self._lock = threading.Lock()
        self._counts: dict[int | None, Recounted[Floats]] = {}

    def refresh(self) -> Recommender:
        """Catch up. When nothing has changed, this is one small query."""
        with self.database.read() as connection:
            versions = read_versions(connection)
        if versions[1:] == self.versions[1:]:
            self.versions = self.versions._replace(ratings=versions.ratings)
            return self.recommender
        with self._lock, self.database.snapshot() as connection:
            versions = read_versions(connection)
            changed = list(
                read_items(connection, after_revision=self.recommender.catalogue.revision)
            )
            if changed:
                catalogue = self.recommender.catalogue.with_changes(changed)
                self.recommender = _with_items(self.recommender, catalogue, changed)
                self.policy = self._policy_with_items(changed)
            try:
                if versions.models != self.versions.models:
                    self._follow_models(connection)
            except ConflictError as error:
                if not self.recommender.fitted:
                    raise
                log.error("keeping the previous model: %s", error)
            self.versions = versions
            return self.recommender

    def _policy_with_items(self, changed: Sequence[Item]) -> Policy:
        active = self.recommender
        on_trial = {
            id_: active if id_ == active.model_id else _with_items(old, active.catalogue, changed)
            for id_, old in self.policy.recommenders.items()
        }
        reranker = self.policy.reranker and self.policy.reranker.with_items(changed)
        return replace(self.policy, recommenders=on_trial, reranker=reranker)

    def _follow_models(self, connection: Connection) -> None:
        loaded = {
            each.model_id: each for each in [*self.policy.recommenders.values(), self.recommender]
        }

        def recommender_of(model_id: int) -> Recommender:
            if model_id not in loaded:
                model = models.read_model(connection, model_id)
                loaded[model_id] = load_recommender(connection, model, self.recommender.catalogue)
            return loaded[model_id]

        active = models.active_model(connection)
        if active and active["model_id"] != self.recommender.model_id:
            self.recommender = recommender_of(active["model_id"])
            log.info("serving model", extra={"model_id": active["model_id"]})
        self.policy = self.policy.reloaded(
            connection, self.recommender.catalogue.items, recommender_of
        )

    def current(self) -> Recommender:
        """Up to date, and able to list popular items even before there is a model."""
        recommender = self.refresh()
        if recommender.fitted:
            return recommender
        return replace(recommender, live_popularity=self._popularity(None, None))

    def recent_popularity(self, days: int, now: datetime) -> Floats:
        return self._popularity(days, now.replace(second=0, microsecond=0) - timedelta(days))

    def _popularity(self, days: int | None, since: datetime | None) -> Floats:
        def count() -> Floats:
            with self.database.read() as connection:
                given, people = rating_tallies(connection, since)
            if fitted := self.recommender.fitted:
                likings = fitted.model.liking(given)
            else:
                likings = fit_liking_curve(given.values[~np.isnan(given.values)])(given.values)
            return np.bincount(given.items, likings * people).astype(np.float32)

        if len(self._counts) > CACHED_WINDOWS:
            self._counts = {}
        return self._counts.setdefault(days, Recounted()).get((self.versions.ratings, since), count)


class Recounted(Generic[Value]):
    """A value that is computed again when its version changes, but never so often that it hurts."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._known: tuple[Hashable, Value] | None = None
        self._rest_until = 0.0

    def get(self, version: Hashable, compute: Callable[[], Value]) -> Value:
        with self._lock:
            started = time.monotonic()
            if self._known is None or (self._known[0] != version and started >= self._rest_until):
                self._known = version, compute()
                cost = time.monotonic() - started
                self._rest_until = started + cost * REST_FACTOR * (cost > CHEAP_SECONDS)
            return self._known[1]


def load_recommender(
    connection: Connection, model: models.ModelRow, catalogue: Catalogue
) -> Recommender:
    """A stored model, joined to a catalogue that may have changed since the fit."""
    arrays = models.read_arrays(connection, model)
    fitted = Fitted.from_arrays(Settings(**model["settings"]), arrays)
    edited = [item for item in catalogue.items if item.revision > model["catalogue_version"]]
    return Recommender(catalogue, fitted.with_items(edited), model["model_id"]).warmed()


def _with_items(
    recommender: Recommender, catalogue: Catalogue, changed: Sequence[Item]
) -> Recommender:
    fitted = recommender.fitted and recommender.fitted.with_items(changed)
    return Recommender(catalogue, fitted, recommender.model_id).warmed()
