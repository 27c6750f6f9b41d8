"""Hyperparameter search: coordinate ascent on a validation split of the training data."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tastemap.evaluation.evaluator import Holdout, evaluate, make_holdouts, on_its_own
from tastemap.evaluation.metrics import standard_error
from tastemap.evaluation.splits import hold_out_sample
from tastemap.models.fitting import RankingFit
from tastemap.models.model import Model
from tastemap.models.parallel import in_parallel
from tastemap.models.recipe import recipe_named
from tastemap.models.scale_reading import read_scale
from tastemap.models.settings import Settings
from tastemap.progress import Progress, no_progress
from tastemap.records import Floats, Ratings

MOST_RATINGS = 5_000_000
MOST_ITEMS = 60_000
MIN_USERS = 100  # with fewer, the defaults are a safer bet than the winner of a trial
MOST_USERS = 10_000
HISTORY_ROWS = 250_000  # over all the users of one trial, whose cost this bounds
HELD_ROWS_PER_USER = 50
FURTHER_STEPS = 3  # trials beyond the first two of each setting, over the whole search
STANDARD_ERRORS = 1.5  # the margin that a trial must win by; a smaller win is often luck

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


def search_settings(
    ratings: Ratings, fixed: Settings, progress: Progress = no_progress
) -> Settings:
    """`fixed` with its ranking settings tuned. Its sizes, set or not, stay as they are."""
    if not (names := recipe_named(fixed.recipe).searched) or not len(ratings):
        return fixed
    progress("Choosing settings", 0.0)
    ratings = _subsample(ratings, fixed.seed)
    rows_per_user = len(ratings) / len(ratings.user_keys())
    n_users = min(MOST_USERS, max(round(HISTORY_ROWS / rows_per_user), 2 * MIN_USERS))
    held = hold_out_sample(ratings, n_users, HELD_ROWS_PER_USER, fixed.seed + 1)
    train, scale = ratings[~held], fixed.scale or read_scale(ratings)
    holdouts = [each for each in make_holdouts(train, ratings[held], scale) if len(each.relevant)]
    if len(holdouts) < MIN_USERS:
        return fixed
    fit = RankingFit(train, replace(fixed, probes=1, scale=scale), no_progress)

    def trials(candidates: list[Settings]) -> list[Floats]:
        return list(in_parallel(_qualities, [(fit.model(each), holdouts) for each in candidates]))

    return coordinate_ascent(
        fixed, [name for name in names if name not in fit.factors.unused], trials, progress
    )


def coordinate_ascent(
    best: Settings, names: list[str], trials: Trials, progress: Progress
) -> Settings:
    """Step each setting both ways, and follow a clear gain."""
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


def _qualities(model: Model, holdouts: list[Holdout]) -> Floats:
    recalls, ndcgs, *_ = evaluate(on_its_own(model), holdouts)
    return recalls + ndcgs


def _subsample(ratings: Ratings, seed: int) -> Ratings:
    """Whole users at random, and their ratings of the most rated items."""
    if len(ratings) > MOST_RATINGS:
        draws = np.random.default_rng(seed).random(len(ratings.user_keys()))
        drawn = draws < MOST_RATINGS / len(ratings)
        ratings = ratings[drawn.repeat(np.diff(ratings.user_bounds()))]
    counts = np.bincount(ratings.items)
    if np.count_nonzero(counts) > MOST_ITEMS:
        ranks = np.argsort(-counts, kind="stable").argsort()
        ratings = ratings[(ranks < MOST_ITEMS)[ratings.items]]
        # Renumbered, or every trial's arrays would still span the whole catalogue.
        ratings = replace(ratings, items=ranks[ratings.items].astype(np.int32))
    return ratings
