"""What a sweep found: the best trade-offs, the one to pick, and the plot."""

from pathlib import Path
from typing import Any

from tastemap.store.database import Database
from tastemap.store.state import read_note, write_note

Trial = dict[str, Any]
Report = dict[str, Any]

AS_GOOD = 0.99  # of the best accuracy: smaller gaps are noise
ENOUGH_FOUND = 0.95  # of the exact neighbours, as the default number of probes promises
NOTE = "tuning"


def judge(trials: list[Trial], max_latency_ms: float | None) -> Report:
    """Adds each trial's `accuracy`, `latency_ms` and marks. `recommended` is None if none fits.

    Accuracy is the mean of NDCG and co-liking, each as a share of the best trial's. Latency is
    that of the slower list.
    """
    bests = {name: max(trial[name] for trial in trials) for name in ("ndcg", "co_liking")}
    for trial in trials:
        shares = [trial[name] / best for name, best in bests.items() if best] or [1]
        trial["accuracy"] = sum(shares) / len(shares)
        trial["latency_ms"] = max(trial["similar_ms"], trial["recommend_ms"])
    for trial in trials:
        trial["best_trade_off"] = not any(_beats(other, trial) for other in trials)
    allowed = [t for t in trials if max_latency_ms is None or t["latency_ms"] <= max_latency_ms]
    choices = [t for t in allowed if t["exact_found"] >= ENOUGH_FOUND] or allowed
    bar = AS_GOOD * max((trial["accuracy"] for trial in choices), default=0)
    pick = min((t for t in choices if t["accuracy"] >= bar), key=_cost, default=None)
    for trial in trials:
        trial["recommended"] = trial is pick
    return {"trials": trials, "recommended": pick, "max_latency_ms": max_latency_ms}


def _cost(trial: Trial) -> float:
    return float(trial["similar_ms"] + trial["recommend_ms"])


def _beats(one: Trial, other: Trial) -> bool:
    better = all(one[name] >= other[name] for name in ("accuracy", "exact_found"))
    return better and _cost(one) < _cost(other)


def save_report(database: Database, report: Report) -> None:
    with database.write() as connection:
        write_note(database, connection, NOTE, report)


def latest_report(database: Database) -> Report | None:
    with database.read() as connection:
        report: Report | None = read_note(connection, NOTE)
    return report


def tuning_figure(report: Report) -> dict[str, Any]:
    """A Plotly figure: accuracy against time."""
    trials = report["trials"]
    groups = {
        "Other settings": ([t for t in trials if not t["best_trade_off"]], "#9aa3b2", 7, "circle"),
        "Best trade-offs": ([t for t in trials if t["best_trade_off"]], "#3b6fe0", 9, "circle"),
        "Recommended": ([t for t in trials if t["recommended"]], "#e8833a", 17, "star"),
    }
    hover = (
        "{dimensions} dimensions, {clusters} clusters, {probes} probes<br>NDCG {ndcg:.3f}, "
        "co-liking {co_liking:.3f}<br>{exact_found:.0%} of exact neighbours, {memory_mb:.1f} MB"
    )
    return {
        "data": [
            {
                "type": "scatter",
                "mode": "markers",
                "name": name,
                "x": [_cost(trial) for trial in members],
                "y": [trial["accuracy"] for trial in members],
                "text": [hover.format(**trial) for trial in members],
                "hoverinfo": "text",
                "marker": {"color": colour, "size": size, "symbol": symbol},
            }
            for name, (members, colour, size, symbol) in groups.items()
        ],
        "layout": {
            "xaxis": {"title": {"text": "Milliseconds for one similar and one personal list"}},
            "yaxis": {"title": {"text": "Accuracy, as a share of the best"}, "tickformat": ".0%"},
        },
    }


def write_plot(report: Report, path: Path) -> None:
    """One HTML file that opens offline."""
    from plotly.io import to_html

    from tastemap.files.export import replacing

    with replacing(path) as file:
        file.write(to_html(tuning_figure(report), validate=False).encode())
