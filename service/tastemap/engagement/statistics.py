"""Intervals for rates, and for the lift of one rate over another."""

import math
from typing import NamedTuple

ERROR_RATE = 0.05
Z_95 = 1.959964
LIKELY_LIFT = 0.15  # the sequential test is keenest near this; it is valid for any value


class Ratio(NamedTuple):
    """Successes over trials, such as clicks over impressions, from sums over users."""

    successes: float
    trials: float
    successes_squared: float
    products: float
    trials_squared: float

    @property
    def rate(self) -> float:
        return self.successes / self.trials

    @property
    def variance(self) -> float:
        """Of `rate`, by the delta method with the user as the unit.

        One more squared residual keeps a rate of 0 or 1 from looking certain.
        """
        rate = self.rate
        residuals = self.successes_squared - rate * (2 * self.products - rate * self.trials_squared)
        return (max(residuals, 0) + 1) / self.trials**2


class Lift(NamedTuple):
    """0.2 is 20% more. Infinite where the data set no bound."""

    estimate: float
    low: float
    high: float


def wilson_interval(successes: float, trials: float) -> tuple[float, float]:
    """95%, for independent trials."""
    if not trials:
        return 0.0, 1.0
    centre, total = successes + Z_95**2 / 2, trials + Z_95**2
    reach = Z_95 * math.sqrt(successes * (trials - successes) / trials + Z_95**2 / 4)
    low = (centre - reach) / total if successes else 0.0
    return low, (centre + reach) / total if successes < trials else 1.0


def sequential_z(variance: float, error_rate: float) -> float:
    """Standard errors that an estimated lift strays past, ever, with chance `error_rate`.

    This is the boundary of Robbins's normal mixture (the mixture sequential probability ratio
    test), so it holds however often the estimate is looked at.
    """
    growth = 1 + LIKELY_LIFT**2 / variance
    return math.sqrt(growth / (growth - 1) * math.log(growth / error_rate**2))


def sequential_lift(control: Ratio, variant: Ratio, error_rate: float = ERROR_RATE) -> Lift:
    """Fieller's interval for the ratio of two rates, at the sequential boundary.

    Both need trials, and at least one needs a success.
    """
    base, rate = control.rate, variant.rate
    relative_variance = (control.variance + variant.variance) / ((base + rate) / 2) ** 2
    z_squared = sequential_z(relative_variance, error_rate) ** 2
    # The ratios r that the data allow have (rate − r·base)² ≤ z²·(variance + r²·base's variance).
    square = base**2 - z_squared * control.variance
    constant = rate**2 - z_squared * variant.variance
    reach = rate * base + math.sqrt(max((rate * base) ** 2 - square * constant, 0))
    return Lift(
        rate / base - 1 if base else math.inf,
        constant / reach - 1 if constant > 0 else -1.0,
        reach / square - 1 if square > 0 else math.inf,
    )
