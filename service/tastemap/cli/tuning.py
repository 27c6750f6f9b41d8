"""`tastemap tune`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tastemap.cli.terminal import AsJson, connect, print_json, print_table, say
from tastemap.errors import ConflictError
from tastemap.progress import progress_bar

SIZES = ("dimensions", "clusters", "probes")
COLUMNS = {name: name for name in SIZES} | {
    "ndcg": "NDCG",
    "co_liking": "co-liking",
    "exact_found": "exact found",
    "similar_ms": "similar ms",
    "recommend_ms": "personal ms",
    "memory_mb": "MB",
}


def tune(
    budget_seconds: Annotated[
        float, Option(min=1, help="Start no fit that would end later.")
    ] = 120,
    max_latency_ms: Annotated[float | None, Option(min=0, help="To rank one list.")] = None,
    apply: Annotated[bool, Option("--apply", help="Fit with the pick; refits inherit it.")] = False,
    plot: Annotated[Path, Option(help="Where the plot goes.")] = Path("tastemap-tuning.html"),
    as_json: AsJson = False,
) -> None:
    """Weigh accuracy against speed over dimensions, clusters and probes."""
    from tastemap.config import load_config
    from tastemap.evaluation.tuning_report import write_plot
    from tastemap.jobs import evaluation, training
    from tastemap.jobs.training_data import computing_on

    database, config = connect(), load_config()
    with progress_bar() as progress, computing_on(config.dask_scheduler):
        report = evaluation.tune(database, budget_seconds, max_latency_ms, progress)
    write_plot(report, plot)
    if as_json:
        print_json(report)
    else:
        _print_report(report, plot)
    if not (pick := report["recommended"]):
        quickest = min(trial["latency_ms"] for trial in report["trials"])
        raise ConflictError(f"No setting is under {max_latency_ms} ms; the best is {quickest:.3f}.")
    if apply:
        with progress_bar() as progress:
            model = training.train(database, config, {name: pick[name] for name in SIZES}, progress)
        if model and model["held_back"]:
            raise ConflictError(
                f"Model {model['model_id']} has these sizes, but fits inherit from the active "
                f"model, which is pinned. Run `tastemap models activate {model['model_id']}`."
            )
        if model and not as_json:
            say(f"Model {model['model_id']} is active with these sizes, and later fits keep them.")


def _print_report(report: dict[str, Any], plot: Path) -> None:
    def mark(trial: dict[str, Any]) -> str:
        return "recommended" if trial["recommended"] else "*" * trial["best_trade_off"]

    trials = sorted(report["trials"], key=lambda trial: [trial[name] for name in SIZES])
    print_table([*COLUMNS.values(), ""], ([*map(t.get, COLUMNS), mark(t)] for t in trials))
    say("* No quicker setting is as accurate and finds as many of the exact neighbours.")
    say("Tried {sizes_tried} of {sizes_planned} sizes within the budget.".format(**report))
    say(f"The plot is in {plot}.")
    if pick := report["recommended"]:
        say(f"Recommended: {', '.join(f'{pick[name]} {name}' for name in SIZES)}.")
