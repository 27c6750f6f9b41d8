"""A size of data, and the time and memory of each step at that size."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from benchmarks.harness import Run, report
from benchmarks.interactions import LINES_PER_CUSTOMER


@dataclass(frozen=True)
class Size:
    users: int
    items: int
    ratings: int
    targets: Mapping[str, float] = field(default_factory=dict)  # those that hold for it alone

    @property
    def customers(self) -> int:
        return self.order_lines // LINES_PER_CUSTOMER - 1

    @property
    def order_lines(self) -> int:
        return self.ratings // 25

    def __str__(self) -> str:
        return f"{self.users:,} users, {self.items:,} items, {self.ratings:,} simulated ratings"


class Steps(dict[str, Run]):
    def add(self, name: str, run: Run, at_most_seconds: float | None = None) -> None:
        self[name] = run
        what = f"{name} ({run.peak_mb:,.0f} MB)"
        if run.seconds < 0.1 and not at_most_seconds:
            report(what, run.seconds * 1000, "ms")
        else:
            report(what, run.seconds, "s", at_most=at_most_seconds)
