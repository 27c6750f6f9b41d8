"""A fit together with honest scores for it, and the check that it is not broken."""

import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from tastemap.evaluation.baselines import trials
from tastemap.evaluation.evaluator import QUERY, evaluate, on_its_own
from tastemap.evaluation.metrics import standard_error
from tastemap.evaluation.splits import split_events
from tastemap.models.auto.learning import hold_out_queries, with_learned_weights
from tastemap.models.auto.network import Network
from tastemap.models.events import Events
from tastemap.models.fitting import fit_model
from tastemap.models.model import Model
from tastemap.models.recipe import recipe_named
from tastemap.models.scale_reading import read_scale
from tastemap.models.settings import Settings
from tastemap.progress import Progress, no_progress, part_of

TRIAL_EVENTS = 2_500_000
LATER_SHARE = 0.05
SCORED_USERS, MIN_USERS = 500, 20
SPLITS = ("random", "latest", "time")  # scores hold numbers, so they name a split by its place here

BROKEN_LEAD = 0.5  # of the predecessor's
BROKEN_RELATIVE_LEAD = 0.8
BROKEN_STANDARD_ERRORS = 3
COLLAPSED_RMSE = 1.5  # times the predecessor's, beyond the noise of a small sample

Networks = tuple[Network, Network]


def fit_and_validate(
    events: Events, settings: Settings, progress: Progress = no_progress
) -> tuple[Model, dict[str, float]]:
    """A trial fit lacks some events, on which its weights are learned and it is scored.

    The model to publish is a second fit, on every event, with those weights. There are no scores
    where too few users could be tested.
    """
    settings = replace(settings, scale=(scale := settings.scale or read_scale(events.rolled_up)))
    sample, seed = _sample(events, settings.seed), settings.seed
    kind, held, tested = split_events(sample, LATER_SHARE, SCORED_USERS, seed)
    if len(np.unique(sample.users[tested])) < MIN_USERS:
        return fit_model(events, settings, progress), {}

    unfitted, queries = held.copy(), None
    if recipe_named(settings.recipe).learns:
        queries, asked = hold_out_queries(sample[~tested], seed)
        unfitted[~tested] |= asked

    def learn_and_score(trial: Model) -> tuple[Networks | None, dict[str, float]]:
        ranker = trial.ranker
        if queries and ranker:
            ranker = with_learned_weights(ranker, queries, scale, seed)
        scores = score_model(replace(trial, ranker=ranker), sample[~held], sample[tested])
        return (ranker.new, ranker.again) if ranker else None, scores

    # Learning uses one core, so it runs beside the second fit. Each shares out its own work.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(1) as pool:
        trial = fit_model(sample[~unfitted], replace(settings, probes=1), part_of(progress, 0, 0.4))
        learning = pool.submit(learn_and_score, trial)
        del trial  # the second fit needs the memory
        model = fit_model(events, settings, part_of(progress, 0.4, 0.9))
        progress("Learning to weigh signals", 0.9)
        networks, scores = learning.result()
    if networks and model.ranker:
        model = replace(model, ranker=replace(model.ranker, new=networks[0], again=networks[1]))
    return model, scores and scores | {"split": SPLITS.index(kind)}


def _sample(events: Events, seed: int) -> Events:
    """Whole users at random."""
    if len(events) <= TRIAL_EVENTS:
        return events
    counts = np.diff(events.user_bounds())
    drawn = np.random.default_rng(seed).random(len(counts)) < TRIAL_EVENTS / len(events)
    return events[drawn.repeat(counts)] if drawn.any() else events


def score_model(model: Model, train: Events, test: Events) -> dict[str, float]:
    """Recall and NDCG beside those of baselines, and RMSE where rows have values."""
    recommender, without_ratings = on_its_own(model), on_its_own(replace(model, predictor=None))
    results = {
        name: evaluate(
            recommender if name == "model" else without_ratings,
            holdouts[:SCORED_USERS],
            method,
            QUERY._replace(seen=seen),
        )
        for name, (holdouts, method, seen) in trials(recommender, train, test, model.scale).items()
    }
    if len((own := results.pop("model")).ndcgs) < MIN_USERS:
        return {}
    scores = {"recall": float(own.recalls.mean()), "ndcg": float(own.ndcgs.mean())}
    scores["users"] = len(own.ndcgs)
    for name, result in results.items():
        if len(result.ndcgs) >= MIN_USERS:
            scores[f"{name}_recall"] = float(result.recalls.mean())
            scores[f"{name}_ndcg"] = float(result.ndcgs.mean())
    scores["lead_error"] = standard_error(np.subtract(own.ndcgs, results[_strongest(scores)].ndcgs))
    if model.predictor and own.rmse is not None:
        scores["rmse"] = own.rmse
    return {name: float(score) for name, score in scores.items()}


def _strongest(scores: Mapping[str, float]) -> str:
    """Of the baselines for new items."""
    return max(("popular", "recent"), key=lambda name: scores.get(f"{name}_ndcg", -1))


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


def _same_split(scores: Mapping[str, float], others: Mapping[str, float]) -> bool:
    """The future is far harder to foresee than a random part of the past."""
    return scores.get("split", 0) == others.get("split", 0)


def why_broken(scores: Mapping[str, float], predecessor_scores: Mapping[str, float]) -> str | None:
    """The reason, if a model leads the best baseline by far less than its predecessor did."""
    if not (scores and predecessor_scores and _same_split(scores, predecessor_scores)):
        return None
    both = (scores, predecessor_scores)
    lead, former_lead = (each["ndcg"] - each[f"{_strongest(each)}_ndcg"] for each in both)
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
        f"Its lead over the best baseline is {lead:.3f} NDCG, where its predecessor's was "
        f"{former_lead:.3f}. Check the latest ratings for mixed-up user or item ids."
    )
