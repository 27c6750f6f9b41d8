import numpy as np

from tastemap.models.ratings.inverses import inverses


def test_small_inverses_equal_numpys():
    factors = np.random.default_rng(0).standard_normal((50, 13, 20), np.float32)
    matrices = factors @ factors.mT * np.logspace(-4, 6, 50, dtype=np.float32)[:, None, None]
    np.testing.assert_allclose(inverses(matrices), np.linalg.inv(matrices), rtol=1e-3)
