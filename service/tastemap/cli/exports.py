"""`tastemap export` and `predict`."""

from pathlib import Path
from typing import Annotated

import typer

from tastemap.cli.file_options import with_file_options
from tastemap.cli.list_options import Asked, with_list_options
from tastemap.cli.terminal import Method, Seen, connect, say
from tastemap.files.options import ReadOptions
from tastemap.progress import progress_bar

app = typer.Typer()
export_app = typer.Typer(help="Write data or lists to a file.", no_args_is_help=True)
app.add_typer(export_app, name="export")

Output = Annotated[Path, typer.Option("--output", "-o", help="Ends in .csv, .jsonl or .parquet.")]
Fields = Annotated[str, typer.Option(help="More columns, such as title,attr.price,rule.")]


@export_app.command()
def ratings(output: Output) -> None:
    """user_id, item_id, rating, rated_at."""
    from tastemap.jobs.exports import export_ratings

    with progress_bar() as progress:
        rows = export_ratings(connect(), output, progress)
    _report(rows, output)


@export_app.command()
def interactions(output: Output) -> None:
    """user_id, visitor_id, item_id, type, quantity, order_id, value, occurred_at, event_id."""
    from tastemap.jobs.exports import export_interactions

    with progress_bar() as progress:
        rows = export_interactions(connect(), output, progress)
    _report(rows, output)


@export_app.command()
def items(output: Output) -> None:
    """The catalogue, hidden items included."""
    from tastemap.jobs.exports import export_items

    _report(export_items(connect(), output), output)


@export_app.command()
@with_list_options
def similar(asked: Asked, output: Output, fields: Fields = "") -> None:
    """item_id, similar_item_id, rank, score: every item's neighbours."""
    from tastemap.engine.options import SimilarOptions
    from tastemap.jobs.list_exports import export_similar

    query = asked.checked(SimilarOptions).query._replace(fields=_names(fields))
    with progress_bar() as progress:
        rows = export_similar(connect(), output, query, progress)
    _report(rows, output)


@export_app.command()
@with_list_options
def recommendations(
    asked: Asked,
    output: Output,
    fields: Fields = "",
    method: Method = None,
    seen: Seen = "exclude",
    users: Annotated[Path | None, typer.Option(help="A file of user ids, if not everyone.")] = None,
    exclude_from: Annotated[
        list[Path] | None, typer.Option(help="An earlier export: no one gets those items again.")
    ] = None,
) -> None:
    """user_id, item_id, rank, score: every user's list."""
    from tastemap.engine.options import PersonalOptions
    from tastemap.jobs.list_exports import export_recommendations

    query = asked.checked(PersonalOptions, method=method, seen=seen).query
    with progress_bar() as progress:
        rows = export_recommendations(
            connect(),
            output,
            query._replace(fields=_names(fields)),
            progress,
            users,
            exclude_from or (),
        )
    _report(rows, output)


@app.command()
@with_file_options
def predict(options: ReadOptions, pairs_file: Path, output: Output) -> None:
    """Predict a rating for each user and item in a file, in its order."""
    from tastemap.jobs.exports import export_predictions

    with progress_bar("Predicting"):
        counts = export_predictions(connect(), pairs_file, options, output)
    _report(counts.rows, output)
    say(
        f"Fell back for {counts.unknown_users:,} rows with an unknown user and "
        f"{counts.unknown_items:,} with an unknown item."
    )


def _names(fields: str) -> list[str]:
    return [*dict.fromkeys(name.strip() for name in fields.split(",") if name.strip())]


def _report(rows: int, output: Path) -> None:
    say(f"Wrote {rows:,} rows to {output}.")
