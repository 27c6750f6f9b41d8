"""The catalogue and the active model in memory, kept in step with the database."""

import logging
import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache, partial

import numpy as np
from sqlalchemy import Connection

from tastemap.engine import pipeline, sources
from tastemap.engine.policy import Policy
from tastemap.engine.popularity import LivePopularity
from tastemap.engine.recommender import Recommender
from tastemap.errors import ConflictError
from tastemap.models.arrays import from_arrays
from tastemap.models.scale import Scale
from tastemap.models.search_kernels import distinct_rows
from tastemap.models.settings import Settings
from tastemap.ranking.catalogue import Catalogue
from tastemap.ranking.lists import ListQuery, Popularity, best
from tastemap.ranking.serving_model import ServingModel
from tastemap.records import NO_HISTORY, History, Item
from tastemap.store import models
from tastemap.store.database import Database
from tastemap.store.items import item_blocks, read_changed_items
from tastemap.store.model_contents import read_arrays
from tastemap.store.model_copies import sharing
from tastemap.store.rows import ModelRow
from tastemap.store.state import Versions, read_versions

log = logging.getLogger(__name__)

CACHED_WINDOWS = 8

Prepare = Callable[[Connection, Recommender], None]


class ModelCache:
    """`prepare` is handed each new active model before it starts to serve."""

    def __init__(
        self,
        database: Database,
        prepare: Prepare = lambda *_: None,
        public_attributes: frozenset[str] | None = None,
    ) -> None:
        self.database, self._prepare = database, prepare
        self.recommender = Recommender(Catalogue(), public_attributes=public_attributes)
        self.policy = Policy()
        self._ratings_version = self._catalogue_version = self._models_version = -1
        self.own_rating_writes = 0  # lets them show in popularity before the next poll
        self._popularity = lru_cache(CACHED_WINDOWS)(partial(LivePopularity, database))
        # Two locks, so that a write of items does not wait while a model loads.
        self._changing, self._loading = threading.Lock(), threading.Lock()

    def refresh(self) -> Recommender:
        """Catch up with everything. When nothing has changed, this is one small query."""
        if self.follow_writes().models != self._models_version:
            with self._loading, self.database.snapshot() as connection:
                self._follow_models(connection)
        return self.recommender

    def follow_writes(self) -> Versions:
        """Catch up with ratings and items alone."""
        with self.database.read() as connection:
            versions = read_versions(connection)
            self._ratings_version = versions.ratings
            if versions.catalogue != self._catalogue_version:
                with self._changing:
                    self._serve(self.recommender, self.policy, self._read_catalogue(connection))
                    self._catalogue_version = versions.catalogue
        return versions

    def _read_catalogue(self, connection: Connection) -> Catalogue:
        if (catalogue := self.recommender.catalogue).revision:
            return catalogue.with_changes(read_changed_items(connection, catalogue.revision))
        with self.database.snapshot() as snapshot:
            return Catalogue.of(item_blocks(self.database, snapshot))

    def _follow_models(self, connection: Connection) -> None:
        if (version := read_versions(connection).models) == self._models_version:
            return
        self.follow_writes()  # now, so that the catalogue has every item that these models know
        try:
            recommender, policy = self._load(connection)
        except ConflictError as error:
            if not self.recommender.serving:
                raise
            log.error("keeping the previous model: %s", error)
        else:
            with self._changing:
                if recommender.model_id != self.recommender.model_id:
                    log.info("serving model", extra={"model_id": recommender.model_id})
                self._serve(recommender, policy, self.recommender.catalogue)
        self._models_version = version

    def _load(self, connection: Connection) -> tuple[Recommender, Policy]:
        with self._changing:
            current, policy = self.recommender, self.policy
        loaded = {each.model_id: each for each in [*policy.recommenders.values(), current]}

        def recommender_of(model_id: int) -> Recommender:
            if model_id not in loaded:
                model = models.read_model(connection, model_id)
                loaded[model_id] = load_recommender(self.database, connection, model, current)
            return loaded[model_id]

        active = models.active_model(connection)
        recommender = recommender_of(active["model_id"]) if active else current
        if recommender is not current:
            self._prepare(connection, recommender)
        return recommender, policy.reloaded(connection, current.catalogue.items, recommender_of)

    def _serve(self, recommender: Recommender, policy: Policy, catalogue: Catalogue) -> None:
        """Start serving both, once they have caught up with `catalogue`."""
        if not (recommender.serving or policy.recommenders or policy.reranker):
            if catalogue is not recommender.catalogue:  # no need to unpack the changed items
                recommender = replace(recommender, catalogue=catalogue)
        elif changed := catalogue.changed_since(recommender.catalogue.revision):
            earlier, recommender = recommender, recommender.with_items(catalogue, changed)
            policy = policy.with_items(earlier, recommender, changed)
        self.recommender, self.policy = recommender, policy

    def require_loadable(self, model_ids: Iterable[int | None]) -> None:
        """Before a model is made to serve: afterwards, each worker would fail on it alone."""
        if not (wanted := set(filter(None, model_ids))):
            return
        with self.database.snapshot() as connection:
            stored = [models.read_model(connection, model_id) for model_id in wanted]
            self.follow_writes()  # now, so that the catalogue has every item that they know
            for model in stored:
                load_recommender(self.database, connection, model, self.recommender)

    def current(self) -> Recommender:
        """Up to date, and able to list popular items even before there is a model."""
        recommender = self.refresh()
        if recommender.serving:
            return recommender
        return replace(recommender, live_popularity=self.popularity(None, datetime.now(UTC)))

    def popularity(self, days: int | None, now: datetime) -> Popularity:
        """It may have to be counted afresh, unless `fresh_popularity` has it."""
        return self._popularity(days).read(*self._counted_for(), now)

    def fresh_popularity(self, days: int, now: datetime) -> Popularity | None:
        live = self._popularity(days)
        return None if live.is_due(*self._counted_for(), now) else live.latest

    def _counted_for(self) -> tuple[int, Scale | None]:
        serving = self.recommender.serving
        changes = self._ratings_version + self.own_rating_writes
        return changes, serving.model.scale if serving else None


