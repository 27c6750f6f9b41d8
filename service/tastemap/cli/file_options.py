"""The options that settle how a file is read, for every command that reads one."""

from typing import Annotated, Literal

from typer import BadParameter, Option

from tastemap.cli.terminal import with_options
from tastemap.files.options import ReadOptions


def _read_options(
    column: Annotated[
        list[str] | None,
        Option(metavar="FIELD=COLUMN", help="A field's column: its name, position or 'none'."),
    ] = None,
    delimiter: Annotated[str | None, Option(help="What separates the cells.")] = None,
    encoding: Annotated[str | None, Option(help="If not UTF-8, UTF-16 or Windows-1252.")] = None,
    date_order: Annotated[Literal["dmy", "mdy"] | None, Option(help="For 03/04/2024.")] = None,
    decimal: Annotated[Literal[".", ","] | None, Option(help="The decimal mark.")] = None,
    header: Annotated[bool | None, Option(help="Whether the first row names the columns.")] = None,
    sheet: Annotated[str | None, Option(help="The sheet of a workbook.")] = None,
    skip_bad_rows: Annotated[bool, Option("--skip-bad-rows", help="Go on without them.")] = False,
    shape: Annotated[
        Literal["rows", "grid", "baskets"] | None,
        Option(help="A row per pair, users by items, or one basket a line."),
    ] = None,
    type_: Annotated[
        str | None, Option("--type", help="For interactions that name none, such as purchase.")
    ] = None,
) -> ReadOptions:
    if any("=" not in pair for pair in column or ()):
        raise BadParameter("write it as FIELD=COLUMN, such as rating=stars", param_hint="--column")
    columns = dict(pair.split("=", 1) for pair in column or ())
    return ReadOptions(
        columns,
        delimiter,
        encoding,
        date_order,
        decimal,
        header,
        sheet,
        skip_bad_rows,
        shape,
        type_,
    )


with_file_options = with_options(_read_options)
