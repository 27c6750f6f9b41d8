import numpy as np
import pytest

from tastemap.learning.liking import fit_liking_curve

STARS = [1, 2, 3, 3, 4, 4, 4, 5, 5]


@pytest.mark.parametrize(
    ("seen", "against", "in_favour"),
    [
        (STARS, [-7, 1, 2], [3, 5, 1e9, np.nan]),
        (STARS * 500 + [55], [1], [3, 5]),
        ([1] * 8 + [5] * 2, [1], [5]),
        ([4, 5], [1], [4, 5]),
        ([5, 5], [1], [5]),
        ([0, 0], [-1], [0]),
        ([0, 1], [0], [1]),
        (range(-10, 11), [-10, -1], [1, 10]),
        (range(1, 101), [1, 30], [60, 100]),
        ([np.nan], [1], [5, np.nan]),
        ([1] * 700 + [2] * 200 + [3] * 80 + [4] * 15 + [9] * 5, [], [1, 2, 9]),
    ],
    ids=[
        *["stars", "a typo", "mostly low", "only high", "equal", "zero", "thumbs", "signed"],
        *["percent", "bare", "quantities"],
    ],
)
def test_a_rating_counts_for_or_against_by_its_place_on_the_scale(seen, against, in_favour):
    curve = fit_liking_curve(np.array(seen, float))
    assert (curve(np.array(against, float)) < 0).all()
    assert (curve(np.array(in_favour, float)) > 0).all()
    likings = curve(np.linspace(-200, 200, 4001))
    assert (np.diff(likings) >= 0).all()
    assert np.abs(likings).max() <= 1
