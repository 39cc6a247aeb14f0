"""`eecsql sql`."""

from pathlib import Path
from typing import Annotated

import typer

import eecsql
from eecsql.cli.options import Format
from eecsql.cli.output import show


def sql(
    query: Annotated[
        str, typer.Argument(metavar="QUERY", help="DuckDB SQL; 'show tables' lists the tables.")
    ],
    results: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DIR",
            help="A results folder whose tables to add. If repeated, tables of one name are stacked, and the "
            "column `results` names the folder.",
        ),
    ] = None,
    format: Format = "table",
) -> None:
    """Query the catalogs, the macros and any results.

    Column names end in their unit, as in distance_pc or sep_mas.

    \b
    Example:
      eecsql sql "select star, distance_pc from stars_luvoir_a order by 2 limit 5"
    """
    show(eecsql.sql(query, *results or ()), format)
