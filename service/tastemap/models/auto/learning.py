"""Learns the ranker's weights: what some people did last is held out, and must be foreseen."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tastemap.models.auto.columns import WIDTH
from tastemap.models.auto.kernels import squash
from tastemap.models.auto.network import Examples, learn
from tastemap.models.auto.ranker import Ranker
from tastemap.models.auto.signal_fitting import as_of
from tastemap.models.auto.signals import Signals
from tastemap.models.events import RATING, Events, in_order_of_time
from tastemap.models.parallel import on_every_core
from tastemap.models.scale import Scale
from tastemap.models.scorer import Seen, Taste
from tastemap.records import NO_HISTORY, Floats, History, Ints, Mask, run_bounds, spans

HELD_SHARE, HELD_MOMENTS = 0.15, 10  # of a user's, and at most
ENOUGH_USERS = 300
MOST_QUERIES, MOST_HELD, MOST_HISTORY_EVENTS = 20_000, 60_000, 3_000_000
HISTORY_EVENTS = 2_000  # of one query
SHORT_SHARE, SHORT_EVENTS = 0.04, 5  # some histories are cut to a visitor's length
PERIODS = 48  # trends are counted afresh for each
SAMPLED, SAMPLED_WANTED = 64, 16  # of an example's candidates
SAMPLING_RANK = 15  # the chance of a candidate's being sampled is 1 ÷ (its rank + this)
FEWEST_EXAMPLES = 100


class Queries(NamedTuple):
    """Each is a run of one user's `events`: a history from `starts`, then from `cuts` to `ends`."""

    events: Events  # by user and time
    starts: Ints
    cuts: Ints
    ends: Ints


def hold_out_queries(events: Events, seed: int) -> tuple[Queries, Mask]:
    """And the events that signals must be fitted without. Each held moment is a query.

    The rows of a user with one moment are split at random. That says little about what comes next,
    so such users only make up for a lack of others.
    """
    random, order = np.random.default_rng(seed), in_order_of_time(events.users, events.times, seed)
    times, bounds, found = events.times[order], events.user_bounds(), []
    users = random.permutation(np.flatnonzero(np.diff(bounds) > 1))
    has_one_moment = times[bounds[users]] == times[bounds[users + 1] - 1]
    if np.count_nonzero(~has_one_moment) >= ENOUGH_USERS:
        users = users[~has_one_moment]
    n_held = n_read = 0
    for user in users:
        start, end = bounds[user : user + 2].tolist()
        moments = start + run_bounds(times[start:end])[1:-1]
        size = len(moments) + 1 if len(moments) else end - start
        count = min(max(int(HELD_SHARE * size + random.random()), 1), HELD_MOMENTS, size - 1)
        cuts = moments[-count:].tolist() or [end - count]
        for cut, following in zip(cuts, [*cuts[1:], end], strict=True):
            is_short = random.random() < SHORT_SHARE
            length = random.integers(SHORT_EVENTS) + 1 if is_short else HISTORY_EVENTS
            found.append((max(start, cut - length), cut, following))
            n_held, n_read = n_held + following - cut, n_read + cut - found[-1][0]
        if len(found) >= MOST_QUERIES or n_held >= MOST_HELD or n_read >= MOST_HISTORY_EVENTS:
            break
    starts, cuts_, ends = np.array(found, np.intp).reshape(-1, 3).T
    held = np.zeros(len(events), bool)
    held[order[spans(cuts_, ends - cuts_)]] = True
    return Queries(events[order], starts, cuts_, ends), held


