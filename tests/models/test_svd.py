import numpy as np
import pytest
from scipy.sparse import csr_array

from tastemap.models.matrix import interaction_matrix, sparse_matmul
from tastemap.models.svd import ITEM_POWER, USER_POWER, truncated_svd
from tests.models.tastes import GROUPS, taste_groups


@pytest.mark.parametrize(("rough_ratings", "error"), [(10**6, 1e-3), (3_000, 0.05)])
def test_the_main_directions_match_an_exact_svd(monkeypatch, rough_ratings, error):
    monkeypatch.setattr("tastemap.models.svd.ROUGH_RATINGS", rough_ratings)
    ratings = taste_groups()
    matrix = interaction_matrix(ratings).matrix(ratings.values)
    dense = matrix.toarray()
    dense = dense / dense.sum(axis=1)[:, None] ** USER_POWER / dense.sum(axis=0) ** ITEM_POWER
    _, singular_values, directions = np.linalg.svd(dense, full_matrices=False)

    svd = truncated_svd(matrix, GROUPS, iterations=6, seed=0)
    np.testing.assert_allclose(svd.variances, singular_values[:GROUPS] ** 2, rtol=error)
    overlap = np.linalg.norm(directions[:GROUPS] @ svd.directions, axis=0)
    np.testing.assert_allclose(overlap, 1, atol=error)


def test_dimensions_shrink_to_the_rank_of_the_data():
    two_tastes = csr_array(np.kron(np.eye(2), np.ones((10, 10))).astype(np.float32))
    assert truncated_svd(two_tastes, 16, iterations=6, seed=0).directions.shape == (20, 2)


def test_a_product_is_the_plain_one_and_the_same_on_any_number_of_cores(monkeypatch):
    random = np.random.default_rng(0)
    rows, dense = csr_array(random.random((503, 503)).round()), random.random((503, 90))
    for matrix in (rows, rows.T):
        products = []
        for count in (1, 3):
            monkeypatch.setattr("tastemap.models.matrix.cores", lambda count=count: count)
            products.append(sparse_matmul(matrix, dense))
        np.testing.assert_allclose(products[0], matrix @ dense, rtol=1e-5)
        np.testing.assert_array_equal(*products)
