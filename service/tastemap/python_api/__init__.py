"""`Tastemap`: the engine and its jobs, for scripts and notebooks."""

import logging
import warnings
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

from pydantic import TypeAdapter, ValidationError

from tastemap.config import load_config
from tastemap.engine import options as checks
from tastemap.engine.engine import Engine
from tastemap.engine.posted import SessionInteraction, VisitorRating
from tastemap.engine.requests import ListRequest, ListResult
from tastemap.engine.rules import NewRule
from tastemap.engine.shelves import Page
from tastemap.errors import InputError
from tastemap.files.options import ReadOptions
from tastemap.inputs import describe_faults
from tastemap.jobs import evaluation, training
from tastemap.jobs.imports import Imported, import_files
from tastemap.progress import Progress, no_progress, progress_bar
from tastemap.python_api.results import Result, Row
from tastemap.python_api.sources import Source, as_paths
from tastemap.ranking.filters import spelled
from tastemap.store import journal, rules
from tastemap.store.database import open_database
from tastemap.store.histories import read_histories
from tastemap.store.interaction_writes import InteractionCounts
from tastemap.store.item_writes import ItemCounts
from tastemap.store.rating_writes import RatingCounts
from tastemap.store.rows import ModelRow, RuleRow
from tastemap.store.tracking import Viewer
from tastemap.store.undo import Undone, undo_import

log = logging.getLogger(__name__)

Id = str | int


class Tastemap:
    """Every call sees the database as it stands, whoever else writes to it.

    `database_url` is by default that of the commands. Lists take the HTTP API's parameters as
    keywords, and imports take the reading options of `tastemap import`.
    """

    def __init__(self, database_url: str | None = None, *, progress: bool = True) -> None:
        self._config, self._shows_progress = load_config(), progress
        self._database = open_database(database_url or self._config.database_url)
        self._engine = Engine(self._database)

    def import_ratings(self, source: Source, **reading: Any) -> RatingCounts:
        """From a path, a list of paths, or a pandas, polars or Arrow table: all rows or none."""
        counts = self._import("ratings", source, reading).ratings
        assert counts
        return counts

    def import_interactions(self, source: Source, **reading: Any) -> InteractionCounts:
        """Orders, returns, views, carts, likes and dislikes, from the same kinds of source."""
        counts = self._import("interactions", source, reading).interactions
        assert counts
        return counts

    def undo_import(self) -> Undone:
        """Take back the latest import, as `tastemap import undo` does."""
        return undo_import(self._database)

    def import_items(self, source: Source, **reading: Any) -> ItemCounts:
        """Titles, genres, years, descriptions and attributes, from the same kinds of source."""
        counts = self._import("items", source, reading).items
        assert counts
        return counts

    def train(self, **options: Any) -> ModelRow:
        """Fit a model and make it active. Takes `recipe`, `dimensions`, `clusters` and `scale`."""
        asked = checks.TrainingRequest.checked(options).model_dump(exclude_none=True)
        with self._progress() as progress:
            model = training.train(self._database, self._config, asked, progress)
        assert model
        return model

    def recommend(
        self,
        user: Id | Iterable[Id] | None = None,
        *,
        ratings: Mapping[Id, float | None] | None = None,
        interactions: Iterable[Mapping[str, Any]] = (),
        **options: Any,
    ) -> Result:
        """For a stored user, a group of them, a `visitor_id`, or whoever did these things."""
        rows = [{"item_id": _text(id_), "rating": value} for id_, value in (ratings or {}).items()]
        visitor = _checked(list[VisitorRating], rows, "ratings")
        rows = [{**row, "item_id": _text(row.get("item_id", ""))} for row in interactions]
        session = _checked(list[SessionInteraction], rows, "interactions")
        user_ids = [] if user is None else [*dict.fromkeys(_texts(user))]
        query = _options(checks.PersonalOptions, options).query
        request = ListRequest("personal", query, "", user_ids, visitor, interactions=session)
        return self._list(request._replace(for_visitor=bool(query.visitor_id) and not user_ids))

    def similar(self, item_id: Id, **options: Any) -> Result:
        query = _options(checks.SimilarOptions, options).query
        return self._list(ListRequest("similar", query, _text(item_id)))

    def together(self, item_ids: Id | Iterable[Id], **options: Any) -> Result:
        """What goes in one order with an item, or with a basket of them."""
        asked = _options(checks.TogetherOptions, options | {"item_id": item_ids})
        return self._list(ListRequest("together", asked.query, basket=asked.item_id))

    def popular(self, **options: Any) -> Result:
        return self._list(ListRequest("popular", _options(checks.ListOptions, options).query))

    def trending(self, **options: Any) -> Result:
        return self._list(ListRequest("trending", _options(checks.TrendingOptions, options).query))

    def newest(self, **options: Any) -> Result:
        return self._list(ListRequest("newest", _options(checks.ListOptions, options).query))

    def search(self, text: str, **options: Any) -> Result:
        """By title, genres and description, forgiving typos."""
        query = _options(checks.SearchOptions, options | {"q": text}).query
        return self._list(ListRequest("search", query, text=text))

    def shelves(self, shelves: Iterable[Mapping[str, Any]], **person: Id | None) -> list[Result]:
        """Lists with no item twice, for a `user_id` or a `visitor_id`. Each names its `kind`."""
        ids = {name: _text(id_) for name, id_ in person.items() if id_ is not None}
        page = Page.checked({"shelves": [*shelves], **ids})
        return [*map(_result, self._engine.page(page))]

    def add_rule(self, name: str, action: str, **fields: Any) -> RuleRow:
        """Pin, boost, bury or block `item_ids`, or the items that pass `filters`."""
        if fields.get("item_ids") is not None:
            fields["item_ids"] = _texts(fields["item_ids"])
        rule = NewRule.checked({"name": name, "action": action, **fields})
        return rules.add_rule(self._database, rule.model_dump())

    def rules(self) -> list[RuleRow]:
        with self._database.read() as connection:
            return rules.list_rules(connection)

    def delete_rule(self, rule_id: int) -> None:
        rules.delete_rule(self._database, rule_id)

    def similar_users(self, user_id: Id, **options: Any) -> Result:
        asked, user_id = _options(checks.SimilarUserOptions, options), _text(user_id)
        recommender = self._engine.cache.refresh()
        [history] = read_histories(self._database, [Viewer("user", user_id)])
        return Result(self._engine.user_knn.similar_users(recommender, user_id, history, asked))

    def predict(self, user_id: Id, item_ids: Id | Iterable[Id]) -> Result:
        """The rating that this user would give each item, in the order asked."""
        self._engine.cache.refresh()
        [history] = read_histories(self._database, [Viewer("user", _text(user_id))])
        return Result(**self._engine.predict(history, _texts(item_ids)))

    def evaluate(
        self, test: Source | None = None, *, baselines: bool = True, limit: int = 20, **reading: Any
    ) -> Result:
        """As `tastemap evaluate`, with a row for the model and for each baseline."""
        options = _reading(reading)
        with as_paths([] if test is None else test) as paths, self._progress() as progress:
            if len(paths) > 1:
                raise InputError("`test` is one file or table.")
            report = evaluation.evaluate(
                self._database,
                next(iter(paths), None),
                options,
                baselines=baselines,
                limit=checks.PageOptions.checked({"limit": limit}).limit,
                progress=progress,
            )
        return Result([{"method": name, **row} for name, row in report["scores"].items()], **report)

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _import(self, kind: journal.Kind, source: Source, reading: dict[str, Any]) -> Imported:
        options = _reading(reading)
        with as_paths(source) as paths, self._progress() as progress:
            imported = import_files(self._database, self._config, kind, paths, options, progress)
        for each in imported.readings:
            for note in each.notes:
                log.warning("%s", note)
            if each.skipped:
                warnings.warn(
                    f"Skipped {each.skipped:,} bad rows: {'; '.join(each.problems)}", stacklevel=3
                )
        return imported

    def _list(self, request: ListRequest) -> Result:
        return _result(self._engine.list(request))

    def _progress(self) -> AbstractContextManager[Progress]:
        return progress_bar() if self._shows_progress else nullcontext(no_progress)


