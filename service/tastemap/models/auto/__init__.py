"""The default recipe: candidates, cheap signals about each, and a network that weighs them."""

from typing import TYPE_CHECKING

from tastemap.models.recipe import ItemSpace, Recipe, TrainingSet
from tastemap.models.scorer import Scorer
from tastemap.models.settings import Settings
from tastemap.progress import Progress

if TYPE_CHECKING:
    from tastemap.models.auto.ranker import Ranker
    from tastemap.models.model import Model


def _fit(data: TrainingSet, settings: Settings, progress: Progress) -> tuple[ItemSpace, Ranker]:
    from tastemap.models.auto.signal_fitting import fit  # a server never needs scikit-learn

    return fit(data, settings, progress)


def _ranker_of(model: Model) -> Scorer:
    assert model.ranker
    return model.ranker


RECIPE = Recipe(_fit, _ranker_of, learns=True)
