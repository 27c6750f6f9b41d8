import numpy as np
import pytest

from tastemap.models.borrowing import BORROWERS, Borrowers


@pytest.mark.parametrize("seed", range(5))
def test_an_unrated_item_gets_the_mean_of_its_anchors_scores(seed):
    random = np.random.default_rng(seed)
    keys, anchors = np.arange(50, 80, dtype=np.int32), random.integers(50, size=(30, 4))
    lenders, allowed = random.permutation(50)[:9], random.random(80) < 0.7
    scores = np.zeros(50)
    scores[lenders] = random.random(9)
    means = scores[anchors].mean(axis=1)
    found, borrowed = Borrowers(keys, anchors, 50).means(lenders, scores[lenders], allowed)
    kept = (means > 0) & allowed[keys]
    by_key = np.argsort(found)
    assert found[by_key].tolist() == keys[kept].tolist()
    assert borrowed[by_key] == pytest.approx(means[kept], rel=1e-5)


def test_among_very_many_unrated_items_those_of_the_best_lender_are_found():
    keys = np.arange(100, 50_100, dtype=np.int32)
    borrowers = Borrowers(keys, (keys % 100)[:, None], 100)
    found, _ = borrowers.means(np.arange(100), 2.0 ** np.arange(-99, 1), np.ones(50_100, bool))
    assert len(found) == BORROWERS and {*(found % 100).tolist()} == {99}
