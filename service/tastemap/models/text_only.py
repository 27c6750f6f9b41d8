"""A map from the items' text alone (latent semantic analysis), until there are ratings."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils.extmath import randomized_svd

from tastemap.limits import FEWEST_PEOPLE
from tastemap.models.clusters import cluster_vectors, probes_needed
from tastemap.models.content import VOCABULARY, ContentModel, packed_terms, terms
from tastemap.models.model import Model
from tastemap.models.recipe import recipe_named
from tastemap.models.settings import Settings
from tastemap.models.vectors import unit_rows
from tastemap.records import Floats, Item, Ratings

DIMENSIONS = 128
FEW_RATED = 0.1  # of the items that have text


def needs_text(items: Sequence[Item], ratings: Ratings, settings: Settings) -> bool:
    """Whether the ratings are so few that a map drawn from them would leave most items out."""
    counts = np.bincount(ratings.items, minlength=1)
    if counts.max() >= FEWEST_PEOPLE or not recipe_named(settings.recipe).uses_text:
        return False
    return int(np.count_nonzero(counts)) < FEW_RATED * sum(bool(terms(item)) for item in items)


def fit_text(
    items: Sequence[Item], popularity: Floats, settings: Settings
) -> tuple[Model, ContentModel] | None:
    """A model in which no item counts as rated. None if no two items have a term in common."""
    vectorizer = TfidfVectorizer(analyzer=terms, max_features=VOCABULARY, dtype=np.float32)
    features = vectorizer.fit_transform(items)
    if features.getnnz(axis=0).max() < 2:
        return None
    rank = min(settings.dimensions or DIMENSIONS, *features.shape)
    _, strengths, directions = randomized_svd(features, rank, random_state=settings.seed)
    vectors = unit_rows(features[features.getnnz(axis=1) > 0] @ directions.T)
    n_clusters = settings.clusters or round(len(vectors) ** 0.5)
    cluster_ids, centroids = cluster_vectors(vectors, n_clusters, settings.seed)
    probes = probes_needed(
        vectors, np.ones_like(cluster_ids), cluster_ids, centroids, settings.seed
    )

    unrated = np.zeros(len(popularity), np.int32)
    model = Model(
        settings=settings,
        vectors=np.zeros((len(unrated), rank), np.float32),
        cluster_ids=unrated - 1,
        centroids=centroids,
        probes=min(probes, len(centroids)),
        explained_variance=strengths**2 / len(vectors),
        counts=unrated,
        support=unrated,
        popularity=popularity,
    )
    return model, ContentModel(
        packed_terms(vectorizer.get_feature_names_out()),
        vectorizer.idf_.astype(np.float32),
        np.ascontiguousarray(directions.T),
        intercept=np.zeros(rank, np.float32),
        teachers=unrated[:0],
    )
