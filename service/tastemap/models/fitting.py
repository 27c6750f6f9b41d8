"""From ratings to a model, by any recipe."""

from dataclasses import replace

import numpy as np

from tastemap.errors import ConflictError
from tastemap.models.matrix import interaction_matrix
from tastemap.models.model import Model
from tastemap.models.ratings.bayesian_pca import fit_predictor
from tastemap.models.recipe import TrainingSet, recipe_named
from tastemap.models.scale_reading import read_scale
from tastemap.models.settings import Settings
from tastemap.progress import Progress, no_progress, part_of
from tastemap.records import Floats, Ratings


class RankingFit:
    """Makes models that rank but predict no ratings. Those of other settings share most work."""

    def __init__(self, ratings: Ratings, settings: Settings, progress: Progress) -> None:
        if not len(ratings):
            raise ConflictError("There is nothing to learn from: import some ratings first.")
        self.scale = settings.scale or read_scale(ratings)
        preferences = self.scale.preferences_of(ratings)
        values, popularity = (
            self.scale.comparable(ratings.values),
            popularity_of(ratings, preferences),
        )
        self.data = TrainingSet(interaction_matrix(ratings), values, preferences, popularity)
        progress("Finding vectors", 0.0)
        self.factors = recipe_named(settings.recipe).fit(self.data, settings, progress)

    def model(self, settings: Settings, progress: Progress = no_progress) -> Model:
        interactions, space = self.data.interactions, self.factors.space
        return Model(
            settings=replace(settings, scale=self.scale),
            scorer=self.factors.scorer(settings, progress),
            vectors=interactions.by_key(space.vectors),
            cluster_ids=interactions.by_key(space.cluster_ids, fill=-1),
            centroids=space.centroids,
            probes=space.probes,
            explained_variance=space.explained_variance,
            counts=interactions.by_key(interactions.item_counts),
            support=interactions.by_key(interactions.item_support),
            popularity=self.data.popularity,
        )


def fit_model(ratings: Ratings, settings: Settings, progress: Progress = no_progress) -> Model:
    """The same ratings and settings always give the same model."""
    fit = RankingFit(ratings, settings, part_of(progress, 0.0, 0.3))
    model = fit.model(settings, part_of(progress, 0.3, 0.7))
    interactions, values = (
        fit.data.interactions,
        fit.data.values.clip(fit.scale.low, fit.scale.high),
    )
    del fit  # the predictor needs the memory
    if model.scale.kind == "none" or np.isnan(values).all():
        return model
    predictor = fit_predictor(interactions, values, settings.seed, part_of(progress, 0.7, 1.0))
    return replace(model, predictor=predictor)


def popularity_of(ratings: Ratings, preferences: Floats) -> Floats:
    """Per item key, the sum of preference weights: good ratings add, and bad ones subtract."""
    return np.bincount(ratings.items, preferences).astype(np.float32)
