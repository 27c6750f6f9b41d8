"""What the Python API gives back: rows with attributes, which turn into a data frame."""

from collections.abc import Iterable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any

import orjson
import pyarrow as pa


class Row(SimpleNamespace):
    """Has the fields of the same row over HTTP, such as `item_id`, `title` and `score`."""


class Result(SimpleNamespace):
    """`items` holds the rows. Facts about the whole, such as `source`, are attributes too."""

    items: list[Row]

    def __init__(self, items: Iterable[Mapping[str, Any]] = (), **facts: Any) -> None:
        # Through JSON, so that scores are the plain numbers that HTTP gives.
        rows = orjson.loads(orjson.dumps(list(items), option=orjson.OPT_SERIALIZE_NUMPY))
        super().__init__(**facts, items=[_row(row) for row in rows])

    def __iter__(self) -> Iterator[Row]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)

    def to_dicts(self) -> list[dict[str, Any]]:
        dicts: list[dict[str, Any]] = orjson.loads(orjson.dumps(self.items, default=vars))
        return dicts

    def to_pandas(self) -> Any:
        import pandas

        return pandas.DataFrame(self.to_dicts())

    def to_arrow(self) -> pa.Table:
        """`attributes` becomes JSON text, as its values may differ in type from item to item."""
        rows = self.to_dicts()
        for row in rows:
            if "attributes" in row:
                row["attributes"] = orjson.dumps(row["attributes"]).decode()
        return pa.Table.from_pylist(rows)

    def to_polars(self) -> Any:
        import polars

        return polars.DataFrame(self.to_arrow())


def _row(fields: dict[str, Any]) -> Row:
    reasons = (
        {"because": [Row(**each) for each in fields["because"]]} if "because" in fields else {}
    )
    return Row(**fields | reasons)
