"""The commands that print lists."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tastemap.cli.list_options import Asked, with_list_options
from tastemap.cli.terminal import AsJson, Method, Seen, connect, print_json, print_table, say

if TYPE_CHECKING:
    from tastemap.engine.engine import Engine
    from tastemap.engine.options import ListOptions
    from tastemap.engine.requests import Kind

app = typer.Typer()

SOURCES = {
    "content": " (placed by title, genres and description)",
    "popular": " (popular items: there is nothing better to go on yet)",
    "orders": " (from orders)",
    "sittings": " (from what people did in one sitting)",
    "similar": " (similar items: there are no orders or sittings to go on)",
}


@app.command()
@with_list_options
def similar(
    asked: Asked,
    item: Annotated[str, typer.Argument(help="An id, or words of a title.")],
    probes: Annotated[int | None, typer.Option(min=1, help="Clusters to search.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the items most like one item."""
    from tastemap.engine.options import SimilarOptions

    found = (engine := _engine()).find_item(item)
    options = asked.checked(SimilarOptions, probes=probes)
    document = _list(engine, "similar", options, item_id=found.item_id)
    _print_list(f"Like {found.title or 'item'} [{found.item_id}]", document, as_json)


@app.command()
@with_list_options
def together(
    asked: Asked,
    items: Annotated[list[str], typer.Argument(help="Ids, or words of titles.")],
    as_json: AsJson = False,
) -> None:
    """List what goes in one order with an item or a basket."""
    from tastemap.engine.options import TogetherOptions

    found = [*map((engine := _engine()).find_item, items)]
    options = asked.checked(TogetherOptions, item_id=[item.item_id for item in found])
    document = _list(engine, "together", options, basket=options.item_id)
    _print_list(f"With {', '.join(i.title or i.item_id for i in found)}", document, as_json)


@app.command()
@with_list_options
def recommend(
    asked: Asked,
    user: str,
    method: Method = None,
    seen: Seen = "exclude",
    explain: Annotated[bool, typer.Option("--explain", help="Say why.")] = False,
    as_json: AsJson = False,
) -> None:
    """List what one user will want next."""
    from tastemap.engine.options import PersonalOptions

    options = asked.checked(PersonalOptions, method=method, seen=seen, explain=explain)
    _print_list(f"For {user}", _list(_engine(), "personal", options, user_ids=[user]), as_json)


@app.command()
@with_list_options
def search(
    asked: Asked,
    text: str,
    user: Annotated[str | None, typer.Option(help="Whose taste breaks ties.")] = None,
    as_json: AsJson = False,
) -> None:
    """Find items by title, genres and description."""
    from tastemap.engine.options import SearchOptions

    options = asked.checked(SearchOptions, q=text, user_id=user)
    _print_list(f"For {text!r}", _list(_engine(), "search", options, text=text), as_json)


@app.command()
@with_list_options
def newest(asked: Asked, as_json: AsJson = False) -> None:
    """List the items that were added last."""
    from tastemap.engine.options import ListOptions

    _print_list("Newest", _list(_engine(), "newest", asked.checked(ListOptions)), as_json)


@app.command()
def shelves(
    page: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="The JSON of POST /v1/shelves.")
    ],
    as_json: AsJson = False,
) -> None:
    """Fill a page of shelves, with no item twice."""
    from tastemap.engine.shelves import Page

    asked = Page.from_file(page)
    documents = [result.document() for result in _engine().page(asked)]
    if as_json:
        return print_json({"shelves": documents})
    for shelf, document in zip(asked.shelves, documents, strict=True):
        seed = document.get("because") or {"title": "", "item_id": ""}
        say(f"{shelf.kind.capitalize()} {seed['title'] or seed['item_id']}".strip())
        _print_rows(document["items"])
    return None


def _engine() -> Engine:
    from tastemap.engine.engine import Engine

    return Engine(connect())


def _list(engine: Engine, kind: Kind, options: ListOptions, **about: Any) -> dict[str, Any]:
    from tastemap.engine.requests import ListRequest

    return engine.list(ListRequest(kind, options.query, **about)).document()


def _print_list(heading: str, document: dict[str, Any], as_json: bool) -> None:
    if as_json:
        return print_json(document)
    say(heading + SOURCES.get(document["source"], ""))
    return _print_rows(document["items"])


def _print_rows(rows: list[dict[str, Any]]) -> None:
    if not rows:
        return say("Nothing.")
    for row in rows:
        if "because" in row:
            row["because"] = "; ".join(each["title"] or each["item_id"] for each in row["because"])
    names = [*dict.fromkeys(name for row in rows for name in row)]
    return print_table(names, ([row.get(name) for name in names] for row in rows))