def with_learned_weights(ranker: Ranker, queries: Queries, scale: Scale, seed: int) -> Ranker:
    """`ranker` must have been fitted without the held events."""
    random = np.random.default_rng(seed)
    samples: dict[Seen, list[tuple[Floats, Floats, Floats]]] = {"exclude": [], "include": []}
    everything = np.ones(len(ranker.signals.lifts), bool)
    repeats = bool((queries.events.kinds != RATING).any())
    for signals, taste, wanted in _answered(ranker, queries, scale):
        rows, _ = signals.rows(taste)
        for seen in list(samples)[: 1 + repeats]:
            keys = signals.candidates(rows, seen, everything, NO_HISTORY.items)
            hits = (keys[:, None] == wanted.items) @ wanted.values
            if hits.any():
                places, offsets = _sampled(
                    hits, np.isin(keys, rows.items) if repeats else None, random
                )
                samples[seen].append((signals.describe(rows, keys[places]), hits[places], offsets))
    enough = [seen for seen, found in samples.items() if len(found) >= FEWEST_EXAMPLES]
    learned = on_every_core(lambda seen: learn(_stacked(ranker, samples[seen]), seed), enough)
    networks = dict(zip(enough, learned, strict=True))
    new = networks.get("exclude", ranker.new)
    return replace(ranker, new=new, again=networks.get("include", new))


def _answered(
    ranker: Ranker, queries: Queries, scale: Scale
) -> Iterator[tuple[Signals, Taste, History]]:
    """Per query: the signals with the trends of its time, its history, and what was wanted then."""
    events, starts, cuts, ends = queries
    if not len(cuts):
        return
    known = np.append(ranker.signals.scales[:, 0] > 0, False)
    moments = np.unique(
        np.quantile(events.times[cuts], np.arange(PERIODS) / PERIODS, method="lower")
    )
    periods = moments.searchsorted(events.times[cuts], "right") - 1

    def rolled_up(numbers: Ints, firsts: Ints, lasts: Ints) -> dict[int, History]:
        lengths = lasts[numbers] - firsts[numbers]
        rows = replace(
            events[spans(firsts[numbers], lengths)], users=numbers.repeat(lengths)
        ).rolled_up
        rows = rows[known.take(rows.items, mode="clip")]
        return dict(replace(rows, values=scale.preferences_of(rows)).histories())

    for period, signals in enumerate(as_of(ranker.signals, events, scale, moments.tolist())):
        numbers = np.flatnonzero(periods == period)
        following = rolled_up(numbers, cuts, ends)
        for number, history in rolled_up(numbers, starts, cuts).items():
            if number in following and history.values.max() > 0:
                wanted = following[number].where(following[number].values > 0)
                yield signals, Taste(history, history.values), wanted


def _sampled(hits: Floats, own: Mask | None, random: np.random.Generator) -> tuple[Ints, Floats]:
    """Wanted candidates and others, likely ones above all, with what undoes that bias."""
    wanted, others = np.flatnonzero(hits), np.flatnonzero(hits == 0)
    kept = random.permutation(wanted)[:SAMPLED_WANTED] if len(wanted) > SAMPLED_WANTED else wanted
    n_new, room = len(hits) - (0 if own is None else own.sum()), SAMPLED - len(kept)
    chances = 1 / (np.where(others < n_new, others, others - n_new) + SAMPLING_RANK)
    chances = np.minimum(chances * room / (chances.sum() or 1), 1)
    ladder = chances.cumsum() + random.random()
    picked = np.flatnonzero(np.floor(ladder) > np.floor(ladder - chances))[:room]
    shares = np.append(np.full(len(kept), len(kept) / len(wanted)), chances[picked])
    return np.append(kept, others[picked]), -np.log(shares)


def _stacked(ranker: Ranker, samples: list[tuple[Floats, Floats, Floats]]) -> Examples:
    shape = len(samples), SAMPLED
    inputs, wanted = np.zeros((*shape, WIDTH), np.float32), np.zeros(shape, np.float32)
    examples = Examples(inputs, wanted, np.full(shape, -1e4, np.float32))  # unused places never win
    for number, sample in enumerate(samples):
        for array, values in zip(examples, sample, strict=True):
            array[number, : len(values)] = values
    squash(inputs.reshape(-1, WIDTH), ranker.knees)
    return examples