def _result(made: ListResult) -> Result:
    document = made.document()
    del document["list_id"]  # only a server tracks lists
    if seed := document.get("because"):
        document["because"] = Row(**seed)
    return Result(**document)


def _options[Kind: checks.Options](kind: type[Kind], given: dict[str, Any]) -> Kind:
    """As in a URL, one value may stand for a list of one, and a number or a flag for its text."""
    lists = {name: _texts(given[name]) for name in kind.repeatable() if given.get(name) is not None}
    for option in ("attributes", "exclude_attributes"):
        if isinstance(named := given.get(option), Mapping):
            given = given | {option: {n: [*map(spelled, _many(v))] for n, v in named.items()}}
    for name in ("user_id", "visitor_id"):
        if given.get(name) is not None:
            given = given | {name: _text(given[name])}
    return kind.checked(
        {name: value for name, value in (given | lists).items() if value is not None}
    )


def _many(values: object) -> Iterable[object]:
    return values if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def _text(id_: object) -> str:
    """A gap in a column makes its ids floats, and imports read 7.0 as 7."""
    return str(id_).removesuffix(".0") if isinstance(id_, float) else str(id_)


def _texts(values: object) -> list[str]:
    return [_text(value) for value in _many(values)]


def _reading(given: dict[str, Any]) -> ReadOptions:
    if unknown := sorted(given.keys() - ReadOptions.__annotations__.keys()):
        raise InputError(
            f"{unknown[0]}: no such option. There are: {', '.join(ReadOptions.__annotations__)}."
        )
    return _checked(ReadOptions, given)


def _checked[Checked](kind: type[Checked], given: object, *place: str) -> Checked:
    try:
        return TypeAdapter(kind).validate_python(given)
    except ValidationError as error:
        raise InputError(describe_faults(error.errors(), *place)) from None
