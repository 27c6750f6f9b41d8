import joblib
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from benchmarks.planted import planted_ratings
from tastemap.models.neighbours import top_followers, top_of_product
from tests.models.tastes import assert_same_model, fitted


@settings(max_examples=30)
@given(seed=st.integers(0, 99), size=st.integers(1, 60), width=st.integers(1, 70))
def test_each_row_keeps_the_largest_entries_of_the_product(seed, size, width):
    random = np.random.default_rng(seed)
    left = (random.random((size, 30)) * (random.random((size, 30)) < 0.2)).astype(np.float32)
    whole = left @ left.T * (1 - np.eye(size))
    found = top_of_product(csr_array(left), csr_array(left.T), width)

    used = found.weights > 0
    named = np.take_along_axis(whole, found.targets, axis=1)
    np.testing.assert_allclose(found.weights[used], named[used], rtol=1e-5)
    largest = -np.sort(-np.pad(whole, ((0, 0), (0, width))))[:, :width]
    np.testing.assert_allclose(found.weights, largest, rtol=0.04)


def test_followers_fade_with_distance_and_rows_of_one_moment_have_no_order():
    sequence = np.array([1, 1, 1, 2, 2]), np.array([0, 1, 2, 3, 4]), np.array([1, 2, 3, 7, 7])
    after, before = top_followers(sequence, np.ones(5, np.float32), reach=20, width=3)
    expected = np.zeros((5, 5))
    expected[[0, 0, 1, 3, 4], [1, 2, 2, 4, 3]] = 1, 0.5, 1, 0.5, 0.5
    np.testing.assert_array_equal(after.matrix().toarray(), expected)
    np.testing.assert_array_equal(before.matrix().toarray(), expected.T)


def test_parts_sent_to_other_processes_give_the_same_model():
    ratings = planted_ratings(1500, 700, 50_000)
    with joblib.parallel_config(backend="loky"):
        sent = fitted(ratings)
    assert_same_model(sent, fitted(ratings))
