"""What a fit starts from, for training and evaluation alike: ratings, items and settings."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from tastemap.errors import InputError, UnavailableError
from tastemap.models.content import fit_content
from tastemap.models.events import RATING, Events
from tastemap.models.fitting import popularity_of
from tastemap.models.model import Model
from tastemap.models.scale import Scale
from tastemap.models.scale_reading import read_scale
from tastemap.models.settings import Settings
from tastemap.models.text_only import fit_text, needs_text
from tastemap.ranking.catalogue import Catalogue
from tastemap.ranking.serving_model import ServingModel
from tastemap.records import Item, Ratings
from tastemap.store import models
from tastemap.store.activity import read_events
from tastemap.store.database import Database
from tastemap.store.items import item_blocks
from tastemap.store.ratings import read_declared_scale
from tastemap.store.rows import FitOptions, ModelRow
from tastemap.store.state import Versions, read_versions


class TrainingData(NamedTuple):
    events: Events
    catalogue: Catalogue
    versions: Versions
    active: ModelRow | None
    scale: Scale
    strays: int  # ratings left out of `events`, as their values are far off the scale

    @property
    def ratings(self) -> Ratings:
        return self.events.rolled_up

    def options(self, asked: FitOptions) -> FitOptions:
        """The active model's, with `asked` on top. Naming a recipe starts from nothing."""
        inherited = self.active["options"] if self.active and "recipe" not in asked else {}
        options = {"recipe": "auto"} | inherited | asked
        return {name: value for name, value in options.items() if name != "scale"}


def load_training_data(database: Database, declared_scale: str | None = None) -> TrainingData:
    with database.snapshot() as connection:
        events = read_events(database, connection)
        scale = read_scale(events.rolled_up, declared_scale or read_declared_scale(connection))
        strays = (events.kinds == RATING) & scale.is_stray(events.amounts)
        if strays.sum() > (events.kinds == RATING).sum() / 2 and scale.declared:
            raise InputError(
                f"Most values are far outside the scale {scale.low:g}..{scale.high:g}. "
                "Declare the right one with `tastemap train --scale`."
            )
        active = models.active_model(connection)
        return TrainingData(
            events[~strays] if strays.any() else events,
            Catalogue.of(item_blocks(database, connection)),
            read_versions(connection),
            active if active and active["format"] == models.FORMAT else None,
            scale,
            int(strays.sum()),
        )


def settings_for(data: TrainingData, options: FitOptions) -> Settings:
    if not len(data.ratings):
        raise InputError("There is nothing to learn from yet: import ratings or interactions.")
    return Settings(**options, scale=data.scale)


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
    """Independent parts of a fit run on this machine's cores, or on a Dask cluster."""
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
