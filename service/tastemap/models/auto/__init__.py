"""The default recipe: vectors from a truncated SVD, and scores from EASE plus that SVD."""

from tastemap.models.recipe import Factors, Recipe, TrainingSet
from tastemap.models.settings import Settings
from tastemap.progress import Progress


def _fit(data: TrainingSet, settings: Settings, progress: Progress) -> Factors:
    from tastemap.models.auto.shared_factors import SharedFactors  # a server never needs it

    return SharedFactors(data, settings, progress)


RECIPE = Recipe(_fit, ("prior", "detail", "ridge", "target_power", "mix", "source_power"))
