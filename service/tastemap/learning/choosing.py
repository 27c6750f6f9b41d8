"""Settings chosen on a validation split of the training data, one at a time."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from tastemap.learning.fitting import popularity_of
from tastemap.learning.groundwork import lay_groundwork
from tastemap.learning.matrix import grid_of
from tastemap.learning.metrics import ndcg, recall, standard_error
from tastemap.learning.parallel import in_parallel
from tastemap.learning.quiz import answer, make_questions
from tastemap.learning.scale_reading import read_scale
from tastemap.learning.scorer import Scorer
from tastemap.learning.settings import Settings
from tastemap.learning.splits import hold_out_sample
from tastemap.learning.weights import fit_item_weights, make_scorer
from tastemap.progress import Progress, no_progress
from tastemap.records import Floats, Ints, Ratings

MOST_RATINGS = 5_000_000
MOST_ITEMS = 60_000
MIN_USERS = 100  # with fewer, the defaults are a safer bet than the winner of a trial
MOST_USERS = 10_000
HISTORY_ROWS = 250_000  # over all the users of one trial, whose cost this bounds
HELD_ROWS_PER_USER = 50
FURTHER_STEPS = 3  # trials beyond the first two of each setting, over the whole search
STANDARD_ERRORS = 1.5  # that a trial must win by: among a dozen, one wins by less on luck

STEPS: dict[str, Callable[[float, int], float]] = {
    "prior": lambda value, sign: (value or 2.0) * 4.0**sign,
    "detail": lambda value, sign: value * 2.0**sign,
    "ridge": lambda value, sign: value * 2.5**sign,
    "target_power": lambda value, sign: value + 0.1 * sign,
    "mix": lambda value, sign: value * 2.0**sign,
    "source_power": lambda value, sign: value + 0.12 * sign,
}

Trials = Callable[[list[Settings]], list[Floats]]
"""The quality of each validation user's list, under each of the settings."""


class _Case(NamedTuple):
    items: Ints
    likings: Floats
    relevant: Ints


def choose_settings(
    ratings: Ratings, fixed: Settings, progress: Progress = no_progress
) -> Settings:
    """`fixed` with its ranking settings tuned. Its sizes, set or not, stay as they are."""
    if fixed.recipe == "classic" or not len(ratings):
        return fixed
    progress("Choosing settings", 0.0)
    ratings = _subsample(ratings, fixed.seed)
    rows_per_user = len(ratings) / len(ratings.user_keys())
    n_users = min(MOST_USERS, max(round(HISTORY_ROWS / rows_per_user), 2 * MIN_USERS))
    held = hold_out_sample(ratings, n_users, HELD_ROWS_PER_USER, fixed.seed + 1)
    curve = (fixed.scale or read_scale(ratings)).likings
    cases = [
        _Case(history.items, curve(history.values), relevant)
        for history, held_out in make_questions(ratings, held)
        if len(relevant := held_out.items[curve(held_out.values) > 0])
    ]
    if len(cases) < MIN_USERS:
        return fixed

    train = ratings[~held]
    grid, likings = grid_of(train), curve(train.values)
    popularity = popularity_of(train, likings)
    base = lay_groundwork(grid, likings, replace(fixed, probes=1))

    weights = lru_cache(maxsize=3)(partial(fit_item_weights, base))

    def trials(candidates: list[Settings]) -> list[Floats]:
        scorers = [make_scorer(base, weights(each.ridge), popularity, each) for each in candidates]
        return list(in_parallel(_qualities, [(scorer, cases) for scorer in scorers]))

    names = [name for name in STEPS if len(base.head) or name != "detail"]  # only a head's fades
    return climb(fixed, names, trials, progress)


def climb(best: Settings, names: list[str], trials: Trials, progress: Progress) -> Settings:
    """Coordinate ascent: step each setting both ways, and follow a clear gain."""
    [quality] = trials([best])
    spare_steps = FURTHER_STEPS
    for done, name in enumerate(names, 1):
        signs = [-1, 1]
        while signs:
            candidates = [_stepped(best, name, sign) for sign in signs]
            qualities = trials(candidates)
            winner = int(np.argmax([each.mean() for each in qualities]))
            gains = qualities[winner] - quality
            if gains.mean() <= STANDARD_ERRORS * standard_error(gains):
                break
            best, quality = candidates[winner], qualities[winner]
            signs = [signs[winner]] if spare_steps else []
            spare_steps -= len(signs)
        progress("Choosing settings", done / len(names))
    return best


def _stepped(settings: Settings, name: str, sign: int) -> Settings:
    change: dict[str, Any] = {name: round(STEPS[name](getattr(settings, name), sign), 4)}
    return replace(settings, **change)


def _qualities(scorer: Scorer, cases: list[_Case]) -> Floats:
    qualities = []
    for items, likings, relevant in cases:
        ranked = answer(scorer.scores(items, likings), items)
        qualities.append(recall(ranked, relevant) + ndcg(ranked, relevant))
    return np.array(qualities)


def _subsample(ratings: Ratings, seed: int) -> Ratings:
    """Whole users at random, and their ratings of the most rated items."""
    if len(ratings) > MOST_RATINGS:
        draws = np.random.default_rng(seed).random(int(ratings.users.max()) + 1)
        ratings = ratings[(draws < MOST_RATINGS / len(ratings))[ratings.users]]
    counts = np.bincount(ratings.items)
    if np.count_nonzero(counts) > MOST_ITEMS:
        ranks = np.argsort(-counts, kind="stable").argsort()
        ratings = ratings[(ranks < MOST_ITEMS)[ratings.items]]
        # Renumbered, or every trial's arrays would still span the whole catalogue.
        ratings = replace(ratings, items=ranks[ratings.items].astype(np.int32))
    return ratings
