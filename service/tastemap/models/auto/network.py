"""Weighs a candidate's inputs: fixed weights, plus a learned linear part and one hidden layer."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tastemap.models.auto.columns import DISLIKED, NAMES, OWNED, WIDTH
from tastemap.records import Floats

FIXED_WEIGHTS = {
    **{"near_even": 0.3, "near_mild": 0.3, "after_mild": 0.3, "before_mild": 0.2},
    **{"cosine_mild": 0.5, "rank_16": 0.4, "week_trend": 0.5},
    **{"own": 1, "times_bought": 1, "disliked": -8},
}
FIXED_OFFSET = -7
HIDDEN_UNITS = 32
BATCH, MOST_STEPS, MOST_EPOCHS = 64, 1500, 30
RATE, DECAY = 0.02, 0.2
HALF_RATE_EXAMPLES = 1000  # fewer examples take smaller steps, and so stay near the fixed weights
LEAST_SPREAD = 0.1  # an input that barely varied in training must not be blown up when it does


class Examples(NamedTuple):
    """For each, a sample of one list's candidates."""

    inputs: Floats  # examples × candidates × inputs
    wanted: Floats  # examples × candidates: the preference weight that followed, or 0
    offsets: Floats  # examples × candidates: minus the log of the chance of being in the sample


@dataclass(frozen=True)
class Network:
    linear: Floats  # inputs
    inner: Floats  # inputs × units
    biases: Floats  # units
    outer: Floats  # units
    offset: Floats  # one number, which makes a list's scores sum to about 1

    @classmethod
    def fixed(cls) -> Network:
        linear = np.array([FIXED_WEIGHTS.get(name, 0) for name in NAMES], np.float32)
        no_units = np.zeros((WIDTH, 0), np.float32)
        return cls(linear, no_units, linear[:0], linear[:0], np.array([FIXED_OFFSET], np.float32))

    @property
    def weights(self) -> tuple[Floats, ...]:
        return self.linear, self.inner, self.biases, self.outer, self.offset


def learn(examples: Examples, seed: int) -> Network:
    """Adam on a softmax over each example's candidates, which scikit-learn's networks lack."""
    random, start, count = np.random.default_rng(seed), Network.fixed(), len(examples.inputs)
    sample = examples.inputs[:: count // 500 + 1].reshape(-1, WIDTH)
    means, spreads = sample.mean(axis=0), np.maximum(sample.std(axis=0), LEAST_SPREAD)
    spreads[DISLIKED] = np.inf  # people do go on to rate what is like their dislikes
    wanted = examples.wanted / np.sqrt(examples.wanted.sum(axis=1, keepdims=True))
    standard = Examples(
        (examples.inputs - means) / spreads,
        wanted / wanted.sum(axis=1).mean(),
        examples.offsets + examples.inputs @ start.linear,
    )
    inner = random.standard_normal((WIDTH, HIDDEN_UNITS), np.float32) / np.float32(2 * WIDTH**0.5)
    inner[OWNED] += np.resize([1, -1], HIDDEN_UNITS)  # half of the units start on own items
    parts = [np.zeros(WIDTH, np.float32), inner, *np.zeros((2, HIDDEN_UNITS), np.float32)]
    moments = [(np.zeros_like(part), np.zeros_like(part)) for part in parts]
    steps = min(MOST_STEPS, MOST_EPOCHS * count // BATCH)
    for step in range(1, steps + 1):
        rows = random.integers(count, size=BATCH)
        slopes = _slopes(parts, Examples(*(array[rows] for array in standard)))
        rate = RATE * count / (count + HALF_RATE_EXAMPLES) * min(1, 2.01 - 2 * step / steps)
        for part, slope, (mean, square) in zip(parts, slopes, moments, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            size = np.sqrt(square / (1 - 0.99**step)) + 1e-7
            part -= rate * (mean / (1 - 0.9**step) / size + DECAY * part)

    some = Examples(*(array[:: count // 500 + 1] for array in standard))
    total = np.median(np.logaddexp.reduce(_forward(parts, some)[1], axis=1))
    linear, inner, biases, outer = parts
    linear, inner = linear / spreads, inner / spreads[:, None]
    offset = np.array([-total - means @ linear], np.float32)
    return Network(start.linear + linear, inner, biases - means @ inner, outer, offset)


def _forward(parts: list[Floats], batch: Examples) -> tuple[Floats, Floats]:
    """The hidden layer, and examples × candidates of logits."""
    linear, inner, biases, outer = parts
    inputs = batch.inputs.reshape(-1, WIDTH)
    hidden = inputs @ inner
    np.maximum(np.add(hidden, biases, out=hidden), 0, out=hidden)
    return hidden, (inputs @ linear + hidden @ outer).reshape(batch.offsets.shape) + batch.offsets


def _slopes(parts: list[Floats], batch: Examples) -> list[Floats]:
    hidden, logits = _forward(parts, batch)
    inputs, outer = batch.inputs.reshape(-1, WIDTH), parts[3]
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    expected = odds * (batch.wanted.sum(axis=1) / odds.sum(axis=1))[:, None]
    errors, active = (expected - batch.wanted).ravel() / len(odds), (hidden > 0).astype(np.float32)
    of_biases, of_outer = errors @ active * outer, errors @ hidden
    active *= errors[:, None]
    return [errors @ inputs, inputs.T @ active * outer, of_biases, of_outer]
