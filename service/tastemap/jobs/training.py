"""The training job: load, fit, weigh, check, lay out the map, publish."""

import logging
import time
from dataclasses import asdict, replace
from datetime import UTC, datetime

from tastemap.config import Config
from tastemap.errors import ConflictError, TastemapError
from tastemap.evaluation.validation import fit_and_validate, why_broken, why_collapsed
from tastemap.jobs.training_data import (
    TrainingData,
    computing_on,
    from_text_alone,
    load_training_data,
    settings_for,
    with_content,
)
from tastemap.models.arrays import to_arrays
from tastemap.models.events import RATING
from tastemap.models.layout import lay_out
from tastemap.progress import Progress, no_progress, part_of
from tastemap.ranking.inheriting import inheriting
from tastemap.ranking.serving_model import ServingModel
from tastemap.store import models, trainings
from tastemap.store.database import Database
from tastemap.store.model_contents import Contents, write_contents
from tastemap.store.ratings import declare_scale
from tastemap.store.rows import FitOptions, ModelRow, NewModel, TrainingRow

log = logging.getLogger(__name__)

PROGRESS_SECONDS = 0.5  # between writes of a training's progress
BY_TEXT = "There are too few ratings yet, so items were placed by their text alone."
BY_TYPE = (
    "Interactions count by their type: a purchase for more than a cart, and a cart for more than "
    "a view. A return cancels what was returned, and a dislike counts against its item."
)


def train(
    database: Database,
    config: Config,
    options: FitOptions | None = None,
    progress: Progress = no_progress,
) -> ModelRow | None:
    """Fit with `options`, or without them run the oldest queued training, if there is one."""
    progress("Waiting for another fit", 0)
    with database.hold(trainings.FIT_LOCK):
        training = trainings.start_training(database, datetime.now(UTC), options)
        if not training:
            return None
        try:
            with computing_on(config.dask_scheduler):
                model = _run(database, training, _recorded(database, training, progress))
        except BaseException as error:
            _record_failure(database, training, error)
            raise
        models.prune_models(database, config.keep_models)
        return model


def _run(database: Database, training: TrainingRow, progress: Progress) -> ModelRow:
    progress("Reading ratings", 0)
    data = load_training_data(database, training["options"].get("scale"))
    options = data.options(training["options"])
    serving, scores = from_text_alone(data, options), dict[str, float]()
    if not serving:
        settings = settings_for(data, options)
        model, scores = fit_and_validate(data.events, settings, part_of(progress, 0.05, 0.85))
        if not model.is_finite():
            raise ConflictError("The fit gave a number that is not finite, so it was discarded.")
        progress("Placing new items", 0.85)
        serving = with_content(model, data.catalogue)
    progress("Drawing the map", 0.88)
    serving = _with_layout(serving)
    progress("Publishing", 0.9)
    summary = _summary(serving, data, options, scores)
    return _publish(database, training, summary, _contents(serving, data))


def _with_layout(serving: ServingModel) -> ServingModel:
    rows = serving.map_rows
    layout = lay_out(rows.keys, rows.cluster_ids, rows.vectors, serving.model.centroids)
    return inheriting(replace(serving, layout=layout), serving, "map_rows")


def _summary(
    serving: ServingModel,
    data: TrainingData,
    options: FitOptions,
    scores: dict[str, float],
) -> NewModel:
    model = serving.model
    return {
        "created_at": datetime.now(UTC),
        "recipe": model.settings.recipe,
        "dimensions": model.vectors.shape[1],
        "clusters": len(model.centroids),
        "probes": model.probes,
        "explained_variance": float(model.explained_variance.sum()),
        "users": len(data.ratings.user_keys()),
        "items": len(serving.map_rows.keys),
        "ratings": len(data.ratings) + data.strays,
        "scale": _how_read(data) if model.counts.any() else BY_TEXT,
        "scores": scores,
        "options": options,
        "settings": asdict(model.settings),
        "ratings_version": data.versions.ratings,
        "catalogue_version": data.versions.catalogue,
    }


def _how_read(data: TrainingData) -> str:
    is_rating = data.events.kinds == RATING
    sentences = [str(data.scale)] if is_rating.any() else []
    if data.strays:
        sentences.append(f"Left out as far off that scale: {data.strays:,} of the values.")
    return " ".join(sentences if is_rating.all() else [*sentences, BY_TYPE])


def _contents(serving: ServingModel, data: TrainingData) -> Contents:
    rows = serving.map_rows
    ids = [item.item_id for item in data.catalogue.items.take(rows.keys.tolist())]
    user_vectors = serving.model.user_vectors(data.ratings)
    return Contents(to_arrays(serving), ids, rows.cluster_ids, rows.vectors, *user_vectors)


def _publish(
    database: Database, training: TrainingRow, summary: NewModel, contents: Contents
) -> ModelRow:
    """One transaction: the model, its activation and the training's success, or none of them."""
    with database.write() as connection:
        model_id = models.insert_model(connection, summary)
        write_contents(database, connection, model_id, contents)
        models.lock_models(connection)
        if scale := training["options"].get("scale"):
            declare_scale(database, connection, scale)
        reason = _why_held_back(training, summary, models.active_model(connection))
        if reason:
            models.hold_back(connection, model_id, reason)
        else:
            models.set_active(connection, model_id, pinned=False)
        done = {"stage": None, "progress": 1, "model_id": model_id}
        trainings.finish_training(connection, training["training_id"], "succeeded", **done)
        model = models.read_model(connection, model_id)
    log.info("model published", extra={"model_id": model_id, "held_back": reason})
    return model


def _why_held_back(training: TrainingRow, new: NewModel, active: ModelRow | None) -> str | None:
    if not active or active["format"] != models.FORMAT:
        return None
    if active["pinned"]:
        return models.PINNED.format(active["model_id"])
    if training["trigger"] != "schedule":
        return None
    fault = why_broken(new["scores"], active["scores"])
    if active["settings"]["scale"]["kind"] == "ratings":  # on amounts, RMSE is too noisy to compare
        fault = fault or why_collapsed(new["scores"], active["scores"])
    return fault and f"It looks broken beside model {active['model_id']}. {fault}"


def _recorded(database: Database, training: TrainingRow, progress: Progress) -> Progress:
    """`progress`, also written to the training's row for those who watch over HTTP."""
    last_stage, last_time = "", 0.0

    def report(stage: str, share: float) -> None:
        nonlocal last_stage, last_time
        progress(stage, share)
        if stage != last_stage or time.monotonic() - last_time > PROGRESS_SECONDS:
            last_stage, last_time = stage, time.monotonic()
            with database.write() as connection:
                values = {"stage": stage, "progress": float(share)}
                trainings.update_training(connection, training["training_id"], **values)

    return report


def _record_failure(database: Database, training: TrainingRow, error: BaseException) -> None:
    if isinstance(error, TastemapError):
        reason = str(error)
    elif isinstance(error, Exception):  # the first line only: a driver's detail may quote rows
        reason = f"{type(error).__name__}: {error}".partition("\n")[0]
    else:
        reason = trainings.STOPPED
    with database.write() as connection:
        trainings.finish_training(connection, training["training_id"], "failed", error=reason)
