"""The interface of an algorithm: what it must fit, and how its results are to be used."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from tastemap.models import RecipeName
from tastemap.models.events import Events
from tastemap.models.matrix import InteractionMatrix
from tastemap.models.scale import Scale
from tastemap.models.scorer import Scorer
from tastemap.models.settings import Settings
from tastemap.progress import Progress
from tastemap.records import Floats, Ints

if TYPE_CHECKING:
    from tastemap.models.auto.ranker import Ranker
    from tastemap.models.model import Model


class TrainingSet(NamedTuple):
    events: Events
    scale: Scale
    interactions: InteractionMatrix  # of the events, rolled up
    values: Floats  # per rolled-up row; NaN where there is none
    preferences: Floats  # per rolled-up row


class ItemSpace(NamedTuple):
    """Where a recipe puts the rated items: the fields of `Model`, with a row per column."""

    vectors: Floats
    explained_variance: Floats
    cluster_ids: Ints
    centroids: Floats
    probes: int


@dataclass(frozen=True)
class Recipe:
    fit: Callable[[TrainingSet, Settings, Progress], tuple[ItemSpace, Ranker | None]]
    scorer: Callable[[Model], Scorer]
    learns: bool = False  # its ranker's weights are learned on held-out events
    euclidean: bool = False  # neighbours by distance, in the item's own cluster; not by cosine
    uses_text: bool = True  # items with few ratings are placed by their text
    avoids_dislikes: bool = True  # see `dislikes`


@cache
def recipe_named(name: RecipeName) -> Recipe:
    recipe: Recipe = import_module(f"tastemap.models.{name}").RECIPE
    return recipe
