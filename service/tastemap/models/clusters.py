"""Clusters of item vectors, and how many of them a search must visit."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from tastemap.models.matrix import Sparse
from tastemap.models.parallel import on_every_core
from tastemap.models.recipe import ItemSpace
from tastemap.models.search_kernels import best_columns
from tastemap.models.settings import Settings
from tastemap.models.svd import TruncatedSvd
from tastemap.models.vectors import FOLLOWED_NEIGHBOURS, POOR_FIT, most_trust, trust_in, unit_rows
from tastemap.records import Floats, Ints, Mask

SAMPLE_PER_CLUSTER = 80  # centroids settle long before every item has been seen
ITERATIONS = 12
CAREFUL_START_CLUSTERS = 50  # k-means++ matters with few clusters and is slow with many
NEIGHBOURS = 10
NEIGHBOURS_FOUND = 0.97  # 95% is promised; the rest allows for the sample's error
PROBE_SAMPLE = 500
RUNNERS_UP = 100  # among which the best items of the probed clusters are looked for
CELLS_PER_CHUNK = 2**24


class Links(NamedTuple):
    targets: Ints  # tables × keys × the keys that each leads to
    keys: Ints  # of each row of vectors


def place_items(
    svd: TruncatedSvd, support: Ints, settings: Settings, links: Links | None = None
) -> ItemSpace:
    vectors = svd.item_vectors()
    n_clusters = settings.clusters or round(len(vectors) ** 0.5)
    cluster_ids, centroids = cluster_vectors(vectors, n_clusters, settings.seed)
    probes = settings.probes or probes_needed(
        vectors, support, cluster_ids, centroids, settings.seed, links
    )
    shares = svd.variances / svd.total_variance
    return ItemSpace(vectors, shares, cluster_ids, centroids, min(probes, len(centroids)))


def k_means(points: Floats | Sparse, n_clusters: int, seed: int, **options: object) -> KMeans:
    """On one thread, since several add up their sums in an order that varies between runs."""
    with warnings.catch_warnings(), threadpool_limits(1, "openmp"):
        warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct points than clusters
        return KMeans(min(n_clusters, points.shape[0]), random_state=seed, **options).fit(points)


def cluster_vectors(vectors: Floats, n_clusters: int, seed: int) -> tuple[Ints, Floats]:
    """Cluster ids and unit centroids, so that the nearest by angle and by distance agree."""
    sample = np.random.default_rng(seed).permutation(len(vectors))
    fitted = k_means(
        vectors[sample[: SAMPLE_PER_CLUSTER * n_clusters]],
        n_clusters,
        seed,
        init="k-means++" if n_clusters <= CAREFUL_START_CLUSTERS else "random",
        n_init=1,
        max_iter=ITERATIONS,
    )
    centroids = unit_rows(fitted.cluster_centers_)
    chunks = _chunks(vectors, len(centroids))
    labels = on_every_core(lambda chunk: (chunk @ centroids.T).argmax(axis=1), chunks)
    used, cluster_ids = np.unique(np.concatenate(labels), return_inverse=True)
    return cluster_ids.astype(np.int32), centroids[used]


def probes_needed(
    vectors: Floats,
    support: Ints,
    cluster_ids: Ints,
    centroids: Floats,
    seed: int,
    links: Links | None = None,
) -> int:
    """How many of the nearest clusters lead to nearly all exact neighbours, over a sample of items.

    With `links`, the search for an item that fits its cluster poorly also follows those of the item
    and of the best that it has found.
    """
    sample = np.random.default_rng(seed).permutation(len(vectors))[:PROBE_SAMPLE]
    nearest = _nearest(vectors, support, sample, RUNNERS_UP if links else NEIGHBOURS)
    visit_order = np.argsort(-vectors[sample] @ centroids.T, axis=1).argsort(axis=1)
    depths = np.take_along_axis(visit_order, cluster_ids[nearest], axis=1)
    leads = links and _leads(links, np.column_stack([sample, nearest]), nearest[:, :NEIGHBOURS])
    if leads is not None:
        leads[np.vecdot(vectors[sample], centroids[cluster_ids[sample]]) >= POOR_FIT] = False
    for probes in range(1, len(centroids)):
        probed = depths < probes
        found = probed[:, :NEIGHBOURS]
        if leads is not None:
            followed = probed & (probed.cumsum(axis=1) <= FOLLOWED_NEIGHBOURS)
            found = found | leads[:, 0] | (leads[:, 1:] & followed[..., None]).any(axis=1)
        if found.mean() >= NEIGHBOURS_FOUND:
            return probes
    return len(centroids)


def _nearest(vectors: Floats, support: Ints, sample: Ints, count: int) -> Ints:
    """Sample × count: each one's exact neighbours, the best first."""
    nearest = np.empty((len(sample), max(min(count, len(vectors) - 1), 1)), np.int32)
    trust = trust_in(support)
    for places in _chunks(np.arange(len(sample)), len(vectors)):
        rows = sample[places]
        scores = vectors[rows] @ vectors.T * np.minimum(trust, most_trust(support[rows])[:, None])
        scores[np.arange(len(rows)), rows] = -np.inf
        best_columns(scores, nearest[places[0] : places[-1] + 1])
    return nearest


def _leads(links: Links, sources: Ints, wanted: Ints) -> Mask:
    """Sample × sources × wanted: whether the one has a link to the other."""
    reached = links.targets[:, links.keys[sources]]
    found = [(reached == keys[:, None, None]).any(axis=(0, 3)) for keys in links.keys[wanted].T]
    return np.stack(found, axis=2)


def _chunks(rows: np.ndarray, width: int) -> list[np.ndarray]:
    """Few enough rows at a time that their product with `width` columns stays small."""
    return np.array_split(rows, min(len(rows), len(rows) * width // CELLS_PER_CHUNK + 1))
