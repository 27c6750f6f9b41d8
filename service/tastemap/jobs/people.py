"""Answers that need other users: who is like this one, and what those people rated."""

import threading
from collections.abc import Iterator
from typing import Any, Literal
from weakref import WeakKeyDictionary

import numpy as np
from sqlalchemy import Connection

from tastemap.jobs.mirror import Mirror
from tastemap.jobs.popularity import live_scale
from tastemap.jobs.tastes import Tastes
from tastemap.learning.model import Model
from tastemap.learning.neighbours import neighbour_scores, user_similarities
from tastemap.learning.packed import PackedRatings
from tastemap.ranking.lists import ListQuery, Ranked
from tastemap.ranking.recommender import Recommender
from tastemap.records import NO_HISTORY, Floats, History, Ints
from tastemap.store.database import Database
from tastemap.store.users import user_ids, user_key

Metric = Literal["taste", "pearson", "euclidean"]


class People:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._lock = threading.Lock()
        self._tastes = WeakKeyDictionary[Model, Tastes]()
        self._mirror = Mirror(database)

    def similar_users(
        self, recommender: Recommender, user_id: str, own: History, metric: Metric, query: ListQuery
    ) -> list[dict[str, Any]]:
        """Ids are looked up last, so an erased user is gone at once, on every worker."""
        with self.database.snapshot() as connection:
            if not len(own.items):
                found = []
            elif metric == "taste":
                found = self._taste_similarities(connection, recommender, own)
            else:
                own, blocks = self._comparable(connection, recommender, own)
                found = [(each.users, user_similarities(own, each, metric)) for each in blocks]
            keys, scores = map(np.concatenate, zip(NO_HISTORY, *found, strict=True))
            others = keys != user_key(self.database, connection, user_id)
            end = query.offset + query.limit
            named = _best_named(connection, keys[others], scores[others].round(12), end)
        return [{"user_id": id_, "score": score} for id_, score in named[query.offset : end]]

    def recommend_by_neighbours(
        self, recommender: Recommender, user_id: str | None, own: History, query: ListQuery
    ) -> Ranked:
        if not len(own.items):
            return recommender.popular(query)
        with self.database.snapshot() as connection:
            key = user_key(self.database, connection, user_id) if user_id else None
            own, blocks = self._comparable(connection, recommender, own)
            scores = neighbour_scores(own, key, blocks, len(recommender.catalogue))
        return recommender.rank(np.nan_to_num(scores, nan=-np.inf), "model", query, own.items)

    def _comparable(
        self, connection: Connection, recommender: Recommender, own: History
    ) -> tuple[History, Iterator[PackedRatings]]:
        """The textbook methods average raw values, so a stray one would top others' lists."""
        fitted = recommender.fitted
        scale = fitted.model.scale if fitted else live_scale(self.database, connection)
        blocks = (block.on(scale) for block in self._mirror.blocks(connection))
        return History(own.items, scale.comparable(own.values)), blocks

    def prepare(self, connection: Connection, recommender: Recommender) -> None:
        """Tastes load on first use, as many sites never ask; from then on, with each model."""
        if self._tastes and recommender.fitted and recommender.model_id:
            model = recommender.fitted.model
            self._tastes[model] = self._read_tastes(connection, recommender.model_id, model)

    def _taste_similarities(
        self, connection: Connection, recommender: Recommender, own: History
    ) -> list[tuple[Ints, Floats]]:
        if not (recommender.fitted and recommender.model_id):
            return []
        model = recommender.fitted.model
        taste = model.user_vector(recommender.fitted.rated_part(own))
        with self._lock:
            if model not in self._tastes:
                self._tastes[model] = self._read_tastes(connection, recommender.model_id, model)
        tastes = self._tastes[model]
        return [(tastes.user_keys, tastes.cosines(taste))] if taste.any() else []

    def _read_tastes(self, connection: Connection, model_id: int, model: Model) -> Tastes:
        return Tastes(self.database, connection, model_id, model.vectors.shape[1])


def _best_named(
    connection: Connection, keys: Ints, scores: Floats, count: int
) -> list[tuple[str, float]]:
    """At least `count` users that still exist, if there are so many; best first, ties by id."""
    wanted = count
    while True:
        lowest = np.partition(scores, -wanted)[-wanted] if wanted < len(scores) else -np.inf
        rows = np.flatnonzero(scores >= lowest)
        score_of = dict(zip(keys[rows].tolist(), scores[rows].tolist(), strict=True))
        named = [(id_, score_of[key]) for key, id_ in user_ids(connection, list(score_of)).items()]
        if len(named) >= count or len(rows) == len(scores):
            return sorted(named, key=lambda pair: (-pair[1], pair[0]))
        wanted *= 4
