"""From a rating on any scale to how much it says for or against an item."""

from dataclasses import dataclass

import numpy as np

from tastemap.records import Floats

BARE_LIKING = 1.0  # "watched or bought"
NEUTRAL_SHARE = 0.4  # of the way up the scale: between two and three stars of five
STAR_LIKINGS = (-0.25, 0.0, 0.6, 1.0)  # at the bottom, at neutral, a little above it, at the top
AMOUNTS_NEAR_TOP = 0.03  # the most of their rows that amounts have in the top quarter of the range
AMOUNT_LIKINGS = (0.0, 0.5, 1.0)  # of nothing, of the least amount, of a large one


@dataclass(frozen=True)
class LikingCurve:
    """Piecewise linear through (values, likings), and flat beyond both ends."""

    values: Floats
    likings: Floats

    def __call__(self, values: Floats) -> Floats:
        likings = np.interp(values, self.values, self.likings).astype(np.float32)
        likings[np.isnan(values)] = BARE_LIKING
        return likings


def fit_liking_curve(values: Floats) -> LikingCurve:
    """Read the scale off the values, ignoring a stray one far outside it."""
    values = values[~np.isnan(values)]
    if not len(values):
        values = np.array([1.0, 5.0])  # the commonest scale, until the data shows its own
    low, top = np.quantile(values, [0.001, 0.999], method="nearest").tolist()
    if low == top:
        low, top = float(values.min()), float(values.max())

    # Data that holds only fours and fives is still on a scale that starts at one.
    bottom = min(low, 1.0) if top > 1 else low
    if bottom == top:
        bottom -= max(1.0, abs(top))
    neutral = 0.0 if bottom < 0 < top else bottom + NEUTRAL_SHARE * (top - bottom)

    thins_out = np.mean((values > low) & (values <= neutral)) > np.mean(values > neutral)
    if low >= 0 and thins_out and np.mean(values > top - (top - bottom) / 4) < AMOUNTS_NEAR_TOP:
        # Plays or purchases: most rows are small, and none of them is a complaint.
        least = float(values[values > 0].min())
        return LikingCurve(np.array([0, least, max(neutral, 2 * least)]), np.array(AMOUNT_LIKINGS))
    knots = [bottom, neutral, neutral + (top - neutral) / 6, top]
    return LikingCurve(np.array(knots), np.array(STAR_LIKINGS))
