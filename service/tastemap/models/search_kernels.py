"""The loops of a search: the nearest clusters, their items' scores, and the best of any scores."""

import numpy as np

from tastemap.models.compiled import compiled, fetch_row
from tastemap.models.vectors import BYTE
from tastemap.records import Floats, Ints, Mask

TARGET_STEPS = np.float32(2**14)
FIRST_ROUND = 64  # rows; each later round takes as many as all before it
AHEAD = 8  # rows are asked of memory so many before their turn


@compiled
def rows_near(
    target: Floats, own: int, centroids: Floats, count: int, starts: Ints, euclidean: bool
) -> Ints:
    """The rows in `count` clusters: its `own`, and those whose centroids are nearest to `target`.

    `starts` has the first row of each cluster, and then the end, for each run of rows.
    """
    scores = np.zeros(len(centroids), np.float32)
    for cluster in range(len(centroids) if count > 1 else 0):
        scores[cluster] = _closeness(centroids, cluster, target, euclidean)
    scores[own] = np.finfo(np.float32).max
    numbers = np.arange(len(centroids)).astype(np.int32)
    clusters, size = best_rows(scores, count, numbers, numbers), 0
    for cluster in clusters:
        for run in range(len(starts)):
            size += starts[run, cluster + 1] - starts[run, cluster]
    rows, size = np.empty(size, np.int32), 0
    for cluster in clusters:
        for run in range(len(starts)):
            for row in range(starts[run, cluster], starts[run, cluster + 1]):
                rows[size] = row
                size += 1
    return rows


@compiled
def distinct_rows(keys: Ints, row_of: Ints, slots: Ints) -> Ints:
    """Of those keys that have one. `slots` is all zeros, before and after."""
    found, size = np.empty(len(keys), np.int32), 0
    for key in keys.view(np.uint32):
        if not slots[key] and row_of[key] >= 0:
            found[size], slots[key] = row_of[key], 1
            size += 1
    for key in keys.view(np.uint32):
        slots[key] = 0
    return found[:size]


@compiled
def likely_rows(
    target: Floats,
    own: int,
    rows: Ints,
    rounded: tuple[Ints, Floats],
    keys: Ints,
    trust: Floats,
    most_trust: float,
    allowed: Mask,
    count: int,
) -> Ints:
    """All of `rows` that `scan` could find among the best `count`, and few others.

    `rounded` has the first unit vectors in bytes, and the step of each. They are a quarter of the
    memory to read, and rounding moves a cosine by half a step for each axis at most.
    No score is above its row's trust, so most rows are not read once good ones have been found.
    """
    (codes, steps), cap = rounded, np.float32(most_trust)
    weights = np.rint(target * TARGET_STEPS).astype(np.int16)
    slack = np.float32(np.abs(target).sum() / 2 + len(target) * BYTE / TARGET_STEPS)
    found, bounds = np.empty(len(rows), np.int32), np.empty((2, len(rows)), np.float32)
    size, done, bar = 0, 0, np.float32(-np.inf)
    while done < len(rows):
        end = max(2 * done, FIRST_ROUND)
        some, done = _trusted(rows[done:end], trust, bar), end
        for place, row in enumerate(some):
            fetch_row(codes, some[min(place + AHEAD, len(some) - 1)], len(weights))
            least, most = np.float32(-np.inf), np.float32(np.inf)
            if row < len(codes):
                total = np.int32(0)
                for axis in range(len(weights)):
                    total = np.int32(total + np.int32(codes[row, axis]) * np.int32(weights[axis]))
                scale, middle = steps[row] * min(trust[row], cap), np.float32(total) / TARGET_STEPS
                least, most = (middle - slack) * scale, (middle + slack) * scale
            if most >= bar and 0 <= keys[row] != own and allowed[np.uint32(keys[row])]:
                found[size], bounds[0, size], bounds[1, size] = row, least, most
                size += 1
        best = best_rows(bounds[0][:size], count, keys, found)
        if 0 < count == len(best):
            bar = bounds[0, best[-1]]
    return found[np.flatnonzero(bounds[1][:size] >= bar)]


