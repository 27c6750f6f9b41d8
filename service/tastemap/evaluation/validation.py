"""A fit together with honest scores for it, and the check that it is not broken."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tastemap.evaluation.evaluator import (
    Holdout,
    by_popularity,
    evaluate,
    make_holdouts,
    on_its_own,
)
from tastemap.evaluation.metrics import standard_error
from tastemap.evaluation.splits import hold_out_sample
from tastemap.models.fitting import fit_model, popularity_of
from tastemap.models.model import Model
from tastemap.models.recipe import recipe_named
from tastemap.models.settings import Settings
from tastemap.progress import Progress, no_progress, part_of
from tastemap.records import Ratings

SCORED_USERS = 500
HELD_ROWS_PER_USER = 5
MIN_USERS = 20
NEGLIGIBLE_SHARE = 0.01  # of the rows: a model that lacks no more is published as it is

BROKEN_LEAD = 0.5  # of the predecessor's
BROKEN_RELATIVE_LEAD = 0.8
BROKEN_STANDARD_ERRORS = 3
COLLAPSED_RMSE = 1.5  # times the predecessor's, beyond the noise of a small sample


def fit_and_validate(
    ratings: Ratings, settings: Settings, progress: Progress = no_progress
) -> tuple[Model, dict[str, float]]:
    """The model to publish, and scores on rows that the scored model did not train on.

    Large data is fitted once, without a few rows. Small data is fitted again on every row, as
    is any data for a recipe that needs it. There are no scores where too few users could be tested.
    """
    held = hold_out_sample(ratings, SCORED_USERS, HELD_ROWS_PER_USER, settings.seed)
    if len(ratings[held].user_keys()) < MIN_USERS:
        return fit_model(ratings, settings, progress), {}

    fit_again = recipe_named(settings.recipe).needs_every_row or held.mean() > NEGLIGIBLE_SHARE
    first_end = 0.5 if fit_again else 1.0
    model = fit_model(ratings[~held], settings, part_of(progress, 0.0, first_end))
    theirs = ~held & np.isin(ratings.users, ratings.users[held])
    scores = score_model(model, make_holdouts(ratings[theirs], ratings[held], model.scale))
    if fit_again:
        return fit_model(ratings, settings, part_of(progress, first_end, 1.0)), scores
    return _with_totals_of(ratings, model), scores


def score_model(model: Model, holdouts: list[Holdout]) -> dict[str, float]:
    """Recall and NDCG beside those of popular items, and RMSE where rows have values."""
    own = evaluate(on_its_own(model), holdouts)
    if len(own.ndcgs) < MIN_USERS:
        return {}
    popular = evaluate(on_its_own(replace(model, predictor=None)), holdouts, by_popularity)
    scores = {
        "recall": own.recalls.mean(),
        "ndcg": own.ndcgs.mean(),
        "popular_recall": popular.recalls.mean(),
        "popular_ndcg": popular.ndcgs.mean(),
        "lead_error": standard_error(own.ndcgs - popular.ndcgs),
        "users": len(own.ndcgs),
        "rmse": own.rmse if model.predictor else None,
    }
    return {name: float(score) for name, score in scores.items() if score is not None}


def why_collapsed(
    scores: Mapping[str, float], predecessor_scores: Mapping[str, float]
) -> str | None:
    """The reason, if a model predicts ratings far worse than its predecessor did."""
    error, former = scores.get("rmse", 0), round(predecessor_scores.get("rmse", 0), 3)
    if not (error and former):
        return None
    noise = min(scores["users"], predecessor_scores["users"]) ** -0.5
    if error <= former * (COLLAPSED_RMSE + BROKEN_STANDARD_ERRORS * noise):
        return None
    return (
        f"Its RMSE is {error:,.3f}, where its predecessor's was {former:,.3f}. Check the latest "
        "ratings for values on another scale. If they are right, `tastemap train` accepts them."
    )


def why_broken(scores: Mapping[str, float], predecessor_scores: Mapping[str, float]) -> str | None:
    """The reason, if a model leads popular items by far less than its predecessor did."""
    if not scores or not predecessor_scores:
        return None
    both = (scores, predecessor_scores)
    lead, former_lead = (each["ndcg"] - each["popular_ndcg"] for each in both)
    noise = math.hypot(*(each.get("lead_error", 0.0) for each in both))
    fell = lead < BROKEN_LEAD * former_lead
    is_beyond_noise = min(former_lead, former_lead - lead) > BROKEN_STANDARD_ERRORS * noise
    # A larger catalogue lowers every score, but not the lead as a share of the model's own.
    fell_relatively = (
        lead * predecessor_scores["ndcg"] <= BROKEN_RELATIVE_LEAD * former_lead * scores["ndcg"]
    )
    if not (fell and is_beyond_noise and fell_relatively):
        return None
    return (
        f"Its lead over popular items is {lead:.3f} NDCG, where its predecessor's was "
        f"{former_lead:.3f}. Check the latest ratings for mixed-up user or item ids."
    )


def _with_totals_of(ratings: Ratings, model: Model) -> Model:
    """Counts and popularity include the held-out rows, as users compare them with their data."""
    return replace(
        model,
        counts=np.bincount(ratings.items).astype(np.int32),
        popularity=popularity_of(ratings, model.scale.preferences_of(ratings)),
    )
