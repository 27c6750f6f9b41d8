import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from tastemap.models import layout
from tastemap.models.arrays import from_arrays, to_arrays
from tastemap.models.layout import Layout, lay_out
from tastemap.models.vectors import unit_rows


def families(count=4, clusters_each=6, items=1_500, seed=0):
    """Keys, cluster ids, vectors and centroids. Cluster `c` is in family `c % count`."""
    random, clusters = np.random.default_rng(seed), count * clusters_each
    roots = np.tile(random.normal(size=(count, 24)), (clusters_each, 1))
    centroids = unit_rows(roots + random.normal(0, 0.5, roots.shape))
    odds = random.lognormal(0, 0.7, clusters)
    cluster_ids = random.choice(clusters, items, p=odds / odds.sum())
    spread = random.normal(0, 0.1, (items, 2)) @ unit_rows(random.normal(size=(2, 24)))
    vectors = unit_rows(centroids[cluster_ids] + spread + random.normal(0, 0.01, (items, 24)))
    return random.permutation(items) + 1, cluster_ids, vectors, centroids


def distances(points):
    return cdist(points, points) + np.diag(np.full(len(points), np.inf))


@pytest.mark.parametrize("seed", range(3))
def test_clusters_are_islands_and_like_ones_lie_together(seed):
    keys, cluster_ids, *rest = families(seed=seed)
    positions = lay_out(keys, cluster_ids, *rest).positions[keys]
    assert distances(positions)[cluster_ids[:, None] != cluster_ids].min() > 1
    centres = np.array([positions[cluster_ids == c].mean(axis=0) for c in range(24)])
    assert np.mean(distances(centres).argmin(axis=1) % 4 == np.arange(24) % 4) > 0.5  # chance: 0.22


def test_like_items_lie_together_within_an_island():
    keys, cluster_ids, vectors, centroids = families()
    rows = cluster_ids == np.bincount(cluster_ids).argmax()
    apart = distances(lay_out(keys, cluster_ids, vectors, centroids).positions[keys[rows]])
    nearest = distances(vectors[rows]).argmin(axis=1)
    assert np.median(apart[np.arange(len(nearest)), nearest]) < np.median(apart) / 4


def test_the_same_model_gives_the_same_map():
    assert np.array_equal(lay_out(*families()).positions, lay_out(*families()).positions)


def test_small_clusters_share_islands_where_there_are_too_many(monkeypatch):
    monkeypatch.setattr(layout, "ISLANDS", 12)
    keys, cluster_ids, *rest = families()
    nearest = distances(lay_out(keys, cluster_ids, *rest).positions[keys]).argmin(axis=1)
    assert np.mean(cluster_ids[nearest] % 4 == cluster_ids % 4) > 0.95


def test_new_and_moved_items_go_beside_their_likes_and_the_rest_stay():
    keys, cluster_ids, vectors, centroids = families()
    fitted = from_arrays(Layout, to_arrays(lay_out(keys, cluster_ids, vectors, centroids)))
    moved = np.flatnonzero(cluster_ids != cluster_ids[0])[0]
    rows = np.append(np.arange(len(keys)), 0)  # a twin of the first item, with a new key
    rows[moved] = 0
    all_keys, row_of = np.append(keys, 9_999), np.full(10_000, -1)
    row_of[all_keys] = rows
    clusters_now = np.append(cluster_ids, -1)[row_of]
    now = fitted.locate(all_keys, clusters_now, lambda some: vectors[row_of[some]])
    assert np.array_equal(
        np.delete(now[:-1], moved, 0), np.delete(fitted.positions[keys], moved, 0)
    )
    assert 0 < np.linalg.norm(now[-1] - now[moved]) < 1
    assert np.linalg.norm(now[-1] - now[0]) < 3


@settings(max_examples=60)
@given(
    items=st.integers(1, 130),
    clusters=st.integers(1, 9),
    dimensions=st.integers(1, 5),
    scale=st.sampled_from([0, 1e-6, 1, 1e9]),
)
def test_any_model_gets_a_finite_map_with_no_item_hidden(items, clusters, dimensions, scale):
    random = np.random.default_rng(items)
    vectors, centroids = (
        (scale * random.integers(-1, 2, (rows, dimensions))).astype(np.float32)
        for rows in (items, clusters)
    )
    keys = np.arange(items) + 1
    with np.errstate(all="raise", under="ignore"):
        positions = lay_out(keys, random.integers(0, clusters, items), vectors, centroids).positions
    assert np.abs(positions).max() < 100
    assert len(np.unique(positions[keys], axis=0)) == items
