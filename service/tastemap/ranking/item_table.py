"""Items by key, in pages. An edit copies one page, and the next state shares all the others."""

import marshal
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, overload

import numpy as np

from tastemap.ranking.hurry import give_up_if
from tastemap.records import BLOCK_KEYS, Ints, Item, ItemBlock

UNPACKED_KEYS = 100_000  # up to here items stay objects: four times the memory, and quicker to read
GAP = Item(0, "", deleted=True)  # fills the keys that no item has

Row = Item | bytes

_UNPACKING = threading.Lock()


class _Page:
    """BLOCK_KEYS rows. Those of a stored block are made when one of them is first wanted."""

    def __init__(self, revisions: Ints, items: Callable[[], list[Item]] = list) -> None:
        self.revisions, self.newest, self._items = revisions, int(revisions.max()), items

    @cached_property
    def rows(self) -> list[Row]:
        give_up_if(self._items is not list)  # a long list may want hundreds of pages
        with _UNPACKING:
            if "rows" not in vars(self):  # or another thread has just made them
                self.rows = _overlaid([GAP] * BLOCK_KEYS, self._items())
                self._items = list  # frees the block
        return self.rows

    def with_items(self, changed: Sequence[Item]) -> _Page:
        revisions = self.revisions.copy()
        for item in changed:
            revisions[item.key % BLOCK_KEYS] = item.revision
        fresh = _Page(revisions)
        fresh.rows = _overlaid(self.rows.copy(), changed)
        return fresh


_EMPTY_PAGE = _Page(np.zeros(BLOCK_KEYS, np.int64))


class ItemTable(Sequence[Item]):
    def __init__(self, size: int = 1, pages: Sequence[_Page] = ()) -> None:
        self._size = size
        self._pages = [*pages, *[_EMPTY_PAGE] * (size // BLOCK_KEYS + 1 - len(pages))]

    @classmethod
    def of(cls, blocks: Sequence[ItemBlock]) -> ItemTable:
        table = cls(max(int(block.keys.max()) for block in blocks) + 1)
        for block in blocks:
            revisions = _EMPTY_PAGE.revisions.copy()
            revisions[block.keys % BLOCK_KEYS] = block.revisions
            table._pages[block.keys[0] // BLOCK_KEYS] = _Page(revisions, block.items)
        return table

    def __len__(self) -> int:
        return self._size

    @overload
    def __getitem__(self, key: int) -> Item: ...
    @overload
    def __getitem__(self, key: slice) -> list[Item]: ...
    def __getitem__(self, key: int | slice) -> Item | list[Item]:
        if isinstance(key, slice):
            return self.take(range(self._size)[key])
        return self.take([range(self._size)[key]])[0]

    def __iter__(self) -> Iterator[Item]:
        rows = (row for page in self._pages for row in page.rows)
        return map(_unpacked, islice(rows, self._size))

    def take(self, keys: Iterable[int]) -> list[Item]:
        pages = self._pages
        return [_unpacked(pages[key // BLOCK_KEYS].rows[key % BLOCK_KEYS]) for key in keys]

    def with_items(self, changed: Sequence[Item]) -> ItemTable:
        by_page = defaultdict(list)
        for item in changed:
            by_page[item.key // BLOCK_KEYS].append(item)
        fresh = ItemTable(max(self._size, max(item.key for item in changed) + 1), self._pages)
        for number, items in by_page.items():
            fresh._pages[number] = fresh._pages[number].with_items(items)
        return fresh

    def changed_since(self, revision: int) -> list[int]:
        """Their keys."""
        return [
            number * BLOCK_KEYS + place
            for number, page in enumerate(self._pages)
            if page.newest > revision
            for place in np.flatnonzero(page.revisions > revision).tolist()
        ]


def _overlaid(rows: list[Row], items: Iterable[Item]) -> list[Row]:
    for item in items:
        fields: Any = tuple(item)
        rows[item.key % BLOCK_KEYS] = item if item.key < UNPACKED_KEYS else marshal.dumps(fields)
    return rows


def _unpacked(row: Row) -> Item:
    return tuple.__new__(Item, marshal.loads(row)) if isinstance(row, bytes) else row
