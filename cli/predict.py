"""`eecsql predict`."""

from typing import Annotated

import typer

import eecsql
from eecsql.cli.options import Format, Out, Overwrite, Scheduler, WorkerCount, executor
from eecsql.cli.output import show

_SHOWN = (
    *("companion", "epoch_mjd", "sep_mas", "sep_err_mas", "pa_deg", "pa_err_deg"),
    *("ra_mas", "ra_err_mas", "dec_mas", "dec_err_mas", "rv_kms", "rv_err_kms"),
)


def predict(
    source: Annotated[
        str, typer.Argument(metavar="DIR|FILE", help="Results of fit, or an orbitize HDF5 file.")
    ],
    date: Annotated[
        list[str], typer.Option(metavar="DATE...", help="One or more, as MJD, JD, years or 2030-01-31.")
    ],
    further_dates: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    every: Annotated[
        float | None, typer.Option(metavar="DAYS", help="Step from the first date to the last.")
    ] = None,
    companion: Annotated[str | None, typer.Option(metavar="NAME", help="Only this companion.")] = None,
    iwa: Annotated[float | None, typer.Option(metavar="MAS", help="The inner working angle.")] = None,
    owa: Annotated[float | None, typer.Option(metavar="MAS", help="The outer working angle.")] = None,
    out: Out = None,
    overwrite: Overwrite = False,
    format: Format = "table",
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
) -> None:
    """Predict positions and radial velocities, and the chance of clearing a working angle.

    \b
    Example:
      eecsql predict gj504 --date 2030-01-01 2035-01-01 --iwa 2400
    """
    with executor(workers, scheduler) as pool:
        results = eecsql.predict(
            source,
            [*date, *(further_dates or ())],
            every=every,
            companion=companion,
            iwa=iwa,
            owa=owa,
            workers=pool,
            out=out,
            overwrite=overwrite,
        )
    visibility = () if iwa is None and owa is None else ("p_visible",)
    doubted = ("status",) if (results.main["status"] != "ok").any() else ()
    show(results.main, format, (*_SHOWN, *visibility, *doubted))
