"""Simulated visitors. Only their ratings, clicks and conversions ever reach the service."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tastemap.records import Floats, Ints

GENRES = ["Action", "Comedy", "Drama", "Horror", "Romance", "Sci-Fi", "Thriller", "Western"]
RATINGS_PER_USER = 25
FREE_SHARE = 0.25  # of items
CONVERSION_CHANCE = 0.15


@dataclass(frozen=True)
class World:
    """Users and items are numbered from 0, and the number is their id."""

    interest: Floats  # users × items, 0 to 1: the hidden tastes
    eagerness: Floats  # per user: some click far more than others
    genres: Ints
    free: np.ndarray  # per item; has nothing to do with ratings
    ratings: list[dict[str, Any]]

    @classmethod
    def create(cls, users: int, items: int, seed: int = 0) -> World:
        random = np.random.default_rng(seed)
        tastes, traits = (random.normal(size=(n, len(GENRES))) for n in (users, items))
        tastes /= np.linalg.norm(tastes, axis=1, keepdims=True)
        affinity = 1.5 * tastes @ traits.T + random.normal(0, 0.5, items)
        watched = np.argsort(-affinity - random.gumbel(size=affinity.shape))[:, :RATINGS_PER_USER]
        felt = np.take_along_axis(affinity, watched, axis=1) + random.normal(0, 0.7, watched.shape)
        stars = np.rint(2.3 + 0.7 * felt).clip(1, 5)
        return cls(
            interest=1 / (1 + np.exp(3 - affinity)),
            eagerness=random.lognormal(np.log(0.3), 0.5, users),
            genres=traits.argmax(axis=1),
            free=random.random(items) < FREE_SHARE,
            ratings=[
                {"user_id": user, "item_id": int(item), "rating": float(rating)}
                for user in range(users)
                for item, rating in zip(watched[user], stars[user], strict=True)
            ],
        )

    def catalogue(self) -> list[dict[str, Any]]:
        return [
            {"item_id": item, "genres": [GENRES[genre]], "attributes": {"free": bool(free)}}
            for item, (genre, free) in enumerate(zip(self.genres, self.free, strict=True))
        ]

    def click_chances(self, user: int, items: Ints, appeal: Floats | float = 1) -> Floats:
        """For a list, in order. Attention falls with position; `appeal` is per shown item."""
        attention = np.arange(1, len(items) + 1) ** -0.6
        return np.minimum(self.eagerness[user] * attention * self.interest[user, items] * appeal, 1)
