"""The textbook recipe: KMeans and exact PCA on the items × users matrix, −1 where unrated."""

import numpy as np
from scipy.sparse import csr_array

from tastemap.models.matrix import Sparse
from tastemap.models.model import Model
from tastemap.models.recipe import ItemSpace, Recipe, TrainingSet
from tastemap.models.scorer import NO_CANDIDATES, Taste, tie_break
from tastemap.models.settings import Settings
from tastemap.progress import Progress
from tastemap.records import Floats, Ints, Mask

DIMENSIONS = 128
CLUSTERS = 3
STARTS = 3
NEGLIGIBLE = 1e-5  # of the largest singular value


def _fit(data: TrainingSet, settings: Settings, progress: Progress) -> tuple[ItemSpace, None]:
    from tastemap.models.clusters import k_means  # a server never needs scikit-learn

    # Adding 1 changes neither method's result, and makes "unrated" 0, so the matrix is sparse.
    valued = ~np.isnan(data.values)
    filled = np.where(valued, data.values, data.values[valued].mean() if valued.any() else 1)
    item_users = data.interactions.matrix(filled + 1).T.tocsr().astype(np.float64)

    vectors, explained_variance = _exact_pca(item_users, settings)
    n_clusters = settings.clusters or CLUSTERS
    labels = k_means(item_users, n_clusters, settings.seed, n_init=STARTS).labels_
    _, cluster_ids, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    members = csr_array((1 / sizes[cluster_ids], (cluster_ids, np.arange(len(labels)))))
    space = ItemSpace(
        vectors=vectors.astype(np.float32),
        explained_variance=explained_variance.astype(np.float32),
        cluster_ids=cluster_ids.astype(np.int32),
        centroids=(members @ vectors).astype(np.float32),
        probes=min(settings.probes or 1, len(sizes)),
    )
    return space, None


class Reconstruction:
    """Scores are a history's reconstruction from the principal components."""

    def __init__(self, model: Model) -> None:
        lengths = np.linalg.norm(model.vectors.astype(np.float64), axis=0)
        kept = lengths > NEGLIGIBLE * lengths.max()
        self.components = (model.vectors[:, kept] / lengths[kept]).astype(np.float32)
        self.tie_break = tie_break(model.popularity)

    def candidates(self, taste: Taste, allowed: Mask, left_out: Ints) -> tuple[Ints, Floats]:
        return NO_CANDIDATES

    def rough_scores(self, taste: Taste) -> Floats:
        embedding = taste.preferences @ self.components[taste.history.items]
        return np.asarray(self.components @ embedding + self.tie_break)

    def terms(self, taste: Taste, items: Ints) -> Floats:
        pulls = self.components[taste.history.items] * taste.preferences[:, None]
        return np.asarray(pulls @ self.components[items].T)


def _exact_pca(item_users: Sparse, settings: Settings) -> tuple[Floats, Floats]:
    """Coordinates, and each dimension's share of the variance."""
    from sklearn.decomposition import PCA

    if not (item_users.max(axis=0) - item_users.min(axis=0)).count_nonzero():  # every item is alike
        return np.zeros((item_users.shape[0], 1)), np.zeros(1)
    dimensions = min(settings.dimensions or DIMENSIONS, *item_users.shape)
    # The randomized solver reorders close neighbours. ARPACK cannot give every dimension, but
    # then the matrix is no larger than its coordinates or its components.
    is_whole = dimensions == min(item_users.shape)
    pca = PCA(dimensions, svd_solver="full" if is_whole else "arpack", random_state=settings.seed)
    vectors = pca.fit_transform(item_users.toarray() if is_whole else item_users)
    return vectors, pca.explained_variance_ratio_


RECIPE = Recipe(_fit, Reconstruction, euclidean=True, uses_text=False, avoids_dislikes=False)
