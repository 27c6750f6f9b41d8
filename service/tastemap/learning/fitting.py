"""From ratings to a model."""

from dataclasses import replace

import numpy as np

from tastemap.errors import ConflictError
from tastemap.learning.bayesian_pca import fit_predictor
from tastemap.learning.classic import classic_scorer, classic_space
from tastemap.learning.groundwork import lay_groundwork
from tastemap.learning.matrix import grid_of
from tastemap.learning.model import Model
from tastemap.learning.scale_reading import read_scale
from tastemap.learning.settings import Settings
from tastemap.learning.weights import fit_item_weights, make_scorer
from tastemap.progress import Progress, no_progress, part_of
from tastemap.records import Floats, Ratings


def fit_model(ratings: Ratings, settings: Settings, progress: Progress = no_progress) -> Model:
    """The same ratings and settings always give the same model."""
    if not len(ratings):
        raise ConflictError("There is nothing to learn from: import some ratings first.")
    grid = grid_of(ratings)
    scale = settings.scale or read_scale(ratings)
    likings = scale.likings(ratings.values)
    popularity = popularity_of(ratings, likings)

    progress("Finding vectors", 0.0)
    if settings.recipe == "classic":
        space = classic_space(grid, scale.comparable(ratings.values), settings)
        scorer = classic_scorer(grid, space.vectors, popularity)
    else:
        base = lay_groundwork(grid, likings, settings, part_of(progress, 0.0, 0.3))
        space = base.space
        weights = fit_item_weights(base, settings.ridge, part_of(progress, 0.3, 0.7))
        scorer = make_scorer(base, weights, popularity, settings)
        del base, weights  # the predictor needs the memory
    values = scale.comparable(ratings.values).clip(scale.low, scale.high)
    if scale.kind == "none":  # too few people give values to predict any
        values[:] = np.nan
    predictor = fit_predictor(grid, values, settings.seed, part_of(progress, 0.7, 1.0))

    return Model(
        settings=replace(settings, scale=scale),
        vectors=grid.by_key(space.vectors),
        cluster_ids=grid.by_key(space.cluster_ids, fill=-1),
        centroids=space.centroids,
        probes=space.probes,
        explained_variance=space.explained_variance,
        counts=grid.by_key(grid.item_counts),
        support=grid.by_key(grid.item_support),
        popularity=popularity,
        scorer=scorer,
        predictor=predictor,
    )


def popularity_of(ratings: Ratings, likings: Floats) -> Floats:
    """Net liking per item key: it takes many good ratings, and bad ones subtract."""
    return np.bincount(ratings.items, likings).astype(np.float32)
