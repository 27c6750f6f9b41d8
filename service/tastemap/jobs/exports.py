"""The stored rows and predicted ratings as files. Memory stays flat in the number of users."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from sqlalchemy import Connection

from tastemap.engine.model_cache import ModelCache
from tastemap.files.export import Kind, write_table
from tastemap.files.options import ReadOptions
from tastemap.files.ratings import read_pairs
from tastemap.progress import Progress
from tastemap.records import Ints, Item
from tastemap.store.database import Database
from tastemap.store.histories import read_histories
from tastemap.store.interactions import log_blocks
from tastemap.store.items import read_items
from tastemap.store.people import visitor_ids
from tastemap.store.ratings import rating_blocks
from tastemap.store.tracking import Viewer
from tastemap.store.users import user_ids

Columns = dict[str, Any]

ROWS_AT_ONCE = 2_000
LOG_ORDER = "person_key", "occurred_at", "order_id", "item_key", "fingerprint"
RATING_COLUMNS: dict[str, Kind] = {"user_id": "text", "item_id": "text", "rating": "number"}
INTERACTION_COLUMNS: dict[str, Kind] = {
    "user_id": "text",
    "visitor_id": "text",
    "item_id": "text",
    "type": "text",
    "quantity": "amount",
    "order_id": "text",
    "value": "number",
    "occurred_at": "time",
    "event_id": "text",
}
ITEM_COLUMNS: dict[str, Kind] = {
    "item_id": "text",
    "title": "text",
    "genres": "texts",
    "year": "integer",
    "description": "text",
    "hidden": "flag",
    "attributes": "object",
}


def export_ratings(database: Database, path: Path, progress: Progress) -> int:
    """A deleted item's ratings stay behind: elsewhere they would bring the item back."""

    def batches() -> Iterator[Columns]:
        with database.snapshot() as connection:
            users = by_key(user_ids(connection))
            item_ids, item_keys = _stored_ids(database, connection)
            for block in rating_blocks(database, connection):
                progress("Exporting", int(block.users[0]) / len(users))
                block = block[np.isin(block.items, item_keys)]
                yield {
                    "user_id": users.take(block.users),
                    "item_id": item_ids.take(block.items),
                    "rating": block.values,
                    "rated_at": block.times,
                }

    return write_table(path, RATING_COLUMNS | {"rated_at": "time"}, batches())


def export_interactions(database: Database, path: Path, progress: Progress) -> int:
    """Person by person, oldest first. As with ratings, a deleted item's stay behind."""

    def batches() -> Iterator[Columns]:
        with database.snapshot() as connection:
            users, visitors = by_key(user_ids(connection)), by_key(visitor_ids(connection))
            item_ids, item_keys = _stored_ids(database, connection)
            for block in log_blocks(database, connection):
                block = block.filter(np.isin(block["item_key"], item_keys))
                block = block.sort_by([(name, "ascending") for name in LOG_ORDER])
                people = block["person_key"].to_numpy()
                progress("Exporting", int(people.max(initial=0)) / len(users))
                yield dict(zip(block.column_names, block.columns, strict=True)) | {
                    "user_id": users.take(people.clip(min=0)),  # no one has the key 0
                    "visitor_id": visitors.take(
                        np.where(-people < len(visitors), -people, 0).clip(min=0)
                    ),
                    "item_id": item_ids.take(block["item_key"]),
                }

    return write_table(path, INTERACTION_COLUMNS, batches())


def export_items(database: Database, path: Path) -> int:
    def batches() -> Iterator[Columns]:
        with database.snapshot() as connection:
            for items in in_chunks(_stored_items(database, connection)):
                columns = {name: [getattr(item, name) for item in items] for name in ITEM_COLUMNS}
                yield columns | {"genres": [item.genres or None for item in items]}

    return write_table(path, ITEM_COLUMNS, batches())


@dataclass
class PredictionCounts:
    rows: int = 0
    unknown_users: int = 0
    unknown_items: int = 0


def export_predictions(
    database: Database, pairs: Path, options: ReadOptions, path: Path
) -> PredictionCounts:
    """Every pair, in input order. An unknown user or item falls back to the other's level."""
    counts = PredictionCounts()

    def batches() -> Iterator[Columns]:
        recommender = ModelCache(database).refresh()
        model = recommender.require_model().model
        for users, items in read_pairs(pairs, options):
            keys, predicted = recommender.catalogue.keys(items), np.empty(len(users))
            rows_of: dict[str, list[int]] = {}
            for row, user_id in enumerate(users):
                rows_of.setdefault(user_id, []).append(row)
            for some in in_chunks(rows_of):
                histories = read_histories(database, [Viewer("user", id_) for id_ in some])
                for user_id, history in zip(some, histories, strict=True):
                    rows = rows_of[user_id]
                    predicted[rows], personal = recommender.predict(history, keys[rows])
                    counts.unknown_users += 0 if personal else len(rows)
            counts.unknown_items += int((~model.has_ratings(keys)).sum())
            yield {"user_id": users, "item_id": items, "rating": predicted.round(6)}

    counts.rows = write_table(path, RATING_COLUMNS, batches())
    return counts


def _stored_items(database: Database, connection: Connection) -> Iterator[Item]:
    return (item for item in read_items(database, connection) if not item.deleted)


def _stored_ids(database: Database, connection: Connection) -> tuple[pa.Array, Ints]:
    """The ids by key, and the keys."""
    ids = {item.key: item.item_id for item in _stored_items(database, connection)}
    return by_key(ids), np.array(list(ids), np.int32)


def by_key(ids: dict[int, str]) -> pa.Array:
    return pa.array([ids.get(key) for key in range(max(ids, default=0) + 1)], pa.string())


def in_chunks[Row](rows: Iterable[Row]) -> Iterator[tuple[Row, ...]]:
    return batched(rows, ROWS_AT_ONCE, strict=False)
