import numpy as np
import pytest

from tastemap.evaluation.metrics import co_liking, ndcg, recall, rmse
from tests.models.tastes import make_ratings


def test_recall_divides_by_all_the_relevant_items():
    assert recall(np.arange(20), np.arange(10, 50)) == 0.25


def test_ndcg_discounts_by_rank():
    expected = (1 / np.log2(3) + 1 / np.log2(5)) / (1 + 1 / np.log2(3) + 1 / np.log2(4))
    assert ndcg(np.array([9, 1, 8, 2]), np.array([1, 2, 3])) == pytest.approx(expected)
    assert ndcg(np.arange(20), np.arange(50)) == pytest.approx(1)


def test_a_short_list_is_held_to_the_full_length():
    assert ndcg(np.array([1]), np.array([1, 2])) == pytest.approx(1 / (1 + 1 / np.log2(3)))


def test_nothing_relevant_or_nothing_listed_scores_zero():
    some, none = np.arange(3), np.arange(0)
    assert recall(some, none) == ndcg(some, none) == recall(none, some) == ndcg(none, some) == 0


def test_rmse_is_the_root_of_the_mean_squared_error():
    assert rmse(np.array([1.0, 8.0]), np.array([2.0, 1.0])) == 5


def test_co_liking_is_the_mean_cosine_between_sets_of_fans():
    fans = make_ratings(np.r_[0:9, 0:4], np.repeat([1, 2], [9, 4]))
    assert co_liking(lambda item: np.array([2, 7]), fans) == pytest.approx((4 / 6 + 0) / 2)
