import numpy as np

from tastemap.models.dislikes import BEST_KNOWN, AwayFromDislikes
from tastemap.models.scorer import Taste
from tastemap.models.vectors import unit_rows
from tastemap.records import History


def test_after_dislikes_alone_the_candidates_are_the_top_of_the_whole_catalogue():
    random = np.random.default_rng(0)
    vectors, popularity = unit_rows(random.normal(size=(9_000, 4))), random.pareto(1, 9_000)
    best_known = np.argsort(-popularity)[:BEST_KNOWN]
    scorer = AwayFromDislikes(vectors, popularity, best_known)
    taste = Taste(History(best_known[:3], np.ones(3)), np.full(3, -0.25))
    keys, scores = scorer.candidates(taste, np.ones(9_000, bool), best_known[:0])
    everything = np.argsort(-scorer.rough_scores(taste))
    assert len(keys) > 200
    assert keys[np.argsort(-scores)].tolist() == everything[: len(keys)].tolist()
