"""The map: an island per cluster, with like islands and like items near each other.

Only the centroids go through t-SNE, and there are about √items of them, so the cost is linear
in the catalogue. An island's radius is the square root of its number of items.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from tastemap.models.vectors import unit_rows
from tastemap.records import Floats, Ints

ISLANDS = 1_000  # smaller clusters join the nearest of these
NEAR_ISLANDS = 6
TSNE_STEPS = 350
PACKING_STEPS = 40
STRAIT = 0.2  # the gap around each island, as a share of the median radius
SHORE = 1.0  # added to that gap, to leave room for labels
WIDTH = 1.35  # the map's width over its height
LEAN = 0.5  # how much the pull of other islands counts beside an item's place within its own
EVENNESS = 0.55  # 0 leaves items in clumps, 1 fills a disc evenly
SPACED_ITEMS = 100  # on an island this small, dots are drawn large enough to collide
ITEM_RADIUS = 0.8
SAMPLE_ROWS = 500
ANCHORS = 3
NUDGE = 0.3
GOLDEN_ANGLE = np.pi * (3 - 5**0.5)


@dataclass(frozen=True)
class Layout:
    """Where items stood at the fit, by item key. Cluster −1 is off the map."""

    positions: Floats  # keys × 2
    cluster_ids: Ints

    def locate(self, keys: Ints, cluster_ids: Ints, vectors: Callable[[Ints], Floats]) -> Floats:
        """Positions of these items, given every key's cluster and vector as they are now.

        An item that is new to its cluster goes beside the members most like it.
        """
        positions = self.positions.take(keys, axis=0, mode="clip")
        then = np.append(self.cluster_ids, -1).take(np.arange(len(cluster_ids)), mode="clip")
        settled = (then == cluster_ids) & (then >= 0)
        new = np.flatnonzero(~settled[keys])
        for cluster in np.unique(cluster_ids[keys[new]]):
            rows = new[cluster_ids[keys[new]] == cluster]
            members = np.flatnonzero(settled & (cluster_ids == cluster))
            members = _thinned(members if len(members) else np.flatnonzero(settled))
            if len(members):
                distances = _squared_distances(vectors(keys[rows]), vectors(members))
                nearest = members[distances.argsort(axis=1)[:, :ANCHORS]]
                positions[rows] = self.positions[nearest].mean(axis=1) + _nudges(keys[rows])
        return positions


def lay_out(keys: Ints, cluster_ids: Ints, vectors: Floats, centroids: Floats) -> Layout:
    """From each item's key, cluster and vector (items × dimensions)."""
    sizes = np.bincount(cluster_ids, minlength=len(centroids))
    largest = np.argsort(-sizes, kind="stable")[: min(ISLANDS, np.count_nonzero(sizes))]
    distances = _squared_distances(centroids, centroids[largest])
    island_of = distances.argmin(axis=1)
    island_of[largest] = np.arange(len(largest))
    islands, distances = island_of[cluster_ids], distances[largest]
    sizes = np.bincount(islands)

    size = int(keys.max()) + 1
    layout = Layout(np.zeros((size, 2), np.float32), np.full(size, -1, np.int32))
    layout.cluster_ids[keys] = cluster_ids
    with threadpool_limits(1, "blas"):  # the products are too small to share out
        centres = _packed(_tsne(distances), np.sqrt(sizes))
        members = np.split(np.argsort(islands, kind="stable"), np.cumsum(sizes)[:-1])
        for island, rows in enumerate(members):
            near = distances[island].argsort(kind="stable")[:NEAR_ISLANDS]
            bearings = unit_rows(centres[near] - centres[island])
            pulls = vectors[rows] @ centroids[largest[near]].T @ bearings
            layout.positions[keys[rows]] = centres[island] + _island(vectors[rows], pulls)
    return layout


def _tsne(distances: Floats) -> Floats:
    """Points × 2 from squared distances."""
    from sklearn.manifold import TSNE  # a server never needs scikit-learn

    start = (_principal_plane(distances) + _nudges(np.arange(len(distances)))) / 1e4
    if len(distances) <= NEAR_ISLANDS:
        return start
    tsne = TSNE(perplexity=NEAR_ISLANDS, metric="precomputed", init=start, max_iter=TSNE_STEPS)
    with threadpool_limits(1, "openmp"):  # or the result would vary between runs
        return np.asarray(tsne.fit_transform(np.sqrt(distances)))


