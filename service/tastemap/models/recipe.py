"""The interface of an algorithm: what it must fit, and how its results are to be used."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import NamedTuple, Protocol

from tastemap.models import RecipeName
from tastemap.models.matrix import InteractionMatrix
from tastemap.models.scorer import Scorer
from tastemap.models.settings import Settings
from tastemap.progress import Progress
from tastemap.records import Floats, Ints


class TrainingSet(NamedTuple):
    interactions: InteractionMatrix
    values: Floats  # per rating; NaN where there is none
    preferences: Floats  # per rating
    popularity: Floats  # per item key


class ItemSpace(NamedTuple):
    """Where a recipe puts the rated items: the fields of `Model`, with a row per column."""

    vectors: Floats
    explained_variance: Floats
    cluster_ids: Ints
    centroids: Floats
    probes: int


class Factors(Protocol):
    """The part of a fit that a search over settings does only once."""

    @property
    def space(self) -> ItemSpace: ...

    @property
    def unused(self) -> tuple[str, ...]:
        """Those of the searched settings that have no effect on this data."""

    def scorer(self, settings: Settings, progress: Progress) -> Scorer: ...


@dataclass(frozen=True)
class Recipe:
    fit: Callable[[TrainingSet, Settings, Progress], Factors]
    searched: tuple[str, ...] = ()  # the settings that are chosen on a validation set
    euclidean: bool = False  # neighbours by distance, in the item's own cluster; not by cosine
    uses_text: bool = True  # items with few ratings are placed by their text
    avoids_dislikes: bool = True  # see `dislikes`
    needs_every_row: bool = False  # it is never published without the rows it was validated on


@cache
def recipe_named(name: RecipeName) -> Recipe:
    recipe: Recipe = import_module(f"tastemap.models.{name}").RECIPE
    return recipe
