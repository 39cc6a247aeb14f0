"""`eecsql plan`."""

from typing import Annotated

import typer

import eecsql
from eecsql.cli.options import Format, Out, Overwrite, Scheduler, Seed, WorkerCount, executor
from eecsql.cli.output import show
from eecsql.cli.prior_options import (
    Bands,
    DetectionsFile,
    Eccentricity,
    Precision,
    PriorName,
    SkipBad,
    TelescopeName,
    named_bands,
)

_SHOWN = ("rank", "name", "p_eec", "date", "gain", "p_visible", "gain_rv", "gain_wobble", "gain_colours")


def plan(
    file: DetectionsFile,
    start: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="The window's first day.  [default: the table's last date]"),
    ] = None,
    end: Annotated[
        str | None, typer.Option(metavar="DATE", help="Its last day.  [default: a year on]")
    ] = None,
    step: Annotated[
        float | None, typer.Option(metavar="DAYS", help="Days between the dates tried.  [default: 73 steps]")
    ] = None,
    telescope: TelescopeName = "luvoir-a",
    budget: Annotated[float | None, typer.Option(metavar="HOURS", help="Follow-up time in all.")] = None,
    hours: Annotated[
        float, typer.Option(metavar="H", help="Hours for a target that has no follow_up_hours in the table.")
    ] = 25.0,
    reference_distance: Annotated[
        float | None, typer.Option(metavar="PC", help="Scale --hours by flux, from a Sun at this distance...")
    ] = None,
    reference_contrast: Annotated[
        float | None, typer.Option(metavar="RATIO", help="...with a planet of this contrast.")
    ] = None,
    rv_err: Annotated[float, typer.Option(metavar="CM/S", help="The error that K would have.")] = 5.0,
    wobble_err: Annotated[
        float, typer.Option(metavar="UAS", help="The error that the wobble would have.")
    ] = 0.1,
    prior: PriorName = "bixel2020",
    precision: Precision = 0.01,
    band: Bands = None,
    eccentricity: Eccentricity = None,
    skip_bad: SkipBad = False,
    format: Format = "table",
    seed: Seed = 0,
    out: Out = None,
    overwrite: Overwrite = False,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
) -> None:
    """Choose the date of the next visit, and the order of follow-up.

    FILE is as for classify. A gain is the share of the doubt about a candidate that an observation is
    expected to remove, from 0 to 1. Dates may be ISO, MJD, JD or years.

    \b
    Example:
      eecsql plan example --budget 100 --out next
    """
    with executor(workers, scheduler) as pool:
        results = eecsql.plan(
            file,
            start=start,
            end=end,
            step_days=step,
            telescope=telescope,
            budget_hours=budget,
            hours=hours,
            reference_distance_pc=reference_distance,
            reference_contrast=reference_contrast,
            rv_err_cms=rv_err,
            wobble_err_uas=wobble_err,
            prior=prior,
            precision=precision,
            bands=named_bands(band),
            eccentricity=eccentricity,
            skip_bad=skip_bad,
            seed=seed,
            workers=pool,
            out=out,
            overwrite=overwrite,
        )
    shown = [name if name != "date" or results.main["date"].count() else "wait_days" for name in _SHOWN]
    show(results.main, format, [*shown, *(("hours", "in_budget") if budget is not None else ()), "status"])