@compiled
def _trusted(rows: Ints, trust: Floats, least: np.float32) -> Ints:
    found, size = np.empty(len(rows), np.uint32), np.uint64(0)
    for row in rows.view(np.uint32):
        found[size] = row
        size += np.uint64(trust[row] >= least)
    return found[:size]


@compiled
def scan(
    target: Floats,
    own: int,
    rows: Ints,
    vectors: tuple[Floats, Floats],
    keys: Ints,
    trust: Floats,
    most_trust: float,
    allowed: Mask,
    euclidean: bool,
) -> tuple[Ints, Floats]:
    """The allowed keys in `rows`, bar the target's `own`, and their scores.

    Rows are numbered through both arrays of `vectors`. One whose key is below 0 is out of date.
    """
    (first, second), count = vectors, 0
    found, scores = np.empty(len(rows), np.int32), np.empty(len(rows), np.float32)
    for row in rows:
        key = keys[row]
        if key < 0 or key == own or not allowed[key]:
            continue
        if row < len(first):
            score = _closeness(first, row, target, euclidean)
        else:
            score = _closeness(second, row - len(first), target, euclidean)
        found[count] = key
        scores[count] = score if euclidean else score * min(trust[row], np.float32(most_trust))
        count += 1
    return found[:count], scores[:count]


@compiled
def best_rows(scores: Floats, count: int, id_ranks: Ints, keys: Ints) -> Ints:
    """Those of the `count` highest scores, in order, ties by id. −inf never qualifies."""
    heap, size = np.empty(max(min(count, len(scores)), 0), np.intp), 0  # the worst on top
    bar = np.finfo(scores.dtype).min
    for row in range(len(scores) if len(heap) else 0):
        if not scores[row] >= bar:
            continue
        if size < len(heap):
            heap[size], size = row, size + 1
            if size < len(heap):
                continue
            _heapify(heap, scores, id_ranks, keys)
        elif scores[row] > bar or id_ranks[keys[row]] < id_ranks[keys[heap[0]]]:
            heap[0] = row
            _sink(heap, 0, size, scores, id_ranks, keys)
        bar = scores[heap[0]]
    _heapify(heap[:size], scores, id_ranks, keys)
    for last in range(size - 1, 0, -1):
        heap[0], heap[last] = heap[last], heap[0]
        _sink(heap, 0, last, scores, id_ranks, keys)
    return heap[:size]


@compiled
def best_columns(scores: Floats, found: Ints) -> None:
    """Fills each row of `found` with the columns of the highest scores in that row."""
    numbers = np.arange(scores.shape[1]).astype(np.int32)
    for row in range(len(scores)):
        found[row] = 0
        for place, column in enumerate(best_rows(scores[row], found.shape[1], numbers, numbers)):
            found[row, place] = column


@compiled
def _heapify(heap: Ints, scores: Floats, id_ranks: Ints, keys: Ints) -> None:
    for place in range(len(heap) // 2 - 1, -1, -1):
        _sink(heap, place, len(heap), scores, id_ranks, keys)


@compiled
def _sink(heap: Ints, place: int, size: int, scores: Floats, id_ranks: Ints, keys: Ints) -> None:
    while 2 * place + 1 < size:
        worst = place
        for child in range(2 * place + 1, min(2 * place + 3, size)):
            one, other = heap[child], heap[worst]
            if scores[one] < scores[other] or (
                scores[one] == scores[other] and id_ranks[keys[one]] > id_ranks[keys[other]]
            ):
                worst = child
        if worst == place:
            return
        heap[place], heap[worst], place = heap[worst], heap[place], worst


@compiled
def _closeness(vectors: Floats, row: int, target: Floats, euclidean: bool) -> np.float32:
    total = np.float32(0)
    if not euclidean:
        for axis in range(len(target)):
            total += vectors[row, axis] * target[axis]
        return total
    for axis in range(len(target)):
        total += (vectors[row, axis] - target[axis]) ** 2
    return np.float32(1 / (1 + np.sqrt(total)))
