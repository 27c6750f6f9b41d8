from dataclasses import replace

import numpy as np

from benchmarks.planted import planted_ratings
from tastemap.evaluation import search
from tastemap.evaluation.evaluator import make_holdouts
from tastemap.evaluation.search import STEPS, coordinate_ascent, search_settings
from tastemap.evaluation.splits import hold_out
from tastemap.evaluation.validation import score_model
from tastemap.models.fitting import fit_model
from tastemap.models.scale import Scale
from tastemap.models.settings import Settings
from tastemap.progress import no_progress
from tests.models.tastes import make_ratings, taste_groups

RATINGS = planted_ratings(800, 400, 16_000)


def test_poor_settings_are_improved_and_fixed_sizes_kept():
    held = hold_out(RATINGS, 0.2)
    poor = Settings(dimensions=20, clusters=5, target_power=-0.8)
    chosen = search_settings(RATINGS[~held], poor)
    before, after = (
        score_model(
            fit_model(RATINGS[~held], each), make_holdouts(RATINGS[~held], RATINGS[held], Scale())
        )["ndcg"]
        for each in (poor, chosen)
    )
    assert after > 1.1 * before
    assert (chosen.dimensions, chosen.clusters, chosen.probes) == (20, 5, None)
    assert search_settings(RATINGS[~held], poor) == chosen


def test_popularity_is_leaned_on_where_histories_say_nothing():
    random = np.random.default_rng(0)
    pairs = np.unique([random.integers(1000, size=5000), random.geometric(0.01, 5000)], axis=1)
    assert search_settings(make_ratings(*pairs), Settings()).prior > 1
    assert search_settings(taste_groups(), Settings()).prior < 1


def test_large_data_is_subsampled(monkeypatch):
    monkeypatch.setattr(search, "MOST_RATINGS", 8_000)
    monkeypatch.setattr(search, "MOST_ITEMS", 200)
    sample = search._subsample(RATINGS, seed=0)
    assert 6_000 < len(sample) < 9_000
    assert len(np.unique(sample.items)) == 200


def test_settings_stay_as_they_are_with_too_few_users_to_judge_by():
    for ratings in (taste_groups(30), RATINGS[:1], RATINGS[:0]):
        assert search_settings(ratings, Settings()) == Settings()


def test_the_search_is_bounded_even_when_every_step_gains():
    tried = []

    def trials(candidates):
        tried.extend(candidates)
        return [np.full(10, sum(getattr(each, name) for name in STEPS)) for each in candidates]

    best = coordinate_ascent(Settings(), list(STEPS), trials, no_progress)
    assert len(tried) == 1 + 2 * len(STEPS) + search.FURTHER_STEPS
    assert all(getattr(best, name) > getattr(Settings(), name) for name in STEPS)


def test_a_gain_within_the_noise_is_not_followed():
    noise = np.tile([-1.0, 1.01], 50)
    start = replace(Settings(), ridge=4)

    def trials(candidates):
        return [noise * (each != start) for each in candidates]

    assert coordinate_ascent(start, list(STEPS), trials, no_progress) == start