def load_recommender(
    database: Database, connection: Connection, model: ModelRow, base: Recommender
) -> Recommender:
    """`base` with a stored model. Its catalogue may have changed since the fit."""
    models.check_format(model)
    catalogue, model_id = base.catalogue, model["model_id"]
    try:
        settings = Settings.from_json(model["settings"])
        share = sharing(connection, model)
        arrays = share("model", partial(read_arrays, database, connection, model_id))
        serving = from_arrays(ServingModel, {**arrays, "settings": settings, "share": share})
        serving = serving.caught_up(
            _changed_since(connection, catalogue, model["catalogue_version"])
        )
        loaded = replace(base, serving=serving, model_id=model_id).warmed()
        try_out(loaded)
    except (LookupError, MemoryError, TypeError, ValueError) as error:
        raise ConflictError(
            f"Model {model_id} cannot be loaded ({type(error).__name__}: {error}). "
            "Activate another, or run `tastemap train` for a new one."
        ) from error
    return loaded


def _changed_since(connection: Connection, catalogue: Catalogue, revision: int) -> list[Item]:
    """From the snapshot as far as that goes, which spares unpacking the catalogue's pages."""
    stored = [
        i for i in read_changed_items(connection, revision) if i.revision <= catalogue.revision
    ]
    later = catalogue.changed_since(read_versions(connection).catalogue)
    return [*{item.key: item for item in (*stored, *later)}.values()]


def try_out(recommender: Recommender) -> None:
    """Arrays that do not fit each other fail here, and kernels load: not in someone's request."""
    serving = recommender.require_model()
    model = serving.model
    history = History(np.array([model.counts.argmax()]), np.array([model.scale.high]))
    if model.ranker:
        model.ranker.signals.check()
        model.ranker.rough_scores(serving.taste(history))  # for lists that run out of candidates
    context = pipeline.Context(recommender, ListQuery(1, explain=True))
    pipeline.rank(context, sources.personal(context, history))
    # Two probes, so that the search goes by clusters however few the items are.
    sources.similar(context._replace(query=ListQuery(probes=2)), int(history.items[0]))
    distinct_rows(NO_HISTORY.items, NO_HISTORY.items, NO_HISTORY.items)
    best(np.zeros(1), 1, recommender.catalogue.id_ranks, history.items)  # some scores are doubles
    recommender.predict(history, history.items)
