"""What a fit starts from, for training and evaluation alike: ratings, items and settings."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tastemap.errors import InputError, UnavailableError
from tastemap.evaluation.search import search_settings
from tastemap.models.content import fit_content
from tastemap.models.fitting import popularity_of
from tastemap.models.model import Model
from tastemap.models.scale import Scale
from tastemap.models.scale_reading import read_scale
from tastemap.models.settings import Settings
from tastemap.models.text_only import fit_text, needs_text
from tastemap.progress import Progress
from tastemap.ranking.catalogue import Catalogue
from tastemap.ranking.serving_model import ServingModel
from tastemap.records import Item, Ratings
from tastemap.store import models
from tastemap.store.database import Database
from tastemap.store.histories import read_activity
from tastemap.store.items import read_items
from tastemap.store.ratings import read_declared_scale
from tastemap.store.rows import FitOptions, ModelRow
from tastemap.store.state import Versions, read_versions

MUCH_CHANGED = 1.5  # once ratings grow or shrink by this factor, settings are chosen afresh


class TrainingData(NamedTuple):
    ratings: Ratings
    catalogue: Catalogue
    versions: Versions
    recent_models: list[ModelRow]  # the active one first, then the newest
    scale: Scale
    strays: int  # rows left out of `ratings`, as their values are far off the scale

    @property
    def active(self) -> ModelRow | None:
        return next((model for model in self.recent_models if model["active"]), None)

    def options(self, asked: FitOptions) -> FitOptions:
        """The active model's, with `asked` on top. Naming a recipe starts from nothing."""
        inherited = self.active["options"] if self.active and "recipe" not in asked else {}
        options = {"recipe": "auto"} | inherited | asked
        return {name: value for name, value in options.items() if name != "scale"}


def load_training_data(
    database: Database, *, dated: bool = False, declared_scale: str | None = None
) -> TrainingData:
    with database.snapshot() as connection:
        ratings = read_activity(database, connection, dated=dated)
        scale = read_scale(ratings, declared_scale or read_declared_scale(connection))
        if (strays := scale.is_stray(ratings.values)).sum() > len(ratings) / 2 and scale.declared:
            raise InputError(
                f"Most values are far outside the scale {scale.low:g}..{scale.high:g}. "
                "Declare the right one with `tastemap train --scale`."
            )
        readable = [row for row in models.list_models(connection) if row["format"] == models.FORMAT]
        return TrainingData(
            ratings[~strays] if strays.any() else ratings,
            Catalogue().with_changes(list(read_items(connection))),
            read_versions(connection),
            sorted(readable, key=lambda row: not row["active"]),
            scale,
            int(strays.sum()),
        )


def settings_for(
    data: TrainingData, options: FitOptions, progress: Progress
) -> tuple[Settings, int]:
    """Settings, and the number of ratings they were chosen on. Earlier ones are reused."""
    if not len(data.ratings):
        raise InputError("There is nothing to learn from yet: import ratings or interactions.")
    for model in filter(lambda model: model["settings_ratings"], data.recent_models):
        growth = len(data.ratings) / model["settings_ratings"]
        if model["options"] == options and 1 / MUCH_CHANGED < growth < MUCH_CHANGED:
            earlier = Settings.from_json(model["settings"])
            if earlier.scale and earlier.scale.kind == data.scale.kind:
                return replace(earlier, scale=data.scale), model["settings_ratings"]
    fixed = Settings(**options, scale=data.scale)
    return search_settings(data.ratings, fixed, progress), len(data.ratings)


def from_text_alone(data: TrainingData, options: FitOptions) -> ServingModel | None:
    """Where there are items with text, and next to no ratings."""
    items, settings = _stored_items(data.catalogue), Settings(**options, scale=data.scale)
    if not needs_text(items, data.ratings, settings):
        return None
    popularity = popularity_of(data.ratings, data.scale.preferences_of(data.ratings))
    if not (fitted := fit_text(items, np.pad(popularity, (0, 1)), settings)):
        return None
    model, content = fitted
    return ServingModel(model, content, content.place(items, model))


def _stored_items(catalogue: Catalogue) -> list[Item]:
    return [item for item in catalogue.items if not item.deleted]


def with_content(model: Model, catalogue: Catalogue) -> ServingModel:
    items = _stored_items(catalogue)
    content = fit_content(items, model)
    return ServingModel(model, content, content.place(items, model) if content else None)


@contextmanager
def computing_on(dask_scheduler: str | None) -> Iterator[None]:
    """Independent blocks and trials run on this machine's cores, or on a Dask cluster."""
    if not dask_scheduler:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("TASTEMAP_DASK_SCHEDULER needs Tastemap's `dask` extra.") from None
    from joblib import parallel_config

    try:
        client = Client(dask_scheduler, timeout=10)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise UnavailableError(f"Cannot reach Dask at {dask_scheduler}: {error}") from error
    with client, parallel_config(backend="dask"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # each job brings its own data
        yield
