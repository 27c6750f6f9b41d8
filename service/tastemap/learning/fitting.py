"""From ratings to a model."""

import numpy as np

from tastemap.errors import ConflictError
from tastemap.learning.bayesian_pca import fit_predictor
from tastemap.learning.classic import classic_scorer, classic_space
from tastemap.learning.groundwork import lay_groundwork
from tastemap.learning.liking import fit_liking_curve
from tastemap.learning.matrix import grid_of
from tastemap.learning.model import Model
from tastemap.learning.settings import Settings
from tastemap.learning.weights import fit_item_weights, make_scorer
from tastemap.progress import Progress, no_progress, part_of
from tastemap.records import Floats, Ratings


def fit_model(ratings: Ratings, settings: Settings, progress: Progress = no_progress) -> Model:
    """The same ratings and settings always give the same model."""
    if not len(ratings):
        raise ConflictError("There is nothing to learn from: import some ratings first.")
    grid = grid_of(ratings)
    liking_curve = fit_liking_curve(ratings.values)
    likings = liking_curve(ratings.values)
    popularity = popularity_of(ratings, likings)

    progress("Finding vectors", 0.0)
    if settings.recipe == "classic":
        space = classic_space(grid, ratings.values, settings)
        scorer = classic_scorer(grid, space.vectors, popularity)
    else:
        base = lay_groundwork(grid, likings, settings, part_of(progress, 0.0, 0.3))
        space = base.space
        weights = fit_item_weights(base, settings.ridge, part_of(progress, 0.3, 0.7))
        scorer = make_scorer(base, weights, popularity, settings)
        del base, weights  # the predictor needs the memory
    predictor = fit_predictor(grid, ratings.values, settings.seed, part_of(progress, 0.7, 1.0))

    return Model(
        settings=settings,
        vectors=grid.by_key(space.vectors),
        cluster_ids=grid.by_key(space.cluster_ids, fill=-1),
        centroids=space.centroids,
        probes=space.probes,
        explained_variance=space.explained_variance,
        counts=grid.by_key(grid.item_counts),
        popularity=popularity,
        scale=scale_of(ratings.values),
        liking_curve=liking_curve,
        scorer=scorer,
        predictor=predictor,
    )


def popularity_of(ratings: Ratings, likings: Floats) -> Floats:
    """Net liking per item key: it takes many good ratings, and bad ones subtract."""
    return np.bincount(ratings.items, likings).astype(np.float32)


def scale_of(values: Floats) -> tuple[float, float] | None:
    lowest, highest = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    return None if np.isnan(lowest) else (lowest, highest)
