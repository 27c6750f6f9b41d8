import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tastemap.models.search_kernels import best_rows, likely_rows, scan
from tastemap.models.vectors import in_bytes, unit_rows


@st.composite
def long_scores(draw):
    size = draw(st.integers(8_000, 40_000))
    random = np.random.default_rng(size)
    scores = random.integers(draw(st.sampled_from([2, 500, 10**9])), size=size)
    return np.where(
        random.random(size) < draw(st.sampled_from([0, 0.5, 0.999, 1])), -np.inf, scores
    )


@given(
    st.lists(st.sampled_from([-np.inf, -1, 0, 0.5, 2]), max_size=50) | long_scores(),
    st.integers(0, 45) | st.integers(1, 300),
)
def test_the_best_rows_are_those_of_a_sort_by_score_and_id(scores, count):
    scores, random = np.array(scores, np.float32), np.random.default_rng(count)
    keys, id_ranks = (random.permutation(len(scores)).astype(np.int32) for _ in "ki")
    order = np.lexsort((id_ranks[keys], -scores))
    expected = order[scores[order] > -np.inf][:count]
    assert best_rows(scores, count, id_ranks, keys).tolist() == expected.tolist()


@given(st.integers(0, 1000), st.integers(1, 30), st.sampled_from([0.01, 1]))
def test_searching_rounded_vectors_first_loses_no_neighbour(seed, count, spread):
    random = np.random.default_rng(seed)
    vectors = unit_rows(random.normal(1, spread, (300, 24)))
    rows, trust = np.arange(300, dtype=np.int32), random.uniform(0.5, 1, 300).astype(np.float32)
    terms, parts = (rows, trust, 0.8, random.random(300) < 0.8), (vectors[:290], vectors[290:])

    def top(some):
        keys, scores = scan(vectors[0], 0, some, parts, *terms, False)
        return keys[best_rows(scores, count, rows, keys)].tolist()

    likely = likely_rows(vectors[0], 0, rows, in_bytes(parts[0]), *terms, count)
    assert top(likely) == top(rows) and len(likely) < 200
