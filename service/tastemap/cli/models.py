"""`tastemap train`, `evaluate` and `models`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tastemap import limits
from tastemap.cli.file_options import with_file_options
from tastemap.cli.terminal import AsJson, Limit, connect, print_json, print_table, say
from tastemap.cli.tuning import tune
from tastemap.files.options import ReadOptions
from tastemap.models import RecipeName
from tastemap.progress import progress_bar

if TYPE_CHECKING:
    from tastemap.store.rows import ModelRow

app = typer.Typer()
models_app = typer.Typer(help="List models, roll back, lift a pin.", no_args_is_help=True)
app.add_typer(models_app, name="models")
app.command()(tune)

TASKS = {  # each score of the model, and those of its baselines
    "ndcg": ("", {"popular_ndcg": "popular items get", "recent_ndcg": "recent bestsellers"}),
    "next_basket_ndcg": (" of next baskets", {"most_bought_ndcg": "their own most bought get"}),
    "together_ndcg": (" of what goes together", {"same_order_ndcg": "same-order counts get"}),
}


@app.command()
def train(
    recipe: Annotated[
        RecipeName | None, typer.Option(help="Naming one drops inherited sizes.")
    ] = None,
    dimensions: Annotated[int | None, typer.Option(min=1, max=limits.DIMENSIONS)] = None,
    clusters: Annotated[int | None, typer.Option(min=1, max=limits.CLUSTERS)] = None,
    scale: Annotated[
        str | None,
        typer.Option(help="How to read values from now on: a range such as 1..5, amounts or auto."),
    ] = None,
) -> None:
    """Fit a model and make it active. What is left out comes from the active model."""
    from tastemap.config import load_config
    from tastemap.engine.options import TrainingRequest
    from tastemap.jobs import training

    asked = {"recipe": recipe, "dimensions": dimensions, "clusters": clusters, "scale": scale}
    options = TrainingRequest.checked(asked).model_dump(exclude_none=True)
    with progress_bar() as progress:
        model = training.train(connect(), load_config(), options, progress)
    if model:
        report_model(model)


def report_model(model: ModelRow) -> None:
    say(
        "Model {model_id} ({recipe}): {ratings:,} ratings, {users:,} users, {items:,} items; "
        "{dimensions} dimensions, {clusters} clusters, explained variance "
        "{explained_variance:.3f}.".format(**model)
    )
    say(str(model["scale"]))
    scores = model["scores"]
    for name, (task, baselines) in TASKS.items():
        beside = [f"{words} {scores[n]:.3f}" for n, words in baselines.items() if n in scores]
        if name in scores:
            say(f"Validation NDCG@20{task} is {scores[name]:.3f}; {', '.join(beside)}.")
    say(f"Not activated. {model['held_back']}" if model["held_back"] else "It is now active.")


@app.command()
@with_file_options
def evaluate(
    options: ReadOptions,
    test: Annotated[Path | None, typer.Option(help="Rows to test on, not a split.")] = None,
    baselines: Annotated[bool, typer.Option(help="Also the classic and textbook methods.")] = True,
    limit: Limit = 20,
    as_json: AsJson = False,
) -> None:
    """Score the model beside baselines, on ratings that none of them has seen."""
    from tastemap.jobs import evaluation

    with progress_bar() as progress:
        report = evaluation.evaluate(
            connect(), test, options, baselines=baselines, limit=limit, progress=progress
        )
    if as_json:
        return print_json(report)
    say(
        "{test_rows:,} test rows ({split} split), of which {unknown_user_rows:,} have an unknown "
        "user and {unknown_item_rows:,} an unknown item.".format(**report)
    )
    if report["past_rows"] > report["test_rows"] / 2:
        say(
            "Most of them are older than rows that the model saw, while its lists are for what "
            "comes next. Split by time, or import the ratings with `--column rated_at=none`."
        )
    length = report["list_length"]
    return print_table(
        ["method", f"Recall@{length}", f"NDCG@{length}", "coverage", "RMSE", "users"],
        ([name, *scores.values()] for name, scores in report["scores"].items()),
    )


@models_app.command("list")
def list_models(as_json: AsJson = False) -> None:
    """The models that are kept, newest first."""
    from tastemap.store import models

    with connect().read() as connection:
        kept = models.list_models(connection)
    if as_json:
        return print_json({"models": kept})
    sizes = ["recipe", "ratings", "dimensions", "clusters"]
    return print_table(
        ["id", "fitted (UTC)", *sizes, "NDCG@20", "state"],
        (
            [model["model_id"], f"{model['created_at']:%Y-%m-%d %H:%M}"]
            + [model.get(name) for name in sizes]
            + [model["scores"].get("ndcg"), _state(model)]
            for model in kept
        ),
    )


def _state(model: ModelRow) -> str:
    if model["active"]:
        return "active, pinned" if model["pinned"] else "active"
    return f"held back: {model['held_back']}" if model["held_back"] else ""


@models_app.command()
def activate(model_id: int) -> None:
    """Serve this model, and pin it so that later fits do not replace it."""
    from tastemap.engine.model_cache import ModelCache
    from tastemap.store import models

    ModelCache(database := connect()).require_loadable([model_id])
    models.activate_model(database, model_id)
    say(f"Model {model_id} is active, and pinned until `tastemap models release`.")


@models_app.command()
def release() -> None:
    """Lift the pin, so that the next fit replaces the active model."""
    from tastemap.store import models

    say(f"Model {models.release_model(connect())['model_id']} serves until the next fit.")
