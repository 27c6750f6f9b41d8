import numpy as np
import pytest

from tastemap.models.borrowing import Borrowers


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
    assert found.tolist() == keys[kept].tolist() and borrowed == pytest.approx(
        means[kept], rel=1e-5
    )
