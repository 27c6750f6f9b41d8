"""`tastemap similar`, `together` and `recommend`."""

from typing import Annotated, Any

import typer

from tastemap.cli.terminal import AsJson, Limit, Method, Seen, connect, print_json, print_table, say

app = typer.Typer()

Genres = Annotated[list[str] | None, typer.Option(help="Only items with any of these genres.")]

SOURCES = {
    "model": "",
    "content": " (placed by title, genres and description)",
    "popular": " (popular items: there is nothing better to go on yet)",
    "orders": " (from orders)",
    "sittings": " (from what people did in one sitting)",
    "similar": " (similar items: there are no orders or sittings to go on)",
}


@app.command()
def similar(
    item: Annotated[str, typer.Argument(help="An id, or words of a title.")],
    limit: Limit = 10,
    genre: Genres = None,
    probes: Annotated[int | None, typer.Option(min=1, help="Clusters to search.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the items most like one item."""
    from tastemap.engine.engine import Engine
    from tastemap.engine.options import SimilarOptions
    from tastemap.engine.requests import ListRequest
    from tastemap.engine.search import find_item

    engine = Engine(connect())
    found = find_item(engine.cache.current(), item)
    query = SimilarOptions.checked({"limit": limit, "genre": genre or [], "probes": probes}).query
    document = engine.list(ListRequest("similar", query, found.item_id)).document()
    _print_list(f"Like {found.title or 'item'} [{found.item_id}]", document, as_json)


@app.command()
def together(
    items: Annotated[list[str], typer.Argument(help="Ids, or words of titles.")],
    limit: Limit = 10,
    genre: Genres = None,
    as_json: AsJson = False,
) -> None:
    """List what goes in one order with an item or a basket."""
    from tastemap.engine.engine import Engine
    from tastemap.engine.options import TogetherOptions
    from tastemap.engine.requests import ListRequest
    from tastemap.engine.search import find_item

    engine = Engine(connect())
    found = [find_item(engine.cache.current(), item) for item in items]
    given = {"item_id": [item.item_id for item in found], "limit": limit, "genre": genre or []}
    asked = TogetherOptions.checked(given)
    document = engine.list(ListRequest("together", asked.query, basket=asked.item_id)).document()
    _print_list(
        f"With {', '.join(item.title or item.item_id for item in found)}", document, as_json
    )


@app.command()
def recommend(
    user: str,
    limit: Limit = 10,
    genre: Genres = None,
    method: Method = None,
    seen: Seen = "exclude",
    diversity: Annotated[float | None, typer.Option(min=0, max=1, help="Spread the list.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Say why.")] = False,
    as_json: AsJson = False,
) -> None:
    """List what one user will like."""
    from tastemap.engine.engine import Engine
    from tastemap.engine.options import PersonalOptions
    from tastemap.engine.requests import ListRequest

    given = {"limit": limit, "method": method, "diversity": diversity, "explain": explain}
    query = PersonalOptions.checked(given | {"genre": genre or [], "seen": seen}).query
    result = Engine(connect()).list(ListRequest("personal", query, user_ids=[user]))
    _print_list(f"For {user}", result.document(), as_json)


def _print_list(heading: str, document: dict[str, Any], as_json: bool) -> None:
    if as_json:
        return print_json(document)
    say(heading + SOURCES[document["source"]])
    rows = document["items"]
    for row in rows:
        if "because" in row:
            row["because"] = "; ".join(
                cause["title"] or cause["item_id"] for cause in row["because"]
            )
    return (
        print_table(list(rows[0]), (list(row.values()) for row in rows))
        if rows
        else say("Nothing.")
    )
