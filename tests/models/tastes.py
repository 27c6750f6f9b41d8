"""Small simulated data whose right answers are known."""

import numpy as np

from tastemap.engine import pipeline, sources
from tastemap.evaluation.evaluator import on_its_own
from tastemap.models.arrays import to_arrays
from tastemap.models.events import Events
from tastemap.models.fitting import fit_model
from tastemap.models.settings import Settings
from tastemap.ranking.lists import ListQuery
from tastemap.records import NO_TIME, History, Ratings

DEFAULTS = Settings()
GROUPS = 4
ITEMS_PER_GROUP = 20
N_ITEMS = GROUPS * ITEMS_PER_GROUP


def make_ratings(users, items, values=np.nan, times=NO_TIME):
    users, items, values, times = np.broadcast_arrays(users, items, values, times)
    order = np.lexsort((items, users))
    return Ratings(
        users.astype(np.int32), items.astype(np.int32), values.astype(float), times.astype(np.int64)
    )[order]


def with_values(ratings, values):
    return make_ratings(ratings.users, ratings.items, values, ratings.times)


def history(ratings_by_item):
    return History(np.array([*ratings_by_item], int), np.array([*ratings_by_item.values()], float))


def group_of(key):
    """Of a user or an item. Keys are even and start at 2, so every array has gaps."""
    return key // 2 % GROUPS


def taste_groups(n_users=600, seed=0):
    """Users give 4 or 5 stars to half their group's items, and 1 or 2 to a few of the others."""
    random = np.random.default_rng(seed)
    users, items = np.meshgrid(2 * np.arange(1, n_users + 1), 2 * np.arange(1, N_ITEMS + 1))
    is_own = group_of(users) == group_of(items)
    rated = random.random(users.shape) < np.where(is_own, 0.5, 0.06)
    stars = np.where(is_own, 4, 1) + random.integers(2, size=users.shape)
    return make_ratings(users[rated], items[rated], stars[rated])


def fitted(ratings, settings=DEFAULTS, *more):
    return fit_model(Events.of(ratings), settings, *more)


def ranked(model, history, length=5, **query):
    """A personal list, as it is served."""
    context = pipeline.Context(on_its_own(model), ListQuery(length, **query))
    return pipeline.rank(context, sources.personal(context, history))


def top_items(model, history, length=5):
    return ranked(model, history, length).keys


def assert_same_model(one, other):
    np.testing.assert_equal(to_arrays(one), to_arrays(other))
