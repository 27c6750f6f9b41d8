import math
import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tastemap.models.packed import PackedRatings
from tastemap.models.user_knn import user_similarities
from tastemap.records import History, Ratings

person = st.dictionaries(st.integers(1, 6), st.sampled_from([0.1, 1, 2.5, 5, math.nan]), min_size=1)


@given(person, st.lists(person, min_size=1, max_size=5))
def test_similarities_equal_their_definitions(own, others):
    rows = [(user, item, value) for user, each in enumerate(others) for item, value in each.items()]
    ratings = Ratings(*map(np.array, zip(*rows, strict=True)), np.zeros(len(rows)))
    history = History(np.array(list(own)), np.array(list(own.values())))
    pearson = user_similarities(history, PackedRatings.of(ratings), "pearson")
    euclidean = user_similarities(history, PackedRatings.of(ratings), "euclidean")
    for user, other in enumerate(others):
        shared = [item for item in own.keys() & other if not math.isnan(own[item] + other[item])]
        mine, theirs = [own[item] for item in shared], [other[item] for item in shared]
        varies = len(set(mine)) > 1 and len(set(theirs)) > 1
        assert pearson[user] == pytest.approx(
            statistics.correlation(mine, theirs) if varies else 0, abs=1e-9
        )
        assert euclidean[user] == pytest.approx(1 / (1 + math.dist(mine, theirs)) if shared else 0)
