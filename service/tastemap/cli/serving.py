"""`tastemap demo`, `serve`, `scheduler`, `migrate` and `copy`."""

import shlex
from typing import Annotated

import typer

from tastemap.cli.models import report_model
from tastemap.cli.terminal import connect, print_table, say
from tastemap.errors import ConflictError, InputError
from tastemap.progress import progress_bar

app = typer.Typer()

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 8000


@app.command()
def demo(
    movielens: Annotated[
        str | None, typer.Option(help="Real ratings: 100k, small, 1m, 32m, a folder or a zip.")
    ] = None,
    shop: Annotated[bool, typer.Option("--shop", help="A simulated shop with orders.")] = False,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="8000, or a free one.")] = None,
) -> None:
    """Load a sample into a temporary database, train, and serve it."""
    import tempfile

    from tastemap import server
    from tastemap.config import load_config
    from tastemap.jobs.imports import import_data_set, import_sample_shop
    from tastemap.jobs.training import train
    from tastemap.store.database import open_database

    if shop and movielens:
        raise InputError("Choose either --shop or --movielens.")
    with tempfile.TemporaryDirectory(prefix="tastemap-demo-", ignore_cleanup_errors=True) as folder:
        config = load_config().model_copy(update={"database_url": f"sqlite:///{folder}/demo.db"})
        try:
            port = server.check_address(config, LOOPBACK, DEFAULT_PORT if port is None else port)
        except ConflictError:
            if port is not None:
                raise
            port = server.check_address(config, LOOPBACK, 0)
        database = open_database(config.database_url)
        with progress_bar("Loading") as progress:
            if shop:
                import_sample_shop(database, config, progress)
            else:
                import_data_set(database, movielens, progress)
            model = train(database, config, {}, progress)
        sample = "a simulated shop" if shop else "real films and simulated viewers"
        say(f"Loaded {'MovieLens, by GroupLens' if movielens else sample}.")
        if model:
            report_model(model)
        address = f"http://{LOOPBACK}:{port}"
        key = ' -H "Authorization: Bearer $TASTEMAP_API_KEY"' if config.api_key else ""
        path = "together?item_id=1" if shop else "items/1/similar"
        banner = (
            f"\n  Dashboard  {address}\n  API docs   {address}/docs\n"
            f"  Try        curl {shlex.quote(f'{address}/v1/{path}')}{key}\n\n"
            "Ctrl-C stops the demo and removes its data."
        )
        quiet = config.model_copy(update={"log_level": "warning"})
        server.serve(quiet, LOOPBACK, port, on_ready=lambda: typer.echo(banner))


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="Beyond loopback needs TASTEMAP_API_KEY.")] = LOOPBACK,
    port: Annotated[int, typer.Option(min=0, max=65535)] = DEFAULT_PORT,
    workers: Annotated[int, typer.Option(min=1, help="One per core is a good start.")] = 1,
    scheduler: Annotated[bool, typer.Option(help="Also run scheduled and requested fits.")] = True,
) -> None:
    """Serve the API and the dashboard."""
    from tastemap import server
    from tastemap.config import load_config

    config = load_config()
    server.serve(config, host, server.check_address(config, host, port), workers, scheduler)


@app.command()
def scheduler() -> None:
    """Run scheduled and requested fits, without serving."""
    import threading
    from datetime import UTC, datetime

    from tastemap.config import load_config
    from tastemap.jobs.scheduler import Scheduler
    from tastemap.logs import configure_logging

    config = load_config()
    configure_logging(config.log_level)
    Scheduler(connect(), config, datetime.now(UTC)).run(threading.Event())


@app.command()
def migrate() -> None:
    """Bring the database's schema up to date."""
    from tastemap.config import load_config
    from tastemap.store.database import Database

    Database(load_config().database_url).prepare(upgrade=True)
    say("The schema is up to date.")


@app.command()
def copy(
    url: Annotated[
        str, typer.Argument(help="postgresql://user:password@host/name or sqlite:///file.db")
    ],
) -> None:
    """Copy the whole database into an empty one, such as from SQLite to PostgreSQL."""
    from tastemap.config import load_config
    from tastemap.store.copying import copy_database

    with progress_bar("Copying") as progress:
        sizes = copy_database(load_config().database_url, url, progress)
    print_table(["table", "rows"], [(name, f"{size:,}") for name, size in sizes.items() if size])
    say("Copied. Set TASTEMAP_DATABASE_URL to the new database, and restart Tastemap.")
