"""From ratings to a model."""

from dataclasses import dataclass

import numpy as np

from tastemap.errors import ConflictError
from tastemap.learning.bayesian_pca import fit_predictor
from tastemap.learning.blocks import Block, plan_blocks
from tastemap.learning.classic import classic_scorer, classic_space
from tastemap.learning.clusters import ItemSpace, place_items
from tastemap.learning.liking import fit_liking_curve
from tastemap.learning.matrix import Grid, Sparse, lay_out
from tastemap.learning.model import Model
from tastemap.learning.settings import Settings
from tastemap.learning.spectrum import Spectrum, fit_spectrum
from tastemap.learning.weights import fit_item_weights, make_scorer
from tastemap.records import Floats, Progress, Ratings, no_progress

MOST_DIMENSIONS = 128
LEAST_INTEREST = 0.25  # even a low rating shows that the item drew this kind of user


def fit_model(ratings: Ratings, settings: Settings, progress: Progress = no_progress) -> Model:
    """The same ratings and settings always give the same model."""
    if not len(ratings):
        raise ConflictError("There is nothing to learn from: import some ratings first.")
    grid = lay_out(ratings)
    liking_curve = fit_liking_curve(ratings.values)
    likings = liking_curve(ratings.values)
    popularity = popularity_of(ratings, likings)

    progress("vectors", 0.0)
    if settings.recipe == "classic":
        space = classic_space(grid, ratings.values, settings)
        scorer = classic_scorer(grid, space.vectors, popularity)
    else:
        base = lay_groundwork(grid, likings, settings, part_of(progress, 0.0, 0.3))
        space = base.space
        weights = fit_item_weights(
            base.user_items, base.blocks, settings.ridge, part_of(progress, 0.3, 0.7)
        )
        scorer = make_scorer(grid, weights, base.spectrum, popularity, settings)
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


@dataclass(frozen=True)
class Groundwork:
    """The part of the default recipe that none of the chosen settings affects."""

    user_items: Sparse
    spectrum: Spectrum
    space: ItemSpace
    blocks: list[Block]


def lay_groundwork(
    grid: Grid, likings: Floats, settings: Settings, progress: Progress = no_progress
) -> Groundwork:
    user_items = grid.matrix(np.maximum(likings, LEAST_INTEREST))
    dimensions = settings.dimensions or min(MOST_DIMENSIONS, round(3 * min(grid.shape) ** 0.5))
    spectrum = fit_spectrum(user_items, dimensions, settings.seed)
    progress("clusters", 0.7)
    space = place_items(spectrum, settings)
    blocks = plan_blocks(user_items, grid.item_counts, space.cluster_ids, space.centroids)
    return Groundwork(user_items, spectrum, space, blocks)


def popularity_of(ratings: Ratings, likings: Floats) -> Floats:
    """Net liking per item key: it takes many good ratings, and bad ones subtract."""
    return np.bincount(ratings.items, likings).astype(np.float32)


def scale_of(values: Floats) -> tuple[float, float] | None:
    lowest, highest = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    return None if np.isnan(lowest) else (lowest, highest)


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """Reports a step's own share as one between `start` and `end` of the whole."""
    return lambda stage, share: progress(stage, start + share * (end - start))
