"""`tastemap similar` and `recommend`."""

from typing import Annotated, Any, Literal

import typer

from tastemap.cli.terminal import AsJson, Limit, connect, print_json, print_table, say

app = typer.Typer()

Genres = Annotated[list[str] | None, typer.Option(help="Only items with any of these genres.")]

SOURCES = {
    "model": "",
    "content": " (placed by title, genres and description)",
    "popular": " (popular items: there is nothing better to go on yet)",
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
    from tastemap.jobs.live import Live
    from tastemap.ranking.describe import describe_list
    from tastemap.ranking.filters import Filters
    from tastemap.ranking.lists import ListQuery
    from tastemap.ranking.search import find_item

    recommender = Live(connect()).current()
    found = find_item(recommender, item)
    query = ListQuery(limit, filters=Filters(tuple(genre or ())), probes=probes)
    answer = describe_list(recommender, recommender.similar(found.item_id, query))
    _print_list(f"Like {found.title or 'item'} [{found.item_id}]", answer, as_json)


@app.command()
def recommend(
    user: str,
    limit: Limit = 10,
    genre: Genres = None,
    method: Literal["auto", "neighbours"] | None = None,
    diversity: Annotated[float | None, typer.Option(min=0, max=1, help="Spread the list.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Say why.")] = False,
    as_json: AsJson = False,
) -> None:
    """List what one user will like."""
    from tastemap.jobs.live import Live
    from tastemap.jobs.people import People
    from tastemap.ranking.describe import describe_list
    from tastemap.ranking.filters import Filters
    from tastemap.ranking.lists import ListQuery
    from tastemap.store.ratings import read_histories

    database = connect()
    live = Live(database)
    recommender, [history] = live.current(), read_histories(database, [user])
    diversity = live.policy.defaults["diversity"] if diversity is None else diversity
    filters = Filters(tuple(genre or ()))
    query = ListQuery(limit, filters=filters, diversity=diversity, explain=explain)
    if (method or live.policy.defaults["method"]) == "neighbours":
        ranked = People(database).recommend_by_neighbours(recommender, user, history, query)
    else:
        ranked = recommender.recommend(history, query)
    _print_list(f"For {user}", describe_list(recommender, ranked), as_json)


def _print_list(heading: str, answer: dict[str, Any], as_json: bool) -> None:
    if as_json:
        return print_json(answer)
    say(heading + SOURCES[answer["source"]])
    rows = answer["items"]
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
