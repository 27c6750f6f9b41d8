"""`tastemap engagement` and `learn`."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import typer

from tastemap.cli.terminal import AsJson, connect, print_json, print_table, say
from tastemap.progress import progress_bar

app = typer.Typer()

_DAY = ["%Y-%m-%d"]
_COUNTS = ("impressions", "clicks", "conversions")


@app.command()
def engagement(
    by: Literal["placement", "model", "variant", "position", "day"] = "placement",
    placement: Annotated[str | None, typer.Option(help="Only this placement.")] = None,
    experiment: Annotated[
        int | None, typer.Option(min=1, max=2**31 - 1, help="Only this experiment.")
    ] = None,
    since: Annotated[datetime | None, typer.Option(formats=_DAY, help="The first day.")] = None,
    until: Annotated[datetime | None, typer.Option(formats=_DAY, help="The last day.")] = None,
    as_json: AsJson = False,
) -> None:
    """CTR, CVR and conversion value of tracked lists, with 95% intervals."""
    from tastemap.engagement.reports import engagement_rows
    from tastemap.store.engagement import Scope

    scope = Scope(placement, experiment, since and since.date(), until and until.date())
    rows = engagement_rows(connect(), by, scope)
    if as_json:
        return print_json({"rows": rows})
    if not rows:
        return say("No tracked lists to count. Request a list with `placement=NAME` to track it.")
    return print_table([by, *_COUNTS, "value", "CTR", "CVR"], map(_cells, rows))


def _cells(row: dict[str, Any]) -> list[str]:
    of = f" (experiment {row['experiment_id']})" if row["experiment_id"] else ""
    rate = "{:.2%} ({:.2%} to {:.2%})".format
    return [
        f"{row['key'] or '(none)'}{of}",
        *(f"{row[name]:,}" for name in _COUNTS),
        f"{row['value']:,.2f}",
        *(rate(row[name], *row[f"{name}_interval"]) for name in ("ctr", "cvr")),
    ]


@app.command()
def learn() -> None:
    """Fit a reranker to the clicks, and roll up old logs, as the scheduler does."""
    from tastemap.config import load_config
    from tastemap.jobs import feedback

    database, now = connect(), datetime.now(UTC)
    with progress_bar("Learning from clicks"):
        rolled_up = feedback.roll_up_logs(database, load_config(), now)
        status = feedback.learn_from_clicks(database, now)
    say(f"Rolled up {rolled_up:,} old lists.")
    say(status["message"])
    say(f"The {status['kind']} reranker is on." if status["active"] else "No reranker is on.")
