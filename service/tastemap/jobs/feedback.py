"""The job that learns from clicks and rolls up old logs."""

import logging
from collections import defaultdict
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection

from tastemap.config import Config
from tastemap.engagement.click_fitting import fit_rerankers
from tastemap.engagement.click_logs import CONVERSION_WORTH, Gain, LoggedList, gain_of, model_order
from tastemap.engagement.reranker import Reranker
from tastemap.engine.model_cache import ModelCache
from tastemap.engine.recommender import Recommender
from tastemap.models.arrays import to_arrays
from tastemap.store import rerankers
from tastemap.store.database import Database
from tastemap.store.engagement import roll_up
from tastemap.store.expiry import expire_visitors
from tastemap.store.schema import SCORE
from tastemap.store.tracking import unpack_keys

log = logging.getLogger(__name__)

LEARNING_LOCK = "learning"
FEWEST_CLICKS = 500
MOST_ITEMS = 1_000_000  # the latest shown; bounds the fit's time and memory
LATER_SHARE = 0.3  # of the lists, kept from the fit to check it
WORTHWHILE_GAIN = 0.02


class Outcome(NamedTuple):
    message: str
    gains: dict[str, Gain]
    switch_on: tuple[str, Reranker] | None = None
    switch_off: bool = False


def roll_up_logs(database: Database, config: Config, now: datetime) -> int:
    """Visitors' interactions expire at the same age. Counts the lists."""
    before = now - timedelta(config.keep_logs_days)
    count, expired = roll_up(database, before), expire_visitors(database, before)
    if count or expired:
        log.info("logs rolled up", extra={"lists": count, "visitors_interactions": expired})
    return count


def learn_from_clicks(database: Database, now: datetime) -> dict[str, Any]:
    """Fit and check a reranker, unless no event is new since the last time. Gives its status."""
    with database.hold(LEARNING_LOCK):
        with database.snapshot() as connection:
            status, mark = rerankers.reranker_status(connection), rerankers.events_mark(connection)
            if mark in (None, status.get("events_mark")):
                return status
            lists = _logged_lists(connection)
        cache = ModelCache(database)
        recommender = cache.refresh()  # after the logs, so that it knows every item in them
        clicks = sum(int(np.count_nonzero(logged.rewards)) for logged in lists)
        outcome = _judge(lists, clicks, recommender, cache.policy.reranker)
        check = {
            "checked_at": now,
            "clicks": clicks,
            "gains": {kind: gain.share for kind, gain in outcome.gains.items()},
            "message": outcome.message,
            "events_mark": mark,
        }
        with database.write() as connection:
            if outcome.switch_on:
                kind, reranker = outcome.switch_on
                rerankers.switch_on(connection, kind, to_arrays(reranker), now)
            elif outcome.switch_off:
                rerankers.switch_off(connection)
            rerankers.record_check(database, connection, check)
            log.info("reranker checked", extra={"outcome": outcome.message})
            return rerankers.reranker_status(connection)


def _judge(
    lists: list[LoggedList], clicks: int, recommender: Recommender, current: Reranker | None
) -> Outcome:
    cut = round(len(lists) * (1 - LATER_SHARE))
    earlier, later = lists[:cut], lists[cut:]
    early_clicks = sum(np.count_nonzero(logged.rewards) for logged in earlier)
    if clicks < FEWEST_CLICKS or early_clicks < FEWEST_CLICKS / 5 or not recommender.serving:
        need = f"a model, and {FEWEST_CLICKS} clicks spread over tracked personal lists"
        return Outcome(f"Nothing was fitted: it takes {need}. There are {clicks:,}.", {})
    candidates, propensity = fit_rerankers(
        earlier, recommender.catalogue.items, recommender.serving.model
    )
    harmful = current and gain_of(model_order, current, later, propensity).is_sure
    to_beat = current if current and not harmful else model_order
    gains = {kind: gain_of(new, to_beat, later, propensity) for kind, new in candidates.items()}
    if passed := [k for k, gain in gains.items() if gain.is_sure and gain.share >= WORTHWHILE_GAIN]:
        kind = max(passed, key=lambda kind: gains[kind].share)
        beats = f"beats the current order by {gains[kind].share:.1%} on later lists"
        return Outcome(
            f"Switched on: the {kind} reranker {beats}.", gains, (kind, candidates[kind])
        )
    if harmful:
        message = "Switched off: the model's own order now does better on later lists."
        return Outcome(message, gains, switch_off=True)
    return Outcome("No change: no new reranker clearly beats the current order.", gains)


def _logged_lists(connection: Connection) -> list[LoggedList]:
    """Oldest first. A list with no viewer counts as a viewer of its own."""
    shown, clicks = rerankers.read_logs(connection, MOST_ITEMS)
    rewards_in: dict[str, dict[int, int]] = defaultdict(dict)
    for list_id, item_key, converted in clicks:
        rewards_in[list_id][item_key] = 1 + CONVERSION_WORTH * converted
    viewers, placements, lists = dict[object, int](), dict[str, int](), []
    for row in shown:
        keys, rewards = unpack_keys(row.model_keys), rewards_in.get(row.list_id, {})
        positions, ranks = np.nonzero(unpack_keys(row.item_keys)[:, None] == keys)
        if len(ranks):
            logged = LoggedList(
                viewers.setdefault(row.viewer or row.list_id, len(viewers)),
                placements.setdefault(row.placement, len(placements)),
                keys,
                np.frombuffer(row.model_scores, SCORE),
                ranks,
                positions,
                np.array([rewards.get(key, 0) for key in keys[ranks].tolist()], np.float32),
            )
            lists.append(logged)
    return lists
