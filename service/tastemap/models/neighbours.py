"""Tables of each item's strongest links to others."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from tastemap.models import neighbour_kernels
from tastemap.models.matrix import Sparse, compressed, even_runs
from tastemap.models.parallel import cores, in_parallel, on_every_core
from tastemap.records import Floats, Ints

PARTS_PER_CORE = 4  # rows differ in cost, so there are more parts than cores
THREADED_ENTRIES = 20_000  # fewer are done before the threads have started


@dataclass(frozen=True)
class Neighbours:
    """Items × width, the strongest first. Unused places weigh 0."""

    targets: Ints
    weights: Floats

    @classmethod
    def empty(cls, n_items: int, width: int) -> Neighbours:
        return cls(np.zeros((n_items, width), np.int32), np.zeros((n_items, width), np.float32))

    def first(self, width: int) -> Neighbours:
        return Neighbours(self.targets[:, :width], self.weights[:, :width])

    def matrix(self) -> Sparse:
        used, size = self.weights != 0, len(self.weights)
        starts = np.append(0, np.cumsum(used.sum(axis=1))).astype(np.int32)
        return csr_array((self.weights[used], self.targets[used], starts), shape=(size, size))


def top_of_product(left: Sparse, right: Sparse, width: int) -> Neighbours:
    """The largest entries of each row of left × right, apart from its diagonal."""
    jobs = ((left[start:end], right, start, width) for start, end in _parts(left.indptr))
    parts = list(in_parallel(_top_of_rows, jobs))
    return Neighbours(
        np.concatenate([part.targets for part in parts]),
        np.concatenate([part.weights for part in parts]),
    )


def _top_of_rows(left: Sparse, right: Sparse, first: int, width: int) -> Neighbours:
    found = Neighbours.empty(left.shape[0], width)
    neighbour_kernels.top_of_product(
        compressed(left), compressed(right), first, found.targets, found.weights
    )
    return found


def top_followers(
    sequence: tuple[Ints, Ints, Ints], scales: Floats, reach: int, width: int
) -> tuple[Neighbours, Neighbours]:
    """What comes after each item, and what before, in rows of user, item and time in that order."""
    users, items, times = sequence
    steps = np.full(len(items) + 1, neighbour_kernels.NEXT_USER, np.uint8)
    np.copyto(steps[1:-1], times[1:] != times[:-1], where=users[1:] == users[:-1])
    items = np.asarray(items, np.int32)
    one_hot = np.ones(len(items), bool), items, np.arange(len(items) + 1, dtype=np.int32)
    by_item = csr_array(one_hot, shape=(len(items), len(scales))).tocsc()
    starts, rows = by_item.indptr.astype(np.int64), np.asarray(by_item.indices, np.int32)
    tables = Neighbours.empty(len(scales), width), Neighbours.empty(len(scales), width)

    def fill(part: tuple[int, int]) -> None:
        places, own = (starts[part[0] : part[1] + 1], rows), slice(*part)
        for table, way in zip(tables, (reach, -reach), strict=True):
            neighbour_kernels.top_followers(
                places, (items, steps), scales, way, table.targets[own], table.weights[own]
            )

    on_every_core(fill, _parts(starts))
    return tables


def _parts(row_starts: Ints) -> list[tuple[int, int]]:
    return even_runs(
        row_starts, min(PARTS_PER_CORE * cores(), row_starts[-1] // THREADED_ENTRIES + 1)
    )
