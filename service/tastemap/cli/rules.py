"""`tastemap rules`."""

from typing import Annotated, Literal

import typer

from tastemap.cli.terminal import AsJson, connect, print_json, print_table, say

app = typer.Typer(help="Pin, boost, bury or block items.", no_args_is_help=True)


@app.command()
def add(
    action: Literal["pin", "boost", "bury", "block"],
    name: str,
    item: Annotated[list[str] | None, typer.Option(help="An item's id.")] = None,
    filter_: Annotated[
        list[str] | None,
        typer.Option("--filter", metavar="NAME=VALUE", help="Such as attr.in_stock=false."),
    ] = None,
    placement: Annotated[str | None, typer.Option(help="If not on every list.")] = None,
    position: Annotated[int | None, typer.Option(help="Of a pin; 1 is first.")] = None,
    strength: Annotated[float | None, typer.Option(help="1 halves an item's place.")] = None,
    starts_at: Annotated[str | None, typer.Option(help="An ISO date or time.")] = None,
    ends_at: Annotated[str | None, typer.Option(help="An ISO date or time.")] = None,
) -> None:
    """Add a rule. It holds on every worker within a second."""
    from tastemap.cli.list_options import filters_in
    from tastemap.engine.options import FilterOptions
    from tastemap.engine.rules import NewRule
    from tastemap.store.rules import add_rule

    filters = FilterOptions.from_query(filters_in(filter_), "filter", strict=True)
    rule = NewRule.checked(
        {"name": name, "action": action, "placement": placement}
        | {"item_ids": item, "filters": filters.model_dump(exclude_unset=True) or None}
        | {"position": position, "strength": strength, "starts_at": starts_at, "ends_at": ends_at}
    )
    say(f"Added rule {add_rule(connect(), rule.model_dump())['rule_id']}.")


@app.command("list")
def list_rules(as_json: AsJson = False) -> None:
    """Every rule, oldest first."""
    from tastemap.store import rules

    with connect().read() as connection:
        rows = rules.list_rules(connection)
    if as_json:
        return print_json({"rules": rows})
    return print_table([*rows[0]], ([*row.values()] for row in rows)) if rows else say("No rules.")


@app.command()
def delete(rule_id: Annotated[int, typer.Argument(min=0, max=2**31 - 1)]) -> None:
    """Delete a rule."""
    from tastemap.store.rules import delete_rule

    delete_rule(connect(), rule_id)
    say(f"Deleted rule {rule_id}.")
