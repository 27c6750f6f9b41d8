"""Everyone's lists, or every item's, as a file."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from tastemap.engine.engine import Engine
from tastemap.engine.recommender import Recommender
from tastemap.engine.requests import ListRequest
from tastemap.errors import InputError
from tastemap.files.export import Kind, write_table
from tastemap.files.ratings import read_pairs
from tastemap.files.users import read_user_ids
from tastemap.jobs.bulk_lists import ListRows, Part, in_parts, lists_of, similar_lists
from tastemap.jobs.exports import ITEM_COLUMNS, Columns, by_key, in_chunks
from tastemap.progress import Progress
from tastemap.ranking.filters import spelled
from tastemap.ranking.lists import ListQuery
from tastemap.records import Ints, Item
from tastemap.store.database import Database
from tastemap.store.histories import history_blocks, read_histories
from tastemap.store.tracking import Viewer
from tastemap.store.users import user_ids

RANK_COLUMNS: dict[str, Kind] = {"rank": "integer", "score": "number"}
FIELDS: dict[str, Kind] = {
    **{name: kind for name, kind in ITEM_COLUMNS.items() if name != "item_id"},
    **{"cluster_id": "integer", "rule": "text"},
}


def export_recommendations(
    database: Database,
    path: Path,
    query: ListQuery,
    progress: Progress,
    users_file: Path | None = None,
    earlier_files: Sequence[Path] = (),
) -> int:
    """`earlier_files` have pairs of user and item that are left out."""
    columns = _columns("user_id", "item_id", query.fields)

    def batches() -> Iterator[Columns]:
        engine = Engine(database)
        recommender = engine.cache.current()
        plan = engine.cache.policy.plan(ListRequest("personal", query, shown=False), recommender)
        with database.snapshot() as connection:
            if users_file:
                users = dict(enumerate(read_user_ids(users_file)))
                parts = _histories_of(database, users)
            else:
                users = user_ids(connection)
                parts = in_parts(history_blocks(database, connection), query.limit)
            earlier = _pairs_in(earlier_files, users, recommender)
            table = _Table(recommender, columns, by_key(users))
            for rows in lists_of(engine, plan, parts, len(users), earlier):
                yield table.of(rows)
                progress("Exporting", int(rows.owners.max(initial=0)) / len(table.owner_ids))

    return write_table(path, columns, batches())


def export_similar(database: Database, path: Path, query: ListQuery, progress: Progress) -> int:
    """Only items that are on the map: a file has no `source` to mark a list of popular items."""
    columns = _columns("item_id", "similar_item_id", query.fields)

    def batches() -> Iterator[Columns]:
        engine = Engine(database)
        (recommender := engine.cache.refresh()).require_model()
        context = engine.plan(ListRequest("similar", query, shown=False)).context
        table, listed = _Table(recommender, columns), recommender.catalogue.listed
        for rows in similar_lists(context, np.flatnonzero(listed & (recommender.cluster_ids >= 0))):
            yield table.of(rows)
            progress("Exporting", int(rows.owners.max(initial=0)) / len(listed))

    return write_table(path, columns, batches())


def _columns(owner: str, listed: str, fields: Sequence[str]) -> dict[str, Kind]:
    for name in fields:
        if name not in FIELDS and not re.fullmatch(r"attr\.[^\"',;\t\r\n]+", name):
            raise InputError(f"{name!r} is no field. There are: {', '.join(FIELDS)}, attr.NAME.")
    more = {name: FIELDS.get(name, "text") for name in fields}
    return {owner: "text", listed: "text", **RANK_COLUMNS, **more}


def _histories_of(database: Database, users: Mapping[int, str]) -> Iterator[Part]:
    for some in in_chunks(users):
        people = [Viewer("user", users[number]) for number in some]
        yield dict(zip(some, read_histories(database, people), strict=True))


def _pairs_in(
    files: Sequence[Path], users: Mapping[int, str], recommender: Recommender
) -> dict[int, Ints]:
    """Item keys, by the user's number."""
    found = defaultdict[str, list[int]](list)
    for file in files:
        for owners, items in read_pairs(file):
            for owner, key in zip(owners, recommender.catalogue.keys(items).tolist(), strict=True):
                found[owner].append(key)
    return {number: np.array(found[id_], np.int32) for number, id_ in users.items() if id_ in found}


class _Table:
    """Turns keys into a file's columns."""

    def __init__(
        self, recommender: Recommender, names: Mapping[str, Kind], owner_ids: pa.Array | None = None
    ) -> None:
        self._recommender, self._names = recommender, [*names]
        self._item_ids = pa.array([i.item_id for i in recommender.catalogue.items], pa.string())
        self.owner_ids = self._item_ids if owner_ids is None else owner_ids

    def of(self, rows: ListRows) -> Columns:
        ids = self.owner_ids.take(rows.owners), self._item_ids.take(rows.keys)
        more = (self._field(name, rows) for name in self._names[4:])
        return dict(zip(self._names, [*ids, rows.ranks, rows.scores, *more], strict=True))

    def _field(self, name: str, rows: ListRows) -> Sequence[object]:
        if name == "rule":
            return [*map(rows.rules.get, range(len(rows.keys)))]
        if name == "cluster_id":
            return [None if n < 0 else n for n in self._recommender.cluster_ids[rows.keys].tolist()]
        items = self._recommender.catalogue.items.take(rows.keys.tolist())
        return [_value(item, name) for item in items]


def _value(item: Item, field: str) -> object:
    if field in FIELDS:
        return getattr(item, field)
    value = (item.attributes or {}).get(field.removeprefix("attr."))
    if value is None:
        return None
    return "|".join(map(spelled, value)) if isinstance(value, list) else spelled(value)
