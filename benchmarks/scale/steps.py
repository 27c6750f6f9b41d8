"""A size of data, and the time and memory of each step at that size."""

from dataclasses import dataclass

from benchmarks.harness import Run, report


@dataclass(frozen=True)
class Size:
    users: int
    items: int
    ratings: int
    has_targets: bool = False  # some hold for one size only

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
