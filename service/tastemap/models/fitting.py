"""From ratings and interactions to a model, by any recipe."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from tastemap.errors import ConflictError
from tastemap.models.events import Events
from tastemap.models.matrix import interaction_matrix
from tastemap.models.model import Model
from tastemap.models.ratings.bayesian_pca import fit_predictor
from tastemap.models.ratings.predictor import Predictor
from tastemap.models.recipe import TrainingSet, recipe_named
from tastemap.models.scale_reading import read_scale
from tastemap.models.settings import Settings
from tastemap.models.together import fit_together
from tastemap.models.trends import popular_now
from tastemap.progress import Progress, no_progress, part_of
from tastemap.records import Floats, Ratings


def fit_model(events: Events, settings: Settings, progress: Progress = no_progress) -> Model:
    """With fixed weights for its signals. The same events and settings give the same model."""
    if not len(ratings := events.rolled_up):
        raise ConflictError("There is nothing to learn from: import some ratings first.")
    scale = settings.scale or read_scale(ratings)
    interactions, preferences = interaction_matrix(ratings), scale.preferences_of(ratings)
    data = TrainingSet(events, scale, interactions, scale.comparable(ratings.values), preferences)
    progress("Finding vectors", 0.0)
    space, ranker = recipe_named(settings.recipe).fit(data, settings, part_of(progress, 0.0, 0.7))
    progress("Finding what goes together", 0.7)
    popularity = popularity_of(ratings, preferences)
    # Trends and baskets are mostly one core's work, so the predictor is fitted beside them.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(1) as pool:
        predictor = pool.submit(_predictor, data, settings.seed, part_of(progress, 0.75, 1.0))
        now = popular_now(ratings, preferences, popularity) if events.is_dated else None
        together = fit_together(events, events.preferences(scale) > 0, len(popularity))
    return Model(
        settings=replace(settings, scale=scale),
        vectors=interactions.by_key(space.vectors),
        cluster_ids=interactions.by_key(space.cluster_ids, fill=-1),
        centroids=space.centroids,
        probes=space.probes,
        explained_variance=space.explained_variance,
        counts=interactions.by_key(interactions.item_counts),
        support=interactions.by_key(interactions.item_support),
        popularity=popularity,
        popular_now=now,
        ranker=ranker,
        together=together,
        predictor=predictor.result(),
    )


def _predictor(data: TrainingSet, seed: int, progress: Progress) -> Predictor | None:
    if data.scale.kind == "none" or np.isnan(data.values).all():
        return None
    values = data.values.clip(data.scale.low, data.scale.high)
    return fit_predictor(data.interactions, values, seed, progress)


def popularity_of(ratings: Ratings, preferences: Floats) -> Floats:
    """Per item key, the sum of preference weights: good ratings add, and bad ones subtract."""
    return np.bincount(ratings.items, preferences).astype(np.float32)
