"""What lists earn: the engagement report, and each experiment's verdict."""

import math
from typing import Any, Literal

from tastemap.engagement.statistics import ERROR_RATE, Lift, Ratio, sequential_lift, wilson_interval
from tastemap.errors import ConflictError, InputError
from tastemap.store import experiments
from tastemap.store.database import Database
from tastemap.store.engagement import COUNTS, Scope, read_totals
from tastemap.store.rerankers import active_reranker_id
from tastemap.store.rows import VariantRow

By = Literal["placement", "model", "variant", "position", "day"]
Row = dict[str, Any]

FEWEST_USERS = 30  # per variant, before a normal approximation is trusted

_COLUMNS = {"model": ["model_id"], "variant": ["experiment_id", "variant"]}
_METRICS = {  # successes, trials, and the name in plain words
    "ctr": ("clicks", "impressions", "CTR"),
    "cvr": ("conversions", "clicks", "CVR"),
    "conversions": ("conversions", "impressions", "conversions per shown item"),
}


def engagement_rows(database: Database, by: By, scope: Scope) -> list[Row]:
    """In the order of their keys. The key is None for "no model" and "no variant"."""
    with database.snapshot() as connection:
        totals = read_totals(connection, _COLUMNS.get(by, [by]), scope)
    return [
        {"key": key[-1] or None, "experiment_id": key[0] or None if by == "variant" else None}
        | _rates(*totals[key].tolist())
        for key in sorted(totals)
    ]


def _rates(impressions: float, clicks: float, conversions: float, value: float) -> Row:
    return {
        "impressions": int(impressions),
        "clicks": int(clicks),
        "conversions": int(conversions),
        "value": round(value, 6),  # so that the order of adding leaves no trace
        "ctr": clicks / impressions if impressions else 0.0,
        "cvr": conversions / clicks if clicks else 0.0,
        "ctr_interval": wilson_interval(clicks, impressions),
        "cvr_interval": wilson_interval(conversions, clicks),
    }


def experiment_report(database: Database, experiment_id: int) -> Row:
    with database.snapshot() as connection:
        experiment = experiments.read_experiment(connection, experiment_id)
        successes, trials, metric = _METRICS[experiment["metric"]]
        sums = experiments.variant_sums(connection, experiment_id, successes, trials)
        has_reranker = active_reranker_id(connection) is not None
    variants = experiment["variants"]
    ratios = {
        name: Ratio(own[successes], own[trials], *(own[part] for part in Ratio._fields[2:]))
        for name, own in sums.items()
        if own["users"] >= FEWEST_USERS and own[trials]
    }
    control, *others = (variant["name"] for variant in variants)
    lifts = {
        name: sequential_lift(ratios[control], ratios[name], ERROR_RATE / len(others))
        for name in others
        if {control, name} <= ratios.keys() and ratios[control].rate + ratios[name].rate
    }
    winner, verdict = _verdict(control, others, lifts, metric)
    if not winner:
        verdict = (
            f"{'Ended with no winner' if experiment['ended_at'] else 'No winner yet'}: {verdict}"
        )
    if experiment["promoted"]:
        verdict += f" {experiment['promoted']} was promoted."
    if not (has_reranker or experiment["ended_at"]) and any(v["rerank"] for v in variants):
        verdict += " No reranker is switched on, so `rerank` changes nothing for now."
    results = [{**v, **_result(sums.get(v["name"], {}), lifts.get(v["name"]))} for v in variants]
    return {**experiment, "variants": results, "winner": winner, "verdict": verdict}


def _result(sums: dict[str, float], lift: Lift | None) -> Row:
    estimate, low, high = (x if math.isfinite(x) else None for x in lift or [math.inf] * 3)
    return _rates(*(sums.get(name, 0) for name in COUNTS)) | {
        "users": int(sums.get("users", 0)),
        "lift": estimate,
        "lift_interval": lift and (low, high),
    }


def _verdict(
    control: str, others: list[str], lifts: dict[str, Lift], metric: str
) -> tuple[str | None, str]:
    if not lifts:
        need = f"{FEWEST_USERS} users in each variant, and some events"
        return None, f"comparing {metric} takes {need}."
    leader = max(lifts, key=lambda name: (lifts[name].low > 0, lifts[name].estimate))
    lift = lifts[leader]
    span = "or more" if math.isinf(lift.high) else f"to {lift.high:+.1%}"
    change = f"{leader} changes {metric} by {lift.low:+.1%} {span} against {control}"
    if lift.low > 0:
        return leader, f"{leader} wins: {change}."
    if len(lifts) == len(others) and all(lift.high < 0 for lift in lifts.values()):
        return control, f"{control} wins: {change}."
    return None, f"{change}, which may be chance."


def variant_to_promote(database: Database, experiment_id: int, name: str | None) -> VariantRow:
    """The winner, unless `name` says which."""
    report = experiment_report(database, experiment_id)
    if not (name := name or report["winner"]):
        raise ConflictError(f"{report['verdict']} Name a `variant` to promote it all the same.")
    variants = {variant["name"]: variant for variant in report["variants"]}
    if name not in variants:
        raise InputError(f"body.variant: experiment {experiment_id} has no variant {name!r}.")
    variant: VariantRow = variants[name]
    return variant
