"""Items' genres, years and attributes as columns of numbers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import asinh

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tastemap.records import Floats, Item

COLUMNS = 100  # the commonest among shown items
FEWEST_ITEMS = 3  # a value that is rarer, such as an image's address, only names its item
NUMBER_SPREADS = 3  # a number is cut off this many standard deviations from its mean


@dataclass(frozen=True, eq=False)
class ItemColumns:
    """A label gives 1 and a number its standard score, halved. Either is 0 where it is missing."""

    names: NDArray[np.str_]
    centres: Floats
    spreads: Floats

    @classmethod
    def common_to(cls, items: Sequence[Item]) -> ItemColumns:
        values = defaultdict(list)
        for item in items:
            for name, value in _cells(item):
                values[name].append(value)
        counts = Counter({name: len(found) for name, found in values.items()})
        names = [name for name, count in counts.most_common(COLUMNS) if count >= FEWEST_ITEMS]
        spreads = np.array([np.std(values[name]) for name in names])
        varies = spreads > 1e-9
        centres = np.array([np.mean(values[name]) for name in names]) * varies
        return cls(np.array(names, np.str_), centres, np.where(varies, 2 * spreads, 1))

    def __call__(self, items: Sequence[Item]) -> csr_array:
        """Items × columns."""
        column_of = {name: column for column, name in enumerate(self.names.tolist())}
        cells = [
            (row, column_of[name], value)
            for row, item in enumerate(items)
            for name, value in _cells(item)
            if name in column_of
        ]
        rows, columns, values = np.array(cells).reshape(-1, 3).T
        at = rows.astype(np.intp), columns.astype(np.intp)
        scores = (values - self.centres[at[1]]) / self.spreads[at[1]]
        scores = scores.clip(-NUMBER_SPREADS / 2, NUMBER_SPREADS / 2).astype(np.float32)
        return csr_array((scores, at), shape=(len(items), len(self.names)))


def _cells(item: Item) -> Iterator[tuple[str, float]]:
    """A whole number may be an amount or a code, so it counts as both a number and a label."""
    yield from ((f"genre {genre!r}", 1) for genre in dict.fromkeys(item.genres))
    if item.year is not None:
        yield "year", item.year
    for name, value in (item.attributes or {}).items():
        if type(value) in (int, float):
            yield f"number {name!r}", asinh(value)  # like a logarithm: prices span magnitudes
        if type(value) is not float:
            for label in dict.fromkeys(value if isinstance(value, list) else [value]):
                yield f"label {name!r} {label!r}", 1
