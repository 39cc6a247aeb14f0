"""`eecsql reproduce`."""

from typing import Annotated

import typer

import eecsql
from eecsql.cli.options import Format, Out, Scheduler, Seed, WorkerCount, executor
from eecsql.cli.output import show

_SHOWN = ("paper", "item", "quantity", "relation", "paper_value", "ours", "ours_err", "verdict")


def reproduce(
    quick: Annotated[
        bool, typer.Option("--quick", help="Smaller samples: a minute or so, with larger errors.")
    ] = False,
    part: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Only this part: example, prior, survey, recovery, orbits, population, coverage or "
            "stability. May be repeated.",
        ),
    ] = None,
    out: Out = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace earlier results or an earlier report.")
    ] = False,
    format: Format = "table",
    seed: Seed = 0,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
) -> None:
    """Recompute the numbers and figures of both papers, into one HTML report.

    The papers are Bixel & Apai (2020) and Do O et al. (2023). The report, with the reasons for any
    differences, is DIR/report.html; without --out it is eecsql-report.html in the current folder. With --out,
    a stopped run resumes when the command is repeated.

    \b
    Example:
      eecsql reproduce --quick --out papers
    """
    with executor(workers, scheduler) as pool:
        results = eecsql.reproduce(
            quick=quick, part=part or (), seed=seed, workers=pool, out=out, overwrite=overwrite
        )
    show(results.main, format, _SHOWN)
