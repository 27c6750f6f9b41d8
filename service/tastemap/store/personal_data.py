"""Everything that is stored about one user, for when they ask for it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sqlalchemy import Connection, Table, select

from tastemap.store import schema
from tastemap.store.model_contents import USER_VECTOR
from tastemap.store.people import among
from tastemap.store.schema import clicks, items, lists, users
from tastemap.store.state import read_secret
from tastemap.store.tracking import Viewer, unpack_keys

Rows = list[dict[str, Any]]

_INTERNAL = {"user_key", "person_key", "item_key", "import_id", "replaced_by", "fingerprint"}
_INTERNAL |= {"viewer", "owner", "receipt", "length", "model_keys", "model_scores"}


def personal_data(connection: Connection, user_id: str) -> dict[str, Any]:
    """Needs a snapshot. It covers deleted items too, which other routes leave out."""
    key = select(users.c.key).where(users.c.user_id == user_id).scalar_subquery()
    digest = Viewer("user", user_id).digest(read_secret(connection))

    def rows(table: Table, own: Any) -> Rows:
        query = select(*(column for column in table.c if column.name not in _INTERNAL)).where(own)
        if "item_key" in table.c:
            query = query.add_columns(items.c.item_id, items.c.title)
            query = query.join_from(table, items, table.c.item_key == items.c.key)
        found = connection.execute(query.order_by(*table.primary_key)).mappings()
        return [{str(name): value for name, value in row.items()} for row in found]

    of_user = (schema.ratings, schema.replaced_ratings, schema.removed_ratings, schema.user_vectors)
    data = {table.name: rows(table, table.c.user_key == key) for table in of_user}
    data["interactions"] = rows(schema.interactions, schema.interactions.c.person_key == key)
    data["lists"] = rows(lists, lists.c.viewer == digest)
    shown = select(lists.c.list_id).where(lists.c.viewer == digest)
    data["clicks"] = rows(clicks, clicks.c.list_id.in_(shown))
    data["orders"] = rows(schema.orders, schema.orders.c.owner == digest)
    data["experiments"] = rows(schema.viewer_totals, schema.viewer_totals.c.viewer == digest)

    for row in data["user_vectors"]:
        row["vector"] = np.frombuffer(row["vector"], USER_VECTOR).tolist()
    listed = [unpack_keys(row.pop("item_keys")).tolist() for row in data["lists"]]
    ids = _item_ids(connection, {key for keys in listed for key in keys})
    for row, keys in zip(data["lists"], listed, strict=True):
        row["item_ids"] = [ids[key] for key in keys]
    return {"user_id": user_id, **data}


def _item_ids(connection: Connection, keys: Iterable[int]) -> dict[int, str]:
    query = select(items.c.key, items.c.item_id).where(among(items.c.key, [*keys]))
    return dict(connection.execute(query).all())
