"""A fit together with honest scores for it, and the check that it is not broken."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tastemap.learning.fitting import fit_model, popularity_of
from tastemap.learning.metrics import ndcg, recall, rmse, standard_error
from tastemap.learning.model import Model
from tastemap.learning.quiz import Question, answer, make_questions
from tastemap.learning.settings import Settings
from tastemap.learning.splits import hold_out_sample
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

    Large data is fitted once, without a few rows. Small data, and the classic recipe, are fitted
    again on every row. There are no scores where too few users could be tested.
    """
    held = hold_out_sample(ratings, SCORED_USERS, HELD_ROWS_PER_USER, settings.seed)
    questions = make_questions(ratings, held)
    if len(questions) < MIN_USERS:
        return fit_model(ratings, settings, progress), {}

    fit_again = settings.recipe == "classic" or held.mean() > NEGLIGIBLE_SHARE
    first_end = 0.5 if fit_again else 1.0
    model = fit_model(ratings[~held], settings, part_of(progress, 0.0, first_end))
    scores = score_model(model, questions)
    if fit_again:
        return fit_model(ratings, settings, part_of(progress, first_end, 1.0)), scores
    return _with_totals_of(ratings, model), scores


def score_model(model: Model, questions: list[Question]) -> dict[str, float]:
    """Recall and NDCG beside those of popular items, and RMSE where rows have values."""
    rows = []
    for history, held_out in questions:
        relevant = held_out.items[model.liking(held_out) > 0]
        if len(relevant):
            own = answer(model.item_scores(history), history.items)
            popular = answer(model.popularity.copy(), history.items)
            rows.append(
                [rate(each, relevant) for each in (own, popular) for rate in (recall, ndcg)]
            )
    if len(rows) < MIN_USERS:
        return {}
    names = ("recall", "ndcg", "popular_recall", "popular_ndcg")
    columns = dict(zip(names, np.array(rows).T, strict=True))
    scores = {name: float(column.mean()) for name, column in columns.items()}
    scores["lead_error"] = standard_error(columns["ndcg"] - columns["popular_ndcg"])
    scores["users"] = len(rows)

    actual = model.scale.comparable(np.concatenate([held.values for _, held in questions]))
    valued = ~np.isnan(actual)
    if valued.any() and model.predicts_ratings:
        predicted = [model.predict(history, held_out.items) for history, held_out in questions]
        scores["rmse"] = rmse(np.concatenate(predicted)[valued], actual[valued])
    return scores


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
    """Figures that users can check against their data count the held-out rows too."""
    return replace(
        model,
        counts=np.bincount(ratings.items).astype(np.int32),
        popularity=popularity_of(ratings, model.scale.likings(ratings.values)),
    )
