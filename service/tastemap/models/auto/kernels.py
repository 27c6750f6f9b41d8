"""From a history to its candidates and their signals. Training and serving run the same loops.

`slots` maps item keys to places. It is all zeros before and after each call, so that no call does
work in proportion to the catalogue.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tastemap.models.auto.arrays import Embeddings, Rows, Tables
from tastemap.models.auto.columns import (
    CLOSEST,
    COSINE,
    DEGREE_GAP,
    DISLIKED,
    FACT,
    N_SIGNALS,
    OWNED,
    RANK,
    RANKS,
    SEQUENCE,
    VOTES,
    WIDTH,
)
from tastemap.models.compiled import compiled, fetch_row, largest
from tastemap.records import DAY, Floats, Ints, Mask

ZERO, ONE, TRACE = np.float32(0), np.float32(1), np.float32(1e-30)
MILD_POWER = np.float32(0.7)  # a row counts (1 + rows since) to the minus this, or if sharp, 2
LOGIT_RANGE = np.float32(60)  # within which a float32 holds the exponential
SCRAMBLE = 2654435761  # orders rows with one time, without favouring early or late keys
BITS = np.uint64(64)
AHEAD = 6  # rows are asked of memory so many before their turn
OLDEST_DAYS = 3650.0  # also the age of an undated row
# Tables × recencies: the fixed sum that picks candidates.
MIX = np.array([[1, 0.5, 0.2], [0.7, 0.4, 0.15], [0, 0.5, 0.5], [0, 0.3, 0.2]], np.float32)
SEQUENCE_TABLES_FROM, SEQUENCE_ROWS = 2, 10  # only the latest rows are looked up in those


@compiled
def oldest_first(
    items: Ints, preferences: Floats, times: Ints, counted: int
) -> tuple[Ints, Ints, Floats, Floats, Floats]:
    """The rows' order; and in it their items, preferences, shares, and days and rows since each.

    Rows with one time share their mean place. Only the last `counted` get a share.
    """
    size, order = len(times), np.argsort(times)
    shares, since = np.zeros((size, 3), np.float32), np.zeros((size, 2), np.float32)
    totals, start, end, newest = np.zeros(3, np.float32), 0, 0, times.max() if size else 0
    for row in range(size):
        if row == end:
            start = row
            while end < size and times[order[end]] == times[order[start]]:
                end += 1
            if end > start + 1:
                tied = order[start:end].copy()
                ranks = np.argsort(items[tied] * SCRAMBLE & 0xFFFF_FFFF)
                for place in range(len(tied)):
                    order[start + place] = tied[ranks[place]]
        back, preference = np.float32(size - (start + end + 1) / 2), preferences[order[row]]
        since[row, 0] = min((float(newest) - float(times[order[row]])) / DAY, OLDEST_DAYS)
        since[row, 1] = back
        if row >= size - counted:
            shares[row, 0] = preference
            shares[row, 1] = preference * (ONE + back) ** -MILD_POWER
            shares[row, 2] = preference / ((ONE + back) * (ONE + back))
            for way in range(3):
                totals[way] += abs(shares[row, way])
    for row in range(size):
        for way in range(3):
            shares[row, way] /= max(totals[way], TRACE)
    return order, items[order], preferences[order], shares, since


@compiled
def linked(rows: Rows, tables: Tables, slots: Ints) -> tuple[Ints, Floats]:
    """The items that the stronger half of a history's links lead to, with their fixed sums."""
    (targets, weights), totals = tables, slots.view(np.float32)
    items, shares, size = rows.items, rows.shares, len(rows.items)
    room = (size - rows.first) * rows.depth + SEQUENCE_ROWS * targets.shape[2]
    keys, count = np.empty(room * len(targets) + 1, np.int32), np.uint64(0)
    for table in range(len(targets)):
        first, depth = _reach(rows, tables, table)
        own_targets, own_weights = targets[table], weights[table]
        even, mild, sharp = MIX[table, 0], MIX[table, 1], MIX[table, 2]
        for row in range(first - AHEAD, size):
            if row + AHEAD < size:  # all of it, which `describe` will want
                fetch_row(own_targets, items[row + AHEAD], depth)
                fetch_row(own_weights, items[row + AHEAD], depth)
            if row < first:
                continue
            gain = even * shares[row, 0] + mild * shares[row, 1] + sharp * shares[row, 2]
            item = np.uint64(items[row])
            for place in range(np.uint64((depth + 1) // 2)):
                key = np.uint32(own_targets[item, place])
                total = totals[key]
                keys[count] = key
                count += np.uint64(slots[key] == 0)
                totals[key] = total + (gain * own_weights[item, place] + TRACE)
    sums = np.empty(count, np.float32)
    for place in range(count):
        key = np.uint32(keys[place])
        sums[place], totals[key] = totals[key], 0
    return keys[:count], sums


@compiled
def pick(
    rows: Rows,
    tables: Tables,
    lifts: Floats,
    popular: Ints,
    allowed: Mask,
    left_out: Ints,
    counts: tuple[int, int],
    slots: Ints,
) -> Ints:
    """Of the linked items up to `counts[0]`, and then popular ones up to `counts[1]` in all."""
    (keys, sums), count = linked(rows, tables, slots), 0
    for key in left_out:
        slots[key] = 1
    values = np.zeros(len(keys), np.float32)
    for place, key in enumerate(keys):
        at = np.uint32(key)
        values[place] = sums[place] * lifts[at] * np.float32(allowed[at] & (slots[at] == 0))
    picked = np.empty(counts[1], np.int32)
    for place in largest(values, counts[0]):
        picked[count], slots[keys[place]] = keys[place], 1
        count += 1
    for key in popular:
        if count == len(picked):
            break
        if allowed[key] and not slots[key]:
            picked[count] = key
            count += 1
    for keys in (left_out, picked[:count]):
        for key in keys:
            slots[key] = 0
    return picked[:count]


@compiled
def describe(
    rows: Rows, keys: Ints, tables: Tables, embeddings: Embeddings, facts: Floats, slots: Ints
) -> Floats:
    """Keys × inputs, not yet squashed. No key may come twice."""
    items, shares, scales = rows.items, rows.shares, embeddings.scales
    for some in (items[rows.first :], keys):
        for key in some:
            fetch_row(scales, key, 1)
            fetch_row(facts, key, 1)
    inputs = np.zeros((len(keys), WIDTH), np.float32)
    for place, key in enumerate(keys):
        slots[key] = place + 1
    _add_links(rows, tables, rows.first, len(rows.items), slots, inputs)
    _add_embeddings(rows, embeddings, rows.first, len(rows.items), keys, inputs)

    usual_degree, repeats = np.float32(0), np.log(rows.purchases.sum() / len(rows.items))
    for row, item in enumerate(items):
        usual_degree += abs(shares[row, 0]) * facts[item, 0]
        if slots[item]:
            own = inputs[slots[item] - 1, OWNED:]
            own[0], own[1], own[4] = 1, np.log(rows.purchases[row]), not rows.seen[row]
            own[2], own[3] = np.log1p(rows.since[row, 0]), np.log1p(rows.since[row, 1])
    length = np.log1p(len(rows.items))
    for place, key in enumerate(keys):
        slots[key] = 0
        for fact in range(facts.shape[1]):
            inputs[place, FACT + fact] = facts[key, fact]
        inputs[place, DEGREE_GAP] = abs(facts[key, 0] - usual_degree)
        inputs[place, DEGREE_GAP + 1], inputs[place, DEGREE_GAP + 2] = length, usual_degree
        inputs[place, DEGREE_GAP + 3] = repeats
    return inputs


@compiled
def describe_each_row(
    rows: Rows, keys: Ints, tables: Tables, embeddings: Embeddings, slots: Ints
) -> Floats:
    """Counted rows × keys × inputs: each row's own part of the signals."""
    parts = np.zeros((len(rows.items) - rows.first, len(keys), WIDTH), np.float32)
    for place, key in enumerate(keys):
        slots[key] = place + 1
    for row in range(rows.first, len(rows.items)):
        _add_links(rows, tables, row, row + 1, slots, parts[row - rows.first])
        _add_embeddings(rows, embeddings, row, row + 1, keys, parts[row - rows.first])
    for key in keys:
        slots[key] = 0
    return parts


@compiled
def squash(inputs: Floats, knees: Floats) -> None:
    """Linear below its knee and a fourth root above: like asinh, and several times quicker."""
    for row in range(len(inputs)):
        for column in range(N_SIGNALS):
            value = inputs[row, column] / knees[column]
            root = np.sqrt(abs(value) + ONE)
            inputs[row, column] = value / (root * np.sqrt(root))


@compiled
def odds(inputs: Floats, knees: Floats, weights: tuple[Floats, ...]) -> Floats:
    """The exponential of a `Network`'s logits. Squashes `inputs` in place."""
    squash(inputs, knees)
    linear, inner, biases, outer, offset = weights
    hidden, found = inputs @ inner, np.empty(len(inputs), np.float32)
    for row in range(len(inputs)):
        logit = offset[0]
        for column in range(len(linear)):
            logit += inputs[row, column] * linear[column]
        for unit in range(len(outer)):
            logit += max(hidden[row, unit] + biases[unit], ZERO) * outer[unit]
        found[row] = np.exp(min(max(logit, -LOGIT_RANGE), LOGIT_RANGE))
    return found


@compiled
def _reach(rows: Rows, tables: Tables, table: int) -> tuple[int, int]:
    """The first row that is looked up in a table, and how many of its neighbours."""
    if table < SEQUENCE_TABLES_FROM:
        return rows.first, rows.depth
    return max(len(rows.items) - SEQUENCE_ROWS, 0), tables.targets.shape[2]


@compiled
def _add_links(
    rows: Rows, tables: Tables, start: int, end: int, slots: Ints, inputs: Floats
) -> None:
    (targets, weights), width = tables, tables.targets.shape[2]
    items, preferences, shares = rows.items, rows.preferences, rows.shares
    for table in range(len(targets)):
        (first, depth), column = _reach(rows, tables, table), np.uint64(3 * table)
        own_targets, own_weights = targets[table], weights[table]
        for row in range(max(first, start), end):
            item, preference = np.uint32(items[row]), preferences[row]
            even, mild, sharp = shares[row, 0], shares[row, 1], shares[row, 2]
            reach = np.uint64(depth if preference > 0 else width)
            for base in range(np.uint64(0), reach, BITS):
                # A bit per link first, as a processor cannot foresee which lead to a candidate.
                hits = np.uint64(0)
                for bit in range(min(reach - base, BITS)):
                    hits |= np.uint64(slots[np.uint32(own_targets[item, base + bit])] != 0) << bit
                while hits:
                    place = base + trailing_zeros(hits)  # type: ignore[call-arg]
                    hits &= hits - np.uint64(1)
                    at = np.uint32(slots[np.uint32(own_targets[item, place])] - 1)
                    weight = own_weights[item, place]
                    inputs[at, column] += weight * even
                    inputs[at, column + np.uint64(1)] += weight * mild
                    inputs[at, column + np.uint64(2)] += weight * sharp
                    if table == 0 and weight:
                        inputs[at, VOTES] += even
                        inputs[at, VOTES + 1] += even / np.float32(np.int32(place) + 3)
                        inputs[at, CLOSEST] = max(inputs[at, CLOSEST], weight * preference)
                        if preference < 0:
                            dislike = -preference / np.float32(1 + place / 10)
                            inputs[at, DISLIKED] = max(inputs[at, DISLIKED], dislike)


@compiled
def _add_embeddings(
    rows: Rows, embeddings: Embeddings, start: int, end: int, keys: Ints, inputs: Floats
) -> None:
    """Written out, since one pass over each vector takes half the time of matrix products."""
    vectors, scales, gains, sequence = embeddings
    items, shares = rows.items[start:end], rows.shares[start:end]
    tastes = _sums(vectors, items, shares, scales)
    drifts = _sums(sequence, items, shares, scales[:0])
    projections = np.zeros((len(RANKS), len(gains)), np.float32)
    for axis in range(len(gains)):
        for way in range(3):
            tastes[way, axis] *= gains[axis]
        for band, rank in enumerate(RANKS):
            projections[band, axis] = tastes[3, axis] * (axis < rank or band == len(RANKS) - 1)
    for place, key in enumerate(keys):
        coming = keys[min(place + AHEAD, len(keys) - 1)]
        fetch_row(vectors, coming, vectors.shape[1])
        fetch_row(sequence, coming, sequence.shape[1])
        even = mild = sharp = first = second = third = fourth = fifth = ZERO
        for axis in range(len(gains)):
            value = np.float32(vectors[key, axis])
            even += value * tastes[0, axis]
            mild += value * tastes[1, axis]
            sharp += value * tastes[2, axis]
            first += value * projections[0, axis]
            second += value * projections[1, axis]
            third += value * projections[2, axis]
            fourth += value * projections[3, axis]
            fifth += value * projections[4, axis]
        for way, total in enumerate((even, mild, sharp)):
            inputs[place, COSINE + way] = total * scales[key, 2]
        for band, total in enumerate((first, second, third, fourth, fifth)):
            inputs[place, RANK + band] = total * scales[key, 1]
        even = mild = sharp = ZERO
        for axis in range(sequence.shape[1]):
            value = np.float32(sequence[key, axis])
            even += value * drifts[0, axis]
            mild += value * drifts[1, axis]
            sharp += value * drifts[2, axis]
        for way, total in enumerate((even, mild, sharp)):
            inputs[place, SEQUENCE + way] = total


@compiled
def _sums(vectors: Ints, items: Ints, shares: Floats, scales: Floats) -> Floats:
    """Of the items' unit vectors under each recency, and then the history's projection."""
    width = vectors.shape[1]
    even, mild = np.zeros(width, np.float32), np.zeros(width, np.float32)
    sharp, projection = np.zeros(width, np.float32), np.zeros(width, np.float32)
    for row, item in enumerate(items):
        fetch_row(vectors, items[min(row + AHEAD, len(items) - 1)], width)
        into, unit = (scales[item, 0], scales[item, 2]) if len(scales) else (ONE, ONE)
        of_even, of_mild, of_sharp = shares[row, 0], shares[row, 1] * unit, shares[row, 2] * unit
        for axis in range(width):
            value = np.float32(vectors[item, axis])
            even[axis] += value * (of_even * unit)
            mild[axis] += value * of_mild
            sharp[axis] += value * of_sharp
            projection[axis] += value * (of_even * into)
    sums = np.empty((4, width), np.float32)
    for axis in range(width):
        sums[0, axis], sums[1, axis] = even[axis], mild[axis]
        sums[2, axis], sums[3, axis] = sharp[axis], projection[axis]
    return sums