def _packed(points: Floats, radii: Floats) -> Floats:
    """Centres for discs that keep the arrangement of `points`, close together but not touching."""
    radii = radii + STRAIT * np.median(radii) + SHORE
    start = _in_disc(_principal_plane(points)) * [WIDTH, 1] * np.linalg.norm(radii) * 1.3
    gathered = _pushed_apart(start + _nudges(np.arange(len(radii))), radii, PACKING_STEPS, 0.985)
    return _pushed_apart(gathered, radii, PACKING_STEPS)


def _pushed_apart(centres: Floats, radii: Floats, steps: int, shrink: float = 1) -> Floats:
    """At each step overlapping discs part, the smaller giving way, and all draw in by `shrink`."""
    centres, radii = centres.astype(np.float32), radii.astype(np.float32)
    reach = radii[:, None] + radii
    yields = radii**2 / (radii[:, None] ** 2 + radii**2)
    np.fill_diagonal(yields, 0)
    for _ in range(steps):
        apart = np.sqrt(_squared_distances(centres, centres)) + 1e-3
        pushes = yields * np.maximum(reach - apart, 0) / apart
        centres += pushes.sum(axis=1, keepdims=True) * centres - pushes @ centres
        centres *= shrink
    return centres


def _island(vectors: Floats, pulls: Floats) -> Floats:
    """Items × 2 within a disc of radius √items: local PCA, turned to agree with `pulls`."""
    count, plane, pulls = len(vectors), _principal_plane(vectors), _standardised(pulls)
    left, _, right = np.linalg.svd(plane.T @ pulls)  # orthogonal Procrustes
    spots = _in_disc(_standardised(plane @ left @ right + LEAN * pulls)) * math.sqrt(count)
    if count > SPACED_ITEMS:
        return spots
    return _pushed_apart(spots + _nudges(np.arange(count)), np.full(count, ITEM_RADIUS), 6)


def _in_disc(spots: Floats) -> Floats:
    """Standardised points, drawn into the unit disc with their clumps partly evened out."""
    clumped = unit_rows(spots) * np.tanh(np.linalg.norm(spots, axis=1, keepdims=True) / 1.5)
    blend: Floats = EVENNESS * _evened(spots) + (1 - EVENNESS) * clumped
    return blend


def _evened(spots: Floats) -> Floats:
    """The same arrangement, spread evenly over the unit disc: by rank in x, then in y by strip."""
    count = len(spots)
    x = (spots[:, 0].argsort(kind="stable").argsort() + 0.5) / count
    strips = (x * round(count**0.5)).astype(int)
    heights = np.bincount(strips)
    places = np.lexsort((spots[:, 1], strips)).argsort() - (heights.cumsum() - heights)[strips]
    x, y = 2 * x - 1, 2 * (places + 0.5) / heights[strips] - 1
    return np.column_stack([x * np.sqrt(1 - y**2 / 2), y * np.sqrt(1 - x**2 / 2)])


def _principal_plane(rows: Floats) -> Floats:
    """Rows × 2: the two leading components, found on a sample, standardised."""
    from sklearn.utils.extmath import randomized_svd

    centred = rows - rows.mean(axis=0)
    sample = _thinned(centred).astype(np.float64)
    *_, axes = randomized_svd(sample, 2, n_oversamples=2, n_iter=2, random_state=0)
    return _standardised(np.pad(centred @ axes.T, ((0, 0), (0, 2 - len(axes)))))


def _thinned(rows: np.ndarray) -> np.ndarray:
    return rows[:: len(rows) // SAMPLE_ROWS + 1]


def _standardised(columns: Floats) -> Floats:
    standard: Floats = (columns - columns.mean(axis=0)) / (columns.std(axis=0) + 1e-9)
    return standard


def _squared_distances(points: Floats, others: Floats) -> Floats:
    from scipy.spatial.distance import cdist  # slow to import, and a server seldom needs it

    squares: Floats = cdist(points, others, "sqeuclidean")
    return squares


def _nudges(numbers: Ints) -> Floats:
    """A short step in a direction of each number's own, so that twins do not hide each other."""
    angles = numbers * GOLDEN_ANGLE
    return np.column_stack([NUDGE * np.cos(angles), NUDGE * np.sin(angles)])
