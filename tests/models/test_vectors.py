import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tastemap.models.ratings.inverses import inverses
from tastemap.models.vectors import top_k_candidates


@given(
    size=st.integers(0, 50) | st.integers(8_000, 40_000),
    count=st.integers(1, 300),
    levels=st.sampled_from([2, 500, 10**9]),
    ruled_out=st.sampled_from([0, 0.5, 0.999, 1]),
)
def test_contenders_hold_the_best_and_their_ties_and_nothing_ruled_out(
    size, count, levels, ruled_out
):
    random = np.random.default_rng(size)
    scores = random.integers(levels, size=size).astype(np.float32)
    scores[random.random(size) < ruled_out] = -np.inf
    rows = top_k_candidates(scores, count).tolist()
    bar = min(np.sort(scores)[-count:], default=0)
    assert len(rows) == len(set(rows))
    assert np.isfinite(scores[rows]).all()
    assert set(np.flatnonzero((scores >= bar) & np.isfinite(scores))) <= set(rows)


def test_small_inverses_equal_numpys():
    factors = np.random.default_rng(0).standard_normal((50, 13, 20), np.float32)
    matrices = factors @ factors.mT * np.logspace(-4, 6, 50, dtype=np.float32)[:, None, None]
    np.testing.assert_allclose(inverses(matrices), np.linalg.inv(matrices), rtol=1e-3)
