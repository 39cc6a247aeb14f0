"""`eecsql sql`."""

import signal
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
    # DuckDB may not notice Ctrl-C while another of its threads has the work, and there is nothing to save.
    before = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        frame = eecsql.sql(query, *results or ())
    finally:
        signal.signal(signal.SIGINT, before)
    show(frame, format)
