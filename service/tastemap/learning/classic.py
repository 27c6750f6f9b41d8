"""The textbook recipe: KMeans and exact PCA on the items × users matrix, −1 where unrated."""

import numpy as np
from scipy.sparse import csr_array
from sklearn.decomposition import PCA

from tastemap.learning.clusters import ItemSpace, k_means
from tastemap.learning.matrix import Grid, Sparse
from tastemap.learning.scorer import Scorer, tie_break
from tastemap.learning.settings import Settings
from tastemap.records import Floats

DIMENSIONS = 128
CLUSTERS = 3
STARTS = 3
NEGLIGIBLE = 1e-5  # of the largest singular value


def classic_space(grid: Grid, values: Floats, settings: Settings) -> ItemSpace:
    # Neither method sees a shift, so rating + 1 with 0 for unrated keeps the matrix sparse.
    valued = ~np.isnan(values)
    filled = np.where(valued, values, values[valued].mean() if valued.any() else 1)
    item_users = grid.matrix(filled + 1).T.tocsr().astype(np.float64)

    vectors, explained_variance = _exact_pca(item_users, settings)
    labels = k_means(
        item_users, settings.clusters or CLUSTERS, settings.seed, n_init=STARTS
    ).labels_
    _, cluster_ids, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    members = csr_array((1 / sizes[cluster_ids], (cluster_ids, np.arange(len(labels)))))
    return ItemSpace(
        vectors=vectors.astype(np.float32),
        explained_variance=explained_variance.astype(np.float32),
        cluster_ids=cluster_ids.astype(np.int32),
        centroids=(members @ vectors).astype(np.float32),
        probes=min(settings.probes or 1, len(sizes)),
    )


def classic_scorer(grid: Grid, vectors: Floats, popularity: Floats) -> Scorer:
    """Scores are a history's reconstruction from the principal components."""
    lengths = np.linalg.norm(vectors.astype(np.float64), axis=0)
    kept = lengths > NEGLIGIBLE * lengths.max()
    components = (vectors[:, kept] / lengths[kept]).astype(np.float32)
    return Scorer(
        targets=np.zeros((len(popularity), 0), np.int32),
        weights=np.zeros((len(popularity), 0), np.float32),
        factors=grid.by_key(components),
        head=grid.item_keys.astype(np.int64),
        head_factors=np.ascontiguousarray(components.T),
        shortlist_scales=np.zeros(0, np.float32),
        prior=np.zeros(0, np.float32),
        tie_break=tie_break(popularity),
    )


def _exact_pca(item_users: Sparse, settings: Settings) -> tuple[Floats, Floats]:
    """Coordinates, and each dimension's share of the variance."""
    if not (item_users.max(axis=0) - item_users.min(axis=0)).count_nonzero():  # every item is alike
        return np.zeros((item_users.shape[0], 1)), np.zeros(1)
    dimensions = min(settings.dimensions or DIMENSIONS, *item_users.shape)
    # The randomized solver reorders close neighbours. ARPACK cannot give every dimension, but
    # then the matrix is no larger than its coordinates or its components.
    is_whole = dimensions == min(item_users.shape)
    pca = PCA(dimensions, svd_solver="full" if is_whole else "arpack", random_state=settings.seed)
    vectors = pca.fit_transform(item_users.toarray() if is_whole else item_users)
    return vectors, pca.explained_variance_ratio_
