"""One basket a line, read as one row for each item of an order."""

from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import blake2b

from tastemap.files.options import ReadOptions
from tastemap.files.tables.basket_layout import FILLERS, Baskets, listed
from tastemap.files.tables.reshaped import Line, ReshapedTable, Row
from tastemap.files.tables.text import TextFile
from tastemap.files.workspace import Workspace


class BasketTable(ReshapedTable):
    def __init__(
        self, name: str, file: TextFile, shape: Baskets, workspace: Workspace, options: ReadOptions
    ) -> None:
        super().__init__(name, workspace, options)
        self.shape = shape
        self.more = [field for field in shape.fields if field != "order_id"]
        lines = self.lines(file, shape.separator)
        self.fill(["order_id", "item_id", *self.more], self._rows(lines))

        self.facts |= {field: f"column {i + 1}" for field, i in shape.fields.items()}
        self.facts["shape"] = "baskets"
        self.notes.append(
            f"Read as one basket a {self.unit}, from {self.unit} {shape.start}, with items "
            f"{'listed in' if shape.list_separator else 'from'} column {shape.items.start + 1}."
        )
        if "order_id" not in shape.fields:
            caveat = "" if "occurred_at" in shape.fields else ", if new baskets come at its end"
            self.notes.append(
                f"Order ids were made up. A longer export of this file adds nothing twice{caveat}."
            )

    def _rows(self, lines: Iterator[Line]) -> Iterator[Row]:
        shape, orders = self.shape, _OrderIds()
        for place, row in lines:
            if place < shape.start or row == shape.header:
                continue
            items = [cell for cell in row[shape.items] if cell.lower() not in FILLERS]
            if shape.list_separator:
                items = [item for cell in items for item in listed(cell, shape.list_separator)]
            about = {field: "".join(row[i : i + 1]) for field, i in shape.fields.items()}
            more = [about[field] for field in self.more]
            order = about.get("order_id") or orders.next(
                [*more, *sorted(items)], dated=bool(about.get("occurred_at"))
            )
            for item in items:
                yield place, None, order, item, *more


class _OrderIds:
    """Ids that depend on a file's content alone, and stay as they are when it grows."""

    def __init__(self) -> None:
        self.so_far = blake2b(digest_size=12)
        self.repeats: Counter[bytes] = Counter()

    def next(self, basket: Sequence[str], dated: bool) -> str:
        content = "\0".join([*basket, ""]).encode() + b"\0"
        if dated:
            digest = blake2b(content, digest_size=12).digest()
            self.repeats[digest] += 1
            return f"basket-{digest.hex()}-{self.repeats[digest]}"
        # Only the lines before it tell this week's "milk, bread" from last week's.
        self.so_far.update(content)
        return f"basket-{self.so_far.hexdigest()}"
