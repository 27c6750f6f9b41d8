"""From ratings to a model."""

import numpy as np
from scipy.sparse import csr_array
from sklearn.cluster import KMeans
from sklearn.utils.extmath import randomized_svd

from tastemap.learning.liking import fit_liking_curve
from tastemap.learning.model import Model, unit_rows
from tastemap.learning.predictor import Predictor
from tastemap.learning.scorer import Scorer
from tastemap.learning.settings import Settings
from tastemap.records import Progress, Ratings, no_progress


def fit_model(ratings: Ratings, settings: Settings, progress: Progress = no_progress) -> Model:
    valued = ratings[~np.isnan(ratings.values)]
    curve = fit_liking_curve(valued.values)
    likings = curve(ratings.values)
    counts = np.bincount(ratings.items)
    matrix = csr_array((np.maximum(likings, 0.1), (ratings.items, ratings.users)))
    progress("vectors", 0.1)
    factors, strengths, _ = randomized_svd(
        matrix, min(settings.dimensions or 32, *matrix.shape), random_state=settings.seed
    )
    factors[counts == 0] = 0
    vectors = unit_rows(factors * strengths)
    progress("clusters", 0.6)
    rated = vectors[counts > 0]
    clusters = min(settings.clusters or int(len(rated) ** 0.5), len(np.unique(rated, axis=0)))
    kmeans = KMeans(clusters, random_state=settings.seed).fit(rated)
    cluster_ids = np.full(len(counts), -1, np.int32)
    cluster_ids[counts > 0] = kmeans.labels_
    popularity = np.bincount(ratings.items, likings).astype(np.float32)
    mean = valued.values.mean() if len(valued) else 1.0
    totals = np.bincount(valued.items, valued.values - mean, len(counts))
    return Model(
        settings,
        vectors,
        cluster_ids,
        kmeans.cluster_centers_,
        settings.probes or clusters,
        strengths**2 / (matrix.data**2).sum(),
        counts,
        popularity,
        (float(valued.values.min()), float(valued.values.max())) if len(valued) else None,
        curve,
        Scorer(factors, np.asarray(popularity * 1e-9, np.float32)),
        Predictor(mean + totals / (counts + 5), np.array([mean])),
    )
