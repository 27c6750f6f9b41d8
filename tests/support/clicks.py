"""Tracked lists and events, for tests of the feedback loop."""

import random
from datetime import UTC, datetime, timedelta

from sqlalchemy import select

from tastemap.store.engagement import roll_up
from tastemap.store.schema import metadata

BREAKDOWNS = ["placement", "model", "variant", "position", "day"]
COUNTS = ["impressions", "clicks", "conversions", "value"]
READ_KEY = {"authorization": "Bearer public"}


def show(site, user_id="u0", placement="home", **parameters):
    return site.read(f"/v1/users/{user_id}/recommendations", placement=placement, **parameters)


def ids(shown):
    return [item["item_id"] for item in shown["items"]]


def click(shown, place=0):
    return {"list_id": shown["list_id"], "item_id": ids(shown)[place], "type": "click"}


def conversion(shown, place=0, **more):
    return click(shown, place) | {"type": "conversion", **more}


def send(site, *events):
    return site.send_json("/v1/events", list(events))


def counts(site, by="placement", **filters):
    rows = site.read("/v1/engagement", by=by, **filters)["rows"]
    return {row["key"]: tuple(row[name] for name in COUNTS) for row in rows}


def start_experiment(site, *variants, **more):
    """Gives its path. The variants are named a, b and so on."""
    named = [{"name": name, **variant} for name, variant in zip("abc", variants, strict=False)]
    started = site.send_json("/v1/experiments", {"name": "Trial", "variants": named, **more})
    return f"/v1/experiments/{started['experiment_id']}"


def browse(site, visits, chance, seed=0, **parameters):
    """Planted users click each shown item with `chance(shown, place)`. Gives the share clicked."""
    dice, events, impressions = random.Random(seed), [], 0
    for visit in range(visits):
        shown = show(site, f"u{visit % 600}", **parameters)
        places = range(len(shown["items"]))
        events += [click(shown, n) for n in places if dice.random() < chance(shown, n)]
        impressions += len(places)
    send(site, *events)
    return len(events) / impressions


def roll_up_everything(site):
    return roll_up(site.database, datetime.now(UTC) + timedelta(1))


def stored_rows(site):
    """Every table's rows, by the table's name."""
    with site.database.read() as connection:
        return {name: connection.execute(select(t)).all() for name, t in metadata.tables.items()}
