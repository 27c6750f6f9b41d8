from collections import Counter

import pytest

from tastemap.engagement.experiments import Experiment, Variant

VARIANTS = [Variant(name="a", weight=3), Variant(name="b")]


def test_users_split_by_weight_and_afresh_in_each_experiment():
    first, second = Experiment(1, VARIANTS), Experiment(2, VARIANTS)
    pairs = Counter(
        first.variant_for("user", str(n)).name + second.variant_for("user", str(n)).name
        for n in range(16_000)
    )
    assert pairs == pytest.approx({"aa": 9_000, "ab": 3_000, "ba": 3_000, "bb": 1_000}, rel=0.08)
