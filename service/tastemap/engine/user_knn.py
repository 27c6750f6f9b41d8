"""What needs other users: who is like this one, and what those people rated."""

import threading
from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from sqlalchemy import Connection

from tastemap.engine.options import SimilarUserOptions
from tastemap.engine.popularity import live_scale
from tastemap.engine.ratings_cache import RatingsCache
from tastemap.engine.recommender import Recommender
from tastemap.engine.user_embeddings import UserEmbeddings
from tastemap.models.model import Model
from tastemap.models.packed import PackedRatings
from tastemap.models.user_knn import neighbour_scores, user_similarities
from tastemap.records import NO_HISTORY, Floats, History, Ints
from tastemap.store.database import Database
from tastemap.store.users import user_ids, user_key


class UserKnn:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._lock = threading.Lock()
        self._embeddings = WeakKeyDictionary[Model, UserEmbeddings]()
        self._ratings = RatingsCache(database)

    def similar_users(
        self, recommender: Recommender, user_id: str, own: History, options: SimilarUserOptions
    ) -> list[dict[str, Any]]:
        """Ids are looked up last, so an erased user is gone at once, on every worker."""
        with self.database.snapshot() as connection:
            if not len(own.items):
                found = []
            elif options.metric == "taste":
                found = self._taste_similarities(connection, recommender, own)
            else:
                own, blocks = self._comparable(connection, recommender, own)
                found = [
                    (each.users, user_similarities(own, each, options.metric)) for each in blocks
                ]
            keys, scores = map(np.concatenate, zip(NO_HISTORY[:2], *found, strict=True))
            others = keys != user_key(self.database, connection, user_id)
            end = options.offset + options.limit
            named = _best_named(connection, keys[others], scores[others].round(12), end)
        return [{"user_id": id_, "score": score} for id_, score in named[options.offset : end]]

    def mean_ratings(self, recommender: Recommender, user_id: str | None, own: History) -> Floats:
        with self.database.snapshot() as connection:
            key = user_key(self.database, connection, user_id) if user_id else None
            own, blocks = self._comparable(connection, recommender, own)
            return neighbour_scores(own, key, blocks, len(recommender.catalogue))

    def _comparable(
        self, connection: Connection, recommender: Recommender, own: History
    ) -> tuple[History, Iterator[PackedRatings]]:
        """The textbook methods average raw values, so a stray one would top others' lists."""
        serving = recommender.serving
        scale = serving.model.scale if serving else live_scale(self.database, connection)
        blocks = (block.on(scale) for block in self._ratings.blocks(connection))
        return History(own.items, scale.comparable(own.values)), blocks

    def prepare(self, connection: Connection, recommender: Recommender) -> None:
        """Embeddings load on first use, as many sites never ask; from then on, with each model."""
        if self._embeddings and recommender.serving and recommender.model_id:
            model = recommender.serving.model
            self._embeddings[model] = self._read_embeddings(connection, recommender.model_id, model)

    def _taste_similarities(
        self, connection: Connection, recommender: Recommender, own: History
    ) -> list[tuple[Ints, Floats]]:
        if not (recommender.serving and recommender.model_id):
            return []
        model = recommender.serving.model
        taste = model.user_vector(recommender.serving.rated_part(own))
        with self._lock:
            if model not in self._embeddings:
                self._embeddings[model] = self._read_embeddings(
                    connection, recommender.model_id, model
                )
        embeddings = self._embeddings[model]
        return [(embeddings.user_keys, embeddings.cosines(taste))] if taste.any() else []

    def _read_embeddings(
        self, connection: Connection, model_id: int, model: Model
    ) -> UserEmbeddings:
        return UserEmbeddings(self.database, connection, model_id, model.vectors.shape[1])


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
