"""The options that every command which makes lists takes."""

from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import BadParameter, Option

from tastemap.cli.terminal import Limit, with_options

if TYPE_CHECKING:
    from tastemap.engine.options import ListOptions


class Asked(NamedTuple):
    """As the names and values of a URL."""

    query: dict[str, list[str]]

    def checked[Kind: ListOptions](self, kind: type[Kind], **more: Any) -> Kind:
        return kind.from_query(self.query | _as_query(more), "options", strict=True)


def _as_query(given: dict[str, Any]) -> dict[str, list[str]]:
    lists = {name: value if isinstance(value, list) else [value] for name, value in given.items()}
    return {name: [*map(str, values)] for name, values in lists.items() if values != [None]}


def _list_options(
    limit: Limit = 10,
    genre: Annotated[list[str] | None, Option(help="Only items with any of these genres.")] = None,
    filter_: Annotated[
        list[str] | None,
        Option("--filter", metavar="NAME=VALUE", help="As in a URL, such as max.price=20."),
    ] = None,
    diversity: Annotated[float | None, Option(min=0, max=1, help="Spread the list.")] = None,
    placement: Annotated[str | None, Option(help="Also follow this placement's rules.")] = None,
) -> Asked:
    query = filters_in([*(f"genre={name}" for name in genre or ()), *(filter_ or ())])
    return Asked(
        _as_query({"limit": limit, "diversity": diversity, "placement": placement}) | query
    )


def filters_in(pairs: list[str] | None) -> dict[str, list[str]]:
    query: dict[str, list[str]] = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not equals:
            raise BadParameter(
                "write it as NAME=VALUE, such as max.price=20", param_hint="--filter"
            )
        query.setdefault(name, []).append(value)
    return query


with_list_options = with_options(_list_options)
