"""From a history to its candidates and their signals. Training and serving run the same loops.

`slots` maps item keys to places. It is all zeros before and after each call, so that no call does
work in proportion to the catalogue.
"""

import numpy as np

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
from tastemap.models.compiled import compiled, largest
from tastemap.records import DAY, Floats, Ints, Mask

ONE = np.float32(1)
MILD_POWER, SHARP_POWER = 0.7, 2.0  # a row counts (1 + rows since) to the minus this
OLDEST_DAYS = 3650.0  # also the age of an undated row
# Tables × recencies: the fixed sum that picks candidates.
MIX = np.array([[1, 0.5, 0.2], [0.7, 0.4, 0.15], [0, 0.5, 0.5], [0, 0.3, 0.2]], np.float32)
SEQUENCE_TABLES_FROM, SEQUENCE_ROWS = 2, 20  # only the latest rows are looked up in those


@compiled
def recency(preferences: Floats, times: Ints, counted: int) -> tuple[Floats, Floats]:
    """For rows oldest first: their shares of the history, and the days and rows since each.

    Rows with one time share their mean place. Only the last `counted` get a share.
    """
    size = len(times)
    shares, since = np.zeros((size, 3), np.float32), np.zeros((size, 2), np.float32)
    totals, start, end = np.zeros(3, np.float32), 0, 0
    for row in range(size):
        if row == end:
            start = row
            while end < size and times[end] == times[start]:
                end += 1
        back = size - (start + end + 1) / 2
        since[row, 0] = min((float(times[-1]) - float(times[row])) / DAY, OLDEST_DAYS)
        since[row, 1] = back
        if row >= size - counted:
            shares[row, 0] = preferences[row]
            shares[row, 1] = preferences[row] * (1 + back) ** -MILD_POWER
            shares[row, 2] = preferences[row] * (1 + back) ** -SHARP_POWER
            for way in range(3):
                totals[way] += abs(shares[row, way])
    for row in range(size):
        for way in range(3):
            shares[row, way] /= max(totals[way], np.float32(1e-30))
    return shares, since


@compiled
def linked(rows: Rows, tables: Tables, slots: Ints) -> tuple[Ints, Floats]:
    """Every item that the tables link to the history, with the fixed sum of those links."""
    size = len(rows.items)
    room = (size - rows.first) * rows.depth * len(tables.targets)
    room += SEQUENCE_ROWS * len(tables.targets) * tables.targets.shape[2]
    keys, sums, count = np.empty(room + 1, np.int32), np.zeros(room + 1, np.float32), 0
    for table in range(len(tables.targets)):
        first, depth = _reach(rows, tables, table)
        for row in range(first, size):
            gain = _dot(MIX[table], rows.shares[row])
            targets, weights = (
                tables.targets[table, rows.items[row]],
                tables.weights[table, rows.items[row]],
            )
            for place in range(depth):
                key = np.uint32(targets[place])  # unsigned, so never counted from the end
                slot = slots[key]
                is_new = slot == 0
                keys[count] = key
                count += is_new
                slots[key] = slot = count if is_new else slot
                sums[np.uint32(slot - 1)] += gain * weights[place]
    for key in keys[:count]:
        slots[key] = 0
    return keys[:count], sums[:count]


