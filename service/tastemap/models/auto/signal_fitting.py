"""Fits the signals: an SVD, co-occurrence and its second hop, what follows what, and trends."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from tastemap.models.auto.columns import FACTS, N_SIGNALS, RANKS
from tastemap.models.auto.network import Network
from tastemap.models.auto.ranker import Ranker
from tastemap.models.auto.signals import Signals
from tastemap.models.clusters import Links, place_items
from tastemap.models.events import Events, in_order_of_time
from tastemap.models.matrix import Sparse, scaled
from tastemap.models.neighbours import Neighbours, top_followers, top_of_product
from tastemap.models.recipe import ItemSpace, TrainingSet
from tastemap.models.scale import Scale
from tastemap.models.scorer import Taste
from tastemap.models.settings import Settings
from tastemap.models.svd import principal_directions, truncated_svd
from tastemap.models.trends import faded
from tastemap.models.vectors import BYTE, LINKED_SEARCH_ITEMS, in_bytes, unit_rows
from tastemap.progress import Progress
from tastemap.records import NO_HISTORY, NO_TIME, Floats, Ints, Mask, Ratings

LEAST_INTEREST = 0.25  # even a low rating shows that the item drew this kind of user
GUEST_WEIGHT = 0.1  # a guest's rows are one order, which says less about anyone's taste
MOST_DIMENSIONS, ITERATIONS = 128, 4
COSINE_POWER = 1.5  # of each direction's variance
NEIGHBOURS, FEWEST_NEIGHBOURS, SECOND_HOP_NEIGHBOURS = 100, 40, 70
MOST_CELLS = 2**25  # of the SVD and of all tables, so that a vast catalogue gets narrower ones
USER_POWER, SOURCE_POWER, TARGET_POWER = 0.5, 0.7, 0.3  # of the counts that divide co-occurrence
LINKING_ROWS = 1_000  # of one user: the work grows with their square
SEQUENCE_REACH, SEQUENCE_RANK, SEQUENCE_PRIOR = 20, 64, 3
WEEK_DAYS, SEASON_DAYS = 7, 45  # half-lives
AGAIN_PRIOR = 10  # buyers
MOST_ROWS, MOST_LINKS = 400, 3_000
KNEE_SHARE, KNEE_USERS = 0.1, 200  # of a signal's best value, averaged over so many users


def fit(data: TrainingSet, settings: Settings, progress: Progress) -> tuple[ItemSpace, Ranker]:
    interactions, ratings = data.interactions, data.events.rolled_up
    voices = _voices(ratings.users)
    compact = interactions.matrix(np.maximum(data.preferences, LEAST_INTEREST) * voices)
    supported = round(3 * min(compact.shape) ** 0.5)
    dimensions = settings.dimensions or min(MOST_DIMENSIONS, supported)
    rank = min(RANKS[-1], max(MOST_CELLS // compact.shape[1], MOST_DIMENSIONS // 2))
    svd = truncated_svd(compact, max(rank, dimensions), ITERATIONS, settings.seed)

    progress("Linking items", 0.45)
    degrees = interactions.by_key(interactions.item_counts)
    user_items = csr_array((compact.data, ratings.items, compact.indptr))
    width = int(np.clip(MOST_CELLS // 4 // len(degrees), FEWEST_NEIGHBOURS, NEIGHBOURS))
    tables = _co_occurrence(user_items, width, settings.seed)
    progress("Finding what follows what", 0.7)
    followers, sequence = _sequence(data, degrees, width, settings.seed)
    targets = np.stack([table.targets for table in (*tables, *followers)])

    progress("Finding clusters", 0.85)
    links = Links(targets, interactions.item_keys) if len(degrees) >= LINKED_SEARCH_ITEMS else None
    space = place_items(svd.first(dimensions), interactions.item_support, settings, links)

    svd = svd.first(rank)
    gains = (svd.variances / svd.variances[0]) ** COSINE_POWER
    lengths = np.sqrt(np.square(svd.directions) @ gains)
    inverse = (lengths > 1e-8) / (lengths + 1e-9)
    vectors, steps = in_bytes(svd.directions)  # as lists wait on memory above all
    scales = np.stack([svd.item_scales, 1 / svd.item_scales, inverse], axis=1) * steps[:, None]
    repeated, facts = data.preferences > 1, np.zeros((len(degrees), len(FACTS)), np.float32)
    people = np.bincount(ratings.items, voices)
    facts[:, 0] = np.log1p(people) - np.log1p(people[degrees > 0]).mean()
    facts[:, 1] = interactions.by_key(np.log1p(inverse))
    facts[:, 2] = np.bincount(ratings.items, repeated * voices) + AGAIN_PRIOR * repeated.mean()
    facts[:, 2] /= people + AGAIN_PRIOR
    signals = Signals(
        targets=targets,
        weights=np.stack([_normalised(table, degrees) for table in (*tables, *followers)]),
        vectors=interactions.by_key(vectors),
        scales=interactions.by_key(scales.astype(np.float32)),
        gains=gains.astype(np.float32),
        sequence=sequence,
        facts=facts,
        lifts=np.ones(len(degrees), np.float32),
        popular=interactions.item_keys[np.argsort(-interactions.item_counts, kind="stable")],
        most_rows=MOST_ROWS,
        most_links=MOST_LINKS,
    )
    [signals] = as_of(signals, data.events, data.scale, [int(data.events.times.max()) + 1])
    knees = _knees(signals, ratings, data.scale, settings.seed)
    return space, Ranker(signals, knees, Network.fixed(), Network.fixed())


def _voices(users: Ints) -> Floats:
    """How much each row counts. The rows are sorted by user, so those of guests come first."""
    guests = np.float32(GUEST_WEIGHT if users[-1] > 0 else 1)
    return np.where(users < 0, guests, np.float32(1))


def _co_occurrence(user_items: Sparse, width: int, seed: int) -> list[Neighbours]:
    totals, counts = np.maximum(user_items.sum(axis=0), LEAST_INTEREST), np.diff(user_items.indptr)
    targets = scaled(user_items, user_items.sum(axis=1) ** -USER_POWER, totals**-TARGET_POWER)
    if counts.max() > LINKING_ROWS:
        draws = np.random.default_rng(seed).random(targets.nnz, np.float32)
        targets = targets.copy()
        targets.data *= draws < np.repeat(LINKING_ROWS / counts, counts)
        targets.eliminate_zeros()
    near = top_of_product(scaled(user_items.T.tocsr(), totals**-SOURCE_POWER), targets, width)
    step = near.first(SECOND_HOP_NEIGHBOURS).matrix()
    return [near, top_of_product(step, step, width)]


def _sequence(
    data: TrainingSet, degrees: Ints, width: int, seed: int
) -> tuple[list[Neighbours], Ints]:
    """What follows each item and what precedes it, and embeddings of both. Absent if undated."""
    events, no_embeddings = data.events, np.zeros((len(degrees), 0), np.int8)
    if not events.is_dated:
        return [], no_embeddings
    rows = np.flatnonzero(_counted(events, data.scale, degrees > 0) & (events.times != NO_TIME))
    rows = rows[in_order_of_time(events.users[rows], events.times[rows], seed)]
    sequence = events.users[rows], events.items[rows], events.times[rows]
    damping = ((degrees + SEQUENCE_PRIOR) ** -TARGET_POWER).astype(np.float32)
    after, before = top_followers(sequence, damping, SEQUENCE_REACH, width)
    pairs = scaled(after.matrix() + before.matrix(), np.ones(len(degrees)), 1 / damping)
    if not pairs.nnz:
        return [], no_embeddings
    pairs = (pairs + pairs.T).tocsr() / 2
    embeddings = _embeddings(pairs, seed)
    sources = ((degrees + SEQUENCE_PRIOR) ** -0.5).astype(np.float32)[:, None]
    tables = after, before
    return [Neighbours(table.targets, table.weights * sources) for table in tables], embeddings


def _embeddings(pairs: Sparse, seed: int) -> Ints:
    scales = ((pairs.sum(axis=0) + SEQUENCE_PRIOR) ** -0.5).astype(np.float32)
    matrix = scaled(pairs, scales, scales)
    directions, variances = principal_directions(matrix, SEQUENCE_RANK, ITERATIONS, seed)
    return np.asarray(np.rint(BYTE * unit_rows(directions * variances**0.5)), np.int8)


def _normalised(table: Neighbours, degrees: Ints) -> Floats:
    """So that the weights of a typical row of a history sum to 1."""
    sums = table.weights.sum(axis=1)
    return table.weights / np.float32(sums @ degrees / ((sums > 0) @ degrees) if sums.any() else 1)


def _counted(events: Events, scale: Scale, known: Mask) -> Mask:
    """The events that speak for an item that is `known`."""
    counted: Mask = np.append(known, False).take(events.items, mode="clip")
    return counted & (events.preferences(scale) > 0)


def as_of(
    signals: Signals, events: Events, scale: Scale, moments: Sequence[int]
) -> Iterator[Signals]:
    """With the trends just before each of these ascending moments: recent over usual shares."""
    n_items, known = len(signals.lifts), signals.scales[:, 0] > 0
    rows = _counted(events, scale, known) & events.is_dated
    items, times = events.items[rows], events.times[rows]
    weights = _voices(events.users)[rows]
    periods = np.searchsorted(moments, times, "right")
    ever, week, season = np.zeros((3, n_items))
    newest = NO_TIME
    for period in range(len(moments)):
        own = periods == period
        keys, when, shares = (items[own], times[own], weights[own])
        ever += np.bincount(keys, shares, n_items)
        former, newest = np.array([newest]), int(when.max(initial=newest))
        if newest == NO_TIME:
            yield signals
            continue
        facts = signals.facts.copy()
        for name, lately, days in ("week", week, WEEK_DAYS), ("season", season, SEASON_DAYS):
            lately *= faded(former, newest, days)
            lately += np.bincount(keys, shares * faded(when, newest, days), n_items)
            usual = ever * lately.sum() / ever.sum()
            facts[:, FACTS.index(f"{name}_trend")] = np.log((lately + 1) / (usual + 1))
        popular = signals.popular[np.argsort(-(week + ever / 1000)[signals.popular], kind="stable")]
        lifts = np.exp(facts[:, FACTS.index("week_trend")] / 2)
        yield replace(signals, facts=facts, lifts=lifts, popular=popular)


def _knees(signals: Signals, ratings: Ratings, scale: Scale, seed: int) -> Floats:
    users = np.random.default_rng(seed).permutation(ratings.user_keys())[:KNEE_USERS]
    everything, tops = np.ones(len(signals.lifts), bool), []
    for _, history in ratings[np.isin(ratings.users, users)].histories():
        rows, _ = signals.rows(Taste(history, scale.preferences_of(history)))
        keys = signals.candidates(rows, "include", everything, NO_HISTORY.items)
        new = keys[~np.isin(keys, rows.items)]
        inputs = signals.describe(rows, new if len(new) else keys)[:, :N_SIGNALS]
        tops.append(np.abs(inputs).max(axis=0, initial=0))
    means = np.sum(tops, axis=0) / np.maximum(np.count_nonzero(tops, axis=0), 1)
    return np.asarray(KNEE_SHARE * np.where(means > 1e-6, means, 1), np.float32)