@compiled
def pick(
    found: tuple[Ints, Floats],
    lifts: Floats,
    popular: Ints,
    allowed: Mask,
    left_out: Ints,
    counts: tuple[int, int],
    slots: Ints,
) -> Ints:
    """Of the linked items up to `counts[0]`, and then popular ones up to `counts[1]` in all."""
    (keys, sums), count = found, 0
    for key in left_out:
        slots[key] = 1
    values = np.zeros(len(keys), np.float32)
    for place, key in enumerate(keys):
        values[place] = sums[place] * lifts[key] * (allowed[key] and not slots[key])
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
    inputs = np.zeros((len(keys), WIDTH), np.float32)
    for place, key in enumerate(keys):
        slots[key] = place + 1
    _add_links(rows, tables, rows.first, len(rows.items), slots, inputs)
    _add_embeddings(rows, embeddings, rows.first, len(rows.items), keys, inputs)

    usual_degree, repeats = np.float32(0), np.log(rows.purchases.sum() / len(rows.items))
    for row, item in enumerate(rows.items):
        usual_degree += abs(rows.shares[row, 0]) * facts[item, 0]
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
def _reach(rows: Rows, tables: Tables, table: int) -> tuple[int, int]:
    """The first row that is looked up in a table, and how many of its neighbours."""
    if table < SEQUENCE_TABLES_FROM:
        return rows.first, rows.depth
    return max(len(rows.items) - SEQUENCE_ROWS, 0), tables.targets.shape[2]


@compiled
def _add_links(
    rows: Rows, tables: Tables, start: int, end: int, slots: Ints, inputs: Floats
) -> None:
    for table in range(len(tables.targets)):
        first, depth = _reach(rows, tables, table)
        for row in range(max(first, start), end):
            targets, weights = (
                tables.targets[table, rows.items[row]],
                tables.weights[table, rows.items[row]],
            )
            preference, shares = rows.preferences[row], rows.shares[row]
            even, mild, sharp = shares[0], shares[1], shares[2]
            for place in range(depth if preference > 0 else len(targets)):
                slot, weight = slots[np.uint32(targets[place])], weights[place]
                if not slot or not weight:
                    continue
                at = np.uint32(slot - 1)
                inputs[at, 3 * table] += weight * even
                inputs[at, 3 * table + 1] += weight * mild
                inputs[at, 3 * table + 2] += weight * sharp
                if table == 0:
                    inputs[at, VOTES] += even
                    inputs[at, VOTES + 1] += even / np.float32(place + 3)
                    inputs[at, CLOSEST] = max(inputs[at, CLOSEST], weight * preference)
                    if preference < 0:
                        dislike = -preference / np.float32(1 + place / 10)
                        inputs[at, DISLIKED] = max(inputs[at, DISLIKED], dislike)


@compiled
def _add_embeddings(
    rows: Rows, embeddings: Embeddings, start: int, end: int, keys: Ints, inputs: Floats
) -> None:
    vectors, scales, gains, sequence = embeddings
    # The history's sum of unit vectors under each recency, and then its projection.
    tastes = np.zeros((4, vectors.shape[1]), np.float32)
    drifts = np.zeros((3, sequence.shape[1]), np.float32)
    for row in range(start, end):
        item = rows.items[row]
        _add_scaled(tastes[3], vectors[item], rows.shares[row, 0] * scales[item, 0])
        for way in range(3):
            _add_scaled(tastes[way], vectors[item], rows.shares[row, way] * scales[item, 2])
            _add_scaled(drifts[way], sequence[item], rows.shares[row, way])
    for way in range(3):
        for axis in range(len(gains)):
            tastes[way, axis] *= gains[axis]
    for place, key in enumerate(keys):
        low, total = 0, np.float32(0)
        for band, rank in enumerate(RANKS):
            high = rank if band < len(RANKS) - 1 else len(gains)
            total += _dot(vectors[key, low:high], tastes[3, low:high])
            inputs[place, RANK + band], low = total * scales[key, 1], high
        for way in range(3):
            inputs[place, COSINE + way] = _dot(vectors[key], tastes[way]) * scales[key, 2]
            inputs[place, SEQUENCE + way] = _dot(sequence[key], drifts[way])


@compiled
def _dot(one: Floats, other: Floats) -> np.float32:
    total = np.float32(0)
    for axis in range(len(one)):
        total += one[axis] * other[axis]
    return total


@compiled
def _add_scaled(total: Floats, vector: Floats, factor: np.float32) -> None:
    for axis in range(len(total)):
        total[axis] += factor * vector[axis]
